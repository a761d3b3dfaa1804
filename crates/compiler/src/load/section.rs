//! A loaded section, with fragments and groups expanded and every name resolved.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_core::Role;

use super::section_spec::{Arrange, Cache, Overflow, SectionRole, ToolResults};
use crate::template::{Condition, Template};
use crate::yaml::SourceAnchor;

#[derive(Debug)]
pub(crate) struct SectionPlan {
    pub(crate) id: Arc<str>,
    pub(crate) site: SourceAnchor,
    pub(crate) role: Role,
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
    pub(crate) min_pieces: usize,
    /// How long to cache the request up to the end of this section.
    pub(crate) cache: Option<Cache>,
    /// Whether this is the first section that changes between calls, so that everything before it
    /// is worth caching.
    pub(crate) ends_stable_prefix: bool,
    pub(crate) kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    /// A plain `text` is a single alternative.
    Text(Vec<Alternative>),
    Files(Files),
    History(History),
    Tools {
        input: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Alternative {
    pub(crate) when: Vec<Arc<Condition>>,
    pub(crate) template: Template,
    /// The role that the alternative's fragment specifies.
    pub(super) role: Option<SectionRole>,
    /// The name and version of the fragment that defines the alternative, if any.
    pub(crate) fragment: Option<(Arc<str>, Arc<str>)>,
}

#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) input: usize,
    pub(crate) filter: Option<Box<Condition>>,
    pub(crate) rank_by: Vec<usize>,
    pub(crate) rank_fields: Vec<String>,
    pub(crate) arrange: Arrange,
    /// The `each` templates. A role of `None` means the section's role.
    pub(crate) each: Vec<(Option<Role>, Template)>,
    pub(crate) stats: Vec<String>,
    /// Whether to tell the model when it sees only part of a source.
    pub(crate) note: bool,
}

#[derive(Debug)]
pub(crate) struct History {
    pub(crate) input: usize,
    pub(crate) step: Option<usize>,
    pub(crate) tool_results: ToolResults,
}

impl SectionPlan {
    /// Returns the index of the input that `from` names.
    pub(crate) fn from(&self) -> Option<usize> {
        match &self.kind {
            Kind::Text(_) => None,
            Kind::Files(Files { input, .. })
            | Kind::History(History { input, .. })
            | Kind::Tools { input } => Some(*input),
        }
    }

    pub(crate) fn files(&self) -> Option<&Files> {
        if let Kind::Files(files) = &self.kind { Some(files) } else { None }
    }

    pub(crate) fn alternatives(&self) -> &[Alternative] {
        match &self.kind {
            Kind::Text(alternatives) => alternatives,
            _ => &[],
        }
    }

    /// Returns every input that the section reads, directly or through arguments and other
    /// sections.
    pub(crate) fn inputs(&self) -> BTreeSet<usize> {
        let alternatives = self.alternatives();
        let conditions =
            self.when.iter().chain(alternatives.iter().flat_map(|alternative| &alternative.when));
        let mut inputs: BTreeSet<usize> = self.from().into_iter().collect();
        inputs.extend(conditions.flat_map(|condition| condition.reads.inputs()));
        inputs.extend(
            alternatives.iter().flat_map(|alternative| alternative.template.reads.inputs()),
        );
        if let Kind::Files(files) = &self.kind {
            inputs.extend(files.filter.iter().flat_map(|filter| filter.reads.inputs()));
            inputs.extend(&files.rank_by);
            inputs.extend(files.each.iter().flat_map(|(_, template)| template.reads.inputs()));
        }
        inputs
    }

    pub(crate) fn is_granted(&self, grants: &[String]) -> bool {
        self.requires.iter().all(|scope| grants.contains(scope))
    }
}
