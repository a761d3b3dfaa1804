//! A `hayro` rendering device that draws nothing, and collects glyphs and paths instead.

use std::panic::resume_unwind;

use cuecard_core::Diagnostic;
use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape as _, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
};
use hayro_syntax::object::{self, Dict};

use super::fields::decoded;
use super::glyphs::{Glyph, Glyphs};
use super::paths::Paths;
use crate::job::Job;

/// The size of an em square, in font units.
const EM: f64 = 1000.0;

/// Text within this many degrees of a right angle is treated as straight, to allow for skewed
/// scans.
const SKEW: f64 = 8.0;

/// A background and a few ruled lines need no more path elements than this.
const FEW_PATH_ELEMENTS: usize = 50;

pub(super) struct Collector<'j> {
    pub(super) glyphs: Glyphs,
    pub(super) paths: Paths,
    pub(super) has_clipped_text: bool,
    /// The number of pixels in the largest image.
    pub(super) image_pixels: u64,
    bounds: Rect,
    /// For each open clipping path, the bounding box of the area that it leaves visible.
    clips: Vec<Rect>,
    /// Whether annotations are being drawn. They are not clipped, because a viewer can scroll to
    /// the rest of a form field's value.
    is_annotation: bool,
    path_elements: usize,
    image_area: f64,
    /// For each open span of marked content, the index of its first glyph and its `ActualText`.
    spans: Vec<Option<(usize, String)>>,
    job: &'j mut Job,
}

impl<'j> Collector<'j> {
    pub(super) fn new(bounds: Rect, job: &'j mut Job) -> Self {
        Self {
            glyphs: Glyphs::default(),
            paths: Paths::default(),
            has_clipped_text: false,
            image_pixels: 0,
            bounds,
            clips: Vec::new(),
            is_annotation: false,
            path_elements: 0,
            image_area: 0.0,
            spans: Vec::new(),
            job,
        }
    }

    pub(super) fn start_annotations(&mut self) {
        self.is_annotation = true;
    }

    pub(super) fn has_graphics(&self) -> bool {
        self.image_area > 0.0 || self.path_elements > FEW_PATH_ELEMENTS
    }

    pub(super) fn is_scan(&self) -> bool {
        self.image_area > self.bounds.area() / 2.0
    }

    /// Returns the area that the clipping paths leave visible, or `None` if nothing is clipped.
    fn clip(&self) -> Option<Rect> {
        self.clips.last().copied().filter(|_| !self.is_annotation)
    }

    /// Marks the place where a clipping path cuts off a run. An ellipsis shows that a word or a
    /// number is incomplete, and a space keeps it apart from the text of the next cell.
    fn mark_cut(&mut self, is_inside_word: bool) {
        let Some(&last) = self.glyphs.0.last() else { return };
        let end = Glyph { x: last.x + last.width, width: 0.0, starts_run: false, ..last };
        if is_inside_word && last.character != ' ' {
            self.glyphs.0.push(Glyph { character: '…', ..end });
        }
        self.glyphs.0.push(Glyph { character: ' ', ..end });
    }
}

/// Unwinds to the watchdog if `outcome` is an error, since the interpreter has no way to stop.
fn unwind_on_error(outcome: Result<(), Diagnostic>) {
    if let Err(error) = outcome {
        resume_unwind(Box::new(error));
    }
}

/// Returns the direction of `along` in whole degrees, snapped to a right angle if it is near one.
fn direction(along: Vec2) -> f64 {
    let degrees = along.atan2().to_degrees();
    let square = (degrees / 90.0).round() * 90.0;
    let snapped = if (degrees - square).abs() < SKEW { square } else { degrees.round() };
    snapped.rem_euclid(360.0)
}

/// Returns whether the middle of a glyph is inside `clip`. `transform` maps font units to the page.
fn is_visible(transform: Affine, advance: f64, clip: Rect) -> bool {
    let middle = |height: f64| transform * Point::new(advance / 2.0, height * EM);
    let stem = Rect::from_points(middle(0.15), middle(0.5));
    clip.area() > 0.0 && clip.overlaps(stem)
}

impl<'a> Device<'a> for Collector<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        unwind_on_error(self.job.charge_bytes(size_of::<Glyph>() * run.glyphs().len()));
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let degrees = direction(if is_vertical { Vec2::new(-c, -d) } else { Vec2::new(a, b) });
        let size = (c.hypot(d) * EM).max(0.1);
        let font = match &**first {
            font::Glyph::Outline(outline) => outline.identifier().font_key() as u32,
            font::Glyph::Type3(_) => 0,
        };
        let upright = Affine::rotate(-degrees.to_radians()) * props.transform;
        let shown = self.bounds.inflate(size, size);
        let clip = self.clip();
        let mut follows_visible_glyph = false;
        for (index, placed) in run.glyphs().iter().enumerate() {
            let on_page = props.transform * placed.transform();
            if !shown.contains(on_page * Point::ZERO) || !size.is_finite() {
                continue;
            }
            let advance = match &**placed {
                font::Glyph::Outline(outline) => outline.advance_width(),
                font::Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let advance = advance.unwrap_or(EM as f32 / 2.0);
            let text = placed.as_unicode();
            if clip.is_some_and(|clip| !is_visible(on_page, advance.into(), clip)) {
                let is_space = matches!(text, Some(BfString::Char(c)) if c.is_whitespace());
                self.has_clipped_text |= !is_space;
                if std::mem::take(&mut follows_visible_glyph) {
                    self.mark_cut(!is_space);
                }
                continue;
            }
            follows_visible_glyph = true;
            let [a, b, _, _, x, y] = (upright * placed.transform()).as_coeffs();
            let width =
                if is_vertical { size as f32 } else { advance * (a * a + b * b).sqrt() as f32 };
            let glyph = Glyph {
                x: x as f32,
                y: y as f32,
                width,
                size: size as f32,
                font,
                direction: degrees as i16,
                starts_run: index == 0,
                ..Glyph::default()
            };
            match text {
                Some(BfString::Char(character)) => self.glyphs.push_char(character, glyph),
                Some(BfString::String(text)) => self.glyphs.push_all(&text, glyph),
                None => self.glyphs.push_char(char::REPLACEMENT_CHARACTER, glyph),
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let bounds = props.transform.transform_rect_bbox(pixels);
        let clip = self.clip().unwrap_or(self.bounds);
        self.image_area += bounds.intersect(clip).area();
        self.image_pixels = self.image_pixels.max(pixels.area() as u64);
        self.paths.push_image(bounds, clip);
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.path_elements += path.elements().len();
        self.paths.push(path, &props, mode, self.clip().unwrap_or(self.bounds));
    }

    // Every form XObject sets a clip, so this check stops forms that draw each other endlessly.
    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.push_clip_rect(&clip.path.bounding_box());
    }

    fn push_clip_rect(&mut self, rect: &Rect) {
        unwind_on_error(self.job.check_time());
        let rect = rect.abs();
        self.clips.push(self.clips.last().map_or(rect, |outer| outer.intersect(rect)));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
        unwind_on_error(self.job.check_time());
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|span| span.get::<object::String<'_>>(b"ActualText"));
        self.spans.push(text.map(|text| (self.glyphs.len(), decoded(text.as_bytes()))));
    }

    /// Replaces the span's glyphs with its `ActualText`. A span of several lines keeps its glyphs,
    /// because the replacement text has no positions.
    fn end_marked_content(&mut self) {
        let Some(Some((start, text))) = self.spans.pop() else { return };
        let span = self.glyphs.0.get(start..).unwrap_or_default();
        let Some(&first) = span
            .first()
            .filter(|first| span.iter().all(|glyph| (glyph.y - first.y).abs() < first.size / 2.0))
        else {
            return;
        };
        let x = span.iter().map(|glyph| glyph.x).fold(first.x, f32::min);
        let end = span.iter().map(|glyph| glyph.x + glyph.width).fold(x, f32::max);
        unwind_on_error(self.job.charge_bytes(size_of::<Glyph>() * text.len()));
        self.glyphs.0.truncate(start);
        self.glyphs.push_all(&text, Glyph { x, width: end - x, ..first });
    }

    fn pop_transparency_group(&mut self) {}
}
