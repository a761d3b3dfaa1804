//! What Word and PowerPoint draw alike: the text of shapes, charts and SmartArt.

use std::collections::BTreeMap;

use cuecard_core::Diagnostic;
use foldhash::HashMap;

use super::math;
use super::package::{Package, Relationships};
use super::xml::{Tag, Xml};
use crate::inline::{Look, finished};
use crate::job::Job;

/// The text of each chart and diagram that a part refers to, by the name of its own part.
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

    /// The text of the chart or diagram that `tag` places, if it does. Each is given once.
    pub(super) fn take(&mut self, tag: &Tag<'_>) -> Option<String> {
        let id = tag.relationship(if tag.name() == "chart" { "id" } else { "dm" })?;
        self.texts.remove(self.relationships.by_id(&id)?).filter(|text| !text.is_empty())
    }
}

/// What stands for a picture that has a description.
pub(super) fn picture(properties: &Tag<'_>) -> Option<String> {
    crate::inline::picture(&properties.get("descr")?)
}

/// The paragraphs inside `parent`, a line each, indented by their levels.
pub(super) fn paragraphs(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut lines = Vec::new();
    while let Some(paragraph) = xml.find(parent, "p") {
        let (mut text, mut level, mut look) = (String::new(), 0, Look::default());
        while let Some(tag) = xml.descendant(&paragraph) {
            match tag.name() {
                "pPr" => level = tag.parsed("lvl").unwrap_or(0).min(8),
                "r" | "fld" => look = Look::default(),
                "rPr" => {
                    look = Look {
                        is_raised: tag.parsed("baseline").is_some_and(|shift: i32| shift > 0),
                        is_struck: tag.get("strike").is_some_and(|kind| kind != "noStrike"),
                    }
                }
                "t" => look.push(&mut text, |text| xml.push_text(&tag, text)),
                "br" => text.push('\n'),
                "oMath" => text += &math::linear(xml, &tag),
                _ => {}
            }
        }
        if !text.trim().is_empty() {
            lines.push("  ".repeat(level) + finished(text).trim());
        }
    }
    lines.join("\n")
}

/// A chart as its titles, and a line for each series: `Sales: Q1 = 12; Q2 = 15`.
fn chart(xml: &mut Xml<'_>, root: &Tag<'_>) -> String {
    let (mut titles, mut lines) = (Vec::new(), Vec::new());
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
    let [mut name, mut labels, mut values]: [BTreeMap<u32, String>; 3] = Default::default();
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "tx" => name = points(xml, &tag),
            "cat" | "xVal" => labels = points(xml, &tag),
            "val" | "yVal" => values = points(xml, &tag),
            _ => {}
        }
    }
    let point = |(index, value): (&u32, &String)| match labels.get(index) {
        Some(label) => format!("{label} = {value}"),
        None => value.clone(),
    };
    let points = values.iter().map(point).collect::<Vec<_>>().join("; ");
    name.pop_first().map_or(points.clone(), |(_, name)| format!("{name}: {points}"))
}

/// The values that a chart keeps of its workbook's cells, by their positions.
fn points(xml: &mut Xml<'_>, parent: &Tag<'_>) -> BTreeMap<u32, String> {
    let mut points = BTreeMap::<u32, String>::new();
    // Labels may have levels, the innermost first. An outer one holds until the next.
    let (mut outer, mut levels) = (BTreeMap::new(), 0);
    let (mut index, mut format) = (0, None);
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
                if levels > 1 { &mut outer } else { &mut points }.insert(index, shown);
            }
            _ => {}
        }
    }
    prefix(&mut points, &outer);
    points
}

fn prefix(labels: &mut BTreeMap<u32, String>, groups: &BTreeMap<u32, String>) {
    for (index, label) in labels {
        if let Some((_, group)) = groups.range(..=index).next_back() {
            *label = format!("{} {label}", &group[..group.floor_char_boundary(80)]);
        }
    }
}
