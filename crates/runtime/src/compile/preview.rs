//! Compiles a prompt for its author, with a cost estimate and all warnings.

use cuecard_compiler::{Compiled, Inputs, Prompt};
use cuecard_core::{Diagnostic, Severity, Usage};

use crate::Result;
use crate::config::{Name, Options};
use crate::runtime::Runtime;

/// The compiled requests of a prompt, with their estimated cost and warnings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Preview {
    /// The request, or several if the prompt is split.
    pub requests: Vec<Compiled>,
    /// The minimum and maximum cost in US dollars, for empty responses and for the longest allowed ones. It is
    /// `None` if the model has no price.
    pub cost: Option<[f64; 2]>,
    /// The model's full context window.
    pub model_window: usize,
    /// The diagnostics from checking and compiling, and any problem that would prevent publishing.
    pub warnings: Vec<Diagnostic>,
}

impl Runtime {
    /// Checks and compiles `prompt`, for display to its author.
    pub fn preview(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Preview> {
        let model = self.model(Some(prompt), options)?;
        let requests = self.compile_all(prompt, inputs, options)?;
        let prompt_tokens = requests.iter().map(|compiled| compiled.manifest.tokens.used).sum();
        let max_output = requests
            .iter()
            .map(|compiled| {
                compiled.request.max_output_tokens().unwrap_or(compiled.manifest.tokens.reserve)
            })
            .sum();
        let usages = [0, max_output].map(|completion_tokens| Usage {
            prompt_tokens,
            completion_tokens,
            ..Usage::default()
        });
        let name_warning = Name::Prompt
            .check_new(&prompt.identity().name)
            .err()
            .map(|error| Diagnostic { severity: Severity::Warning, ..error });
        let mut warnings = self.check(prompt, options);
        let compile_warnings = requests.iter().flat_map(|compiled| &compiled.manifest.warnings);
        for warning in name_warning.iter().chain(compile_warnings) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        let cost = model.price.as_ref().map(|price| usages.map(|usage| usage.cost(price)));
        Ok(Preview { requests, cost, model_window: model.window, warnings })
    }
}
