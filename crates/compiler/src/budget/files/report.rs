//! The manifest's entries and warnings for a section of files. The work follows what was sent, and
//! not what was left out.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item, Locator, format_count, format_list};
use cuecard_guard::ScanInput;

use super::formatter::{ChunkContent, SourceFormatter};
use super::{FilePacker, Included};
use crate::budget::packer::ManifestBuilder;
use crate::guard::{InputScanner, ScanResult};
use crate::ir::{ChunkFingerprint, ContextItem, Reason};

/// A file's name, like a sheet's or a key, may itself be what is masked.
fn name_of(scanner: &InputScanner<'_>, name: &Arc<str>) -> Arc<str> {
    let redacted = scanner.redact(&ScanInput::name(name));
    if redacted == **name { name.clone() } else { redacted.into() }
}

/// The locator of the run from `first` to `last`.
fn redacted(formatter: &SourceFormatter<'_>, first: &Locator, last: &Locator) -> String {
    let run = first.through(last);
    if first.has_words() || last.has_words() {
        formatter.scanner.redact(&ScanInput::name(&run)).into_owned()
    } else {
        run
    }
}

impl FilePacker<'_> {
    pub(super) fn report_all(&self, builder: &mut ManifestBuilder) {
        let mut sorted: Vec<&Included> = self.included.iter().collect();
        sorted.sort_by_key(|included| included.id);
        let (mut rest, mut shortfalls) = (&sorted[..], Vec::new());
        for formatter in &self.formatters {
            let own;
            (own, rest) = rest.split_at(formatter.included);
            self.report_source(formatter, own, builder);
            builder.warnings.extend_from_slice(&formatter.filtered.source().warnings);
            shortfalls.extend(self.shortfall(formatter, own));
        }
        builder.warnings.extend(self.condensed(shortfalls));
        let selection = self.candidates.selection;
        for statistics in &selection.statistics {
            let formatter = &self.formatters[statistics.source_index];
            let item = ContextItem {
                is_derived: true,
                ..self.item(formatter).at(redacted(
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
            let message = format!("`{}`: there is no room for its `stats`", self.plan.id);
            builder.warnings.push(Diagnostic::warning(Code::SourceDropped, message));
        }
        let scanner = self.context.guard_context.scanner_for(&[self.files.input]);
        let skipped = |name| {
            ContextItem::of(&self.plan.id, &name_of(&scanner, name), None)
                .dropped(Reason::Unsupported, 1)
        };
        builder.items.extend(selection.skipped.iter().map(skipped));
        if !selection.skipped.is_empty() {
            let message = format!(
                "`{}` cannot take these files of its folder: {}",
                self.plan.id,
                format_list(&selection.skipped)
            );
            builder.warnings.push(Diagnostic::warning(Code::FileSkipped, message));
        }
        builder.warnings.extend_from_slice(&selection.warnings);
    }

    fn item(&self, formatter: &SourceFormatter<'_>) -> ContextItem {
        let source = formatter.filtered.source();
        ContextItem::of(
            &self.plan.id,
            &name_of(&formatter.scanner, &source.name),
            Some(&source.version),
        )
    }

    fn report_source(
        &self,
        formatter: &SourceFormatter<'_>,
        included: &[&Included],
        builder: &mut ManifestBuilder,
    ) {
        let (filtered, source, item) =
            (formatter.filtered, formatter.filtered.source(), self.item(formatter));
        let locator = |chunk: u32| match source.item(chunk as usize) {
            Item::Row(row) if !self.files.each.is_empty() => row.whole().locator(),
            item => item.locator(),
        };
        // A run passes over the rows that failed `where`, which have one entry of their own.
        let dropped = |run: &[u32]| {
            Some(
                item.at(redacted(formatter, &locator(*run.first()?), &locator(*run.last()?)))
                    .dropped(self.drop_reason, run.len()),
            )
        };
        if !included.is_empty() && self.files.each.is_empty() {
            builder.findings.extend(formatter.name().1.findings(&item));
        }
        let (mut rest, mut last_block) = (&filtered.eligible[..], None);
        for Included { id: (_, chunk), line, .. } in included {
            let (before, from) = rest.split_at(rest.partition_point(|eligible| eligible < chunk));
            rest = &from[1..];
            builder.items.extend(dropped(before));
            let (mut scan_result, block) =
                (ScanResult::default(), source.block_of(*chunk as usize));
            if last_block.replace(block) != Some(block) && self.files.each.is_empty() {
                formatter.head(block, usize::MAX, &mut scan_result);
            }
            scan_result.merge(line.scan_result.clone());
            let own = locator(*chunk);
            let mut sent = item.at(redacted(formatter, &own, &own)).sent(line.tokens, line.cut);
            if let ChunkContent::Image { picture: Some(picture), .. } = &line.content {
                sent.changes.clone_from(&picture.changes);
            }
            let fingerprint = match &line.content {
                ChunkContent::Text(text) | ChunkContent::Image { label: text, .. } => {
                    Some(ChunkFingerprint::of(text))
                }
                ChunkContent::Turns(..) => None,
            };
            builder.push_sent(ContextItem { fingerprint, ..sent }, &scan_result);
        }
        builder.items.extend(dropped(rest));
        let withheld = source
            .tables()
            .flat_map(|table| &table.title)
            .filter(|cells| filtered.withholds(cells));
        let others = [
            (item.clone(), Reason::NoText, source.unread_pages.len()),
            (
                item.clone(),
                Reason::Empty,
                usize::from(source.is_empty() && source.unread_pages.is_empty()),
            ),
            (item.clone(), Reason::Where, filtered.failed.unwrap_or(0)),
            (item.at("title"), Reason::Where, withheld.count()),
        ];
        let others = others.into_iter().filter(|(.., count)| *count > 0);
        builder.items.extend(others.map(|(item, reason, count)| item.dropped(reason, count)));
    }

    fn shortfall(
        &self,
        formatter: &SourceFormatter<'_>,
        included: &[&Included],
    ) -> Option<Diagnostic> {
        let (source, why) = (formatter.filtered.source(), self.drop_reason.describe());
        let (code, what) = match (included.len(), formatter.eligible()) {
            _ if source.is_empty() => return None,
            (_, 0) => (Code::NoRows, "no row passes `where`".to_owned()),
            // The other requests have the rest.
            _ if self.is_split() => return None,
            (0, _) => (Code::SourceDropped, format!("none of it is sent ({why})")),
            (included, all) if included < all => {
                let (included, all, unit) =
                    (format_count(included), format_count(all), formatter.unit.noun());
                (Code::PartialSource, format!("{included} of {all} {unit} are sent ({why})"))
            }
            _ => {
                let cut = included.iter().find_map(|included| included.line.cut)?;
                (Code::PartialSource, format!("it is truncated ({})", cut.describe()))
            }
        };
        Some(Diagnostic::warning(code, format!("{}: {what}", source.name)))
    }

    /// `shortfalls`, with one warning for all of a kind where a folder would give hundreds.
    fn condensed(&self, mut shortfalls: Vec<Diagnostic>) -> Vec<Diagnostic> {
        const MANY: usize = 5;
        for (code, how) in
            [(Code::SourceDropped, "are not sent"), (Code::PartialSource, "are sent in part")]
        {
            let count = shortfalls.iter().filter(|one| one.code == code).count();
            if count > MANY {
                shortfalls.retain(|one| one.code != code);
                let (id, all, why) = (
                    &self.plan.id,
                    format_count(self.formatters.len()),
                    self.drop_reason.describe(),
                );
                let message =
                    format!("`{id}`: {} of {all} sources {how} ({why})", format_count(count));
                shortfalls.push(Diagnostic::warning(code, message));
            }
        }
        shortfalls
    }
}
