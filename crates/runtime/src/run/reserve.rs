//! An output reserve that gives way to the conversation.
//!
//! A client of the gateway that sets no cap on the reply has asked for no reserve. A conversation that fits
//! the context window is therefore sent whole, and the reply gets what is left. Only a conversation that would
//! overflow is trimmed, and then the default reserve leaves room for an answer.

use cuecard_compiler::{Compiled, Context, Inputs, Prompt, Reason, compile};
use cuecard_core::Code;

use crate::Result;

/// Whether nothing was left out for lack of tokens.
pub fn is_whole(compiled: &Compiled) -> bool {
    compiled.manifest.pieces.iter().all(|piece| piece.reason != Some(Reason::Budget))
}

pub(super) fn compile_with_soft_reserve(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
) -> Result<Compiled> {
    let with_default = compile(prompt, inputs, context);
    let lacks_tokens = match &with_default {
        Ok(compiled) => !is_whole(compiled),
        Err(error) => matches!(error.first().code, Code::BudgetRequired | Code::MinPieces),
    };
    if !lacks_tokens {
        return with_default;
    }
    let whole_with = |reserve| {
        compile(prompt, inputs, &Context { reserve: Some(reserve), ..*context })
            .ok()
            .filter(is_whole)
    };
    let Some(tightest) = whole_with(1) else { return with_default };
    let left = tightest.manifest.tokens.window - tightest.manifest.tokens.used;
    // The budget may need a few more tokens than the final count shows.
    Ok([left, left.saturating_sub(16).max(1)].into_iter().find_map(whole_with).unwrap_or(tightest))
}
