//! Assembles the selected content into a request, and adapts it to the model.

mod adapt;
mod cache;
mod draft;
mod format;
mod replay;
mod request;

pub use self::adapt::adapt_to_model;
pub(crate) use self::draft::{BuiltInText, Draft, Packed};
pub(crate) use self::format::Format;
pub(crate) use self::replay::replay_provider_data;
pub use self::request::Request;
