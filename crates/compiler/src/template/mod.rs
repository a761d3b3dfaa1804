//! The second stage: templates and conditions meet a call's values.
//!
//! A template is rendered once, and what it printed is never read as syntax again. The result keeps
//! the author's text and the caller's apart ([`Text`](crate::ir::Text)) until it is sealed for sending.

mod bound;
mod compare;
mod compiled;
mod condition;
mod engine;
mod filters;
mod flow;
mod prepare;
mod rewrite;
mod row;
mod scope;
mod tree;

pub(crate) use self::bound::BoundValue;
pub(crate) use self::compiled::Template;
pub(crate) use self::condition::{Condition, Field};
pub(crate) use self::row::Rows;
pub(crate) use self::scope::{Binding, Link, NameReference, Reads, Scope};
