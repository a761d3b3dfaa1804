//! Interprets a page's drawing instructions, and records the position of each character.

use std::panic::resume_unwind;

use cuecard_core::Diagnostic;
use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, TransformExt as _, interpret,
    interpret_page,
};
use hayro_syntax::content::TypedIter;
use hayro_syntax::object::dict::keys::CONTENTS;
use hayro_syntax::object::{self, Array, Dict, Stream};
use hayro_syntax::page::Page;
use unicode_normalization::char::decompose_compatible;

use super::fields;
use super::lines::push_reordered;
use crate::job::Job;

/// The size of an em square, in font units.
const EM: f64 = 1000.0;

/// Text within this many degrees of a right angle is treated as straight, to allow for skewed
/// scans.
const SKEW: f64 = 8.0;

/// The number of previous glyphs to search for a duplicate, which is about one long paragraph.
const DUPLICATE_LOOKBACK: usize = 1500;

/// A positioned character. Coordinates are in points, rotated so that `x` runs along the line and
/// `y` runs from one line to the next.
#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub(super) character: char,
    pub(super) x: f32,
    pub(super) y: f32,
    pub(super) width: f32,
    pub(super) size: f32,
    /// The writing direction, in degrees clockwise on the displayed page.
    pub(super) direction: i16,
    /// Whether this is the first glyph of a drawing instruction.
    pub(super) starts_run: bool,
}

/// The result of interpreting one page.
#[derive(Default)]
pub(super) struct PageContent {
    /// The glyphs, in drawing order.
    pub(super) glyphs: Vec<Glyph>,
    /// Whether the page has an image, or enough shapes to be text that was converted to outlines.
    pub(super) has_graphics: bool,
    /// Whether one image covers most of the page.
    pub(super) is_scan: bool,
    /// Whether some of the page's content is missing or fails its checksum.
    pub(super) is_broken: bool,
}

pub(super) fn draw<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    job: &mut Job,
) -> Result<PageContent, Diagnostic> {
    job.check_time()?;
    // Join the content streams here, because `hayro` would do so with no size limit and keep them
    // until the file is closed.
    let stream_array = page.raw().get::<Array<'_>>(CONTENTS);
    let mut streams: Vec<_> = page.raw().get::<Stream<'_>>(CONTENTS).into_iter().collect();
    let mut is_broken =
        streams.is_empty() && stream_array.is_none() && page.raw().get_ref(CONTENTS).is_some();
    streams.extend(stream_array.iter().flat_map(Array::filter_iter::<Stream<'_>>));
    let mut content = Vec::new();
    for stream in streams {
        let data = super::decompression::content(&stream);
        is_broken |= data.is_none();
        let data = data.unwrap_or_default();
        if (content.len() + data.len()) as u64 > job.limits.unzipped_bytes {
            return Err(job.too_large());
        }
        content.extend_from_slice(&data);
        content.push(b'\n');
    }
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let context = |render_content| {
        let settings = InterpreterSettings { render_content, ..InterpreterSettings::default() };
        Context::new(page.initial_transform(true).to_kurbo(), bounds, cache, page.xref(), settings)
    };
    let mut collector = Collector {
        drawn: PageContent { is_broken, ..PageContent::default() },
        bounds,
        shapes: 0,
        spans: Vec::new(),
        job,
    };
    interpret(
        TypedIter::new(&content),
        page.resources(),
        &mut context(RenderContent::PAGE),
        &mut collector,
    );
    // The values of form fields are drawn by annotations.
    let printed = collector.drawn.glyphs.len();
    let is_stale = fields::is_stale(page);
    interpret_page(page, &mut context(RenderContent::ANNOTATIONS), &mut collector);
    let on_page =
        |(rect, text)| (page.initial_transform(true).to_kurbo().transform_rect_bbox(rect), text);
    let field_values: Vec<_> =
        fields::field_values(page, is_stale).into_iter().map(on_page).collect();
    let is_in_field = |glyph: &Glyph| {
        field_values.iter().any(|(rect, _): &(Rect, String)| {
            rect.contains((f64::from(glyph.x), f64::from(glyph.y)))
        })
    };
    // Remove the glyphs of outdated field values, including any that overflow their field.
    let mut is_run_outdated = false;
    let is_outdated = |glyph: &mut Glyph| {
        is_run_outdated = is_stale && (is_in_field(glyph) || is_run_outdated && !glyph.starts_run);
        is_run_outdated
    };
    for _ in collector.drawn.glyphs.extract_if(printed.., is_outdated) {}
    for (rect, text) in field_values {
        let size = rect.height().clamp(4.0, 10.0) as f32;
        let width = (rect.width() as f32).min(size * text.len() as f32 / 2.0);
        let x = rect.x0 as f32;
        let y = rect.y0 as f32 + (rect.height() as f32 + 0.6 * size).min(3.0 * size) / 2.0;
        collector.push_all(
            &text,
            Glyph { character: ' ', x, y, width, size, direction: 0, starts_run: true },
        );
    }
    Ok(collector.drawn)
}

/// A `hayro` rendering device that collects glyphs and draws nothing.
struct Collector<'j> {
    drawn: PageContent,
    bounds: Rect,
    shapes: usize,
    /// For each open span of marked content, the index of its first glyph and its `ActualText`.
    spans: Vec<Option<(usize, String)>>,
    job: &'j mut Job,
}

impl Collector<'_> {
    /// Unwinds to the watchdog if `outcome` is an error, since the interpreter has no way to stop.
    fn unwind_on_error(outcome: Result<(), Diagnostic>) {
        if let Err(error) = outcome {
            resume_unwind(Box::new(error));
        }
    }

    /// Adds `glyph` unless it duplicates a recent one, and returns whether it was added.
    fn push(&mut self, glyph: Glyph) -> bool {
        let glyphs = &mut self.drawn.glyphs;
        // This is less than the distance between two consecutive `l` characters.
        let near = (0.7 * glyph.width).clamp(0.1 * glyph.size, 0.2 * glyph.size);
        let steps_back = glyphs.last().is_some_and(|last| {
            glyph.y < last.y - glyph.size / 2.0
                || (glyph.y < last.y + glyph.size / 2.0 && glyph.x < last.x + near)
        });
        // Bold is simulated by drawing twice with a small offset if a font has no bold face, which
        // is common for Chinese fonts.
        let is_duplicate = |earlier: &Glyph| {
            earlier.character == glyph.character
                && (earlier.x - glyph.x).abs() < near
                && (earlier.y - glyph.y).abs() < near
        };
        let is_new =
            !(steps_back && glyphs.iter().rev().take(DUPLICATE_LOOKBACK).any(is_duplicate));
        if is_new {
            glyphs.push(glyph);
        }
        is_new
    }

    /// Adds the characters that one glyph represents, dividing its width equally among them.
    fn push_all(&mut self, text: &str, glyph: Glyph) {
        let mut plain = String::new();
        let mut shown = String::new();
        for c in text.chars() {
            if is_compatibility_form(c) {
                decompose_compatible(c, |c| plain.push(c));
            } else {
                plain.push(readable(c));
            }
        }
        // Reverse right-to-left text here, because the whole line is reversed again later.
        push_reordered(&mut shown, &plain);
        let width = glyph.width / shown.chars().count() as f32;
        let mut all = shown.chars().enumerate().map(|(index, character)| Glyph {
            character,
            x: glyph.x + width * index as f32,
            width,
            starts_run: glyph.starts_run && index == 0,
            ..glyph
        });
        // Check only the first character for duplicates. The rest may be so close together that a
        // double letter would look like one.
        if all.next().is_some_and(|first| self.push(first)) {
            self.drawn.glyphs.extend(all);
        }
    }
}

/// Returns whether `c` is a compatibility character that a search for the plain text would miss: a
/// ligature, a radical used in place of a Han character, or a presentation form of an Arabic letter
/// or of vertical punctuation.
fn is_compatibility_form(c: char) -> bool {
    matches!(
        c,
        '\u{2f00}'..='\u{2fdf}'
            | '\u{f900}'..='\u{fdff}'
            | '\u{fe10}'..='\u{fe19}'
            | '\u{fe30}'..='\u{fe48}'
            | '\u{fe70}'..='\u{fefc}'
    )
}

fn readable(c: char) -> char {
    match c {
        '\u{ad}' => '-',
        // Word's bullets, in the Symbol and Wingdings fonts.
        '\u{f0b7}' | '\u{f0a7}' => '•',
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// Returns the direction of `along` in whole degrees, snapped to a right angle if it is near one.
fn direction(along: Vec2) -> f64 {
    let degrees = along.atan2().to_degrees();
    let square = (degrees / 90.0).round() * 90.0;
    let snapped = if (degrees - square).abs() < SKEW { square } else { degrees.round() };
    snapped.rem_euclid(360.0)
}

impl<'a> Device<'a> for Collector<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        Self::unwind_on_error(self.job.charge_bytes(size_of::<Glyph>() * run.glyphs().len()));
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let degrees = direction(if is_vertical { Vec2::new(-c, -d) } else { Vec2::new(a, b) });
        let size = (c.hypot(d) * EM).max(0.1);
        let rotation = Affine::rotate(-degrees.to_radians());
        let shown = self.bounds.inflate(size, size);
        let upright = rotation * props.transform;
        for (index, placed) in run.glyphs().iter().enumerate() {
            let [a, b, _, _, x, y] = (upright * placed.transform()).as_coeffs();
            if !shown.contains(props.transform * placed.transform() * Point::ZERO)
                || !size.is_finite()
            {
                continue;
            }
            let advance = match &**placed {
                font::Glyph::Outline(outline) => outline.advance_width(),
                font::Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let width = if is_vertical {
                size as f32
            } else {
                advance.unwrap_or(EM as f32 / 2.0) * (a * a + b * b).sqrt() as f32
            };
            let character = char::REPLACEMENT_CHARACTER;
            let glyph = Glyph {
                character,
                x: x as f32,
                y: y as f32,
                width,
                size: size as f32,
                direction: degrees as i16,
                starts_run: index == 0,
            };
            match placed.as_unicode() {
                Some(BfString::Char(c)) if !is_compatibility_form(c) => {
                    self.push(Glyph { character: readable(c), ..glyph });
                }
                Some(BfString::Char(c)) => self.push_all(c.encode_utf8(&mut [0; 4]), glyph),
                Some(BfString::String(text)) => self.push_all(&text, glyph),
                None => {
                    self.push(glyph);
                }
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let area = props.transform.determinant().abs()
            * f64::from(image.width())
            * f64::from(image.height());
        self.drawn.has_graphics = true;
        self.drawn.is_scan |= area > self.bounds.area() / 2.0;
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        // A background and a few ruled lines need fewer path elements than this.
        const FEW_STROKES: usize = 50;
        self.shapes += path.elements().len();
        self.drawn.has_graphics |= self.shapes > FEW_STROKES;
    }

    // Every form XObject sets a clip, so this check stops forms that draw each other endlessly.
    fn push_clip_path(&mut self, _: &ClipPath) {
        Self::unwind_on_error(self.job.check_time());
    }

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
        Self::unwind_on_error(self.job.check_time());
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|span| span.get::<object::String<'_>>(b"ActualText"));
        self.spans
            .push(text.map(|text| (self.drawn.glyphs.len(), fields::decoded(text.as_bytes()))));
    }

    /// Replaces the span's glyphs with its `ActualText`. A span of several lines keeps its glyphs,
    /// because the replacement text has no positions.
    fn end_marked_content(&mut self) {
        let Some(Some((start, text))) = self.spans.pop() else { return };
        let span = self.drawn.glyphs.get(start..).unwrap_or_default();
        let Some(&first) = span
            .first()
            .filter(|first| span.iter().all(|glyph| (glyph.y - first.y).abs() < first.size / 2.0))
        else {
            return;
        };
        let x = span.iter().map(|glyph| glyph.x).fold(first.x, f32::min);
        let end = span.iter().map(|glyph| glyph.x + glyph.width).fold(x, f32::max);
        Self::unwind_on_error(self.job.charge_bytes(size_of::<Glyph>() * text.len()));
        self.drawn.glyphs.truncate(start);
        self.push_all(&text, Glyph { x, width: end - x, ..first });
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
