//! Loads the options that choose among a section's items: `rank_by`, `min_score` and those of a history.

use cuecard_core::{Code, Diagnostic};

use super::expand::{Loader, section_error};
use super::names::FileScope;
use super::section::{History, Summary};
use super::{InputDeclaration, InputType, Section};
use crate::ir::Trust;
use crate::yaml::Located;

impl Loader<'_> {
    /// Returns the inputs that the section's `rank_by` names.
    pub(super) fn rank_by(&mut self, section: &Located<Section>, scope: &FileScope) -> Vec<usize> {
        if section.min_score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            self.record(section_error(
                scope,
                section,
                "`min_score` must be from 0 to 1".to_owned(),
            ));
        }
        let Some(names) = &section.rank_by else {
            let dependent = [
                ("rank_fields", section.rank_fields.is_some()),
                ("min_score", section.min_score.is_some()),
            ];
            for (key, _) in dependent.into_iter().filter(|(_, is_set)| *is_set) {
                let error = section_error(
                    scope,
                    section,
                    format!("`{key}` does nothing without `rank_by`"),
                );
                self.record(
                    error.hint("name the input that is the query, as in `rank_by: [question]`"),
                );
            }
            return Vec::new();
        };
        let location = || scope.document.location_of(names);
        let rank_by: Vec<usize> =
            names.0.iter().filter_map(|name| self.input(name, scope, location())).collect();
        let count = |kinds: &[InputType]| {
            rank_by.iter().filter(|&&index| kinds.contains(&self.inputs[index].kind)).count()
        };
        if count(&[InputType::Files, InputType::Chunks]) > 0 || count(&[InputType::Vector]) > 1 {
            let message =
                "`rank_by` takes inputs that hold text and one `vector`, not `files` or `chunks`";
            self.record(Diagnostic::error(Code::InvalidSection, message).at(location()));
        }
        rank_by
    }

    /// Loads the options of a section from the `messages` input at index `input`.
    pub(super) fn history(
        &mut self,
        input: usize,
        section: &Located<Section>,
        scope: &FileScope,
    ) -> History {
        History {
            input,
            step: section.step.or(self.step),
            tool_results: section.tool_results.unwrap_or_default(),
            keep_first: section.keep_first,
            summary: section.summarize.as_ref().map(|path| Summary {
                prompt: path.value.clone(),
                input: self.summary_input(input, path, scope),
            }),
        }
    }

    /// Returns the input for the summary of the input `history`, and declares it if the prompt does not.
    fn summary_input(
        &mut self,
        history: usize,
        path: &Located<String>,
        scope: &FileScope,
    ) -> usize {
        let history = &self.inputs[history];
        let name = format!("{}_summary", history.name);
        let location = scope.document.location_of(path);
        if let Some(index) = self.inputs.iter().position(|input| *input.name == name) {
            let declared = &self.inputs[index];
            if declared.is_trusted() || !declared.optional || declared.kind != InputType::Text {
                let message =
                    format!("`{name}` holds the summary, so it must be optional, untrusted `text`");
                self.record(
                    Diagnostic::error(Code::InvalidSection, message)
                        .hint("remove its declaration")
                        .at(location),
                );
            }
            return index;
        }
        self.inputs.push(InputDeclaration {
            name: name.into(),
            kind: InputType::Text,
            optional: true,
            description: Some(
                "A summary of the turns that are dropped. `run` writes one if it is not given."
                    .into(),
            ),
            default: None,
            trust: Trust::Delimited,
            is_verbatim: false,
            is_document: false,
            location,
            ..history.clone()
        });
        self.inputs.len() - 1
    }
}
