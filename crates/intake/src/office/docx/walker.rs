//! Walks the paragraphs, runs and tables of a Word part.

use super::forms::{check_box, drop_down, shows_prompt};
use super::sections::Sections;
use crate::numerals::format_numeral;
use crate::office::skipped::Skipped;
use foldhash::HashMap;

use super::numbering::Numbering;
use super::styles::{Font, Properties, Styles};
use super::symbols::symbol;
use crate::grid::Area;
use crate::inline::finish_markup;
use crate::office::drawing::{self, Graphics};
use crate::office::math;
use crate::office::xml::{Tag, Xml};
use crate::outline::{DocumentTable, Element, plain};

pub(super) struct Walker<'a> {
    styles: Styles,
    numbering: Numbering,
    graphics: Graphics<'a>,
    /// The text of each footnote and endnote that has not been cited yet, keyed by [`note_key`].
    notes: HashMap<(bool, String), String>,
    /// The numbers of endnotes and of footnotes that have been cited.
    notes_cited: [u32; 2],
    pub(super) sections: Sections,
    /// A paragraph whose end is a tracked deletion, so that the next paragraph continues it.
    open_paragraph: Option<Paragraph>,
    pub(super) skipped: Skipped,
}

/// A paragraph that is being read.
#[derive(Default)]
struct Paragraph {
    properties: Properties,
    text: String,
    /// The paragraph's footnotes, which stay in the same chunk.
    notes: String,
    /// The text boxes and charts that are anchored in it.
    floats: Vec<Element>,
    /// The font of the current run.
    font: Font,
}

impl<'a> Walker<'a> {
    pub(super) fn new(styles: Styles, numbering: Numbering, graphics: Graphics<'a>) -> Self {
        Self {
            styles,
            numbering,
            graphics,
            notes: HashMap::default(),
            notes_cited: [0, 0],
            sections: Sections::default(),
            open_paragraph: None,
            skipped: Skipped::default(),
        }
    }

    pub(super) fn notes(&mut self, xml: &mut Xml<'_>, root: &Tag<'_>) {
        while let Some(note) = xml.child(root) {
            let text = plain(&self.blocks(xml, &note));
            self.notes.insert(note_key(&note), text);
        }
    }

    pub(super) fn blocks(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> Vec<Element> {
        let mut out = Vec::new();
        while let Some(tag) = xml.descendant(parent) {
            self.block(xml, &tag, &mut out);
        }
        self.end_paragraph(&mut out);
        out
    }

    fn block(&mut self, xml: &mut Xml<'_>, tag: &Tag<'_>, out: &mut Vec<Element>) {
        match tag.name() {
            "p" => self.paragraph(xml, tag, out),
            "tbl" => {
                self.end_paragraph(out);
                self.table(xml, tag).push_to(out);
            }
            "sectPr" => self.sections.read(xml, tag),
            "sdt" => self.read_content_control(xml, tag, |walker, xml, content| {
                while let Some(tag) = xml.descendant(content) {
                    walker.block(xml, &tag, out);
                }
            }),
            "altChunk" => self.skipped.embedded += 1,
            "Fallback" => xml.skip(tag),
            _ => {}
        }
    }

    fn paragraph(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, out: &mut Vec<Element>) {
        let mut paragraph = Paragraph {
            properties: Properties::default(),
            ..self.open_paragraph.take().unwrap_or_default()
        };
        self.runs(xml, parent, &mut paragraph);
        let is_ended = !paragraph.properties.is_deleted;
        self.open_paragraph = Some(paragraph);
        if is_ended {
            self.end_paragraph(out);
        }
    }

    fn end_paragraph(&mut self, out: &mut Vec<Element>) {
        let Some(Paragraph { properties, text, notes, floats, .. }) = self.open_paragraph.take()
        else {
            return;
        };
        let properties = self.styles.complete(properties);
        let text = finish_markup(text);
        // An empty list item still uses a number, unless it is deleted.
        let list = if properties.is_deleted { None } else { properties.list };
        let item = list.and_then(|list| {
            self.numbering.next(list, properties.level, properties.style.as_deref())
        });
        let label = item.as_ref().map_or("", |(_, label)| label);
        let labelled = format!("{label} {}", text.trim()).trim_start().to_owned();
        match (properties.heading(), item) {
            _ if text.trim().is_empty() => {}
            (Some(level), _) => {
                out.push(Element::Heading(level, labelled.replace(['\n', '\t'], " ")));
                if let Some(notes) = notes.strip_prefix('\n') {
                    out.push(Element::Continuation(notes.to_owned()));
                }
            }
            (None, Some((depth, _))) => {
                out.push(Element::Continuation("  ".repeat(depth) + &labelled + &notes));
            }
            (None, None) => out.push(Element::Paragraph(
                text.trim_end().trim_start_matches('\n').to_owned() + &notes,
            )),
        }
        out.extend(floats);
    }

    fn runs(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, paragraph: &mut Paragraph) {
        while let Some(tag) = xml.descendant(parent) {
            let text = &mut paragraph.text;
            let text_style = paragraph.font.text_style();
            match tag.name() {
                "pPr" => {
                    paragraph.properties = Properties::read(xml, &tag, Some(&mut self.sections));
                }
                "sdt" => self.read_content_control(xml, &tag, |walker, xml, content| {
                    walker.runs(xml, content, paragraph);
                }),
                "r" => {
                    paragraph.font = self.styles.font(Font::default(), &paragraph.properties);
                    self.runs(xml, &tag, paragraph);
                }
                "rPr" => {
                    paragraph.font = self.styles.font(Font::read(xml, &tag), &paragraph.properties);
                }
                name if paragraph.font.is_hidden() && parent.name() == "r" => {
                    self.skipped.hidden +=
                        usize::from(name == "t" || xml.find(parent, "t").is_some());
                    xml.skip(parent);
                }
                "t" if let Some(font) = &paragraph.font.symbols => {
                    let shown = |c| if c == ' ' { c } else { symbol(font, u32::from(c)) };
                    text_style.push(text, |text| text.extend(xml.text(&tag).chars().map(shown)));
                }
                "t" => text_style.push(text, |text| xml.push_text(&tag, text)),
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text_style.push(text, |text| text.push('-')),
                "sym" => {
                    let code = tag.get("char").and_then(|code| u32::from_str_radix(&code, 16).ok());
                    let shown = symbol(&tag.get("font").unwrap_or_default(), code.unwrap_or(0));
                    text_style.push(text, |text| text.push(shown));
                }
                "checkBox" => text.push(check_box(xml, &tag)),
                "ddList" => *text += &drop_down(xml, &tag),
                "oMath" => *text += &math::linear(xml, &tag),
                "footnoteReference" | "endnoteReference" => self.cite(&tag, paragraph),
                "txbxContent" => paragraph.floats.extend(self.blocks(xml, &tag)),
                "chart" | "relIds" => {
                    if let Some(graphic) = self.graphics.take(&tag) {
                        paragraph.floats.push(Element::Paragraph(graphic));
                    }
                }
                "docPr" => {
                    if let Some(placeholder) = drawing::picture(&tag) {
                        paragraph.floats.push(Element::Continuation(placeholder));
                    }
                }
                "AlternateContent" => self.read_first_alternative(xml, &tag, paragraph),
                "blip" | "imagedata" => self.skipped.pictures += 1,
                "OLEObject" => self.skipped.embedded += 1,
                "commentReference" => self.skipped.comments += 1,
                // Skip deleted and moved text, and phonetic guides (ruby text).
                "del" | "moveFrom" | "rt" => {
                    self.skipped.deletions += usize::from(tag.name() == "del");
                    xml.skip(&tag);
                }
                _ => {}
            }
        }
    }

    /// Calls `read` with the content of a content control, unless that is only its prompt, such as
    /// "Click to enter a date".
    fn read_content_control(
        &mut self,
        xml: &mut Xml<'_>,
        control: &Tag<'_>,
        read: impl FnOnce(&mut Self, &mut Xml<'_>, &Tag<'_>),
    ) {
        while let Some(tag) = xml.child(control) {
            match tag.name() {
                "sdtPr" if shows_prompt(xml, &tag) => {
                    self.skipped.placeholders += 1;
                    return xml.skip(control);
                }
                "sdtContent" => return read(self, xml, &tag),
                _ => {}
            }
        }
    }

    /// Reads the first alternative that has any content. Word stores a text box twice, with a
    /// fallback copy for older programs.
    fn read_first_alternative(
        &mut self,
        xml: &mut Xml<'_>,
        parent: &Tag<'_>,
        paragraph: &mut Paragraph,
    ) {
        let size = |paragraph: &Paragraph| paragraph.text.len() + paragraph.floats.len();
        let before = (size(paragraph), self.skipped.pictures);
        while let Some(alternative) = xml.child(parent) {
            if (size(paragraph), self.skipped.pictures) == before {
                self.runs(xml, &alternative, paragraph);
            }
        }
    }

    fn cite(&mut self, reference: &Tag<'_>, paragraph: &mut Paragraph) {
        let key = note_key(reference);
        if let Some(note) = self.notes.remove(&key) {
            let (is_footnote, _) = key;
            let cited = &mut self.notes_cited[usize::from(is_footnote)];
            *cited += 1;
            // Word counts the two kinds separately, and gives endnotes Roman numerals.
            let label = format!(
                "[^{}]",
                format_numeral(*cited, if is_footnote { "decimal" } else { "lowerRoman" })
            );
            paragraph.text += &label;
            paragraph.notes += &format!("\n{label}: {}", note.trim());
        }
    }

    fn table(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> DocumentTable {
        let mut layout = DocumentTable::default();
        // For each column, the position in `layout` of the cell that last started there.
        let mut above: HashMap<u32, usize> = HashMap::default();
        let mut top = 0;
        while let Some(row) = xml.find(parent, "tr") {
            let mut left = 0;
            // Whether the next cell is in a content control that shows its prompt.
            let mut is_prompt = false;
            while let Some(tag) = xml.descendant(&row) {
                match tag.name() {
                    "gridBefore" => left = tag.parsed("val").unwrap_or(0),
                    "tblHeader"
                        if tag.flag("val").unwrap_or(true)
                            && layout.header_rows.unwrap_or(0) == top as usize =>
                    {
                        layout.header_rows = Some(top as usize + 1);
                    }
                    "del" => {
                        self.skipped.deletions += 1;
                        xml.skip(&row);
                    }
                    "trPrChange" => xml.skip(&tag),
                    "sdtPr" => is_prompt = shows_prompt(xml, &tag),
                    "tc" => {
                        let Cell { columns, is_continued, mut content } = self.cell(xml, &tag);
                        if std::mem::take(&mut is_prompt) {
                            self.skipped.placeholders += 1;
                            content.clear();
                        }
                        if is_continued && let Some(&first) = above.get(&left) {
                            let (merged_area, merged_content) = &mut layout.cells[first];
                            merged_area.bottom = top;
                            merged_content.extend(content);
                        } else {
                            above.insert(left, layout.cells.len());
                            layout.cells.push((Area::spanning(top, left, 1, columns), content));
                        }
                        left = left.saturating_add(columns);
                    }
                    _ => {}
                }
            }
            top += 1;
        }
        layout
    }

    fn cell(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> Cell {
        let mut columns = 1;
        let mut is_continued = false;
        let mut content = Vec::new();
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "gridSpan" => columns = tag.parsed("val").unwrap_or(1).max(1),
                "vMerge" => is_continued = tag.get("val").is_none_or(|value| value != "restart"),
                "tcPrChange" => xml.skip(&tag),
                _ => self.block(xml, &tag, &mut content),
            }
        }
        self.end_paragraph(&mut content);
        Cell { columns, is_continued, content }
    }
}

/// A table cell.
struct Cell {
    /// The number of columns that the cell spans.
    columns: u32,
    /// Whether the cell is merged with the one above it.
    is_continued: bool,
    content: Vec<Element>,
}

/// Identifies a note or a reference to one, by whether it is a footnote (not an endnote) and its
/// ID.
fn note_key(tag: &Tag<'_>) -> (bool, String) {
    (tag.name().starts_with("foot"), tag.get("id").unwrap_or_default().into_owned())
}
