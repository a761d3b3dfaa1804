//! A step of a prompt chain.

use std::sync::Arc;

use cuecard_guard::Policy;

use super::{InputDeclaration, Prompt};

/// A prompt whose reply is an input of another.
#[derive(Debug)]
pub struct Step {
    /// The input that it gives.
    pub input: InputDeclaration,
    /// The prompt to run for that.
    pub prompt: Arc<Prompt>,
    pub(crate) index: usize,
    pub(crate) links: Vec<Link>,
    pub(crate) field: Option<String>,
    /// What the outer prompt asks of the guard, for itself and for the inputs that it passes.
    pub(crate) policies: Vec<Policy>,
}

/// An input of a step, and the input of the outer prompt that it is given.
#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) name: Arc<str>,
    pub(crate) index: usize,
    pub(crate) from: InputDeclaration,
}
