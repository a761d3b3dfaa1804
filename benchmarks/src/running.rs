//! Times complete runs, and provides the mock provider that cuecard and other libraries are timed against.

use std::io::{self, Read as _, Write as _};

use cuecard::{Engine, Inputs, Options, Settings, block_on};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

use crate::{BenchResult, Call, Timing, time};

/// How often the provider calls a tool before it answers a request that offers any.
const TOOL_STEPS: usize = 10;

/// Returns the response after `steps_taken` tool calls, with every field that strict clients validate.
fn tool_step(steps_taken: usize) -> MockResponse {
    let function =
        json!({"name": "find_order", "arguments": format!(r#"{{"order_id": "A-{steps_taken}"}}"#)});
    let call =
        json!({"id": format!("call_{steps_taken}"), "type": "function", "function": function});
    let (message, reason) = if steps_taken < TOOL_STEPS {
        (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
    } else {
        (json!({"role": "assistant", "content": "Done."}), "stop")
    };
    let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
    let usage =
        json!({"prompt_tokens": 1_000_000, "completion_tokens": 9, "total_tokens": 1_000_009});
    let body = json!({"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, "usage": usage});
    MockResponse::status(200, body)
}

/// Serves a response of `word_count` words without delay, one word per event if it is streamed. Prints the
/// server's URL, and runs until standard input is closed.
pub(crate) fn serve(word_count: usize) -> BenchResult<()> {
    let words = vec!["word "; word_count];
    // Report more tokens than any request has, so that no request appears to have been truncated.
    let output = ModelOutput { prompt_tokens: 1_000_000, ..ModelOutput::text(&words) };
    let unstreamed = WireFormat::OpenAi.response(&output);
    let stream = WireFormat::OpenAi.stream(&output);
    let tool_steps = Vec::from_iter((0..=TOOL_STEPS).map(tool_step));
    let server = Mock::with_handler(move |_, request| {
        // Search the body instead of parsing it, because parsing would add to the time measured for every client.
        let body = str::from_utf8(&request.body).unwrap_or_default();
        let is_streamed = body.contains(r#""stream":true"#) || body.contains(r#""stream": true"#);
        let steps_taken = body.matches(r#""tool_call_id""#).count();
        if body.contains(r#""tools""#) {
            tool_steps[steps_taken.min(TOOL_STEPS)].clone()
        } else if is_streamed {
            stream.clone()
        } else {
            unstreamed.clone()
        }
    });
    writeln!(io::stdout(), "{}", server.url())?;
    Ok(io::stdin().read_to_end(&mut Vec::new()).map(drop)?)
}

/// Runs `prompt` for each of `calls`. The size of each result is the response's length in bytes.
pub(crate) fn run(
    settings: &str,
    prompt: &str,
    calls: Vec<Call>,
    is_streamed: bool,
) -> BenchResult<Vec<Timing>> {
    let engine = Engine::new(Settings::parse(settings)?);
    let options = Options::default();
    let prompt = engine.parse("job.yaml", prompt)?;
    let run = |Call { question, history, .. }| {
        let mut inputs = Inputs::new();
        time(|| {
            inputs = Inputs::new().set("question", question).messages("history", history);
            let reply = if is_streamed {
                block_on(engine.stream(&prompt, &inputs, &options, |_| ()))
            } else {
                block_on(engine.run(&prompt, &inputs, &options))
            };
            Ok(reply?.text.len())
        })
    };
    Ok(calls.into_iter().map(run).collect::<Result<_, _>>()?)
}
