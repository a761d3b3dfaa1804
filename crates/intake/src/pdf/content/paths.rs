//! Finds the horizontal and vertical lines that a page shows.
//!
//! A line may be a stroke, a thin filled rectangle, or the edge of a shaded area.

use std::hash::BuildHasher as _;

use foldhash::fast::FixedState;
use hayro_interpret::kurbo::{self, Affine, BezPath, PathEl, PathSeg, Point, Rect, Shape as _};
use hayro_interpret::{DrawMode, DrawProps, Paint};

use super::glyphs::Glyph;
use super::marks;
use crate::pdf::rules::Rules;

/// A filled rectangle is a line if it is no thicker than this many points.
const MAX_THICKNESS: f64 = 3.0;

/// A page with more lines than this is a map or a drawing. The rest of its lines are ignored.
const MAX_LINES: usize = 40_000;

/// Shaded areas are compared in pairs, so they are ignored on a page with more than this many.
const MAX_SHADED_AREAS: usize = 3000;

/// Identifies a color. Converting it to RGB would load a color profile.
type Color = u64;
const WHITE: Color = 0;

#[derive(Default)]
pub(super) struct Paths {
    lines: Rules,
    /// The white lines. They are only visible between shaded cells.
    white_lines: Vec<Rect>,
    /// The filled rectangles, in drawing order.
    shaded_areas: Vec<(Rect, Color)>,
}

impl Paths {
    /// Records the parts of `path` that are inside `clip`.
    pub(super) fn push(
        &mut self,
        path: &BezPath,
        props: &DrawProps<'_>,
        mode: &DrawMode,
        clip: Rect,
    ) {
        if self.lines.len() + self.white_lines.len() > MAX_LINES {
            return;
        }
        let color = color(&props.paint);
        let elements = path.elements();
        if matches!(mode, DrawMode::Stroke(_) | DrawMode::FillAndStroke(..)) {
            for segment in path.segments().take(MAX_LINES) {
                if let PathSeg::Line(line) = segment {
                    let bounds = (props.transform * line).bounding_box();
                    if bounds.width().min(bounds.height()) < 1.0 {
                        self.push_line(bounds, color, clip);
                    }
                }
            }
        }
        if matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..)) {
            let subpaths = elements.chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
            let rectangles = subpaths.filter_map(|subpath| as_rectangle(subpath, props.transform));
            for bounds in rectangles.take(MAX_LINES) {
                if bounds.width().min(bounds.height()) <= MAX_THICKNESS {
                    self.push_line(bounds, color, clip);
                } else if self.shaded_areas.len() <= MAX_SHADED_AREAS {
                    self.shaded_areas.push((bounds.intersect(clip), color));
                }
            }
        }
    }

    /// Records an image with these `bounds` if it is a line. TeX's drivers may draw rules as images.
    pub(super) fn push_image(&mut self, bounds: Rect, clip: Rect) {
        if bounds.width().min(bounds.height()) <= MAX_THICKNESS / 2.0
            && self.lines.len() <= MAX_LINES
        {
            self.push_line(bounds, Color::MAX, clip);
        }
    }

    fn push_line(&mut self, bounds: Rect, color: Color, clip: Rect) {
        let clip = clip.inflate(1.0, 1.0);
        if !clip.overlaps(bounds) {
            return;
        }
        let shown = bounds.intersect(clip);
        if color == WHITE { self.white_lines.push(shown) } else { self.lines.push(shown) }
    }

    /// Marks the `glyphs` that a line strikes out, and returns the other lines.
    pub(super) fn into_rules(self, glyphs: &mut [Glyph]) -> Rules {
        let mut rules = self.lines;
        rules.merge_segments();
        marks::strike_through(glyphs, &mut rules.horizontal);
        if self.shaded_areas.len() <= MAX_SHADED_AREAS {
            push_visible_edges(&self.shaded_areas, &mut rules);
            let colored = self.shaded_areas.iter().filter(|(_, color)| *color != WHITE);
            let colored: Vec<Rect> = colored.map(|(area, _)| area.inflate(1.0, 1.0)).collect();
            for line in self.white_lines.into_iter().take(MAX_SHADED_AREAS) {
                if colored.iter().any(|area| area.contains(line.center())) {
                    rules.push(line);
                }
            }
        }
        rules.merge_segments();
        rules
    }
}

fn color(paint: &Paint<'_>) -> Color {
    let Paint::Color(color) = paint else { return Color::MAX };
    match color.components() {
        [1.0, 1.0, 1.0] | [0.0, 0.0, 0.0, 0.0] => WHITE,
        // This is white in a gray color space, but full ink in that of a spot color.
        [1.0] if color.to_rgba().to_rgba8()[..3] == [u8::MAX; 3] => WHITE,
        components => components
            .iter()
            .fold(1, |hash, component| FixedState::default().hash_one((hash, component.to_bits()))),
    }
}

/// Returns the bounds of `subpath` on the page, if it fills nearly all of them. This allows for
/// rounded and mitered corners.
fn as_rectangle(subpath: &[PathEl], transform: Affine) -> Option<Rect> {
    const MAX_ELEMENTS: usize = 10;
    if subpath.len() > MAX_ELEMENTS || !matches!(subpath.first()?, PathEl::MoveTo(_)) {
        return None;
    }
    let bounds = transform.transform_rect_bbox(subpath.bounding_box());
    let closed = kurbo::segments(subpath.iter().copied().chain([PathEl::ClosePath]));
    let area: f64 = closed.map(|segment| kurbo::ParamCurveArea::signed_area(&segment)).sum();
    ((area * transform.determinant()).abs() >= 0.9 * bounds.area()).then_some(bounds)
}

/// Adds the edges of `areas` that have a different color on each side. Word shades a cell with
/// several rectangles, and the edges between them are not lines.
fn push_visible_edges(areas: &[(Rect, Color)], rules: &mut Rules) {
    const OFFSET: f64 = 0.4;
    for (area, _) in areas {
        let surroundings = area.inflate(OFFSET, OFFSET);
        let neighbors: Vec<_> =
            areas.iter().rev().filter(|(other, _)| other.overlaps(surroundings)).collect();
        let color_at = |point: Point| {
            let top = neighbors.iter().find(|(other, _)| other.contains(point));
            top.map_or(WHITE, |(_, color)| *color)
        };
        let Point { x, y } = area.center();
        for edge in [area.y0, area.y1] {
            if color_at(Point::new(x, edge - OFFSET)) != color_at(Point::new(x, edge + OFFSET)) {
                rules.push(Rect::new(area.x0, edge, area.x1, edge));
            }
        }
        for edge in [area.x0, area.x1] {
            if color_at(Point::new(edge - OFFSET, y)) != color_at(Point::new(edge + OFFSET, y)) {
                rules.push(Rect::new(edge, area.y0, edge, area.y1));
            }
        }
    }
}
