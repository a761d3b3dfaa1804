//! Determines a call's context window and response reserve. The call's settings override the
//! prompt's, which override the model's defaults.

use cuecard_core::{Code, Diagnostic, format_count};

use crate::env::Context;
use crate::load::{Parameters, Prompt, output_token_limit};

/// The token limits of one call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenBudget {
    /// The context window, which the request and the response share.
    pub(crate) window: usize,
    /// The tokens reserved for the response.
    pub(crate) reserve: usize,
}

impl TokenBudget {
    pub(crate) fn new(
        prompt: &Prompt,
        context: &Context<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let model = context.counter.model();
        let requested = context.window.or(prompt.budget.window).unwrap_or(model.window);
        let window = requested.min(model.window);
        if window < requested {
            let requested = format_count(requested);
            let window = format_count(window);
            let message = format!(
                "{} has a context window of {window} tokens, which is used instead of {requested}",
                model.id
            );
            warnings.push(Diagnostic::warning(Code::WindowReduced, message));
        }
        if let Some(error) = Parameters::validate(context.parameters).into_iter().next() {
            return Err(error);
        }
        let call_limit = output_token_limit(&Parameters::for_api(context.parameters, model.api))
            .map(|(_, limit)| limit);
        let limit = output_token_limit(&prompt.parameters.for_call(model.api, context.parameters));
        let reserve = context
            .reserve
            .or(call_limit)
            .or(prompt.budget.reserve)
            .or(limit.map(|(_, limit)| limit));
        let reserve = reserve.unwrap_or_else(|| model.default_reserve(window));
        let message = match limit {
            Some((field, limit)) if limit > reserve => {
                format!(
                    "`{field}` allows a response of {} tokens, but the reserve is {}",
                    format_count(limit),
                    format_count(reserve)
                )
            }
            _ if reserve >= window => {
                format!(
                    "a reserve of {} tokens leaves no tokens for the request in a context window of {}",
                    format_count(reserve),
                    format_count(window)
                )
            }
            _ => return Ok(Self { window, reserve }),
        };
        Err(Diagnostic::error(Code::BudgetInvalid, message)
            .cli_hint("change `budget` in the prompt, or pass `--window` and `--reserve`"))
    }

    /// Returns the maximum number of tokens in the request.
    pub(crate) fn tokens(self) -> usize {
        self.window - self.reserve
    }
}
