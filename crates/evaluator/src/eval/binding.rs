//! Decides whether a verdict is binding, meaning that it counts for a promotion. It is binding only if the prompts
//! were run as production would run them.

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Options, Result};

use super::fingerprint::RunSettings;
use super::{ColumnPlan, Session, Target, column_prompts};

impl Session<'_> {
    /// Returns, for each column in `plans`, whether its verdict on the cases at `indexes` is binding. Warns if
    /// a promotion needs a binding verdict and there is none.
    pub(super) fn binding_columns(&self, plans: &[ColumnPlan], indexes: &[usize]) -> Vec<bool> {
        let skips_safety = (0..self.suite.len())
            .filter(|index| indexes.binary_search(index).is_err())
            .any(|index| self.suite.case(index).is_ok_and(|case| case.has_safety_check()));
        let is_binding = |plan: &ColumnPlan| {
            let Some(baseline_index) = plan.baseline else { return false };
            let baseline = &plans[baseline_index].target;
            !skips_safety
                && !self.is_other_suite(baseline)
                && self.matches_production(&plan.target)
                && self.matches_production(baseline)
        };
        let binding: Vec<_> = plans.iter().map(is_binding).collect();
        let is_gated = plans
            .iter()
            .filter_map(|plan| plan.baseline)
            .any(|baseline| plans[baseline].target.prompt.metadata().suite.is_some());
        if is_gated && !binding.contains(&true) {
            let hint =
                "run the whole suite that the baseline names, on the prompts' own model and budget";
            self.warn(
                &Diagnostic::warning(
                    Code::VerdictNotBinding,
                    "this verdict does not count for a promotion",
                )
                .hint(hint),
            );
        }
        binding
    }

    /// Returns the fingerprint of the suite as this session runs it.
    pub(super) fn fingerprint(&self, plans: &[ColumnPlan]) -> Result<SuiteFingerprint> {
        let baseline = &plans[0].target;
        // The default judge follows production's model, and changing that model does not change the suite.
        let is_named = self.options.judge.is_some() || self.suite.judge.is_some();
        let settings = RunSettings {
            repeats: self.repeats,
            grants: &baseline.options.grants,
            judge: Some(if is_named { &self.judge } else { "" }),
        };
        self.evaluator.fingerprint(self.suite, &column_prompts(plans), &settings)
    }

    /// Returns whether `baseline` names a suite other than this one.
    fn is_other_suite(&self, baseline: &Target) -> bool {
        let named = baseline.prompt.metadata().suite.as_deref();
        named.is_some_and(|path| !self.suite.matches_path(path))
    }

    /// Returns whether the target runs with the prompt's own model, token budget and parameters.
    fn matches_production(&self, Target { prompt, model, options, .. }: &Target) -> bool {
        // If no model is configured anywhere, callers choose one, so any model is acceptable.
        let has_own_model = match self.evaluator.runtime().model(Some(prompt), &Options::default())
        {
            Ok(own_model) => own_model.id == *model,
            Err(error) => error.code == Code::NoModel,
        };
        has_own_model
            && options.window.is_none()
            && options.reserve.is_none()
            && options.parameters.is_empty()
    }
}
