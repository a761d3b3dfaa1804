//! The data types that every stage of the compiler shares.

mod escape;
mod fingerprint;
mod image;
mod inputs;
mod json;
mod manifest;
mod quote;
mod scalar;
mod statistics;
mod text;
mod tool_set;
mod wording;

pub use self::escape::closing_delimiter;
pub(crate) use self::escape::{ControlTokenEscaper, Delimiter, Delimiting, escape_name};
pub(crate) use self::fingerprint::ChunkFingerprint;
pub use self::fingerprint::ChunkFingerprints;
pub(crate) use self::image::{data_url, image_detail};
pub(crate) use self::inputs::InputValue;
pub use self::inputs::{Attachment, Inputs, Origin, Retrieved};
pub use self::json::exact_json;
pub(crate) use self::json::parse_strictly;
pub use self::manifest::{
    ContextItem, Finding, KeptAs, Manifest, PromptIdentity, Reason, SectionSummary, SplitPosition,
    Status, Tokens,
};
pub(crate) use self::quote::quoted;
pub(crate) use self::scalar::{Timestamp, parse_scalar};
pub(crate) use self::statistics::{Statistics, Summary};
pub(crate) use self::text::{Span, SpanOrigin, Taint, Text, Trust};
pub(crate) use self::tool_set::ToolSet;
pub(crate) use self::wording::ChunkKind;
pub use self::wording::Locale;
