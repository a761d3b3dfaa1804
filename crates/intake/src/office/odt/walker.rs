//! Walks the paragraphs, lists and tables of an ODT file.

use foldhash::HashMap;

use super::styles::{Effects, HEADING_NUMBERS, LEVELS, Styles};
use crate::grid::Area;
use crate::inline::{finish_markup, picture};
use crate::office::skipped::Skipped;
use crate::office::xml::{Tag, Xml};
use crate::outline::{DocumentTable, Element, plain};

/// The limit on the text that repeated rows and cells add to a document.
pub(super) const MAX_REPEATED_BYTES: usize = 16 << 20;

/// The most spaces that one element expands to, which is enough to indent code.
const MAX_SPACES: usize = 40;

#[derive(Default)]
pub(super) struct Walker {
    pub(super) styles: Styles,
    pub(super) skipped: Skipped,
    pub(super) repeated_bytes: usize,
    /// The style of each open list, outermost first.
    lists: Vec<String>,
    /// The current numbers of each list style.
    counters: HashMap<String, [Option<u32>; LEVELS]>,
    /// The label for the next paragraph, which starts a list item.
    label: Option<String>,
}

/// A paragraph that is being read.
#[derive(Default)]
struct Paragraph {
    text: String,
    /// The paragraph's footnotes, which stay in the same chunk.
    notes: String,
    /// The text boxes and pictures that are anchored in it.
    floats: Vec<Element>,
}

impl Walker {
    pub(super) fn blocks(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> Vec<Element> {
        let mut out = Vec::new();
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "p" | "h" => self.paragraph(xml, &tag, &mut out),
                "list" => self.list(xml, &tag, &mut out),
                "table" => self.table(xml, &tag).push_to(&mut out),
                "section" if tag.get("display").is_some_and(|display| display == "none") => {
                    self.skipped.hidden += 1;
                    xml.skip(&tag);
                }
                _ => self.other(xml, &tag, &mut out),
            }
        }
        out
    }

    /// Handles the elements that can be inside or between paragraphs, and adds their content to `out`.
    fn other(&mut self, xml: &mut Xml<'_>, tag: &Tag<'_>, out: &mut Vec<Element>) {
        match tag.name() {
            "deletion" => self.skipped.deletions += 1,
            "annotation" => self.skipped.comments += 1,
            "image" => self.skipped.pictures += 1,
            "object" | "object-ole" => self.skipped.embedded += 1,
            "title" | "desc" if tag.prefix() == Some("svg") => {
                out.extend(picture(&xml.text(tag)).map(Element::Continuation));
            }
            "change-info" | "forms" | "ruby-text" | "number" => {}
            name if name.ends_with("-source") || name.ends_with("-decls") => {}
            _ => return,
        }
        xml.skip(tag);
    }

    fn paragraph(&mut self, xml: &mut Xml<'_>, tag: &Tag<'_>, out: &mut Vec<Element>) {
        let label = self.label.take();
        let mut paragraph = Paragraph::default();
        self.runs(xml, tag, self.styles.effects(tag, Effects::default()), &mut paragraph);
        let Paragraph { text, notes, floats } = paragraph;
        let text = finish_markup(text);
        let text = text.trim_end().trim_start_matches('\n');
        if tag.name() == "h" && !text.is_empty() {
            let level = tag.parsed("outline-level").unwrap_or(1).clamp(1, LEVELS);
            let number = label
                .or_else(|| self.next_label(HEADING_NUMBERS, level - 1, None))
                .unwrap_or_default();
            out.push(Element::Heading(
                level,
                format!("{number} {text}").trim_start().replace(['\n', '\t'], " "),
            ));
            out.extend(
                notes.strip_prefix('\n').map(|notes| Element::Continuation(notes.to_owned())),
            );
        } else if !text.is_empty() || !notes.is_empty() {
            let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(LEVELS));
            out.push(match label {
                Some(label) => Element::Continuation(format!("{indent}{label} {text}{notes}")),
                None => Element::Paragraph(format!("{text}{notes}")),
            });
        }
        out.extend(floats);
    }

    fn runs(
        &mut self,
        xml: &mut Xml<'_>,
        parent: &Tag<'_>,
        effects: Effects,
        paragraph: &mut Paragraph,
    ) {
        loop {
            let mut run = String::new();
            let next = xml.text_until_element(parent, &mut run);
            if effects.is_hidden {
                self.skipped.hidden += usize::from(!run.trim().is_empty());
            } else if !run.is_empty() {
                effects.style.push(&mut paragraph.text, |text| push_collapsed(text, &run));
            }
            let Some(tag) = next else { return };
            match tag.name() {
                "s" => paragraph.text += &" ".repeat(tag.parsed("c").unwrap_or(1).min(MAX_SPACES)),
                "tab" => paragraph.text.push('\t'),
                "line-break" => paragraph.text.push('\n'),
                "span" => self.runs(xml, &tag, self.styles.effects(&tag, effects), paragraph),
                "hidden-text" if tag.flag("is-hidden") == Some(true) => {
                    self.runs(xml, &tag, Effects { is_hidden: true, ..effects }, paragraph);
                }
                "placeholder" => {
                    self.skipped.placeholders += 1;
                    xml.skip(&tag);
                }
                "note" => self.note(xml, &tag, paragraph),
                "frame" | "custom-shape" | "rect" | "ellipse" | "g" => {
                    paragraph.floats.extend(self.blocks(xml, &tag));
                }
                _ => self.other(xml, &tag, &mut paragraph.floats),
            }
        }
    }

    fn note(&mut self, xml: &mut Xml<'_>, note: &Tag<'_>, paragraph: &mut Paragraph) {
        let citation =
            xml.find(note, "note-citation").map(|citation| xml.text(&citation)).unwrap_or_default();
        let label = format!("[^{citation}]");
        paragraph.text += &label;
        paragraph.notes += &format!("\n{label}: {}", plain(&self.blocks(xml, note)));
    }

    fn next_label(&mut self, style: &str, depth: usize, restart: Option<u32>) -> Option<String> {
        let counters = self.counters.entry(style.to_owned()).or_default();
        self.styles.next_label(style, depth.min(LEVELS - 1), restart, counters)
    }

    fn list(&mut self, xml: &mut Xml<'_>, list: &Tag<'_>, out: &mut Vec<Element>) {
        let style = list
            .get("style-name")
            .map(String::from)
            .or(self.lists.last().cloned())
            .unwrap_or_else(|| "-".to_owned());
        let continues =
            list.flag("continue-numbering") == Some(true) || list.get("continue-list").is_some();
        if self.lists.is_empty() && !continues {
            self.counters.remove(&style);
        }
        let depth = self.lists.len();
        self.lists.push(style.clone());
        while let Some(item) = xml.child(list) {
            let mut is_labelled = item.name() != "list-item";
            while let Some(tag) = xml.child(&item) {
                match tag.name() {
                    "list" => self.list(xml, &tag, out),
                    "p" | "h" => {
                        // An item that holds only a nested list has no number.
                        if !std::mem::replace(&mut is_labelled, true) {
                            let number = self.next_label(&style, depth, item.parsed("start-value"));
                            self.label =
                                number.or_else(|| (tag.name() == "p").then(|| "-".to_owned()));
                        }
                        self.paragraph(xml, &tag, out);
                    }
                    "table" => self.table(xml, &tag).push_to(out),
                    _ => {}
                }
            }
        }
        self.lists.pop();
    }

    fn table(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> DocumentTable {
        let mut table = DocumentTable::default();
        let mut top = 0;
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "table-header-rows" if top == 0 => {
                    while let Some(row) = xml.find(&tag, "table-row") {
                        top = self.row(xml, &row, top, &mut table);
                    }
                    table.header_rows = Some(top as usize);
                }
                "table-row" => top = self.row(xml, &tag, top, &mut table),
                _ => {}
            }
        }
        table
    }

    /// Adds `row` to `table` at `top`, and returns the position of the next row.
    fn row(
        &mut self,
        xml: &mut Xml<'_>,
        row: &Tag<'_>,
        top: u32,
        table: &mut DocumentTable,
    ) -> u32 {
        /// The most rows or columns that one element spans or is repeated for.
        const MAX_COUNT: u32 = 1000;
        let count = |tag: &Tag<'_>, name: &str| tag.parsed(name).unwrap_or(1).clamp(1, MAX_COUNT);
        let rows = count(row, "number-rows-repeated");
        let mut left: u32 = 0;
        while let Some(cell) = xml.child(row) {
            if !cell.name().ends_with("table-cell") {
                continue;
            }
            let columns = count(&cell, "number-columns-repeated");
            let area = |top, left| {
                Area::spanning(
                    top,
                    left,
                    count(&cell, "number-rows-spanned"),
                    count(&cell, "number-columns-spanned"),
                )
            };
            let content = self.blocks(xml, &cell);
            if cell.name() == "table-cell" && rows * columns == 1 {
                table.cells.push((area(top, left), content));
            } else if cell.name() == "table-cell" {
                let text = plain(&content);
                self.repeated_bytes = self.repeated_bytes.saturating_add(
                    (rows * columns) as usize * (text.len() + size_of::<Element>()),
                );
                let copies =
                    if self.repeated_bytes > MAX_REPEATED_BYTES { 0 } else { rows * columns };
                for copy in 0..copies {
                    let content = Vec::from_iter(
                        (!text.is_empty()).then(|| Element::Paragraph(text.clone())),
                    );
                    table.cells.push((
                        area(top + copy / columns, left.saturating_add(copy % columns)),
                        content,
                    ));
                }
            }
            left = left.saturating_add(columns);
        }
        self.repeated_bytes = self.repeated_bytes.saturating_add(8 * (rows as usize - 1));
        if self.repeated_bytes > MAX_REPEATED_BYTES { top + 1 } else { top + rows }
    }
}

/// Appends `run` to `text`. As in HTML, a run of whitespace is one space.
fn push_collapsed(text: &mut String, run: &str) {
    for c in run.chars() {
        if !c.is_ascii_whitespace() {
            text.push(c);
        } else if !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}
