//! PowerPoint: a chunk for each slide, with its title first and the speaker's notes last.

use cuecard_core::{Block, Code, Diagnostic, Locator, Passage, format_list};
use hayro_interpret::kurbo::{Affine, Point};

use super::drawing::{self, Graphics};
use super::package::Package;
use super::xml::{Tag, Xml};
use crate::grid::{Area, Grid};
use crate::job::Job;
use crate::text::{Trail, push_parts};

/// A shape with fewer bytes than this is a label or a figure.
const LABEL_BYTES: usize = 60;

/// Shapes whose tops differ by less than this are side by side: 2 mm, in Office's units.
const IN_LINE: u64 = 72_000;

pub(crate) fn read(bytes: &[u8], job: &mut Job) -> Result<Vec<Block>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    let (main, parts) = package.main(job)?;
    // The names of the parts say nothing of the order, once slides have been moved.
    let ids = package.read(&main, job, |xml, root, _| {
        let slides = std::iter::from_fn(|| xml.find(root, "sldId"));
        slides.filter_map(|slide| slide.relationship("id")).collect::<Vec<_>>()
    })?;
    let mut hidden_shapes = 0;
    let (mut passages, mut hidden, mut comments, mut pictures) = (Vec::new(), Vec::new(), 0, 0);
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
            hidden.extend((root.flag("show") == Some(false)).then_some(number));
            slide.shapes(xml, root, Affine::IDENTITY);
        })?;
        hidden_shapes += slide.hidden;
        let notes =
            package.read_related(&related, "notesSlide", job, |xml, root, _| notes(xml, root))?;

        let (mut trail, mut texts) = (Trail::default(), in_rows(slide.texts, slide.labels));
        if !slide.title.is_empty() {
            trail.enter(1, &slide.title);
            texts.insert(0, format!("# {}", slide.title));
        }
        texts.extend((!notes.is_empty()).then(|| format!("Notes: {notes}")));
        if texts.is_empty() {
            job.unread_pages.extend((slide.pictures > 0).then_some(number));
            continue;
        }
        pictures += slide.pictures;
        let whole =
            Passage { headings: trail.titles().to_vec(), ..Passage::at(Locator::Slide(number)) };
        push_parts(&mut passages, whole, &texts.join("\n\n"));
    }
    if !hidden.is_empty() {
        job.warn(
            Code::HiddenContent,
            format!("hidden slides are read too: {}", format_list(&hidden)),
        );
    }
    job.left_out(hidden_shapes, "hidden shapes are");
    job.left_out(pictures, "pictures are");
    job.left_out(comments, "reviewers' comments on slides are");
    Ok(vec![Block::Passages(passages)])
}

struct Slide<'a> {
    graphics: Graphics<'a>,
    title: String,
    texts: Vec<String>,
    /// The top, the left and the position among `texts` of each shape that is a few words.
    labels: Vec<(i64, i64, usize)>,
    pictures: usize,
    hidden: usize,
}

impl Slide<'_> {
    /// Reads the shapes in the order in which PowerPoint itself reads them aloud. `frame` gives their places on the slide.
    fn shapes(&mut self, xml: &mut Xml<'_>, parent: &Tag<'_>, mut frame: Affine) {
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "grpSp" | "graphicFrame" => self.shapes(xml, &tag, frame),
                "grpSpPr" => frame *= group_frame(xml, &tag),
                "nvGrpSpPr" | "nvGraphicFramePr"
                    if xml.child(&tag).is_some_and(|own| own.flag("hidden") == Some(true)) =>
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
                        let corner =
                            corner.filter(|_| text.len() < LABEL_BYTES && !text.contains('\n'));
                        self.labels.extend(
                            corner
                                .map(|corner| frame * corner)
                                .map(|Point { x, y }| (y as i64, x as i64, self.texts.len())),
                        );
                        self.texts.push(text);
                    }
                },
                "pic" => match xml.find(&tag, "cNvPr") {
                    Some(own) if own.flag("hidden") == Some(true) => self.hidden += 1,
                    own => {
                        self.pictures += 1;
                        self.texts.extend(own.as_ref().and_then(drawing::picture));
                    }
                },
                "tbl" => self.texts.push(table(xml, &tag)),
                "chart" | "relIds" => self.texts.extend(self.graphics.take(&tag)),
                // The same shape again, for older programs.
                "Fallback" => xml.skip(&tag),
                _ => {}
            }
        }
    }
}

/// `texts`, with those `labels` that stand side by side as lines. A figure and its caption are often
/// shapes of their own, made in any order.
fn in_rows(mut texts: Vec<String>, mut labels: Vec<(i64, i64, usize)>) -> Vec<String> {
    labels.sort_unstable();
    let rows = labels.chunk_by_mut(|a, b| a.0.abs_diff(b.0) < IN_LINE).filter(|row| row.len() > 1);
    let (mut lines, mut first) = (Vec::new(), usize::MAX);
    for row in rows {
        row.sort_unstable_by_key(|(_, left, _)| *left);
        first = row.iter().map(|(.., position)| *position).fold(first, usize::min);
        let cells: Vec<String> =
            row.iter().map(|(.., position)| std::mem::take(&mut texts[*position])).collect();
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
    /// What kind of placeholder it is, if any.
    kind: String,
    text: String,
    /// Its top and left, unless it has them from the layout.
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

/// From the places of a group's shapes to those around it. They keep their own when the group is moved or stretched.
fn group_frame(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Affine {
    let [mut outer, mut inner] = [Affine::IDENTITY; 2];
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
    let spoken =
        shapes.filter(|shape| matches!(&*shape.kind, "body" | "") && !shape.text.is_empty());
    spoken.map(|shape| shape.text).collect::<Vec<_>>().join("\n")
}

fn table(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut grid = Grid::default();
    for row in 0.. {
        let Some(tag) = xml.find(parent, "tr") else { break };
        // The cells that a merged one covers are there too, so counting gives the column.
        for column in 0.. {
            let Some(cell) = xml.find(&tag, "tc") else { break };
            let span = |name| cell.parsed(name).unwrap_or(1);
            grid.merge(Area::spanning(row, column, span("rowSpan"), span("gridSpan")));
            grid.set(row, column, &drawing::paragraphs(xml, &cell));
        }
    }
    grid.into_lines()
}
