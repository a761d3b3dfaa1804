//! Runs a page's drawing instructions, and keeps where each character lands.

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
use super::lines::push_turned;
use crate::job::Job;

/// The side of a glyph's square, in the units that fonts measure by.
const EM: f64 = 1000.0;

/// The text of a scan that lay askew is up to this many degrees off its direction.
const SKEW: f64 = 8.0;

/// How far back a glyph that was drawn twice is looked for: a long paragraph.
const RECENT: usize = 1500;

/// Positions are in points, as seen with the text's own direction pointing right: `x` along the line,
/// and `y` down the lines.
#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub(super) character: char,
    pub(super) x: f32,
    pub(super) y: f32,
    pub(super) width: f32,
    pub(super) size: f32,
    /// In degrees, clockwise on the page as it is shown.
    pub(super) direction: i16,
    /// Whether it is the first that one instruction draws.
    pub(super) starts_run: bool,
}

#[derive(Default)]
pub(super) struct Drawn {
    /// In the order of drawing.
    pub(super) glyphs: Vec<Glyph>,
    /// Whether it draws a picture, or as many shapes as text that was turned into outlines.
    pub(super) has_marks: bool,
    /// Whether one picture covers most of it.
    pub(super) is_scan: bool,
    /// Whether some of its content is not there, or fails its checksum.
    pub(super) is_broken: bool,
}

pub(super) fn draw<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    job: &mut Job,
) -> Result<Drawn, Diagnostic> {
    job.check_time()?;
    // The page would join its streams itself, but with no bound, and keep them until the file is closed.
    let several = page.raw().get::<Array<'_>>(CONTENTS);
    let mut streams = Vec::from_iter(page.raw().get::<Stream<'_>>(CONTENTS));
    let mut is_broken =
        streams.is_empty() && several.is_none() && page.raw().get_ref(CONTENTS).is_some();
    streams.extend(several.iter().flat_map(Array::filter_iter::<Stream<'_>>));
    let mut content = Vec::new();
    for stream in streams {
        let data = super::inflation::content(&stream);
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
        drawn: Drawn { is_broken, ..Drawn::default() },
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
    // What is typed into a form is drawn by its annotations.
    let (printed, is_stale) = (collector.drawn.glyphs.len(), fields::is_stale(page));
    interpret_page(page, &mut context(RenderContent::ANNOTATIONS), &mut collector);
    let on_page =
        |(place, text)| (page.initial_transform(true).to_kurbo().transform_rect_bbox(place), text);
    let answers = Vec::from_iter(fields::answers(page, is_stale).into_iter().map(on_page));
    let is_in_field = |glyph: &Glyph| {
        answers.iter().any(|(place, _): &(Rect, String)| {
            place.contains((f64::from(glyph.x), f64::from(glyph.y)))
        })
    };
    // A line of an old answer may run past its field.
    let mut is_run_outdated = false;
    let is_outdated = |glyph: &mut Glyph| {
        is_run_outdated = is_stale && (is_in_field(glyph) || is_run_outdated && !glyph.starts_run);
        is_run_outdated
    };
    collector.drawn.glyphs.extract_if(printed.., is_outdated).for_each(drop);
    for (place, text) in answers {
        let size = place.height().clamp(4.0, 10.0) as f32;
        let width = (place.width() as f32).min(size * text.len() as f32 / 2.0);
        let (x, y) = (
            place.x0 as f32,
            place.y0 as f32 + (place.height() as f32 + 0.6 * size).min(3.0 * size) / 2.0,
        );
        collector.push_all(
            &text,
            Glyph { character: ' ', x, y, width, size, direction: 0, starts_run: true },
        );
    }
    Ok(collector.drawn)
}

struct Collector<'j> {
    drawn: Drawn,
    bounds: Rect,
    shapes: usize,
    /// For each open span of marked content: where its glyphs start, and the text that it says they stand for.
    spans: Vec<Option<(usize, String)>>,
    job: &'j mut Job,
}

impl Collector<'_> {
    /// The interpreter cannot be told to stop, so this unwinds through it to the watchdog.
    fn insist(outcome: Result<(), Diagnostic>) {
        outcome.unwrap_or_else(|refusal| resume_unwind(Box::new(refusal)));
    }

    /// Adds `glyph`, unless it was drawn just before. Says whether it did.
    fn push(&mut self, glyph: Glyph) -> bool {
        let glyphs = &mut self.drawn.glyphs;
        // Less than the step from one `l` to the next.
        let near = (0.7 * glyph.width).clamp(0.1 * glyph.size, 0.2 * glyph.size);
        let steps_back = glyphs.last().is_some_and(|last| {
            glyph.y < last.y - glyph.size / 2.0
                || (glyph.y < last.y + glyph.size / 2.0 && glyph.x < last.x + near)
        });
        // A font with no bold face, as Chinese ones often are, is drawn twice with a small shift.
        let is_twin = |earlier: &Glyph| {
            earlier.character == glyph.character
                && (earlier.x - glyph.x).abs() < near
                && (earlier.y - glyph.y).abs() < near
        };
        let is_new = !(steps_back && glyphs.iter().rev().take(RECENT).any(is_twin));
        glyphs.extend(is_new.then_some(glyph));
        is_new
    }

    /// Adds the characters that one glyph stands for, each with its share of the width.
    fn push_all(&mut self, text: &str, glyph: Glyph) {
        let (mut plain, mut shown) = (String::new(), String::new());
        for c in text.chars() {
            if is_variant(c) {
                decompose_compatible(c, |c| plain.push(c));
            } else {
                plain.push(readable(c));
            }
        }
        // Their line is turned round as a whole later.
        push_turned(&mut shown, &plain);
        let width = glyph.width / shown.chars().count() as f32;
        let mut all = shown.chars().enumerate().map(|(index, character)| Glyph {
            character,
            x: glyph.x + width * index as f32,
            width,
            starts_run: glyph.starts_run && index == 0,
            ..glyph
        });
        // The others may lie so close that a double letter would pass for one that was drawn twice.
        if all.next().is_some_and(|first| self.push(first)) {
            self.drawn.glyphs.extend(all);
        }
    }
}

/// Ligatures, the radicals that some fonts name in place of the same Han characters, and the forms
/// of Arabic letters and vertical punctuation. No search for the plain text would match them.
fn is_variant(c: char) -> bool {
    matches!(c, '\u{2f00}'..='\u{2fdf}' | '\u{f900}'..='\u{fdff}' | '\u{fe10}'..='\u{fe19}' | '\u{fe30}'..='\u{fe48}' | '\u{fe70}'..='\u{fefc}')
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

/// The direction of `along` in whole degrees, a right angle if it is near one.
fn direction(along: Vec2) -> f64 {
    let degrees = along.atan2().to_degrees();
    let square = (degrees / 90.0).round() * 90.0;
    if (degrees - square).abs() < SKEW { square } else { degrees.round() }.rem_euclid(360.0)
}

impl<'a> Device<'a> for Collector<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        Self::insist(self.job.spend(size_of::<Glyph>() * run.glyphs().len()));
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let degrees = direction(if is_vertical { Vec2::new(-c, -d) } else { Vec2::new(a, b) });
        let (size, turn) = ((c.hypot(d) * EM).max(0.1), Affine::rotate(-degrees.to_radians()));
        let (shown, upright) = (self.bounds.inflate(size, size), turn * props.transform);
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
                Some(BfString::Char(c)) if !is_variant(c) => {
                    self.push(Glyph { character: readable(c), ..glyph });
                }
                Some(BfString::Char(c)) => self.push_all(c.encode_utf8(&mut [0; 4]), glyph),
                Some(BfString::String(text)) => self.push_all(&text, glyph),
                None => drop(self.push(glyph)),
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let area = props.transform.determinant().abs()
            * f64::from(image.width())
            * f64::from(image.height());
        self.drawn.has_marks = true;
        self.drawn.is_scan |= area > self.bounds.area() / 2.0;
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        // More than a background and a few rules.
        const FEW_STROKES: usize = 50;
        self.shapes += path.elements().len();
        self.drawn.has_marks |= self.shapes > FEW_STROKES;
    }

    // Every form that a page draws sets a clip, so forms that draw each other over and over come here.
    fn push_clip_path(&mut self, _: &ClipPath) {
        Self::insist(self.job.check_time());
    }

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
        Self::insist(self.job.check_time());
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|own| own.get::<object::String<'_>>(b"ActualText"));
        self.spans
            .push(text.map(|text| (self.drawn.glyphs.len(), fields::decoded(text.as_bytes()))));
    }

    /// A span of several lines keeps its glyphs, since its text has no places.
    fn end_marked_content(&mut self) {
        let Some(Some((start, text))) = self.spans.pop() else { return };
        let own = self.drawn.glyphs.get(start..).unwrap_or_default();
        let Some(&first) = own
            .first()
            .filter(|first| own.iter().all(|one| (one.y - first.y).abs() < first.size / 2.0))
        else {
            return;
        };
        let x = own.iter().map(|one| one.x).fold(first.x, f32::min);
        let end = own.iter().map(|one| one.x + one.width).fold(x, f32::max);
        Self::insist(self.job.spend(size_of::<Glyph>() * text.len()));
        self.drawn.glyphs.truncate(start);
        self.push_all(&text, Glyph { x, width: end - x, ..first });
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
