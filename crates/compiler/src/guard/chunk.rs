//! A chunk as the guard must see it: a row cell by cell under its columns' names, and a part of something
//! longer together with what lies on each side of the cut.

use std::borrow::Cow;

use cuecard_core::{Item, Passage, Row, Source, join_cells, with_cut_marks};
use cuecard_guard::{Channel, KEY_CONTEXT, Subject, holds_armour, names_sensitive_data};

use super::{Marks, Sentry};

/// The most chunks that one private key is looked for in, on each side.
const KEY_CHUNKS: usize = 16;

/// The chunk at `index` of `source`.
#[derive(Clone, Copy)]
pub(crate) struct Piecewise<'a> {
    pub(crate) source: &'a Source,
    pub(crate) index: usize,
}

impl<'a> Piecewise<'a> {
    /// Whether a column's name alone may make the cells of `source` sensitive.
    pub(crate) fn has_telling_columns(source: &Source) -> bool {
        source.tables().flat_map(|table| &table.columns).any(|name| names_sensitive_data(name))
    }

    /// The first `bytes` of its `text`, as they may be sent.
    pub(crate) fn screen<'t>(
        self,
        text: &'t str,
        bytes: usize,
        is_telling: bool,
        sentry: &Sentry<'_>,
        marks: &mut Marks,
    ) -> Cow<'t, str> {
        let Item::Row(row) = self.source.item(self.index) else {
            let (whole, start) = self.in_context(text);
            let mut own = Marks::default();
            let sent = sentry.screen(
                &Subject { shown: start..start + bytes, ..document(&whole) },
                None,
                &mut own,
            );
            marks.absorb(own.shifted_back(start));
            return if sent == text[..bytes] {
                text[..bytes].into()
            } else {
                sent.into_owned().into()
            };
        };
        // Nearly every row holds nothing, and one scan of its line shows that.
        let mut line = Marks::default();
        sentry.screen(&document(text), None, &mut line);
        if line.is_empty() && !is_telling && !sentry.has_patterns() && !row.is_split() {
            return text.into();
        }
        let mut own = Marks::default();
        let screened = cells(row).map(|subject| {
            let column = sentry.redact(&document(subject.names[0]));
            with_cut_marks(
                subject.text,
                &subject.shown,
                sentry.screen(&subject, Some(&column), &mut own),
            )
        });
        let sent = join_cells(screened);
        // An order may run over several cells.
        let is_spread = !own.has_attack() && line.has_attack();
        let sent = if is_spread && !line.is_suspect {
            sentry.watch.locale.removed().to_owned()
        } else {
            sent
        };
        if is_spread {
            own.absorb(line.attacks());
        }
        marks.absorb(own);
        sent.into()
    }

    /// `text`, which is all or one cell of it, with sensitive data masked.
    pub(crate) fn redact(self, text: &str, sentry: &Sentry<'_>) -> String {
        match self.source.item(self.index) {
            Item::Row(row) if let Some(cell) = cells(row).find(|cell| cell.text == text) => {
                sentry.redact(&Subject { shown: 0..text.len(), ..cell }).into_owned()
            }
            Item::Row(row)
                if let Some((cell, _)) =
                    cells(row).zip(row.shown()).find(|(_, shown)| shown == text) =>
            {
                sentry.redact(&cell).into_owned()
            }
            item if item.text() == text => {
                let (whole, start) = self.in_context(text);
                sentry
                    .redact(&Subject { shown: start..start + text.len(), ..document(&whole) })
                    .into_owned()
            }
            _ => sentry.redact(&document(text)).into_owned(),
        }
    }

    /// Its `text` between the chunks on each side that a value may run on into, and where it starts there.
    fn in_context<'t>(self, text: &'t str) -> (Cow<'t, str>, usize) {
        let prose = |index: usize| match self.source.item(index) {
            Item::Passage(passage) | Item::Json(passage) => Some(passage),
            _ => None,
        };
        let Some(own) = prose(self.index) else { return (text.into(), 0) };
        // The chunks within reach on one side, the nearest first.
        let within_reach = |indexes: &mut dyn Iterator<Item = usize>| -> Vec<&Passage> {
            let mut bytes = 0;
            let is_near = |passage: &&Passage| {
                let before = bytes;
                bytes += passage.text.len();
                before < KEY_CONTEXT
            };
            indexes.take(KEY_CHUNKS).map_while(prose).take_while(is_near).collect()
        };
        let mut before = within_reach(&mut (0..self.index).rev());
        let mut after = within_reach(&mut (self.index + 1..self.source.len()));
        let continues = |passage: &Passage| passage.locator.part() > Some(1);
        if !before.iter().chain(&after).any(|passage| holds_armour(&passage.text)) {
            before.truncate(continues(own).into());
            after.truncate(after.first().is_some_and(|next| continues(next)).into());
        }
        if before.is_empty() && after.is_empty() {
            return (text.into(), 0);
        }
        let (mut whole, mut start) = (String::new(), 0);
        for passage in before.into_iter().rev().chain([own]).chain(after) {
            whole.extend((!continues(passage) && !whole.ends_with('\n')).then_some('\n'));
            start = if std::ptr::eq(passage, own) { whole.len() } else { start };
            whole += &passage.text;
        }
        (whole.into(), start)
    }
}

fn document(text: &str) -> Subject<'_> {
    Subject::new(text, Channel::Document)
}

fn cells(row: Row<'_>) -> impl Iterator<Item = Subject<'_>> {
    row.shown_ranges().enumerate().map(move |(column, (cell, shown))| {
        let name = row.table().columns.get(column).map_or("", String::as_str);
        Subject { shown, names: [name, ""], row: Some(row), ..document(cell) }
    })
}
