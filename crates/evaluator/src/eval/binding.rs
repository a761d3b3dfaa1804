//! Whether a verdict counts for a promotion. It does only if it was reached as production would run the prompts.

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Options, Result};

use super::fingerprint::RunSettings;
use super::{Lineup, Session, Subject, prompts_of};

impl Session<'_> {
    /// For each of `lineup`, whether its verdict on the cases at `indexes` counts. It warns if one is needed
    /// and none does.
    pub(super) fn binding(&self, lineup: &Lineup, indexes: &[usize]) -> Vec<bool> {
        let pairs =
            || lineup.iter().map(|(subject, baseline)| Some((subject, &lineup[(*baseline)?].0)));
        let skips_safety = (0..self.suite.len())
            .filter(|index| indexes.binary_search(index).is_err())
            .any(|index| self.suite.case(index).is_ok_and(|case| case.has_safety_check()));
        let binds = |(subject, baseline): (&Subject, &Subject)| {
            !skips_safety
                && !self.is_other_suite(baseline)
                && self.is_as_released(subject)
                && self.is_as_released(baseline)
        };
        let binding = Vec::from_iter(pairs().map(|pair| pair.is_some_and(binds)));
        let is_gated =
            pairs().flatten().any(|(_, baseline)| baseline.prompt.metadata().suite.is_some());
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

    /// The fingerprint of the suite as this session runs it.
    pub(super) fn fingerprint(&self, lineup: &Lineup) -> Result<SuiteFingerprint> {
        let baseline = &lineup[0].0;
        // The default judge follows production's model, and a new model is no change of the suite.
        let is_named = self.options.judge.is_some() || self.suite.judge.is_some();
        let settings = RunSettings {
            repeats: self.repeats,
            grants: &baseline.options.grants,
            judge: Some(if is_named { &self.judge } else { "" }),
        };
        self.evaluator.fingerprint(self.suite, &prompts_of(lineup), &settings)
    }

    /// Whether `baseline` names a suite, and this is not it.
    fn is_other_suite(&self, baseline: &Subject) -> bool {
        let named = baseline.prompt.metadata().suite.as_deref();
        named.is_some_and(|path| !self.suite.may_be(path))
    }

    fn is_as_released(&self, Subject { prompt, model, options, .. }: &Subject) -> bool {
        // With no model named anywhere, its callers choose.
        let has_own_model = self
            .evaluator
            .runtime()
            .model(Some(prompt), &Options::default())
            .map_or_else(|mistake| mistake.code == Code::NoModel, |own| own.id == *model);
        has_own_model
            && options.window.is_none()
            && options.reserve.is_none()
            && options.parameters.is_empty()
    }
}
