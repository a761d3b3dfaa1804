//! Runs against a scripted provider on loopback.

mod chains;
mod checks;
mod embeddings;
mod executors;
mod failures;
mod reading;
mod recovery;
mod replies;

use cuecard::{Engine, Inputs, Options, Reply, RunResult, Settings, block_on};
use cuecard_mock::{Mock, MockResponse, WireFormat};

use crate::prompt;

const ASK: &str = "sections: [{text: 'Which planet is largest?'}]";

/// A provider `mock` with the model `mock/m`, and an engine that knows them.
struct Rig {
    server: Mock,
    engine: Engine,
    options: Options,
}

impl Rig {
    fn new(wire: WireFormat, script: impl IntoIterator<Item = MockResponse>) -> Self {
        Self::with(wire.name(), Mock::start(script), "")
    }

    /// With `more` keys on the provider.
    fn with(api: &str, server: Mock, more: &str) -> Self {
        let settings = format!(
            "providers: {{mock: {{api: {api}, base_url: '{}', {more}}}}}
models: {{mock/m: {{like: openai/gpt-4o, price: {{input: 2, output: 10, cached: 1}}}}}}",
            server.url()
        );
        let engine = crate::keyed(Settings::parse(&settings).unwrap());
        Self { server, engine, options: Options::for_model("mock/m") }
    }

    fn run(&self, yaml: &str, inputs: &Inputs) -> RunResult<Reply> {
        block_on(self.engine.run(&prompt(yaml), inputs, &self.options))
    }

    fn ask(&self) -> RunResult<Reply> {
        self.run(ASK, &Inputs::new())
    }

    /// The pieces that were given, and the outcome.
    fn stream(&self, yaml: &str, inputs: &Inputs) -> (Vec<String>, RunResult<Reply>) {
        let (prompt, mut pieces) = (prompt(yaml), Vec::new());
        let outcome = block_on(
            self.engine
                .stream(&prompt, inputs, &self.options, |piece| pieces.push(piece.to_owned())),
        );
        (pieces, outcome)
    }

    fn sent(&self) -> usize {
        self.server.requests().len()
    }
}

fn code<T: std::fmt::Debug>(outcome: &RunResult<T>) -> &'static str {
    outcome.as_ref().unwrap_err().error.first().code.as_str()
}

fn said<T: std::fmt::Debug>(outcome: &RunResult<T>) -> String {
    outcome.as_ref().unwrap_err().to_string()
}

fn warnings(reply: &Reply) -> Vec<&'static str> {
    reply.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

/// An error that asks to be tried again at once.
fn passing(wire: WireFormat, status: u16) -> MockResponse {
    MockResponse::status(status, wire.error(status, "busy")).header("retry-after", "0")
}
