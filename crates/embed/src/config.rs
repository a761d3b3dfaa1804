//! Reads the configuration files of a model, and rejects a model that would give wrong vectors.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

pub(crate) const MODULES_FILE: &str = "modules.json";
pub(crate) const POOLING_FILE: &str = "1_Pooling/config.json";
pub(crate) const ENCODER_FILE: &str = "config.json";
pub(crate) const TEXT_FILE: &str = "sentence_bert_config.json";

/// The most tokens that are read of a text. Attention takes time and memory in proportion to the square of this.
const MAX_TOKENS: usize = 2048;

pub(crate) struct Config {
    pub(crate) encoder: EncoderConfig,
    pub(crate) pooling: Pooling,
    pub(crate) max_tokens: usize,
    pub(crate) lowercases: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Architecture {
    Bert,
    #[serde(alias = "xlm-roberta")]
    Roberta,
    Mpnet,
}

#[derive(Clone, Deserialize)]
pub(crate) struct EncoderConfig {
    pub(crate) model_type: Architecture,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) layer_norm_eps: f32,
    max_position_embeddings: usize,
    hidden_act: String,
    position_embedding_type: Option<String>,
}

impl EncoderConfig {
    /// Returns the position of a text's first token.
    pub(crate) fn first_position(&self) -> usize {
        if self.model_type == Architecture::Bert { 0 } else { 2 }
    }
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextConfig {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

fn read_json<T: DeserializeOwned>(dir: &Path, name: &str) -> Result<T, Error> {
    let text =
        std::fs::read_to_string(dir.join(name)).map_err(|error| format!("{name}: {error}"))?;
    Ok(serde_json::from_str(&text).map_err(|error| format!("{name}: {error}"))?)
}

fn read_pooling(dir: &Path) -> Result<Pooling, Error> {
    let config: Map<String, Value> = read_json(dir, POOLING_FILE)?;
    let flags = config
        .iter()
        .filter(|(_, is_set)| **is_set == true)
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let modes: Vec<&str> =
        flags.chain(config.get("pooling_mode").and_then(Value::as_str)).collect();
    match modes[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::FirstToken),
        _ => Err(format!("{POOLING_FILE}: only mean and CLS pooling are supported").into()),
    }
}

impl Config {
    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        for Module { class } in read_json::<Vec<Module>>(dir, MODULES_FILE)? {
            if !["Transformer", "Pooling", "Normalize"].iter().any(|known| class.ends_with(known)) {
                return Err(format!("{MODULES_FILE}: the module `{class}` is not supported").into());
            }
        }
        let encoder: EncoderConfig = read_json(dir, ENCODER_FILE)?;
        if encoder.hidden_act != "gelu"
            || encoder.position_embedding_type.as_ref().is_some_and(|kind| kind != "absolute")
        {
            return Err(
                format!("{ENCODER_FILE}: only GELU and absolute positions are supported").into()
            );
        }
        let positions = encoder.max_position_embeddings.saturating_sub(encoder.first_position());
        if encoder.hidden_size == 0
            || !encoder.hidden_size.is_multiple_of(encoder.num_attention_heads)
            || positions < 3
        {
            return Err(format!("{ENCODER_FILE}: its sizes are inconsistent").into());
        }
        let text: TextConfig = if dir.join(TEXT_FILE).exists() {
            read_json(dir, TEXT_FILE)?
        } else {
            TextConfig::default()
        };
        let max_tokens =
            text.max_seq_length.unwrap_or(positions).clamp(3, positions.min(MAX_TOKENS));
        Ok(Self {
            pooling: read_pooling(dir)?,
            max_tokens,
            lowercases: text.do_lower_case,
            encoder,
        })
    }
}
