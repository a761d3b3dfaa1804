//! Shrinks the output reserve when that lets a whole conversation fit.
//!
//! A gateway client that sets no output token limit has not asked for a reserve. A conversation that fits the
//! context window is therefore sent whole, and the response gets the remaining tokens. Only a conversation that
//! would overflow is trimmed, and then the default reserve leaves space for a response.

use cuecard_compiler::{Compiled, Context, Inputs, Prompt, Reason, compile};
use cuecard_core::Code;

use crate::Result;

/// Whether every context item fit in the token budget.
pub fn all_items_fit(compiled: &Compiled) -> bool {
    compiled.manifest.pieces.iter().all(|item| item.reason != Some(Reason::Budget))
}

/// Compiles with the default reserve or, if that drops anything, with a smaller one that lets everything fit.
pub(super) fn compile_with_soft_reserve(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
) -> Result<Compiled> {
    let with_default = compile(prompt, inputs, context);
    let lacks_tokens = match &with_default {
        Ok(compiled) => !all_items_fit(compiled),
        Err(error) => matches!(error.first().code, Code::BudgetRequired | Code::MinPieces),
    };
    if !lacks_tokens {
        return with_default;
    }
    let whole_with = |reserve| {
        compile(prompt, inputs, &Context { reserve: Some(reserve), ..*context })
            .ok()
            .filter(all_items_fit)
    };
    let Some(tightest) = whole_with(1) else { return with_default };
    let remaining = tightest.manifest.tokens.window - tightest.manifest.tokens.used;
    // The budget may need a few more tokens than the final count shows.
    Ok([remaining, remaining.saturating_sub(16).max(1)]
        .into_iter()
        .find_map(whole_with)
        .unwrap_or(tightest))
}
