//! Reads the files of a section, filters their chunks, computes their statistics and ranks them.

mod filter;
mod names;
mod stats;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, Item, Role, Source};
use cuecard_intake::{JsonSplit, route};
use foldhash::HashSet;

pub(crate) use self::names::SourceNames;
use crate::env::Context;
use crate::guard::GuardContext;
use crate::index::{FilteredSource, IndexedSource, ReadOptions, Selection, columns};
use crate::ir::Attachment;
use crate::load::section::{Files, SectionPlan};
use crate::rank::{self, Query};
use crate::template::{BoundValue, Scope};

/// Reads, filters and ranks the sources of one section. Reports every file that is rejected.
pub(crate) fn select(
    plan: &SectionPlan,
    files: &Files,
    bound: &[BoundValue<'_>],
    names: &SourceNames<'_>,
    scope: &Scope<'_>,
    context: &Context<'_>,
    guard_context: &GuardContext<'_>,
) -> Result<Selection, Error> {
    let mut selection = Selection::default();
    let sources = match &bound[files.input] {
        BoundValue::Chunks(sources) => sources.iter().cloned().map(Ok).collect(),
        _ => read(plan, files, &names.of(files.input), context, &mut selection.skipped),
    };
    let mut filtered = |indexed: Arc<IndexedSource>| {
        let source = &indexed.source;
        let eligible = match &files.filter {
            Some(condition) => {
                filter::passing(&indexed, condition, scope, &mut selection.warnings)?
            }
            None => (0..source.len() as u32).collect(),
        };
        let failed = files.filter.as_ref().map(|_| source.len() - eligible.len());
        Ok::<_, Diagnostic>(FilteredSource { indexed, eligible, failed })
    };
    selection.filtered_sources =
        Error::gather(sources.into_iter().map(|source| source.and_then(&mut filtered)))?;

    let sources: Vec<&Source> = selection
        .filtered_sources
        .iter()
        .map(FilteredSource::source)
        .filter(|source| !source.is_empty())
        .collect();
    let is_unknown =
        |name: &&String| sources.iter().all(|source| !columns::source_has_column(source, name));
    // Retrieved chunks can each have different fields, so a tested field only has to exist in one.
    let mut tested = Vec::new();
    if let (BoundValue::Chunks(_), Some(filter)) = (&bound[files.input], &files.filter) {
        let required = filter.fields.iter().filter(|field| !field.is_guarded);
        tested.extend(required.map(|field| &field.path[0]));
    }
    let mut required_columns = files.rank_fields.iter().chain(&files.stats).chain(tested);
    if !sources.is_empty()
        && let Some(name) = required_columns.find(is_unknown)
    {
        return Err(unknown_column(&sources, name).at(plan.anchor.start()).into());
    }
    selection.statistics = stats::compute(&selection.filtered_sources, &files.stats)?;
    selection.ranked = rank::rank(
        &selection.filtered_sources,
        &Query::new(plan, bound, guard_context),
        context.environment,
        &mut selection.warnings,
    )?;
    if !files.each.is_empty() {
        selection.join_rows();
    }
    Ok(selection)
}

impl Selection {
    /// Merges the parts of each split row into one chunk, at the rank of its best part. An `each`
    /// template always receives the whole row.
    fn join_rows(&mut self) {
        let earlier_parts =
            |filtered: &FilteredSource, chunk: u32| match filtered.source().item(chunk as usize) {
                Item::Row(row) => row.earlier_parts() as u32,
                _ => 0,
            };
        let mut seen = HashSet::default();
        self.ranked.retain_mut(|id| {
            id.chunk -= earlier_parts(&self.filtered_sources[id.source()], id.chunk);
            seen.insert(*id)
        });
        for filtered in &mut self.filtered_sources {
            filtered.eligible = filtered
                .eligible
                .iter()
                .copied()
                .filter(|&chunk| earlier_parts(filtered, chunk) == 0)
                .collect();
        }
    }
}

/// Reads the `named` files. An unsupported file is an error, unless it was found by listing a
/// directory, in which case it is added to `skipped`.
pub(crate) fn read(
    plan: &SectionPlan,
    files: &Files,
    named: &[(&Attachment, &str)],
    context: &Context<'_>,
    skipped: &mut Vec<Arc<str>>,
) -> Vec<Result<Arc<IndexedSource>, Diagnostic>> {
    let tested = files.filter.iter().flat_map(|filter| &filter.fields).map(|field| &field.path[0]);
    let columns: Vec<String> =
        tested.chain(&files.rank_fields).chain(&files.stats).cloned().collect();
    let needs_rows = files.filter.is_some() || !columns.is_empty() || !files.each.is_empty();
    let model = context.counter.model();
    let options = ReadOptions {
        accepts_images: files.has_embedded_images
            && model.supports_images()
            && plan.role == Role::User
            && files.each.is_empty()
            && files.filter.is_none(),
        json_split: if needs_rows { JsonSplit::Records(&columns) } else { JsonSplit::Size },
        rank_fields: (!plan.rank_by.is_empty()).then_some(&files.rank_fields),
    };
    let check_supported = |indexed: Arc<IndexedSource>| {
        let Source { name, media_type, .. } = &indexed.source;
        route(media_type, model).require(name, model)?;
        let (what, hint) = match indexed.source.image() {
            Some(_) if !files.each.is_empty() => {
                ("`each` cannot print".to_owned(), "give it an input of its own".to_owned())
            }
            Some(_) if plan.role != Role::User => (
                format!("a {} message cannot contain", plan.role),
                format!("give the section `{}` the role `user`", plan.id),
            ),
            _ => return Ok(indexed),
        };
        let message = format!("{name} is an image, which {what}");
        Err(Diagnostic::error(Code::UnsupportedMedia, message).hint(hint).at(plan.anchor.start()))
    };
    let results = context.environment.read(named, options).into_iter().zip(named);
    let included =
        results.filter_map(|(result, (file, name))| match result.and_then(check_supported) {
            Err(error) if file.is_discovered && error.code == Code::UnsupportedMedia => {
                skipped.push((*name).into());
                None
            }
            result => Some(result),
        });
    included.collect()
}

/// Returns the error for a column that none of `sources` has, with a spelling suggestion.
fn unknown_column(sources: &[&Source], name: &str) -> Diagnostic {
    let first_rows = sources.iter().flat_map(|source| {
        let first_row = |position| {
            source
                .chunk_range(position)
                .map(|index| source.item(index))
                .find(|&item| columns::has_columns(item))
        };
        (0..source.blocks().len()).filter_map(first_row)
    });
    let columns: Vec<String> = first_rows.flat_map(columns::column_names).collect();
    let message = match sources {
        [only] => format!("{} has no column `{name}`", only.name),
        _ => format!("none of the {} sources has a column `{name}`", sources.len()),
    };
    Diagnostic::error(Code::UnknownColumn, message)
        .suggest(name, columns.iter().map(String::as_str))
}
