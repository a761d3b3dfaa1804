//! The table of models. The built-in ones are written exactly as a user's own are in settings.

pub use cuecard_core::{
    Api, Effort, Excluded, ImageRule, LongPrice, Modality, ModelInfo, Price, Reasoning,
    StructuredOutput, Tokenizer,
};
pub use cuecard_providers::SecretString;
pub use cuecard_runtime::{Models, Provider};
pub use jiff::civil::Date;
