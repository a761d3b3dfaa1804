//! Loads the keys of a section whose `from` is a `files` or `chunks` input.

use cuecard_core::{Code, Diagnostic, Role};

use super::InputType;
use super::expand::{Loader, section_error};
use super::names::FileScope;
use super::section::Files;
use super::section_spec::{Names, Omitted, Section, Turn};
use crate::yaml::Located;

impl Loader<'_> {
    /// Loads the options of `section`, which sends the input at index `input`.
    pub(super) fn files(
        &mut self,
        input: usize,
        section: &Located<Section>,
        scope: &FileScope,
    ) -> Files {
        let filter = section.filter.as_ref().and_then(|filter| self.condition(filter, scope, true));
        let mut rank_by = Vec::new();
        if let Some(names) = &section.rank_by {
            let location = || scope.document.location_of(names);
            rank_by.extend(names.0.iter().filter_map(|name| self.input(name, scope, location())));
            let count = |kinds: &[InputType]| {
                rank_by.iter().filter(|&&index| kinds.contains(&self.inputs[index].kind)).count()
            };
            if count(&[InputType::Files, InputType::Chunks]) > 0 || count(&[InputType::Vector]) > 1
            {
                let message = "`rank_by` takes inputs that hold text and one `vector`, not `files` or `chunks`";
                self.record(Diagnostic::error(Code::InvalidSection, message).at(location()));
            }
        } else if section.rank_fields.is_some() {
            let error = section_error(
                scope,
                section,
                "`rank_fields` does nothing without `rank_by`".to_owned(),
            );
            self.record(
                error.hint("name the input that is the query, as in `rank_by: [question]`"),
            );
        }
        let turn = |turn: &Turn| {
            Some((turn.role.map(Role::from), self.row_template(&turn.text, scope, input)?))
        };
        let each: Vec<_> = section.each.iter().flatten().filter_map(turn).collect();
        // Few-shot examples get no note by default, because after the last answer it would read as
        // part of the question.
        let is_examples = each.iter().any(|(role, _)| *role == Some(Role::Assistant));
        let names = |names: &Option<Names>| names.clone().unwrap_or_default().0;
        Files {
            input,
            filter: filter.map(Box::new),
            rank_by,
            rank_fields: names(&section.rank_fields),
            arrange: section.arrange.unwrap_or_default(),
            each,
            stats: names(&section.stats),
            note: section.omitted.map_or(!is_examples, |omitted| omitted == Omitted::Note),
        }
    }
}
