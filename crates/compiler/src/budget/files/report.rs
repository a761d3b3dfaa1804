//! Builds the manifest entries and warnings for a section of files. The cost is proportional to the
//! number of chunks sent, not the number dropped.

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item, Locator, Source, format_count, format_list};
use cuecard_guard::{ScanInput, TextSource};
use foldhash::HashSet;

use super::formatter::{ChunkContent, SourceFormatter};
use super::{FilePacker, Included};
use crate::budget::packer::ManifestBuilder;
use crate::guard::{InputScanner, ScanResult};
use crate::index::ChunkId;
use crate::ir::{ChunkFingerprint, ContextItem, Reason};

/// Returns a file's name with sensitive data masked. Like a sheet name or a key, it may contain
/// some.
fn redacted_name(scanner: &InputScanner<'_>, name: &Arc<str>) -> Arc<str> {
    let redacted = scanner.redact(&ScanInput::name(name));
    if redacted == **name { name.clone() } else { redacted.into() }
}

/// Returns the locator of the range from `first` to `last`, with sensitive data masked.
fn redacted_range(formatter: &SourceFormatter<'_>, first: &Locator, last: &Locator) -> String {
    let run = first.format_range(last);
    if first.contains_source_text() || last.contains_source_text() {
        formatter.scanner.redact(&ScanInput::name(&run)).into_owned()
    } else {
        run
    }
}

/// Returns everything that may be sent with a chunk, before masking. If it `starts_block`, that includes its table's header.
fn original_text(source: &Source, chunk: usize, starts_block: bool) -> String {
    let item = source.item(chunk);
    let mut lines = vec![Cow::from(format!("{}#{}", source.name, item.locator()))];
    lines.extend(item.headings().iter().map(|heading| Cow::from(&**heading)));
    match item {
        Item::Row(row) => {
            if starts_block {
                let table = row.table();
                lines.extend(table.title.iter().flatten().chain(&table.columns).map(Cow::from));
            }
            lines.extend(row.whole().cells().map(Cow::from));
        }
        Item::Excerpt(excerpt) => {
            lines.extend([item.text(), serde_json::json!(excerpt.fields).to_string().into()]);
        }
        _ => lines.push(item.text()),
    }
    lines.join("\n")
}

impl FilePacker<'_> {
    /// Adds the manifest entries and warnings of every source, and of the statistics.
    pub(super) fn report_all(&self, builder: &mut ManifestBuilder) {
        let mut sorted: Vec<&Included> = self.included.iter().collect();
        sorted.sort_by_key(|included| included.id);
        let mut rest = &sorted[..];
        let mut source_warnings = Vec::new();
        let ranked: Option<HashSet<ChunkId>> =
            self.plan.min_score.map(|_| self.candidates.selection.ranked.iter().copied().collect());
        for (formatter, source_index) in self.formatters.iter().zip(0..) {
            let (from_source, remaining) = rest.split_at(formatter.included);
            rest = remaining;
            self.report_source(source_index, from_source, ranked.as_ref(), builder);
            builder.warnings.extend_from_slice(&formatter.filtered.source().warnings);
            source_warnings.extend(self.incomplete_source_warning(formatter, from_source));
        }
        builder.warnings.extend(self.merge_similar_warnings(source_warnings));
        let selection = self.candidates.selection;
        for statistics in &selection.statistics {
            let formatter = &self.formatters[statistics.source_index];
            let item = ContextItem {
                is_derived: true,
                ..self.item(formatter).at(redacted_range(
                    formatter,
                    &statistics.locator,
                    &statistics.locator,
                ))
            };
            if self.statistics.is_none() {
                builder.items.push(item.dropped(self.statistics_drop_reason, 1));
                continue;
            }
            let mut scan_result = ScanResult::default();
            let text = formatter.statistics(statistics, &mut scan_result);
            builder.push_sent(
                ContextItem {
                    fingerprint: Some(ChunkFingerprint::of(&text)),
                    ..item.sent(self.context.counter.text(&text), None)
                },
                &scan_result,
            );
        }
        if self.statistics.is_none() && !selection.statistics.is_empty() {
            let message = format!("`{}`: its `stats` do not fit in the token budget", self.plan.id);
            builder.warnings.push(Diagnostic::warning(Code::SourceDropped, message));
        }
        let scanner = self.context.guard_context.scanner_for(&[self.files.input]);
        let skipped = |name| {
            ContextItem::of(&self.plan.id, &redacted_name(&scanner, name), None)
                .dropped(Reason::Unsupported, 1)
        };
        builder.items.extend(selection.skipped.iter().map(skipped));
        if !selection.skipped.is_empty() {
            let message = format!(
                "`{}` skipped these unsupported files in its directory: {}",
                self.plan.id,
                format_list(&selection.skipped)
            );
            builder.warnings.push(Diagnostic::warning(Code::FileSkipped, message));
        }
        builder.warnings.extend_from_slice(&selection.warnings);
    }

    /// Returns why most of the dropped chunks are not sent.
    fn main_drop_reason(&self) -> Reason {
        let has_all_ranked = self.included.len() == self.candidates.selection.ranked.len();
        if has_all_ranked && self.plan.min_score.is_some() {
            Reason::MinScore
        } else {
            self.drop_reason
        }
    }

    fn item(&self, formatter: &SourceFormatter<'_>) -> ContextItem {
        let source = formatter.filtered.source();
        ContextItem::of(
            &self.plan.id,
            &redacted_name(&formatter.scanner, &source.name),
            Some(&source.version),
        )
    }

    /// Adds an entry for each `included` chunk of a source, and for each run of dropped chunks. If the section has
    /// a `min_score`, `ranked` has the chunks that reach it.
    fn report_source(
        &self,
        source_index: u32,
        included: &[&Included],
        ranked: Option<&HashSet<ChunkId>>,
        builder: &mut ManifestBuilder,
    ) {
        let formatter = &self.formatters[source_index as usize];
        let filtered = formatter.filtered;
        let source = formatter.filtered.source();
        let item = self.item(formatter);
        let locator = |chunk: u32| match source.item(chunk as usize) {
            Item::Row(row) if !self.files.each.is_empty() => row.whole().locator(),
            item => item.locator(),
        };
        // A run of dropped chunks skips the rows that failed `where`, which share a separate entry.
        let dropped = |run: &[u32]| {
            let reason = |&chunk: &u32| {
                let is_ranked = ranked
                    .is_none_or(|ranked| ranked.contains(&ChunkId { source: source_index, chunk }));
                if is_ranked { self.drop_reason } else { Reason::MinScore }
            };
            let entry = |run: &[u32]| {
                let range =
                    redacted_range(formatter, &locator(run[0]), &locator(run[run.len() - 1]));
                item.at(range).dropped(reason(&run[0]), run.len())
            };
            match ranked {
                Some(_) => run.chunk_by(|a, b| reason(a) == reason(b)).map(entry).collect(),
                None => Vec::from_iter((!run.is_empty()).then(|| entry(run))),
            }
        };
        if !included.is_empty() && self.files.each.is_empty() {
            builder.findings.extend(formatter.name().1.findings(&item));
        }
        let mut rest = &filtered.eligible[..];
        let mut last_block = None;
        for Included { id: ChunkId { chunk, .. }, formatted, .. } in included {
            let (before, from) = rest.split_at(rest.partition_point(|eligible| eligible < chunk));
            rest = &from[1..];
            builder.items.extend(dropped(before));
            let mut scan_result = ScanResult::default();
            let block = source.block_of(*chunk as usize);
            let starts_block = last_block.replace(block) != Some(block);
            if starts_block && self.files.each.is_empty() {
                formatter.table_header(block, usize::MAX, &mut scan_result);
            }
            scan_result.merge(formatted.scan_result.clone());
            let chunk_locator = locator(*chunk);
            let mut sent = item
                .at(redacted_range(formatter, &chunk_locator, &chunk_locator))
                .sent(formatted.tokens, formatted.truncation);
            if let ChunkContent::Image { prepared: Some(prepared), .. } = &formatted.content {
                sent.changes.clone_from(&prepared.changes);
            }
            let fingerprint = match &formatted.content {
                ChunkContent::Text(text) | ChunkContent::Image { label: text, .. } => {
                    Some(ChunkFingerprint::of(text))
                }
                ChunkContent::Turns(..) => None,
            };
            let text = original_text(source, *chunk as usize, starts_block);
            if formatter.scanner.is_trusted() {
                builder.provenance.add_trusted(&text);
            } else {
                let source = TextSource {
                    section: sent.section.clone(),
                    name: sent.source.clone(),
                    locator: sent.locator.clone(),
                };
                builder.provenance.add_untrusted(&text, source);
            }
            builder.push_sent(ContextItem { fingerprint, ..sent }, &scan_result);
        }
        builder.items.extend(dropped(rest));
        let hidden_title_lines = source
            .tables()
            .flat_map(|table| &table.title)
            .filter(|cells| filtered.hides_title_line(cells));
        let others = [
            (item.clone(), Reason::NoText, source.unread_pages.len()),
            (
                item.clone(),
                Reason::Empty,
                usize::from(source.is_empty() && source.unread_pages.is_empty()),
            ),
            (item.clone(), Reason::Where, filtered.failed.unwrap_or(0)),
            (item.at("title"), Reason::Where, hidden_title_lines.count()),
        ];
        let others = others.into_iter().filter(|(.., count)| *count > 0);
        builder.items.extend(others.map(|(item, reason, count)| item.dropped(reason, count)));
    }

    /// Returns a warning if the source is not sent in full.
    fn incomplete_source_warning(
        &self,
        formatter: &SourceFormatter<'_>,
        included: &[&Included],
    ) -> Option<Diagnostic> {
        let source = formatter.filtered.source();
        let why = self.main_drop_reason().describe();
        let (code, what) = match (included.len(), formatter.eligible()) {
            _ if source.is_empty() => return None,
            (_, 0) => (Code::NoRows, "no row passes `where`".to_owned()),
            // The other requests of the split send the rest.
            _ if self.is_split() => return None,
            (0, _) => (Code::SourceDropped, format!("none of it is sent ({why})")),
            (included, all) if included < all => {
                let included = format_count(included);
                let all = format_count(all);
                let noun = formatter.chunk_kind.noun();
                (Code::PartialSource, format!("{included} of {all} {noun} are sent ({why})"))
            }
            _ => {
                let truncation =
                    included.iter().find_map(|included| included.formatted.truncation)?;
                (Code::PartialSource, format!("it is truncated ({})", truncation.describe()))
            }
        };
        Some(Diagnostic::warning(code, format!("{}: {what}", source.name)))
    }

    /// Merges warnings of the same kind when there are many, since a directory could produce
    /// hundreds.
    fn merge_similar_warnings(&self, mut source_warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        const MAX_WARNINGS: usize = 5;
        for (code, how) in
            [(Code::SourceDropped, "are not sent"), (Code::PartialSource, "are sent in part")]
        {
            let count = source_warnings.iter().filter(|warning| warning.code == code).count();
            if count > MAX_WARNINGS {
                source_warnings.retain(|warning| warning.code != code);
                let id = &self.plan.id;
                let all = format_count(self.formatters.len());
                let why = self.main_drop_reason().describe();
                let message =
                    format!("`{id}`: {} of {all} sources {how} ({why})", format_count(count));
                source_warnings.push(Diagnostic::warning(code, message));
            }
        }
        source_warnings
    }
}
