//! Walks the paragraphs, runs and tables of a Word part.

use foldhash::HashMap;

use super::numbering::Numbering;
use super::styles::{Font, Properties, Styles};
use super::symbols::symbol;
use crate::grid::Area;
use crate::inline::finished;
use crate::office::drawing::{self, Graphics};
use crate::office::math;
use crate::office::xml::{Tag, Xml};
use crate::outline::{Element, Layout, plain};

pub(super) struct Walker<'a> {
    styles: Styles,
    numbering: Numbering,
    graphics: Graphics<'a>,
    /// The text of each footnote and endnote that is yet to be referred to, by its kind and id.
    notes: HashMap<(bool, String), String>,
    notes_cited: usize,
    /// A paragraph whose end is a tracked deletion, and which the next goes on with.
    unended: Option<Paragraph>,
    pub(super) passed: Passed,
}

/// How much of each kind was passed over.
#[derive(Default)]
pub(super) struct Passed {
    pub(super) deletions: usize,
    pub(super) hidden: usize,
    pub(super) comments: usize,
    pub(super) embedded: usize,
    pub(super) pictures: usize,
}

/// A paragraph in the making.
#[derive(Default)]
struct Paragraph {
    properties: Properties,
    text: String,
    /// Its footnotes, which stay in its chunk.
    notes: String,
    /// The text boxes and charts that are anchored in it.
    floats: Vec<Element>,
    /// That of the run which is being read.
    font: Font,
}

impl<'a> Walker<'a> {
    pub(super) fn new(styles: Styles, numbering: Numbering, graphics: Graphics<'a>) -> Self {
        let (notes, passed) = Default::default();
        Self { styles, numbering, graphics, notes, notes_cited: 0, unended: None, passed }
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
            "altChunk" => self.passed.embedded += 1,
            "Fallback" => xml.skip(tag),
            _ => {}
        }
    }

    fn paragraph(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, out: &mut Vec<Element>) {
        let mut paragraph = Paragraph {
            properties: Properties::default(),
            ..self.unended.take().unwrap_or_default()
        };
        self.runs(xml, parent, &mut paragraph);
        let is_ended = !paragraph.properties.is_deleted;
        self.unended = Some(paragraph);
        if is_ended {
            self.end_paragraph(out);
        }
    }

    fn end_paragraph(&mut self, out: &mut Vec<Element>) {
        let Some(Paragraph { properties, text, notes, floats, .. }) = self.unended.take() else {
            return;
        };
        let (properties, text) = (self.styles.complete(properties), finished(text));
        // An empty item takes its number too, unless it is deleted.
        let list = properties.list.filter(|_| !properties.is_deleted);
        let item = list.and_then(|list| {
            self.numbering.next(list, properties.level, properties.style.as_deref())
        });
        let label = item.as_ref().map_or("", |(_, label)| label);
        let labelled = format!("{label} {}", text.trim()).trim_start().to_owned();
        match (properties.heading(), item) {
            _ if text.trim().is_empty() => {}
            (Some(level), _) => {
                out.push(Element::Heading(level, labelled.replace(['\n', '\t'], " ")));
                out.extend(notes.strip_prefix('\n').map(|notes| Element::Sequel(notes.to_owned())));
            }
            (None, Some((depth, _))) => {
                out.push(Element::Sequel("  ".repeat(depth) + &labelled + &notes));
            }
            (None, None) => out.push(Element::Paragraph(
                text.trim_end().trim_start_matches('\n').to_owned() + &notes,
            )),
        }
        out.extend(floats);
    }

    fn runs(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, paragraph: &mut Paragraph) {
        while let Some(tag) = xml.descendant(parent) {
            let (text, look) = (&mut paragraph.text, paragraph.font.look());
            match tag.name() {
                "pPr" => paragraph.properties = Properties::read(xml, &tag),
                "r" => {
                    paragraph.font = self.styles.font(Font::default(), &paragraph.properties);
                    self.runs(xml, &tag, paragraph);
                }
                "rPr" => {
                    paragraph.font = self.styles.font(Font::read(xml, &tag), &paragraph.properties);
                }
                name if paragraph.font.is_hidden() && parent.name() == "r" => {
                    self.passed.hidden +=
                        usize::from(name == "t" || xml.find(parent, "t").is_some());
                    xml.skip(parent);
                }
                "t" if let Some(font) = &paragraph.font.symbols => {
                    let shown = |c| if c == ' ' { c } else { symbol(font, u32::from(c)) };
                    look.push(text, |text| text.extend(xml.text(&tag).chars().map(shown)));
                }
                "t" => look.push(text, |text| xml.push_text(&tag, text)),
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => look.push(text, |text| text.push('-')),
                "sym" => {
                    let code = tag.get("char").and_then(|code| u32::from_str_radix(&code, 16).ok());
                    let shown = symbol(&tag.get("font").unwrap_or_default(), code.unwrap_or(0));
                    look.push(text, |text| text.push(shown));
                }
                "checkBox" => text.push(check_box(xml, &tag)),
                "ddList" => *text += &drop_down(xml, &tag),
                "oMath" => *text += &math::linear(xml, &tag),
                "footnoteReference" | "endnoteReference" => self.cite(&tag, paragraph),
                "txbxContent" => paragraph.floats.extend(self.blocks(xml, &tag)),
                "chart" | "relIds" => {
                    paragraph.floats.extend(self.graphics.take(&tag).map(Element::Paragraph));
                }
                "docPr" => paragraph.floats.extend(drawing::picture(&tag).map(Element::Sequel)),
                "AlternateContent" => self.one_alternative(xml, &tag, paragraph),
                "blip" | "imagedata" => self.passed.pictures += 1,
                "OLEObject" => self.passed.embedded += 1,
                "commentReference" => self.passed.comments += 1,
                // What was deleted or moved away, and the reading above a character.
                "del" | "moveFrom" | "sdtPr" | "rt" => {
                    self.passed.deletions += usize::from(tag.name() == "del");
                    xml.skip(&tag);
                }
                _ => {}
            }
        }
    }

    /// A text box is there twice, once for older programs. This takes the first that says anything.
    fn one_alternative(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, paragraph: &mut Paragraph) {
        let size = |paragraph: &Paragraph| paragraph.text.len() + paragraph.floats.len();
        let before = (size(paragraph), self.passed.pictures);
        while let Some(alternative) = xml.child(parent) {
            if (size(paragraph), self.passed.pictures) == before {
                self.runs(xml, &alternative, paragraph);
            }
        }
    }

    fn cite(&mut self, reference: &Tag<'_>, paragraph: &mut Paragraph) {
        if let Some(note) = self.notes.remove(&note_key(reference)) {
            self.notes_cited += 1;
            let mark = format!("[^{}]", self.notes_cited);
            paragraph.text += &mark;
            paragraph.notes += &format!("\n{mark}: {}", note.trim());
        }
    }

    fn table(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> Layout {
        let mut layout = Layout::default();
        // For each column, the position in `layout` of the cell that last started there.
        let mut above: HashMap<u32, usize> = HashMap::default();
        let mut top = 0;
        while let Some(row) = xml.find(parent, "tr") {
            let mut left = 0;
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
                        self.passed.deletions += 1;
                        xml.skip(&row);
                    }
                    "trPrChange" => xml.skip(&tag),
                    "tc" => {
                        let (columns, is_continued, content) = self.cell(xml, &tag);
                        match above.get(&left).filter(|_| is_continued) {
                            Some(&first) => {
                                layout.cells[first].0.bottom = top;
                                layout.cells[first].1.extend(content);
                            }
                            None => {
                                above.insert(left, layout.cells.len());
                                layout.cells.push((Area::spanning(top, left, 1, columns), content));
                            }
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

    /// The columns that a cell spans, whether it goes on with the one above, and what it holds.
    fn cell(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>) -> (u32, bool, Vec<Element>) {
        let (mut columns, mut is_continued, mut content) = (1, false, Vec::new());
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "gridSpan" => columns = tag.parsed("val").unwrap_or(1).max(1),
                "vMerge" => is_continued = tag.get("val").is_none_or(|value| value != "restart"),
                "tcPrChange" => xml.skip(&tag),
                _ => self.block(xml, &tag, &mut content),
            }
        }
        self.end_paragraph(&mut content);
        (columns, is_continued, content)
    }
}

/// Whether `tag` is or refers to a footnote and not an endnote, and its id.
fn note_key(tag: &Tag<'_>) -> (bool, String) {
    (tag.name().starts_with("foot"), tag.get("id").unwrap_or_default().into_owned())
}

/// The entry that is chosen in a form's list.
fn drop_down(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let (mut chosen, mut entries) = (0, Vec::new());
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "result" => chosen = tag.parsed("val").unwrap_or(0),
            "listEntry" => entries.push(tag.get("val").unwrap_or_default().into_owned()),
            _ => {}
        }
    }
    entries.into_iter().nth(chosen).unwrap_or_default()
}

fn check_box(xml: &mut Xml<'_>, parent: &Tag<'_>) -> char {
    let states = std::iter::from_fn(|| xml.child(parent));
    let state = states.filter(|tag| matches!(tag.name(), "default" | "checked")).last();
    if state.is_some_and(|tag| tag.flag("val").unwrap_or(true)) { '☒' } else { '☐' }
}
