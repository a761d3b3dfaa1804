//! Reads a model's `config.json`, and rejects an encoder that this crate would compute wrongly.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize as _;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::Error;

pub(crate) const CONFIG_FILE: &str = "config.json";

pub(crate) fn read_json<T: DeserializeOwned>(dir: &Path, name: &str) -> Result<T, Error> {
    let text =
        std::fs::read_to_string(dir.join(name)).map_err(|error| format!("{name}: {error}"))?;
    Ok(serde_json::from_str(&text).map_err(|error| format!("{name}: {error}"))?)
}

/// Returns the error for a `problem` with `config.json`.
pub(crate) fn invalid(problem: impl Display) -> Error {
    format!("{CONFIG_FILE}: {problem}").into()
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Architecture {
    Bert,
    /// DeBERTa-v3, which transformers runs with the code of DeBERTa-v2.
    Deberta,
    Distilbert,
    Mpnet,
    Roberta,
    XlmRoberta,
}

impl Architecture {
    fn model_type(self) -> &'static str {
        match self {
            Self::Bert => "bert",
            Self::Deberta => "deberta-v2",
            Self::Distilbert => "distilbert",
            Self::Mpnet => "mpnet",
            Self::Roberta => "roberta",
            Self::XlmRoberta => "xlm-roberta",
        }
    }
}

#[derive(Clone)]
pub(crate) struct EncoderConfig {
    pub(crate) architecture: Architecture,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) layer_norm_eps: f32,
    max_position_embeddings: usize,
    /// How DeBERTa groups the distances between tokens. Other models have none.
    pub(crate) buckets: Option<Buckets>,
    /// A token that has a fixed position and is skipped in numbering the others, as RoBERTa's padding token is.
    pub(crate) padding_id: Option<u32>,
}

/// The ranges into which DeBERTa divides the distance between two tokens.
#[derive(Clone, Copy)]
pub(crate) struct Buckets {
    /// The number of buckets in each direction.
    pub(crate) count: usize,
    /// The distance at which the buckets run out.
    pub(crate) max_distance: usize,
}

impl EncoderConfig {
    /// Returns the position of a text's first token.
    pub(crate) fn first_position(&self) -> usize {
        match self.architecture {
            Architecture::Bert | Architecture::Deberta | Architecture::Distilbert => 0,
            Architecture::Mpnet | Architecture::Roberta | Architecture::XlmRoberta => 2,
        }
    }

    /// Returns the number of tokens that the model has positions for.
    pub(crate) fn max_tokens(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}

/// The options in a `config.json`. Their names and defaults depend on the architecture, so they are read one by one.
pub(crate) struct ConfigFile(Map<String, Value>);

impl ConfigFile {
    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        read_json(dir, CONFIG_FILE).map(Self)
    }

    /// Returns the option `key`, unless it is absent or null.
    pub(crate) fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        Option::<T>::deserialize(self.0.get(key).unwrap_or(&Value::Null))
            .map_err(|error| invalid(format!("`{key}`: {error}")))
    }

    fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T, Error> {
        self.optional(key)?.ok_or_else(|| invalid(format!("`{key}` is missing")))
    }

    /// Fails if the option `key` is set to anything but the `supported` value, which is also its default.
    pub(crate) fn allow(&self, key: &str, supported: impl Into<Value>) -> Result<(), Error> {
        if self.optional::<Value>(key)?.is_some() {
            self.require(key, &[supported.into()])?;
        }
        Ok(())
    }

    /// Fails unless the option `key` is set to one of the `supported` values.
    fn require(&self, key: &str, supported: &[Value]) -> Result<(), Error> {
        let value = self.required(key)?;
        if supported.contains(&value) {
            return Ok(());
        }
        Err(invalid(format!("`{key}` is {value}, but only {} is supported", supported[0])))
    }

    /// Returns the configuration of the encoder, which must have one of the `supported` architectures.
    pub(crate) fn encoder(&self, supported: &[Architecture]) -> Result<EncoderConfig, Error> {
        let architecture = self.architecture(supported)?;
        let is_distilbert = architecture == Architecture::Distilbert;
        let [width, intermediate, heads, layers, activation] = if is_distilbert {
            ["dim", "hidden_dim", "n_heads", "n_layers", "activation"]
        } else {
            [
                "hidden_size",
                "intermediate_size",
                "num_attention_heads",
                "num_hidden_layers",
                "hidden_act",
            ]
        };
        self.require(activation, &[json!("gelu")])?;
        self.allow("position_embedding_type", "absolute")?;
        let mut config = EncoderConfig {
            architecture,
            hidden_size: self.required(width)?,
            intermediate_size: self.required(intermediate)?,
            num_attention_heads: self.required(heads)?,
            num_hidden_layers: self.required(layers)?,
            // DistilBERT has no option for this, and transformers uses this constant.
            layer_norm_eps: if is_distilbert { 1e-12 } else { self.required("layer_norm_eps")? },
            max_position_embeddings: self.required("max_position_embeddings")?,
            buckets: None,
            padding_id: None,
        };
        if config.hidden_size == 0
            || config.intermediate_size == 0
            || config.num_hidden_layers == 0
            || !config.hidden_size.is_multiple_of(config.num_attention_heads)
            || config.max_tokens() < 3
        {
            return Err(invalid("its sizes are inconsistent"));
        }
        if architecture == Architecture::Deberta {
            self.check_deberta(&config)?;
            config.buckets = Some(self.buckets(&config)?);
        }
        Ok(config)
    }

    fn architecture(&self, supported: &[Architecture]) -> Result<Architecture, Error> {
        let model_type: String = self.required("model_type")?;
        supported.iter().copied().find(|known| known.model_type() == model_type).ok_or_else(|| {
            let names: Vec<_> = supported.iter().map(|known| known.model_type()).collect();
            invalid(format!(
                "the model type `{model_type}` is not supported; the supported types are {}",
                names.join(", ")
            ))
        })
    }

    /// Accepts only the options that every size of DeBERTa-v3 and mDeBERTa-v3 has.
    fn check_deberta(&self, config: &EncoderConfig) -> Result<(), Error> {
        self.require("relative_attention", &[json!(true)])?;
        self.require("share_att_key", &[json!(true)])?;
        self.require("position_biased_input", &[json!(false)])?;
        self.require("norm_rel_ebd", &[json!("layer_norm")])?;
        self.require(
            "pos_att_type",
            &[json!(["p2c", "c2p"]), json!(["c2p", "p2c"]), json!("p2c|c2p"), json!("c2p|p2c")],
        )?;
        self.allow("type_vocab_size", 0)?;
        self.allow("conv_kernel_size", 0)?;
        self.allow("embedding_size", config.hidden_size)?;
        self.allow("attention_head_size", config.hidden_size / config.num_attention_heads)
    }

    fn buckets(&self, config: &EncoderConfig) -> Result<Buckets, Error> {
        // transformers writes -1 for an option that is not set.
        let positive = |key| -> Result<Option<usize>, Error> {
            let number = self.optional::<i32>(key)?.filter(|number| *number > 0);
            Ok(number.map(|number| number as usize))
        };
        let count = positive("position_buckets")?.unwrap_or(0);
        let max_distance =
            positive("max_relative_positions")?.unwrap_or(config.max_position_embeddings);
        if count < 2 || max_distance <= count / 2 + 1 {
            return Err(invalid(
                "`position_buckets` must be at least 2, and less than twice the largest distance",
            ));
        }
        Ok(Buckets { count, max_distance })
    }
}
