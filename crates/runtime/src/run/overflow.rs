//! Chooses a smaller token budget after a provider reports that a request overflowed its context window.

use cuecard_compiler::Compiled;
use cuecard_core::{Code, Diagnostic, format_count};
use cuecard_providers::ContextOverflow;

/// The safety factor for the new request size when the provider's error has no token count.
const FACTOR_WITHOUT_COUNT: f64 = 0.75;

/// The safety factor when the error includes the provider's token count.
const FACTOR_WITH_COUNT: f64 = 0.97;

/// The context window and output reserve to compile with after an overflow.
#[derive(Clone, Copy)]
pub(super) struct ReducedBudget {
    pub(super) window: usize,
    pub(super) reserve: usize,
}

/// Returns a budget in which the request should fit, given that `compiled` did not. The reserve is not lowered
/// below `cap`, the output token limit that the prompt sets.
pub(super) fn reduce_budget(
    compiled: &Compiled,
    ContextOverflow { context_window, request_tokens }: ContextOverflow,
    cap: Option<usize>,
) -> ReducedBudget {
    let tokens = &compiled.manifest.tokens;
    // A reserve that was chosen for a much larger context window would use up all of this one.
    let reserve = match context_window {
        Some(window) if tokens.reserve > window / 2 => cap.unwrap_or(window / 4),
        _ => tokens.reserve,
    };
    let scale = context_window.map_or(1.0, |window| {
        window.saturating_sub(reserve) as f64 / request_tokens.unwrap_or(tokens.used).max(1) as f64
    });
    // If the reserve was not the cause, the request must shrink, whatever the reported numbers suggest.
    let scale = if reserve < tokens.reserve { scale } else { scale.min(1.0) };
    // Without the provider's count, we cannot tell how far off ours is.
    let safety_factor =
        if request_tokens.is_some() { FACTOR_WITH_COUNT } else { FACTOR_WITHOUT_COUNT };
    let available_tokens = (tokens.used as f64 * scale * safety_factor) as usize;
    ReducedBudget { window: available_tokens.min(tokens.available()) + reserve, reserve }
}

/// Builds the warning that the request `before` was recompiled as `after` because of the overflow `error`.
pub(super) fn recompiled_warning(
    error: Diagnostic,
    before: &Compiled,
    after: &Compiled,
) -> Diagnostic {
    let before = &before.manifest.tokens;
    let after = &after.manifest.tokens;
    let reserve = (after.reserve != before.reserve)
        .then(|| format!(", and a reserve of {}", format_count(after.reserve)));
    let message = format!(
        "after a context overflow, the request was compiled again with a smaller budget ({} tokens instead of {}{}): {}",
        format_count(after.used),
        format_count(before.used),
        reserve.unwrap_or_default(),
        error.message
    );
    Diagnostic { hint: error.hint, ..Diagnostic::warning(Code::Recompiled, message) }
}
