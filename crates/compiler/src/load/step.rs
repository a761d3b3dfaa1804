//! A step of a prompt chain.

use std::sync::Arc;

use cuecard_guard::Policy;

use super::{InputDeclaration, Prompt};

/// A prompt whose response is an input of another prompt.
#[derive(Debug)]
pub struct Step {
    /// The input that the step supplies.
    pub input: InputDeclaration,
    /// The prompt to run.
    pub prompt: Arc<Prompt>,
    /// The index of `input` among the outer prompt's inputs.
    pub(crate) index: usize,
    pub(crate) step_inputs: Vec<StepInput>,
    /// The field of the JSON response to use, or `None` for the whole response.
    pub(crate) field: Option<String>,
    /// The outer prompt's guard policies: its top-level one, and those of the inputs that it
    /// passes.
    pub(crate) policies: Vec<Policy>,
}

/// Connects an input of a step to the input of the outer prompt that supplies it.
#[derive(Debug)]
pub(crate) struct StepInput {
    /// The input's name in the step.
    pub(crate) name: Arc<str>,
    pub(crate) index: usize,
    /// The outer prompt's input, which is at `index` among its inputs.
    pub(crate) from: InputDeclaration,
}

/// A prompt that summarizes the turns which a history drops.
#[derive(Debug)]
pub struct Summarizer {
    /// The prompt, and the input through which its summary is passed.
    pub step: Step,
    /// The ID of the history's section.
    pub(crate) section: Arc<str>,
    /// The input that has the history.
    pub(crate) history: InputDeclaration,
    /// The input of the summarizing prompt that takes the turns, as messages or as text.
    pub(crate) turns_input: InputDeclaration,
}

/// The input of a summarizing prompt that takes the summary so far, if it has one.
pub(crate) const SUMMARY_INPUT: &str = "summary";
