//! Extracts text from the shapes, charts and SmartArt that Word and PowerPoint share (DrawingML).

use crate::numerals::format_numeral;
use std::collections::BTreeMap;

use cuecard_core::Diagnostic;
use foldhash::HashMap;

use super::math;
use super::package::{Package, Relationships};
use super::xml::{Tag, Xml};
use crate::inline::{Baseline, TextStyle, finish_markup};
use crate::job::Job;

/// The text of each chart and diagram that a part refers to, keyed by the graphic's part name.
pub(super) struct Graphics<'a> {
    relationships: &'a Relationships,
    texts: HashMap<&'a str, String>,
}

impl<'a> Graphics<'a> {
    pub(super) fn load(
        package: &mut Package<'_>,
        relationships: &'a Relationships,
        job: &mut Job,
    ) -> Result<Self, Diagnostic> {
        let mut texts = HashMap::default();
        for part in relationships.of_kind("chart") {
            texts.insert(part, package.read(part, job, |xml, root, _| chart(xml, root))?);
        }
        for part in relationships.of_kind("diagramData") {
            texts.insert(part, package.read(part, job, |xml, root, _| paragraphs(xml, root))?);
        }
        Ok(Self { relationships, texts })
    }

    /// Returns the text of the chart or diagram that `tag` refers to. Each is returned only once.
    pub(super) fn take(&mut self, tag: &Tag<'_>) -> Option<String> {
        let id = tag.relationship(if tag.name() == "chart" { "id" } else { "dm" })?;
        self.texts.remove(self.relationships.by_id(&id)?).filter(|text| !text.is_empty())
    }
}

/// Returns the placeholder for a picture, if it has a description.
pub(super) fn picture(properties: &Tag<'_>) -> Option<String> {
    crate::inline::picture(&properties.get("descr")?)
}

/// The number of list levels on a slide.
const LEVELS: usize = 9;

/// The scheme of an automatically numbered list.
#[derive(Clone, PartialEq, Eq)]
struct AutoNumber {
    /// A name that combines the numerals and the punctuation, such as `alphaLcParenR`.
    kind: String,
    start: u32,
}

impl AutoNumber {
    /// Returns the label of the item at the zero-based `index`, followed by a space.
    fn label(&self, index: u32) -> String {
        const FORMATS: [(&str, &str); 10] = [
            ("alphaLc", "lowerLetter"),
            ("alphaUc", "upperLetter"),
            ("romanLc", "lowerRoman"),
            ("romanUc", "upperRoman"),
            ("circleNum", "decimalEnclosedCircle"),
            ("ea1", "chineseCounting"),
            ("hebrew2", "hebrew2"),
            ("thaiAlpha", "thaiLetters"),
            ("arabic1", "arabicAlpha"),
            ("arabic2", "arabicAbjad"),
        ];
        let format = FORMATS.iter().find(|(prefix, _)| self.kind.starts_with(prefix));
        let number = format_numeral(
            self.start.saturating_add(index),
            format.map_or("decimal", |(_, format)| format),
        );
        match &self.kind {
            kind if kind.ends_with("ParenBoth") => format!("({number}) "),
            kind if kind.ends_with("ParenR") => format!("{number}) "),
            kind if kind.ends_with("Plain") => format!("{number} "),
            _ => format!("{number}. "),
        }
    }
}

/// Returns the paragraphs inside `parent`, one per line, indented by level and with their numbers.
pub(super) fn paragraphs(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut lines = Vec::new();
    // For each level, the numbering scheme of the current list and the index of its last item.
    let mut lists: [Option<(AutoNumber, u32)>; LEVELS] = Default::default();
    while let Some(paragraph) = xml.find(parent, "p") {
        let mut text = String::new();
        let mut level = 0;
        let mut scheme = None;
        let mut text_style = TextStyle::default();
        while let Some(tag) = xml.descendant(&paragraph) {
            match tag.name() {
                "pPr" => level = tag.parsed("lvl").unwrap_or(0).min(LEVELS - 1),
                "buAutoNum" => {
                    scheme = Some(AutoNumber {
                        kind: tag.get("type").unwrap_or_default().into_owned(),
                        start: tag.parsed("startAt").unwrap_or(1),
                    });
                }
                "r" | "fld" => text_style = TextStyle::default(),
                "rPr" => {
                    text_style = TextStyle {
                        baseline: Baseline::raised_by(tag.parsed("baseline").unwrap_or(0.0)),
                        is_struck: tag.get("strike").is_some_and(|kind| kind != "noStrike"),
                    }
                }
                "t" => text_style.push(&mut text, |text| xml.push_text(&tag, text)),
                "br" => text.push('\n'),
                "oMath" => text += &math::linear(xml, &tag),
                _ => {}
            }
        }
        if !text.trim().is_empty() {
            lists[level + 1..].fill(None);
            let earlier = lists[level].take().filter(|(open, _)| Some(open) == scheme.as_ref());
            lists[level] = scheme.map(|scheme| (scheme, earlier.map_or(0, |(_, index)| index + 1)));
            let label = lists[level]
                .as_ref()
                .map(|(scheme, index)| scheme.label(*index))
                .unwrap_or_default();
            lines.push("  ".repeat(level) + &label + finish_markup(text).trim());
        }
    }
    lines.join("\n")
}

/// Formats a chart as its titles and one line per series, such as `Sales: Q1 = 12; Q2 = 15`.
fn chart(xml: &mut Xml<'_>, root: &Tag<'_>) -> String {
    let mut titles = Vec::new();
    let mut lines = Vec::new();
    while let Some(tag) = xml.descendant(root) {
        match tag.name() {
            "title" => titles.push(paragraphs(xml, &tag)),
            "ser" => lines.push(series(xml, &tag)),
            _ => {}
        }
    }
    titles.retain(|title| !title.is_empty());
    format!("[chart] {}", titles.join("; ")).trim_end().to_owned() + "\n" + &lines.join("\n")
}

fn series(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut name = BTreeMap::new();
    let mut labels = BTreeMap::new();
    let mut values = BTreeMap::new();
    let mut sizes = BTreeMap::new();
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "tx" => name = points(xml, &tag),
            "cat" | "xVal" => labels = points(xml, &tag),
            "val" | "yVal" => values = points(xml, &tag),
            "bubbleSize" => sizes = points(xml, &tag),
            _ => {}
        }
    }
    let point = |(index, value): (&u32, &String)| {
        let label = labels.get(index).map(|label| format!("{label} = ")).unwrap_or_default();
        let size = sizes.get(index).map(|size| format!(" (size {size})")).unwrap_or_default();
        format!("{label}{value}{size}")
    };
    let points = values.iter().map(point).collect::<Vec<_>>().join("; ");
    name.pop_first().map_or(points.clone(), |(_, name)| format!("{name}: {points}"))
}

/// Reads the values that a chart has cached from its workbook, keyed by index.
fn points(xml: &mut Xml<'_>, parent: &Tag<'_>) -> BTreeMap<u32, String> {
    let mut points = BTreeMap::<u32, String>::new();
    // Labels may have several levels, innermost first. An outer label applies until the next one.
    let mut outer = BTreeMap::new();
    let mut levels = 0;
    let mut index = 0;
    let mut format = None;
    while let Some(tag) = xml.descendant(parent) {
        match tag.name() {
            "formatCode" => format = Some(super::workbook::Format::parse(&xml.text(&tag))),
            "lvl" => {
                levels += 1;
                prefix(&mut points, &std::mem::take(&mut outer));
            }
            "pt" => index = tag.parsed("idx").unwrap_or(0),
            "v" => {
                let stored = xml.text(&tag);
                let shown =
                    format.as_ref().map_or(stored.clone(), |format| format.show(&stored, false));
                let target = if levels > 1 { &mut outer } else { &mut points };
                target.insert(index, shown);
            }
            _ => {}
        }
    }
    prefix(&mut points, &outer);
    points
}

/// Prefixes each label with the name of the group that it belongs to.
fn prefix(labels: &mut BTreeMap<u32, String>, groups: &BTreeMap<u32, String>) {
    for (index, label) in labels {
        if let Some((_, group)) = groups.range(..=index).next_back() {
            *label = format!("{} {label}", &group[..group.floor_char_boundary(80)]);
        }
    }
}
