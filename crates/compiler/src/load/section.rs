//! A loaded section, with fragments and groups expanded and every name resolved.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_core::Role;

use super::section_spec::{Arrange, Cache, Overflow, SectionRole, ToolResults};
use crate::template::{Condition, Template};
use crate::yaml::SourceAnchor;

/// A validated section. Most fields are the keys of [`Section`](super::Section), with their
/// defaults applied.
#[derive(Debug)]
pub(crate) struct SectionPlan {
    pub(crate) id: Arc<str>,
    /// Where the section is written, for diagnostics.
    pub(crate) anchor: SourceAnchor,
    pub(crate) role: Role,
    /// The conditions of the section and of its enclosing groups. All must be true.
    pub(crate) when: Vec<Arc<Condition>>,
    pub(crate) requires: Vec<String>,
    pub(crate) priority: Option<i64>,
    pub(crate) order: i64,
    pub(crate) max_tokens: Option<usize>,
    pub(crate) overflow: Overflow,
    pub(crate) separator: Arc<str>,
    pub(crate) send: bool,
    /// Whether a later section reads this one as `sections.ID`.
    pub(crate) is_read: bool,
    pub(crate) limit: Option<usize>,
    /// The inputs that form the query. It is empty if the section is not ranked.
    pub(crate) rank_by: Vec<usize>,
    pub(crate) min_score: Option<f32>,
    pub(crate) min_pieces: usize,
    /// How long to cache the request up to the end of this section.
    pub(crate) cache: Option<Cache>,
    /// Whether this is the first section that changes between calls, so that everything before it
    /// is worth caching.
    pub(crate) ends_stable_prefix: bool,
    pub(crate) kind: SectionKind,
}

/// What a section sends. Each `input` is an index into the prompt's inputs.
#[derive(Debug)]
pub(crate) enum SectionKind {
    /// Templates, of which one is sent. A plain `text` is a single alternative.
    Text(Vec<Alternative>),
    /// The chunks of a `files` or `chunks` input.
    Files(Files),
    /// The turns of a `messages` input.
    History(History),
    /// The definitions in a `tools` input.
    Tools { input: usize },
}

/// One of the templates that a text section can send.
#[derive(Debug)]
pub(crate) struct Alternative {
    pub(crate) when: Vec<Arc<Condition>>,
    pub(crate) template: Template,
    /// The role that the alternative's fragment specifies.
    pub(super) role: Option<SectionRole>,
    /// The name and version of the fragment that defines the alternative, if any.
    pub(crate) fragment: Option<(Arc<str>, Arc<str>)>,
}

/// The options of a section whose `from` is a `files` or `chunks` input.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) input: usize,
    /// The `where` condition.
    pub(crate) filter: Option<Box<Condition>>,
    pub(crate) rank_fields: Vec<String>,
    pub(crate) arrange: Arrange,
    /// The `each` templates. A role of `None` means the section's role.
    pub(crate) each: Vec<(Option<Role>, Template)>,
    pub(crate) stats: Vec<String>,
    /// Whether to tell the model when it sees only part of a source.
    pub(crate) note: bool,
    /// Whether scanned pages and attached pictures may be sent as images.
    pub(crate) has_embedded_images: bool,
}

/// The options of a section whose `from` is a `messages` input.
#[derive(Debug)]
pub(crate) struct History {
    pub(crate) input: usize,
    /// The approximate number of tokens to drop at a time.
    pub(crate) step: Option<usize>,
    pub(crate) tool_results: ToolResults,
    pub(crate) keep_first: Option<usize>,
    pub(crate) summary: Option<Summary>,
}

/// The `summarize` option of a history.
#[derive(Debug)]
pub(crate) struct Summary {
    /// The path of the prompt that writes the summary.
    pub(crate) prompt: String,
    /// The input through which the summary is passed.
    pub(crate) input: usize,
}

impl SectionPlan {
    /// Returns the index of the input that `from` names.
    pub(crate) fn source_input(&self) -> Option<usize> {
        match &self.kind {
            SectionKind::Text(_) => None,
            SectionKind::Files(Files { input, .. })
            | SectionKind::History(History { input, .. })
            | SectionKind::Tools { input } => Some(*input),
        }
    }

    pub(crate) fn files(&self) -> Option<&Files> {
        if let SectionKind::Files(files) = &self.kind { Some(files) } else { None }
    }

    pub(crate) fn history(&self) -> Option<&History> {
        if let SectionKind::History(history) = &self.kind { Some(history) } else { None }
    }

    pub(crate) fn alternatives(&self) -> &[Alternative] {
        match &self.kind {
            SectionKind::Text(alternatives) => alternatives,
            _ => &[],
        }
    }

    /// Returns every input that the section reads, directly or through arguments and other
    /// sections.
    pub(crate) fn inputs(&self) -> BTreeSet<usize> {
        let alternatives = self.alternatives();
        let conditions =
            self.when.iter().chain(alternatives.iter().flat_map(|alternative| &alternative.when));
        let mut inputs: BTreeSet<usize> = self.source_input().into_iter().collect();
        inputs.extend(conditions.flat_map(|condition| condition.reads.inputs()));
        inputs.extend(
            alternatives.iter().flat_map(|alternative| alternative.template.reads.inputs()),
        );
        inputs.extend(&self.rank_by);
        inputs.extend(
            self.history()
                .and_then(|history| history.summary.as_ref())
                .map(|summary| summary.input),
        );
        if let SectionKind::Files(files) = &self.kind {
            inputs.extend(files.filter.iter().flat_map(|filter| filter.reads.inputs()));
            inputs.extend(files.each.iter().flat_map(|(_, template)| template.reads.inputs()));
        }
        inputs
    }

    /// Returns whether `grants` include every scope that the section requires.
    pub(crate) fn is_granted(&self, grants: &[String]) -> bool {
        self.requires.iter().all(|scope| grants.contains(scope))
    }
}
