//! The public API: the budget's arithmetic and invariants, counting, ranking, files and the examples.
//! Whatever can be written as a prompt, inputs and the expected text is in `cases/` instead.

// This makes clippy treat the helper functions as test code too.
#![cfg(test)]

mod budget;
mod builder;
mod cache;
mod chunking;
mod counting;
mod directories;
mod examples;
mod guard;
mod history;
mod images;
mod invariants;
mod layers;
mod open_models;
mod ranking;
mod reference;
mod relevance;
mod retirement;
mod run;
mod scanned_pages;
mod splitting;
mod store;
mod tool_results;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard::inputs::ToolCall;
use cuecard::manifest::Status;
use cuecard::{Compiled, Engine, Inputs, Message, Options, Prompt, Result, Settings};

fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Creates an engine whose mask placeholders are the same on every machine.
fn engine_with_fixed_mask_key(mut settings: Settings) -> Engine {
    settings.mask_key = Some(cuecard::guard::MaskKey::new("a key for tests"));
    Engine::new(settings)
}

fn prompt(yaml: &str) -> Prompt {
    Engine::default().parse("test.yaml", yaml).unwrap()
}

/// Returns options for gpt-4o that leave `tokens` for the request.
fn with_budget(tokens: usize) -> Options {
    Options { window: Some(tokens + 10), reserve: Some(10), ..Options::for_model("openai/gpt-4o") }
}

fn compile(prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Compiled> {
    engine_with_fixed_mask_key(Settings::default()).compile(prompt, inputs, options)
}

/// Compiles for a model that counts one token per word and none for message framing.
fn compile_in_words(prompt: &Prompt, inputs: &Inputs) -> Result<Compiled> {
    let settings = Settings::parse("models: {test/words: {window: 9000, message_overhead: 0}}")?;
    let is_word = |word: &&str| !matches!(*word, "system" | "user" | "assistant");
    let encoder = Arc::new(move |text: &str| text.split_whitespace().filter(is_word).count());
    let options = Options { encoder: Some(encoder), ..Options::for_model("test/words") };
    Engine::new(settings).compile(prompt, inputs, &options)
}

/// Returns the text of all messages in the request.
fn text(compiled: &Compiled) -> String {
    compiled
        .request
        .messages()
        .iter()
        .flat_map(|message| message.texts())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Returns the locators of the items of `section` that were sent.
fn sent_locators(compiled: &Compiled, section: &str) -> Vec<String> {
    let items = compiled.manifest.pieces.iter();
    let sent = items.filter(|item| &*item.section == section && item.status != Status::Dropped);
    sent.map(|item| item.locator.clone().unwrap_or_default()).collect()
}

/// Returns a tool call and its result.
fn tool_exchange(number: usize, result: &str) -> [Message; 2] {
    let id = format!("call_{number}");
    [Message::calling(vec![ToolCall::new(&id, "look_up", "{}")]), Message::tool_result(id, result)]
}

/// Returns the path of a file in the downloaded public test data.
fn public_data(relative: &str) -> PathBuf {
    let dir = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    Path::new(&dir).join(relative)
}
