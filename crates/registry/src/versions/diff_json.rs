//! Deserializes the compiler's types that are part of a [`Diff`](super::Diff).

use std::sync::Arc;

use cuecard_compiler::{Aspect, Effect, PromptIdentity};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(remote = "PromptIdentity")]
pub(super) struct PromptIdentityJson {
    name: Arc<str>,
    version: Option<Arc<str>>,
    checksum: Arc<str>,
}

#[derive(Deserialize)]
#[serde(remote = "Aspect", rename_all = "snake_case")]
enum AspectJson {
    Inputs,
    OutputFormat,
    Safety,
    Tools,
    Model,
}

#[derive(Deserialize)]
struct EffectJson {
    #[serde(with = "AspectJson")]
    aspect: Aspect,
    breaking: bool,
    message: String,
}

pub(super) fn effects<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Effect>, D::Error> {
    let convert = |EffectJson { aspect, breaking, message }| Effect { aspect, breaking, message };
    Ok(Vec::deserialize(deserializer)?.into_iter().map(convert).collect())
}
