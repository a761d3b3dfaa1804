//! Sets cuecard's count of a request against the provider's: in its usage, or in its refusal.

use cuecard_compiler::{Compiled, Tokens};
use cuecard_core::{Code, Diagnostic, Message, ModelInfo, Usage, format_count};
use cuecard_providers::{Completion, Overflow};
use cuecard_tokens::{Bpe, Counter, Encoder as _, OpenModel};

use super::Run;
use crate::reply::Call;

/// The share of a request that is kept after an overflow that gives no figures, and at most with them.
const BLIND_SHARE: f64 = 0.75;
const MOST_SHARE: f64 = 0.97;

/// No server has a window so small that it would cut a shorter request.
const SHORTEST_CUT: usize = 256;

/// The fewest tokens that a model's own vocabulary gives on a server, for each that it gives here.
const OWN_FLOOR: f64 = 0.95;

/// The least that a server counts of a request whose tokenizer is not known.
struct Floor {
    /// For each token of o200k_base: on ASCII, on Chinese and Japanese, and on other scripts, for some of
    /// which o200k_base is poor.
    scripts: [f64; 3],
    /// Around each message.
    framing: f64,
}

/// Under this the request was cut. The leanest are DeepSeek's vocabulary on Chinese, and its framing.
const ANY: Floor = Floor { scripts: [0.9, 0.5, 0.3], framing: 1.5 };

/// Under this it may well have been.
const USUAL: Floor = Floor { scripts: [0.98, 0.62, 0.5], framing: 3.0 };

/// The entry on the bill for `compiled`. Where the provider reports no usage, it is cuecard's own count.
pub(super) fn call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    completion: &Completion,
) -> Call {
    billed(
        model,
        compiled,
        completion.usage.unwrap_or_else(|| estimate(run, model, compiled, Some(completion))),
    )
}

/// The like for a reply that broke off, whose provider has said at most what it read.
pub(super) fn broken_call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    partial: Option<&Completion>,
) -> Call {
    let own = estimate(run, model, compiled, partial);
    let usage = partial.and_then(|partial| partial.usage).unwrap_or(own);
    billed(
        model,
        compiled,
        Usage {
            completion_tokens: usage.completion_tokens.max(own.completion_tokens),
            estimated: true,
            ..usage
        },
    )
}

/// The like for a request that was cancelled when the provider had `written` so much.
pub(super) fn cancelled_call(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    written: &str,
) -> Call {
    let completion_tokens =
        run.runtime.counting(model, run.options, |counter| counter.text(written)).unwrap_or(0);
    billed(model, compiled, Usage { completion_tokens, ..estimate(run, model, compiled, None) })
}

fn estimate(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    completion: Option<&Completion>,
) -> Usage {
    let count = |counter: Counter<'_>| {
        completion
            .map_or(0, |said| counter.message(&said.message) - counter.frame(said.message.role))
    };
    let completion_tokens = run.runtime.counting(model, run.options, count).unwrap_or(0);
    Usage {
        prompt_tokens: compiled.manifest.tokens.used,
        completion_tokens,
        estimated: true,
        ..Usage::default()
    }
}

fn billed(model: &ModelInfo, compiled: &Compiled, usage: Usage) -> Call {
    let (counted, cost) =
        (compiled.manifest.tokens.used, model.price.map(|price| usage.cost(&price)));
    Call { model: model.id.clone(), counted, usage, cost }
}

/// An error if the `reported` tokens show that the server cut the request; a warning if they only show
/// that the count was wrong.
pub(super) fn compare(
    run: Run<'_>,
    model: &ModelInfo,
    compiled: &Compiled,
    reported: usize,
) -> Option<Diagnostic> {
    let Tokens { used, exact, .. } = compiled.manifest.tokens;
    let is_short = used >= SHORTEST_CUT && (reported as f64) < used as f64 * OWN_FLOOR;
    let is_under = |least: &Floor| {
        is_short
            && run.runtime.settings().providers.detects_cuts(model.provider())
            && run.runtime.counting(model, run.options, |counter| {
                (reported as f64) < floor(&counter, compiled, least)
            }) == Ok(true)
    };
    let (theirs, ours, how) =
        (format_count(reported), format_count(used), if exact { "" } else { "about " });
    if is_under(&ANY) {
        let message = format!(
            "the server cut the prompt silently: {} read {theirs} of {how}{ours} tokens, so its reply is not used",
            model.id
        );
        return Some(Diagnostic::error(Code::PromptCut, message).hint(
            "raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower the model's `window` in cuecard.yaml",
        ));
    }
    if is_under(&USUAL) {
        let message = format!(
            "{} read only {theirs} of {how}{ours} tokens, so the server may have cut the prompt",
            model.id
        );
        return Some(
            Diagnostic::warning(Code::CountDiffers, message)
                .hint("check the server's window, and name the model's `tokenizer`"),
        );
    }
    (reported > used || (exact && reported != used)).then(|| {
        let hint = if exact {
            "check that its `tokenizer` is the server's"
        } else {
            "raise its `margin`, or name its `tokenizer`"
        };
        Diagnostic::warning(
            Code::CountDiffers,
            format!("{} counted {theirs} tokens, and cuecard {ours}", model.id),
        )
        .hint(hint)
    })
}

/// The fewest tokens that a server can have read of the whole request. Only its text and some framing are
/// sure to be read: tools, schemas and reasoning are each server's own affair.
fn floor(counter: &Counter<'_>, compiled: &Compiled, least: &Floor) -> f64 {
    let messages = &compiled.request.messages;
    let of_text = |text: &str| {
        if let Some(own) = counter.open() {
            return own.count(text) as f64 * OWN_FLOOR;
        }
        let script = |c: char| match c {
            '\0'..='\x7f' => 0,
            '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}' => 1,
            _ => 2,
        };
        let weighted: f64 =
            text.chars().map(|c| least.scripts[script(c)] * c.len_utf8() as f64).sum();
        Bpe::o200k_base().count(text) as f64 * weighted / text.len().max(1) as f64
    };
    // Ollama's own template for a model may be a token leaner than the model's.
    let has_template = counter.open().is_some_and(OpenModel::has_template);
    let of_frame = |one: &Message| {
        if has_template { counter.frame(one.role).saturating_sub(1) as f64 } else { least.framing }
    };
    messages.iter().flat_map(Message::texts).map(of_text).chain(messages.iter().map(of_frame)).sum()
}

/// The window and the reserve with which the request should fit where `compiled` did not. The reserve
/// stays above a `cap` that the prompt sets.
pub(super) fn smaller_budget(
    compiled: &Compiled,
    Overflow { window, counted }: Overflow,
    cap: Option<usize>,
) -> (usize, usize) {
    let tokens = &compiled.manifest.tokens;
    // A reserve that was chosen for a far larger window would take all of this one.
    let lowered =
        window.filter(|window| tokens.reserve > window / 2).map(|window| cap.unwrap_or(window / 4));
    let reserve = lowered.unwrap_or(tokens.reserve);
    let fitting = window.map_or(1.0, |window| {
        window.saturating_sub(reserve) as f64 / counted.unwrap_or(tokens.used).max(1) as f64
    });
    // If the reserve was not the cause, the request was, whatever the figures say.
    let fitting = if reserve < tokens.reserve { fitting } else { fitting.min(1.0) };
    // Without the provider's count, there is no knowing how far off ours is.
    let room =
        tokens.used as f64 * fitting * if counted.is_some() { MOST_SHARE } else { BLIND_SHARE };
    ((room as usize).min(tokens.room()) + reserve, reserve)
}

/// What is said when `refusal` has had `before` compiled again as `after`.
pub(super) fn recompiled(refusal: Diagnostic, before: &Compiled, after: &Compiled) -> Diagnostic {
    let (before, after) = (&before.manifest.tokens, &after.manifest.tokens);
    let reserve = (after.reserve != before.reserve)
        .then(|| format!(", and a reserve of {}", format_count(after.reserve)));
    let message = format!(
        "after a context overflow, the request was compiled again with less room ({} tokens in place of {}{}): {}",
        format_count(after.used),
        format_count(before.used),
        reserve.unwrap_or_default(),
        refusal.message
    );
    Diagnostic { hint: refusal.hint, ..Diagnostic::warning(Code::Recompiled, message) }
}
