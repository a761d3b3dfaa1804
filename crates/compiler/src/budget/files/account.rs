//! The manifest's entries and warnings for a section of files. The work follows what was sent, and
//! not what was left out.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item, Locator, format_count, format_list};
use cuecard_guard::ScanInput;

use super::shelf::{Form, Shelf};
use super::{FileSupply, Taken};
use crate::budget::supply::Ledger;
use crate::guard::{Marks, Sentry};
use crate::ir::{ChunkFingerprint, ContextItem, Reason};

/// A file's name, like a sheet's or a key, may itself be what is masked.
fn name_of(sentry: &Sentry<'_>, name: &Arc<str>) -> Arc<str> {
    let redacted = sentry.redact(&ScanInput::name(name));
    if redacted == **name { name.clone() } else { redacted.into() }
}

/// The locator of the run from `first` to `last`.
fn redacted(shelf: &Shelf<'_>, first: &Locator, last: &Locator) -> String {
    let run = first.through(last);
    if first.has_words() || last.has_words() {
        shelf.sentry.redact(&ScanInput::name(&run)).into_owned()
    } else {
        run
    }
}

impl FileSupply<'_> {
    pub(super) fn account_all(&self, ledger: &mut Ledger) {
        let mut sorted: Vec<&Taken> = self.taken.iter().collect();
        sorted.sort_by_key(|taken| taken.id);
        let (mut rest, mut shortfalls) = (&sorted[..], Vec::new());
        for shelf in &self.shelves {
            let own;
            (own, rest) = rest.split_at(shelf.taken);
            self.account_shelf(shelf, own, ledger);
            ledger.warnings.extend_from_slice(&shelf.offer.source().warnings);
            shortfalls.extend(self.shortfall(shelf, own));
        }
        ledger.warnings.extend(self.condensed(shortfalls));
        let selection = self.stock.selection;
        for statistics in &selection.statistics {
            let shelf = &self.shelves[statistics.offer];
            let piece = ContextItem {
                is_derived: true,
                ..self.piece(shelf).at(redacted(shelf, &statistics.locator, &statistics.locator))
            };
            if self.statistics.is_none() {
                ledger.pieces.push(piece.dropped(self.statistics_refusal, 1));
                continue;
            }
            let mut marks = Marks::default();
            let text = shelf.statistics(statistics, &mut marks);
            ledger.push_sent(
                ContextItem {
                    imprint: Some(ChunkFingerprint::of(&text)),
                    ..piece.sent(self.meter.counter.text(&text), None)
                },
                &marks,
            );
        }
        if self.statistics.is_none() && !selection.statistics.is_empty() {
            let message = format!("`{}`: there is no room for its `stats`", self.plan.id);
            ledger.warnings.push(Diagnostic::warning(Code::SourceDropped, message));
        }
        let sentry = self.meter.watch.over(&[self.files.input]);
        let skipped = |name| {
            ContextItem::of(&self.plan.id, &name_of(&sentry, name), None)
                .dropped(Reason::Unsupported, 1)
        };
        ledger.pieces.extend(selection.skipped.iter().map(skipped));
        if !selection.skipped.is_empty() {
            let message = format!(
                "`{}` cannot take these files of its folder: {}",
                self.plan.id,
                format_list(&selection.skipped)
            );
            ledger.warnings.push(Diagnostic::warning(Code::FileSkipped, message));
        }
        ledger.warnings.extend_from_slice(&selection.warnings);
    }

    fn piece(&self, shelf: &Shelf<'_>) -> ContextItem {
        let source = shelf.offer.source();
        ContextItem::of(&self.plan.id, &name_of(&shelf.sentry, &source.name), Some(&source.version))
    }

    fn account_shelf(&self, shelf: &Shelf<'_>, taken: &[&Taken], ledger: &mut Ledger) {
        let (offer, source, piece) = (shelf.offer, shelf.offer.source(), self.piece(shelf));
        let locator = |chunk: u32| match source.item(chunk as usize) {
            Item::Row(row) if !self.files.each.is_empty() => row.whole().locator(),
            item => item.locator(),
        };
        // A run passes over the rows that failed `where`, which have one entry of their own.
        let dropped = |run: &[u32]| {
            Some(
                piece
                    .at(redacted(shelf, &locator(*run.first()?), &locator(*run.last()?)))
                    .dropped(self.refusal, run.len()),
            )
        };
        if !taken.is_empty() && self.files.each.is_empty() {
            ledger.findings.extend(shelf.name().1.findings(&piece));
        }
        let (mut rest, mut last_block) = (&offer.eligible[..], None);
        for Taken { id: (_, chunk), line, .. } in taken {
            let (before, from) = rest.split_at(rest.partition_point(|eligible| eligible < chunk));
            rest = &from[1..];
            ledger.pieces.extend(dropped(before));
            let (mut marks, block) = (Marks::default(), source.block_of(*chunk as usize));
            if last_block.replace(block) != Some(block) && self.files.each.is_empty() {
                shelf.head(block, usize::MAX, &mut marks);
            }
            marks.absorb(line.marks.clone());
            let own = locator(*chunk);
            let mut sent = piece.at(redacted(shelf, &own, &own)).sent(line.tokens, line.cut);
            if let Form::Image { picture: Some(picture), .. } = &line.form {
                sent.changes.clone_from(&picture.changes);
            }
            let imprint = match &line.form {
                Form::Text(text) | Form::Image { label: text, .. } => {
                    Some(ChunkFingerprint::of(text))
                }
                Form::Turns(..) => None,
            };
            ledger.push_sent(ContextItem { imprint, ..sent }, &marks);
        }
        ledger.pieces.extend(dropped(rest));
        let withheld =
            source.tables().flat_map(|table| &table.title).filter(|cells| offer.withholds(cells));
        let others = [
            (piece.clone(), Reason::NoText, source.unread_pages.len()),
            (
                piece.clone(),
                Reason::Empty,
                usize::from(source.is_empty() && source.unread_pages.is_empty()),
            ),
            (piece.clone(), Reason::Where, offer.failed.unwrap_or(0)),
            (piece.at("title"), Reason::Where, withheld.count()),
        ];
        let others = others.into_iter().filter(|(.., count)| *count > 0);
        ledger.pieces.extend(others.map(|(piece, reason, count)| piece.dropped(reason, count)));
    }

    fn shortfall(&self, shelf: &Shelf<'_>, taken: &[&Taken]) -> Option<Diagnostic> {
        let (source, why) = (shelf.offer.source(), self.refusal.describe());
        let (code, what) = match (taken.len(), shelf.eligible()) {
            _ if source.is_empty() => return None,
            (_, 0) => (Code::NoRows, "no row passes `where`".to_owned()),
            // The other requests have the rest.
            _ if self.is_split() => return None,
            (0, _) => (Code::SourceDropped, format!("none of it is sent ({why})")),
            (taken, all) if taken < all => {
                let (taken, all, unit) =
                    (format_count(taken), format_count(all), shelf.unit.noun());
                (Code::PartialSource, format!("{taken} of {all} {unit} are sent ({why})"))
            }
            _ => {
                let cut = taken.iter().find_map(|taken| taken.line.cut)?;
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
                let (id, all, why) =
                    (&self.plan.id, format_count(self.shelves.len()), self.refusal.describe());
                let message =
                    format!("`{id}`: {} of {all} sources {how} ({why})", format_count(count));
                shortfalls.push(Diagnostic::warning(code, message));
            }
        }
        shortfalls
    }
}
