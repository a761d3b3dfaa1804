//! The methods of [`Engine`] that call a model.

use super::Engine;
use crate::{Inputs, Options, Prompt, Reply, RunResult};

impl Engine {
    /// Compiles `prompt`, calls the model and checks its response. The steps of a chain are run first.
    ///
    /// The future works on any executor, or with [`block_on`](crate::block_on). Dropping it cancels the run.
    /// It does not block the executor: files, long inputs and the call record are handled on another thread.
    ///
    /// ```
    /// use cuecard::{Engine, Inputs, Options, Settings, block_on};
    /// # let server = cuecard_mock::Mock::start([cuecard_mock::WireFormat::OpenAi.reply(r#"{"planet": "Jupiter"}"#)]);
    /// # let url = server.url();
    ///
    /// let engine = Engine::new(Settings::parse(&format!("
    /// providers: {{local: {{base_url: '{url}'}}}}
    /// models: {{local/small: {{window: 8192}}}}"))?);
    /// let prompt = engine.parse("ask.yaml", "
    /// model: local/small
    /// sections: [{text: '{{ question }}'}]
    /// output_format: {schema: {planet: string}}")?;
    ///
    /// let inputs = Inputs::new().set("question", "Which planet is largest?");
    /// let reply = block_on(engine.run(&prompt, &inputs, &Options::default()))?;
    /// assert_eq!(reply.output, Some(serde_json::json!({"planet": "Jupiter"})));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn run(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Reply> {
        self.runtime.run(prompt, inputs, options).await
    }

    /// Runs `prompt` as [`Self::run`] does, and passes each chunk of the response's text to `on_text` as it
    /// arrives.
    ///
    /// Each chunk has been checked for leaks and has its masked values restored. The chunks add up to the whole
    /// response only if the run succeeds.
    pub async fn stream(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        on_text: impl FnMut(&str) + Send,
    ) -> RunResult<Reply> {
        self.runtime.stream(prompt, inputs, options, on_text).await
    }

    /// Runs every request of a prompt with `overflow: split`, and returns the responses in order. Any other prompt
    /// gives one response.
    pub async fn run_all(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Vec<Reply>> {
        self.runtime.run_all(prompt, inputs, options).await
    }
}
