//! The parts of a [`Manifest`](crate::Manifest), which reports what went into a request and what was dropped.

pub use cuecard_compiler::{
    ContextItem, Finding, KeptAs, Reason, SectionSummary, SplitPosition, Status, Tokens,
};
pub use cuecard_core::Change;
#[doc(hidden)]
pub use cuecard_runtime::{RequestAnnotator, SpanOrigin, TextSpan};
pub use cuecard_tokens::Estimated;
