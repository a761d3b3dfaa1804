//! Loads the keys of a section whose `from` is a `files` or `chunks` input.

use super::expand::Loader;
use super::names::FileScope;
use super::section::Files;
use super::section_spec::{Names, Omitted, Section, Turn};
use crate::yaml::Located;
use cuecard_core::Role;

impl Loader<'_> {
    /// Loads the options of `section`, which sends the input at index `input`.
    pub(super) fn files(
        &mut self,
        input: usize,
        section: &Located<Section>,
        scope: &FileScope,
    ) -> Files {
        let filter = section.filter.as_ref().and_then(|filter| self.condition(filter, scope, true));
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
            rank_fields: names(&section.rank_fields),
            arrange: section.arrange.unwrap_or_default(),
            each,
            stats: names(&section.stats),
            has_embedded_images: section.embedded_images.unwrap_or(true),
            note: section.omitted.map_or(!is_examples, |omitted| omitted == Omitted::Note),
        }
    }
}
