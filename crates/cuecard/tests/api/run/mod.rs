//! Tests of running prompts, against a mock provider on loopback.

mod chains;
mod checks;
mod embeddings;
mod executors;
mod failures;
mod provenance;
mod reading;
mod recovery;
mod responses;
mod splits;
mod tool_loop;

use cuecard::{Engine, Inputs, Options, Reply, RunResult, Settings, block_on};
use cuecard_mock::{Mock, MockResponse, WireFormat};

use crate::prompt;

/// A prompt without inputs, for tests that are only about the response.
const SIMPLE_PROMPT: &str = "sections: [{text: 'Which planet is largest?'}]";

/// A mock server, and an engine that uses it as the provider `mock` with the model `mock/m`.
struct Fixture {
    server: Mock,
    engine: Engine,
    options: Options,
    _cache: Option<tempfile::TempDir>,
}

impl Fixture {
    /// Starts a provider that speaks `format`, and sends the responses in `script` in order.
    fn new(format: WireFormat, script: impl IntoIterator<Item = MockResponse>) -> Self {
        Self::with_server(format.name(), Mock::start(script), "")
    }

    /// Uses `server` as a provider of the given `api`. `provider_settings` holds more YAML keys for it.
    fn with_server(api: &str, server: Mock, provider_settings: &str) -> Self {
        let settings = format!(
            "providers: {{mock: {{api: {api}, base_url: '{}', {provider_settings}}}}}
models: {{mock/m: {{like: openai/gpt-4o, price: {{input: 2, output: 10, cached: 1}}}}}}",
            server.url()
        );
        let cache = tempfile::tempdir().unwrap();
        let settings = format!("{settings}\ncache: '{}'", cache.path().display());
        let engine = crate::engine_with_fixed_mask_key(Settings::parse(&settings).unwrap());
        Self { server, engine, options: Options::for_model("mock/m"), _cache: Some(cache) }
    }

    /// Runs the prompt `yaml`.
    fn run(&self, yaml: &str, inputs: &Inputs) -> RunResult<Reply> {
        block_on(self.engine.run(&prompt(yaml), inputs, &self.options))
    }

    /// Runs [`SIMPLE_PROMPT`].
    fn run_simple(&self) -> RunResult<Reply> {
        self.run(SIMPLE_PROMPT, &Inputs::new())
    }

    /// Streams the prompt `yaml`. Returns the chunks of text that the caller received, and the outcome.
    fn stream(&self, yaml: &str, inputs: &Inputs) -> (Vec<String>, RunResult<Reply>) {
        let mut chunks = Vec::new();
        let on_text = |chunk: &str| chunks.push(chunk.to_owned());
        let outcome = block_on(self.engine.stream(&prompt(yaml), inputs, &self.options, on_text));
        (chunks, outcome)
    }

    /// Returns how many requests the server has received.
    fn request_count(&self) -> usize {
        self.server.requests().len()
    }
}

/// Returns the code of the error that a run failed with.
fn error_code<T: std::fmt::Debug>(outcome: &RunResult<T>) -> &'static str {
    outcome.as_ref().unwrap_err().error.first().code.as_str()
}

/// Returns the error that a run failed with, as it is displayed.
fn error_text<T: std::fmt::Debug>(outcome: &RunResult<T>) -> String {
    outcome.as_ref().unwrap_err().to_string()
}

fn warning_codes(reply: &Reply) -> Vec<&'static str> {
    reply.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

/// Returns an error response with `retry-after: 0`, so that a test does not wait if the request is retried.
fn immediate_retry_error(format: WireFormat, status: u16) -> MockResponse {
    MockResponse::status(status, format.error(status, "busy")).header("retry-after", "0")
}
