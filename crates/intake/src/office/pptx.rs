//! Parses PowerPoint files into one chunk per slide, with the title first and speaker notes last.

use cuecard_core::{Code, Diagnostic, Locator, Passage, SourceBlock, format_list};
use kurbo::{Affine, Point};

use super::drawing::{self, Graphics};
use super::package::Package;
use super::xml::{Tag, Xml};
use crate::grid::{Area, Grid};
use crate::job::Job;
use crate::text::{HeadingPath, push_parts};

/// A shape with fewer bytes of text than this is treated as a label or a number.
const LABEL_BYTES: usize = 60;

/// Shapes whose top edges differ by less than this are in one row. It is 2 mm in Office's units.
const ROW_TOLERANCE: u64 = 72_000;

pub(crate) fn read(bytes: &[u8], job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    let (main, parts) = package.main(job)?;
    // Part names do not reflect the slide order once slides have been moved.
    let ids = package.read(&main, job, |xml, root, _| {
        let slides = std::iter::from_fn(|| xml.find(root, "sldId"));
        slides.filter_map(|slide| slide.relationship("id")).collect::<Vec<_>>()
    })?;
    let mut hidden_shapes = 0;
    let mut passages = Vec::new();
    let mut hidden = Vec::new();
    let mut unread = Vec::new();
    let mut comments = 0;
    let mut pictures = 0;
    for (id, number) in ids.iter().zip(1..) {
        let part =
            parts.by_id(id).ok_or_else(|| job.damaged(format!("slide {number} is missing")))?;
        let related = package.relationships(part, job)?;
        comments += related.of_kind("comments").count();
        let graphics = Graphics::load(&mut package, &related, job)?;
        let mut slide = Slide {
            graphics,
            title: String::new(),
            texts: Vec::new(),
            labels: Vec::new(),
            pictures: 0,
            hidden: 0,
        };
        package.read(part, job, |xml, root, _| {
            if root.flag("show") == Some(false) {
                hidden.push(number);
            }
            slide.shapes(xml, root, Affine::IDENTITY);
        })?;
        hidden_shapes += slide.hidden;
        let notes =
            package.read_related(&related, "notesSlide", job, |xml, root, _| notes(xml, root))?;

        let mut heading_path = HeadingPath::default();
        let mut texts = join_label_rows(slide.texts, slide.labels);
        if !slide.title.is_empty() {
            heading_path.enter(1, &slide.title);
            texts.insert(0, format!("# {}", slide.title));
        }
        if !notes.is_empty() {
            texts.push(format!("Notes: {notes}"));
        }
        if texts.is_empty() {
            if slide.pictures > 0 {
                unread.push(number);
            }
            continue;
        }
        pictures += slide.pictures;
        let whole = Passage {
            headings: heading_path.titles().to_vec(),
            ..Passage::at(Locator::Slide(number))
        };
        push_parts(&mut passages, whole, &texts.join("\n\n"));
    }
    if !hidden.is_empty() {
        job.warn(
            Code::HiddenContent,
            format!("hidden slides are read too: {}", format_list(&hidden)),
        );
    }
    job.warn_omitted(hidden_shapes, "hidden shapes are");
    job.warn_omitted(pictures, "pictures are");
    job.warn_omitted(comments, "reviewers' comments on slides are");
    job.report_unread("slide", unread);
    Ok(vec![SourceBlock::Passages(passages)])
}

struct Slide<'a> {
    graphics: Graphics<'a>,
    title: String,
    texts: Vec<String>,
    labels: Vec<Label>,
    pictures: usize,
    hidden: usize,
}

/// The position of a shape that has only a few words.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Label {
    top: i64,
    left: i64,
    /// The index of the shape's text in [`Slide::texts`].
    index: usize,
}

impl Slide<'_> {
    /// Reads the shapes in PowerPoint's reading order. `frame` maps their coordinates to the
    /// slide's.
    fn shapes(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, mut frame: Affine) {
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "grpSp" | "graphicFrame" => self.shapes(xml, &tag, frame),
                "grpSpPr" => frame *= group_frame(xml, &tag),
                "nvGrpSpPr" | "nvGraphicFramePr"
                    if xml
                        .child(&tag)
                        .is_some_and(|properties| properties.flag("hidden") == Some(true)) =>
                {
                    self.hidden += 1;
                    xml.skip(parent);
                }
                "sp" => match shape(xml, &tag) {
                    Shape { is_hidden: true, text, .. } => {
                        self.hidden += usize::from(!text.is_empty());
                    }
                    Shape { kind, text, .. } if text.is_empty() || kind == "sldNum" => {}
                    Shape { kind, text, .. }
                        if self.title.is_empty() && matches!(&*kind, "title" | "ctrTitle") =>
                    {
                        self.title = text.replace('\n', " ");
                    }
                    Shape { text, corner, .. } => {
                        if let Some(corner) = corner
                            && text.len() < LABEL_BYTES
                            && !text.contains('\n')
                        {
                            let Point { x, y } = frame * corner;
                            let index = self.texts.len();
                            self.labels.push(Label { top: y as i64, left: x as i64, index });
                        }
                        self.texts.push(text);
                    }
                },
                "pic" => match xml.find(&tag, "cNvPr") {
                    Some(properties) if properties.flag("hidden") == Some(true) => self.hidden += 1,
                    properties => {
                        self.pictures += 1;
                        if let Some(placeholder) = properties.as_ref().and_then(drawing::picture) {
                            self.texts.push(placeholder);
                        }
                    }
                },
                "tbl" => self.texts.push(table(xml, &tag)),
                "chart" | "relIds" => {
                    if let Some(graphic) = self.graphics.take(&tag) {
                        self.texts.push(graphic);
                    }
                }
                // This is a copy of the same shape for older programs.
                "Fallback" => xml.skip(&tag),
                _ => {}
            }
        }
    }
}

/// Joins the `texts` of `labels` that are side by side into lines. A number and its caption are
/// often separate shapes, created in any order.
fn join_label_rows(mut texts: Vec<String>, mut labels: Vec<Label>) -> Vec<String> {
    labels.sort_unstable();
    let rows = labels
        .chunk_by_mut(|a, b| a.top.abs_diff(b.top) < ROW_TOLERANCE)
        .filter(|row| row.len() > 1);
    let mut lines = Vec::new();
    let mut first = usize::MAX;
    for row in rows {
        row.sort_unstable_by_key(|label| label.left);
        first = row.iter().map(|label| label.index).fold(first, usize::min);
        let cells: Vec<String> =
            row.iter().map(|label| std::mem::take(&mut texts[label.index])).collect();
        lines.push(cells.join(" | "));
    }
    if let Some(slot) = texts.get_mut(first) {
        *slot = lines.join("\n");
    }
    texts.retain(|text| !text.is_empty());
    texts
}

#[derive(Default)]
struct Shape {
    /// The placeholder type, or empty if the shape is not a placeholder.
    kind: String,
    text: String,
    /// The top-left corner, unless the shape inherits its position from the slide layout.
    corner: Option<Point>,
    is_hidden: bool,
}

fn shape(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Shape {
    let mut shape = Shape::default();
    while let Some(tag) = xml.descendant(parent) {
        match tag.name() {
            "ph" => shape.kind = tag.get("type").unwrap_or_default().into_owned(),
            "cNvPr" => shape.is_hidden = tag.flag("hidden") == Some(true),
            "off" => {
                shape.corner = tag.parsed("x").zip(tag.parsed("y")).map(|(x, y)| Point::new(x, y));
            }
            "txBody" => shape.text = drawing::paragraphs(xml, &tag),
            _ => {}
        }
    }
    shape
}

/// Returns the transform from a group's coordinates to its parent's. Shapes keep their original
/// coordinates when their group is moved or stretched.
fn group_frame(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Affine {
    let mut outer = Affine::IDENTITY;
    let mut inner = Affine::IDENTITY;
    while let Some(tag) = xml.descendant(parent) {
        let frame = if tag.name().starts_with("ch") { &mut inner } else { &mut outer };
        match (tag.parsed("x").zip(tag.parsed("y")), tag.parsed("cx").zip(tag.parsed("cy"))) {
            (Some(corner), _) => *frame *= Affine::translate::<(f64, f64)>(corner),
            (_, Some((width, height))) if width > 0.0 && height > 0.0 => {
                *frame *= Affine::scale_non_uniform(width, height);
            }
            _ => {}
        }
    }
    outer * inner.inverse()
}

fn notes(xml: &mut Xml<'_>, root: &Tag<'_>) -> String {
    let shapes = std::iter::from_fn(|| xml.find(root, "sp").map(|tag| shape(xml, &tag)));
    let note_shapes =
        shapes.filter(|shape| matches!(&*shape.kind, "body" | "") && !shape.text.is_empty());
    note_shapes.map(|shape| shape.text).collect::<Vec<_>>().join("\n")
}

fn table(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut grid = Grid::default();
    for row in 0.. {
        let Some(tag) = xml.find(parent, "tr") else { break };
        // Cells covered by a merged cell are also present, so counting cells gives the column.
        for column in 0.. {
            let Some(cell) = xml.find(&tag, "tc") else { break };
            let span = |name| cell.parsed(name).unwrap_or(1);
            grid.merge(Area::spanning(row, column, span("rowSpan"), span("gridSpan")));
            grid.set(row, column, &drawing::paragraphs(xml, &cell));
        }
    }
    grid.into_lines()
}
