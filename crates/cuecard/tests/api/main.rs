//! The public API: the budget's arithmetic and invariants, counting, ranking, files and the examples.
//! Whatever can be written as a prompt, inputs and the expected text is in `cases/` instead.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod budget;
mod builder;
mod cache;
mod chunking;
mod counting;
mod examples;
mod folders;
mod guard;
mod history;
mod images;
mod invariants;
mod layers;
mod open_models;
mod ranking;
mod reference;
mod retirement;
mod run;
mod splitting;
mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard::inputs::ToolCall;
use cuecard::manifest::Status;
use cuecard::{Compiled, Engine, Inputs, Message, Options, Prompt, Result, Settings};

fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An engine whose placeholders are the same on every machine.
fn engine_with_fixed_mask_key(mut settings: Settings) -> Engine {
    settings.mask_key = Some(cuecard::guard::MaskKey::new("a key for tests"));
    Engine::new(settings)
}

fn prompt(yaml: &str) -> Prompt {
    Engine::default().parse("test.yaml", yaml).unwrap()
}

/// Options for gpt-4o with `room` tokens for the request.
fn with_budget(room: usize) -> Options {
    Options { window: Some(room + 10), reserve: Some(10), ..Options::for_model("openai/gpt-4o") }
}

fn compile(prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Compiled> {
    engine_with_fixed_mask_key(Settings::default()).compile(prompt, inputs, options)
}

/// Compiles where a word is a token, and messages have no framing.
fn compile_in_words(prompt: &Prompt, inputs: &Inputs) -> Result<Compiled> {
    let settings = Settings::parse("models: {test/words: {window: 9000, message_overhead: 0}}")?;
    let is_word = |word: &&str| !matches!(*word, "system" | "user" | "assistant");
    let encoder = Arc::new(move |text: &str| text.split_whitespace().filter(is_word).count());
    let options = Options { encoder: Some(encoder), ..Options::for_model("test/words") };
    Engine::new(settings).compile(prompt, inputs, &options)
}

/// All the text of the request.
fn text(compiled: &Compiled) -> String {
    compiled
        .request
        .messages()
        .iter()
        .flat_map(|message| message.texts())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The locators of the pieces of `section` that were sent.
fn sent_locators(compiled: &Compiled, section: &str) -> Vec<String> {
    let pieces = compiled.manifest.pieces.iter();
    let sent = pieces.filter(|piece| &*piece.section == section && piece.status != Status::Dropped);
    sent.map(|piece| piece.locator.clone().unwrap_or_default()).collect()
}

/// A tool call and its result.
fn exchange(number: usize, result: &str) -> [Message; 2] {
    let id = format!("call_{number}");
    [Message::calling(vec![ToolCall::new(&id, "look_up", "{}")]), Message::tool_result(id, result)]
}

/// A file of the public data.
fn public_data(relative: &str) -> PathBuf {
    let folder = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    Path::new(&folder).join(relative)
}
