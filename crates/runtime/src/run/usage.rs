//! Works out the token usage and cost of each request, estimating what the provider did not report.

use cuecard_compiler::Compiled;
use cuecard_core::{ModelInfo, Usage};
use cuecard_providers::Completion;
use cuecard_tokens::Counter;
use cuecard_wire::history;

use crate::response::Call;
use crate::runtime::Run;

/// Returns the usage of a completed request. If the provider reported none, it is estimated.
pub(super) fn completed_call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    completion: &Completion,
) -> Call {
    if completion.is_resumed {
        return priced_call(model, compiled, Usage::default());
    }
    let usage =
        completion.usage.unwrap_or_else(|| estimate(run, model, compiled, Some(completion)));
    priced_call(model, compiled, usage)
}

/// Returns the usage of a request whose response was interrupted. The provider has reported at most the prompt tokens.
pub(super) fn interrupted_call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    partial: Option<&Completion>,
) -> Call {
    let estimated = estimate(run, model, compiled, partial);
    let usage = partial.and_then(|partial| partial.usage).unwrap_or(estimated);
    let completion_tokens = usage.completion_tokens.max(estimated.completion_tokens);
    priced_call(model, compiled, Usage { completion_tokens, estimated: true, ..usage })
}

/// Estimates the usage of a request that was cancelled after the text `received` had arrived.
pub(super) fn cancelled_call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    received: &str,
) -> Call {
    let completion_tokens =
        run.runtime.with_counter(model, run.options, |counter| counter.text(received)).unwrap_or(0);
    let usage = Usage { completion_tokens, ..estimate(run, model, compiled, None) };
    priced_call(model, compiled, usage)
}

/// Counts the tokens of the request and of its `completion` locally.
fn estimate(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    completion: Option<&Completion>,
) -> Usage {
    let count = |counter: Counter<'_>| {
        completion.map_or(0, |response| {
            let message = history::from_chat_message(response.message.clone());
            counter.message(&message) - counter.framing_tokens(message.role)
        })
    };
    let completion_tokens = run.runtime.with_counter(model, run.options, count).unwrap_or(0);
    Usage {
        prompt_tokens: compiled.manifest.tokens.used,
        completion_tokens,
        estimated: true,
        ..Usage::default()
    }
}

fn priced_call(model: &ModelInfo, compiled: &Compiled, usage: Usage) -> Call {
    let counted = compiled.manifest.tokens.used;
    let cost = model.price.as_ref().map(|price| usage.cost(price));
    Call { model: model.id.clone(), counted, usage, cost }
}
