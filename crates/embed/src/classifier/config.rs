//! Reads the options of a classifier from `config.json`, and rejects a model that would give wrong probabilities.

use std::collections::BTreeMap;
use std::path::Path;

use crate::Error;
use crate::config::{Architecture, ConfigFile, EncoderConfig, invalid};

const ARCHITECTURES: [Architecture; 5] = [
    Architecture::Bert,
    Architecture::Deberta,
    Architecture::Distilbert,
    Architecture::Roberta,
    Architecture::XlmRoberta,
];

/// The id of RoBERTa's padding token. The positions of the other tokens start after it.
const ROBERTA_PADDING_ID: u32 = 1;

pub(super) struct Config {
    pub(super) encoder: EncoderConfig,
    /// The names of the labels, if the model has any.
    pub(super) labels: Option<Vec<String>>,
    /// Whether several labels can apply to one text.
    pub(super) is_multi_label: bool,
}

impl Config {
    pub(super) fn read(dir: &Path) -> Result<Self, Error> {
        let file = ConfigFile::read(dir)?;
        let mut encoder = file.encoder(&ARCHITECTURES)?;
        check_task(&file)?;
        file.allow("is_decoder", false)?;
        match encoder.architecture {
            Architecture::Deberta => file.allow("pooler_hidden_act", "gelu")?,
            Architecture::Roberta | Architecture::XlmRoberta => {
                file.allow("pad_token_id", ROBERTA_PADDING_ID)?;
                encoder.padding_id = Some(ROBERTA_PADDING_ID);
            }
            _ => {}
        }
        let is_multi_label = match file.optional::<String>("problem_type")?.as_deref() {
            None | Some("single_label_classification") => false,
            Some("multi_label_classification") => true,
            Some(other) => {
                return Err(invalid(format!(
                    "`problem_type` is \"{other}\", but only classification is supported"
                )));
            }
        };
        Ok(Self { encoder, labels: read_labels(&file)?, is_multi_label })
    }
}

/// Rejects a model for another task. The weights cannot show this, because a model that labels single tokens has
/// tensors with the same names.
fn check_task(file: &ConfigFile) -> Result<(), Error> {
    let classes: Vec<String> = file.optional("architectures")?.unwrap_or_default();
    match classes.iter().find(|class| !class.ends_with("ForSequenceClassification")) {
        Some(class) => Err(invalid(format!(
            "the model is a `{class}`, which has no classification head for whole texts"
        ))),
        None => Ok(()),
    }
}

fn read_labels(file: &ConfigFile) -> Result<Option<Vec<String>>, Error> {
    let Some(labels) = file.optional::<BTreeMap<usize, String>>("id2label")? else {
        return Ok(None);
    };
    if !labels.keys().copied().eq(0..labels.len()) {
        return Err(invalid("`id2label` must number the labels from 0, without gaps"));
    }
    Ok(Some(labels.into_values().collect()))
}
