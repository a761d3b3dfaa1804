//! Tests of the codecs, on realistic fixtures and on random changes to them.

// This makes clippy treat the helper functions as test code too.
#![cfg(test)]

mod mutate;
mod requests;
mod responses;

use cuecard_core::conversation::Protocol;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// Returns the example called `name` for `protocol`. They all hold the same short agent conversation.
fn fixture(protocol: Protocol, name: &str) -> Value {
    let json = match protocol {
        Protocol::Chat => include_str!("fixtures/chat.json"),
        Protocol::Responses => include_str!("fixtures/responses.json"),
        Protocol::Anthropic => include_str!("fixtures/anthropic.json"),
        Protocol::Gemini => include_str!("fixtures/gemini.json"),
    };
    serde_json::from_str::<Value>(json).unwrap()[name].take()
}

fn seeded() -> Config {
    Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
