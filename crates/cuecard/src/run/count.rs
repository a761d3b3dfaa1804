//! Sets cuecard's count of a request against the provider's: in its usage, or in its refusal.

use cuecard_compiler::{Compiled, Tokens};
use cuecard_core::{Diagnostic, Message, ModelCard, Usage, grouped};
use cuecard_providers::{Completion, Overflow};
use cuecard_tokens::{Bpe, Counter, Encoder as _};

use super::Run;
use crate::reply::Call;

/// The share of a request that is kept after an overflow that gives no figures, and at most with them.
const BLIND_SHARE: f64 = 0.75;
const MOST_SHARE: f64 = 0.97;

/// No server has a window so small that it would cut a shorter request.
const SHORTEST_CUT: usize = 256;

/// The fewest tokens that a model's own vocabulary gives on a server, for each that it gives here.
const OWN_FLOOR: f64 = 0.95;

/// The fewest that any vocabulary gives for each of o200k_base: on ASCII, on Chinese and Japanese, and
/// on other scripts, for some of which o200k_base is poor.
const FLOORS: [f64; 3] = [0.9, 0.6, 0.3];

/// The entry on the bill for `compiled`. Where the provider reports no usage, it is cuecard's own count.
pub(super) fn call(
    run: Run<'_>,
    model: &ModelCard,
    compiled: &Compiled,
    completion: Option<&Completion>,
) -> Call {
    let counted = compiled.manifest.tokens.used;
    let usage = completion.and_then(|completion| completion.usage).unwrap_or_else(|| {
        let count = |counter: Counter<'_>| {
            let said = completion.map(|completion| &completion.message);
            said.map_or(0, |said| counter.message(said) - counter.frame(said.role))
        };
        let completion_tokens = run.engine.counting(model, run.options, count).unwrap_or(0);
        Usage { prompt_tokens: counted, completion_tokens, estimated: true, ..Usage::default() }
    });
    Call {
        model: model.id.clone(),
        counted,
        usage,
        cost: model.price.map(|price| usage.cost(&price)),
    }
}

/// An error if the `reported` tokens show that the server cut the request; a warning if they only show
/// that the count was wrong.
pub(super) fn compare(
    run: Run<'_>,
    model: &ModelCard,
    compiled: &Compiled,
    reported: usize,
) -> Option<Diagnostic> {
    let Tokens { used, exact, .. } = compiled.manifest.tokens;
    let is_short = used >= SHORTEST_CUT && (reported as f64) < used as f64 * OWN_FLOOR;
    let is_cut = is_short
        && run.engine.settings().providers.detects_cuts(model.provider())
        && run
            .engine
            .counting(model, run.options, |counter| (reported as f64) < floor(&counter, compiled))
            == Ok(true);
    let (theirs, ours, how) = (grouped(reported), grouped(used), if exact { "" } else { "about " });
    if is_cut {
        let message = format!(
            "the server cut the prompt silently: {} read {theirs} of {how}{ours} tokens, so its reply is not used",
            model.id
        );
        return Some(Diagnostic::error("prompt-cut", message).hint(
            "raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower the model's `window` in cuecard.yaml",
        ));
    }
    (reported > used || (exact && reported != used)).then(|| {
        let hint = if exact {
            "check that its `tokenizer` is the server's"
        } else {
            "raise its `margin`, or name its `tokenizer`"
        };
        Diagnostic::warning(
            "count-differs",
            format!("{} counted {theirs} tokens, and cuecard {ours}", model.id),
        )
        .hint(hint)
    })
}

/// The fewest tokens that a server can have read of the whole request. Only its text is sure to be read:
/// tools, schemas, reasoning and framing are each server's own affair.
fn floor(counter: &Counter<'_>, compiled: &Compiled) -> f64 {
    let texts = compiled.request.messages.iter().flat_map(Message::texts);
    let least = |text: &str| {
        if let Some(own) = counter.open() {
            return own.count(text) as f64 * OWN_FLOOR;
        }
        let script = |c: char| {
            if c.is_ascii() {
                0
            } else {
                2 - usize::from(matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}'))
            }
        };
        let weighted: f64 = text.chars().map(|c| FLOORS[script(c)] * c.len_utf8() as f64).sum();
        Bpe::o200k_base().count(text) as f64 * weighted / text.len().max(1) as f64
    };
    texts.map(least).sum()
}

/// The window and the reserve with which the request should fit where `compiled` did not.
pub(super) fn smaller_budget(
    compiled: &Compiled,
    Overflow { window, counted }: Overflow,
) -> (usize, usize) {
    let Tokens { used, mut reserve, .. } = compiled.manifest.tokens;
    let share = window.filter(|&window| window > 0).map_or(BLIND_SHARE, |window| {
        // A reserve that was chosen for a far larger window would take all of this one.
        if reserve > window / 2 {
            reserve = window / 4;
        }
        let fitting = (window - reserve) as f64 / counted.unwrap_or(used).max(1) as f64;
        // Without the provider's count, there is no knowing how far off ours is.
        fitting.min(1.0) * if counted.is_some() { MOST_SHARE } else { BLIND_SHARE }
    });
    ((used as f64 * share) as usize + reserve, reserve)
}

/// What is said when `refusal` has had `before` compiled again as `after`.
pub(super) fn recompiled(refusal: Diagnostic, before: &Compiled, after: &Compiled) -> Diagnostic {
    let (before, after) = (&before.manifest.tokens, &after.manifest.tokens);
    let reserve = (after.reserve != before.reserve)
        .then(|| format!(", and a reserve of {}", grouped(after.reserve)));
    let message = format!(
        "after a context overflow, the request was compiled again with less room ({} tokens in place of {}{}): {}",
        grouped(after.used),
        grouped(before.used),
        reserve.unwrap_or_default(),
        refusal.message
    );
    Diagnostic { hint: refusal.hint, ..Diagnostic::warning("recompiled", message) }
}
