//! Runs a [`BoundPrompt`].

use cuecard_compiler::{Inputs, Prompt};

use super::RunResult;
use crate::bound::BoundPrompt;
use crate::config::Options;
use crate::response::Reply;
use crate::runtime::Run;

impl BoundPrompt {
    /// Runs the prompt, as `Engine::run` does.
    pub async fn run(&self, inputs: &Inputs, options: &Options) -> RunResult<Reply> {
        self.new_run(&self.inputs.clone().merge(inputs), options).run_one(None).await
    }

    /// Runs the prompt and streams the response's text, as `Engine::stream` does.
    pub async fn stream(
        &self,
        inputs: &Inputs,
        options: &Options,
        mut on_text: impl FnMut(&str) + Send,
    ) -> RunResult<Reply> {
        self.new_run(&self.inputs.clone().merge(inputs), options).run_one(Some(&mut on_text)).await
    }

    /// Runs every request of a split, as `Engine::run_all` does.
    pub async fn run_all(&self, inputs: &Inputs, options: &Options) -> RunResult<Vec<Reply>> {
        self.new_run(&self.inputs.clone().merge(inputs), options).run_all().await
    }

    /// Returns the prompt.
    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// Returns the bound inputs.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Creates a run with `inputs`, which must include the bound ones.
    #[doc(hidden)]
    pub fn new_run<'a>(&'a self, inputs: &'a Inputs, options: &'a Options) -> Run<'a> {
        Run { pins: Some(&self.pins), ..Run::new(&self.runtime, &self.prompt, inputs, options) }
    }
}
