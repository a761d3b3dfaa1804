//! Model metadata and providers. Built-in models are defined in the same format as custom models in settings.

pub use cuecard_core::{
    Api, Effort, Excluded, ImageRule, LongPrice, Modality, ModelInfo, OpenAiApi, Price, Reasoning,
    StructuredOutput, Tokenizer, Unsupported,
};
pub use cuecard_runtime::{CatalogUpdate, GatewaySettings, Models, Provider};
pub use jiff::civil::Date;
pub use secrecy::SecretString;
