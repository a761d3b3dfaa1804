//! Warns about models that their providers have retired, or will retire soon.
//!
//! This depends on today's date, so it is done here and not in the compiler, which has no clock.

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, SourceLocation};
use jiff::Timestamp;
use jiff::tz::Offset;

use crate::config::Options;
use crate::runtime::Runtime;

/// How long before a retirement `check` starts to warn of it.
pub(super) const NOTICE_DAYS: i32 = 60;

/// A model ID and the location in a prompt file that names it.
type NamedModel<'a> = (&'a str, Option<&'a SourceLocation>);

impl Runtime {
    /// Returns one warning for each model that a call of `prompt` may use, including fallbacks and the models of its
    /// steps, that is retired or will be within `notice_days`. A model is retired from the start of its date in UTC.
    pub(crate) fn retirement_warnings(
        &self,
        prompt: &Prompt,
        options: &Options,
        notice_days: i32,
    ) -> Vec<Diagnostic> {
        let mut models: Vec<NamedModel<'_>> = Vec::new();
        if let Some(id) = &options.model {
            models.push((id, None));
        } else {
            if prompt.model().is_none()
                && let Some(id) = &self.settings().model
            {
                models.push((id, None));
            }
            add_named_models(prompt, options.fallback.is_empty(), &mut models);
        }
        models.extend(options.fallback.iter().map(|id| (id.as_str(), None)));

        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let mut warnings: Vec<Diagnostic> = Vec::new();
        for (id, location) in models {
            // An unknown model is reported where it is used.
            let Some(model) = self.settings().models.find(id) else { continue };
            let Some(date) = model.retires else { continue };
            let (code, tense) = match (date - today).get_days() {
                ..=0 => (Code::ModelRetired, "was"),
                days if days <= notice_days => (Code::ModelRetiring, "will be"),
                _ => continue,
            };
            let message = format!("the model `{}` {tense} retired on {date}", model.id);
            if warnings.iter().all(|earlier| earlier.message != message) {
                let hint = "choose a current model, or set a later `retires` in cuecard.yaml if your provider still serves this one";
                warnings.push(Diagnostic::warning(code, message).hint(hint).at(location.cloned()));
            }
        }
        warnings
    }
}

/// Adds the models that `prompt` and its steps name.
fn add_named_models<'a>(
    prompt: &'a Prompt,
    with_fallbacks: bool,
    models: &mut Vec<NamedModel<'a>>,
) {
    if let Some(model) = prompt.model() {
        models.push(model);
    }
    if with_fallbacks {
        let (fallbacks, location) = prompt.fallback();
        models.extend(fallbacks.iter().map(|id| (id.as_str(), location)));
    }
    for step in prompt.all_steps() {
        add_named_models(&step.prompt, with_fallbacks, models);
    }
}
