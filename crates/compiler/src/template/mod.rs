//! Parses and evaluates templates and conditions.
//!
//! A template is rendered once, and its output is never parsed as a template again. The result, a
//! [`Text`](crate::ir::Text), keeps the author's text separate from the caller's until it is
//! sanitized for sending.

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
pub(crate) use self::scope::{Binding, NameReference, ResolvedName, ResolvedNames, Scope};
