//! Shrinks the output reserve (the tokens set aside for the response) when that lets a whole conversation fit.
//!
//! A gateway client that sets no output token limit has not asked for a reserve. A conversation that fits the
//! context window is therefore sent whole, and the response gets the remaining tokens. Only a conversation that
//! would overflow is trimmed, and then the default reserve leaves space for a response.

use cuecard_compiler::{Compiled, Context, Inputs, Prompt, Reason, compile};
use cuecard_core::Code;

use crate::Result;

/// How many more tokens the budget may need while it is filled than the final count shows.
const SLACK_TOKENS: usize = 16;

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
    let compile_if_all_fit = |reserve| {
        let compiled =
            compile(prompt, inputs, &Context { reserve: Some(reserve), ..*context }).ok()?;
        all_items_fit(&compiled).then_some(compiled)
    };
    let Some(with_minimal_reserve) = compile_if_all_fit(1) else { return with_default };
    let tokens = &with_minimal_reserve.manifest.tokens;
    let remaining = tokens.window - tokens.used;
    let reserves = [remaining, remaining.saturating_sub(SLACK_TOKENS).max(1)];
    Ok(reserves.into_iter().find_map(compile_if_all_fit).unwrap_or(with_minimal_reserve))
}
