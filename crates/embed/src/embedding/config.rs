//! Reads the files in which sentence-transformers describes a model, and rejects a model that would give wrong vectors.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Error;
use crate::config::{Architecture, ConfigFile, EncoderConfig, read_json};

pub(crate) const MODULES_FILE: &str = "modules.json";
pub(crate) const POOLING_FILE: &str = "1_Pooling/config.json";
pub(crate) const TEXT_FILE: &str = "sentence_bert_config.json";

/// The most tokens that are read of a text. Attention takes time and memory in proportion to the square of this.
const MAX_TOKENS: usize = 2048;

const ARCHITECTURES: [Architecture; 4] =
    [Architecture::Bert, Architecture::Roberta, Architecture::XlmRoberta, Architecture::Mpnet];

pub(crate) struct Config {
    pub(crate) encoder: EncoderConfig,
    pub(crate) pooling: Pooling,
    pub(crate) max_tokens: usize,
    pub(crate) lowercases: bool,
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
        let encoder = ConfigFile::read(dir)?.encoder(&ARCHITECTURES)?;
        let positions = encoder.max_tokens();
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
