//! Changes a prompt with `overflow: split` so that it runs on its own earlier responses.

use std::sync::Arc;

use super::section::{Files, SectionKind, SectionPlan};
use super::{InputDeclaration, InputType, Overflow, Prompt};
use crate::ir::Trust;

const RESULTS_INPUT: &str = "earlier_results";

impl Prompt {
    /// Makes the split section send a new `chunks` input, whose name is returned too. The keys that refer to the rows
    /// of the original files no longer apply.
    pub(crate) fn splitting_new_input(mut self) -> (Self, &'static str) {
        let split = self.plans.iter_mut().find(|plan| plan.overflow == Overflow::Split);
        if let Some(plan) = split
            && let Some(files) = plan.files()
        {
            let input = InputDeclaration {
                name: RESULTS_INPUT.into(),
                kind: InputType::Chunks,
                trust: Trust::Delimited,
                default: None,
                ..self.inputs[files.input].clone()
            };
            let files = Files {
                input: self.inputs.len(),
                filter: None,
                rank_fields: Vec::new(),
                has_embedded_images: false,
                each: Vec::new(),
                stats: Vec::new(),
                ..*files
            };
            self.inputs.push(input);
            *plan = Arc::new(SectionPlan {
                id: plan.id.clone(),
                anchor: plan.anchor.clone(),
                when: plan.when.clone(),
                requires: plan.requires.clone(),
                separator: plan.separator.clone(),
                limit: None,
                rank_by: Vec::new(),
                min_score: None,
                kind: SectionKind::Files(files),
                ..**plan
            });
        }
        (self, RESULTS_INPUT)
    }
}
