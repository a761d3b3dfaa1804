//! Whole runs, and the provider that they and the peers are timed against.

use std::io::{self, Read as _, Write as _};

use cuecard::{Engine, Inputs, Options, Settings, block_on};
use cuecard_mock::{Mock, ModelOutput, WireFormat};

use crate::{Call, Outcome, Timing, time};

/// Answers at once, in `pieces` words if a stream is asked for. Prints its address, and lasts until its
/// input is closed.
pub(crate) fn serve(pieces: usize) -> Outcome<()> {
    let words = vec!["word "; pieces];
    // Above any request's size, so that none seems to have been cut.
    let said = ModelOutput { prompt_tokens: 1_000_000, ..ModelOutput::text(&words) };
    let (whole, stream) = (WireFormat::OpenAi.response(&said), WireFormat::OpenAi.stream(&said));
    let server = Mock::with_handler(move |_, request| {
        // Parsing the body would add its time to every client's.
        let body = str::from_utf8(&request.body).unwrap_or_default();
        let is_streamed = body.contains(r#""stream":true"#) || body.contains(r#""stream": true"#);
        if is_streamed { stream.clone() } else { whole.clone() }
    });
    writeln!(io::stdout(), "{}", server.url())?;
    Ok(io::stdin().read_to_end(&mut Vec::new()).map(drop)?)
}

/// Runs `prompt` for each of `calls`. A timing's `tokens` are the bytes of its reply.
pub(crate) fn run(
    settings: &str,
    prompt: &str,
    calls: Vec<Call>,
    is_streamed: bool,
) -> Outcome<Vec<Timing>> {
    let (engine, options) = (Engine::new(Settings::parse(settings)?), Options::default());
    let prompt = engine.parse("job.yaml", prompt)?;
    let run = |Call { question, history, .. }| {
        let inputs = Inputs::new().set("question", question).messages("history", history);
        time(|| {
            let reply = match is_streamed {
                true => block_on(engine.stream(&prompt, &inputs, &options, |_| ())),
                false => block_on(engine.run(&prompt, &inputs, &options)),
            };
            Ok(reply?.text.len())
        })
    };
    Ok(calls.into_iter().map(run).collect::<Result<_, _>>()?)
}
