//! Determines a call's context window and response reserve. The call's settings override the
//! prompt's, which override the model's defaults.

use cuecard_core::{Api, Code, Diagnostic, format_count};

use crate::env::Context;
use crate::load::{Parameters, Prompt, cap};

#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenBudget {
    pub(crate) window: usize,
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
        let requested =
            cap(&Parameters::for_api(context.parameters, model.api)).map(|(_, cap)| cap);
        let cap = cap(&prompt.parameters.for_call(model.api, context.parameters));
        let reserve =
            context.reserve.or(requested).or(prompt.budget.reserve).or(cap.map(|(_, cap)| cap));
        let longest = if model.api == Api::Anthropic {
            Api::ANTHROPIC_MAX_UNSTREAMED_TOKENS
        } else {
            usize::MAX
        };
        let reserve = reserve.unwrap_or(model.max_output.min(window / 4).min(longest));
        let message = match cap {
            Some((field, cap)) if cap > reserve => {
                format!(
                    "`{field}` allows a response of {} tokens, but the reserve is {}",
                    format_count(cap),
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
