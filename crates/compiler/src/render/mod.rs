//! The second stage: templates and conditions meet a call's values.
//!
//! A template is rendered once, and what it printed is never read as syntax again. The result keeps
//! the author's text and the caller's apart ([`Text`]) until it is sealed for sending.

mod compare;
mod condition;
mod engine;
mod filters;
mod flow;
mod prepare;
mod rewrite;
mod scope;
pub(crate) mod sections;
mod shield;
mod template;
mod text;
mod tree;

pub(crate) use self::condition::{Condition, Field};
pub(crate) use self::scope::{Binding, Link, Mention, Reads, Scope};
pub use self::shield::closing_marker;
pub(crate) use self::shield::{Fence, Fencing, Shield, escape_name};
pub(crate) use self::template::Template;
pub(crate) use self::text::{Sealed, Taint, Text, Trust};
