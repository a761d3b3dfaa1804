//! Reads what a page's annotations add to it: typed text, form values, strikeouts and comments.

use hayro_interpret::RectExt as _;
use hayro_interpret::kurbo::{Affine, Point, Rect};
use hayro_syntax::object::dict::keys::{ANNOTS, AP, CONTENTS, F, RECT, SUBTYPE};
use hayro_syntax::object::{self, Array, Dict, Name};
use hayro_syntax::page::Page;

use super::fields::{self, decoded};
use super::glyphs::{Glyph, Glyphs};

/// The flags of an annotation that a viewer does not show, from ISO 32000-1, 12.5.3.
const HIDDEN: u32 = 1 << 1 | 1 << 5;

#[derive(Default)]
pub(super) struct Annotations {
    /// The texts that a viewer shows although no appearance stream draws them.
    texts: Vec<(Rect, String)>,
    /// Whether the form asks the viewer to replace the appearance streams of its fields.
    is_form_stale: bool,
    pub(super) struck_areas: Vec<Rect>,
    pub(super) comments: usize,
}

impl Annotations {
    /// Reads the annotations of `page`. `transform` maps their coordinates to the displayed page.
    pub(super) fn read(page: &Page<'_>, transform: Affine) -> Self {
        let mut found = Self::default();
        let Some(annotations) = page.raw().get::<Array<'_>>(ANNOTS) else { return found };
        found.is_form_stale = fields::is_stale(page);
        for annotation in annotations.filter_iter::<Dict<'_>>() {
            let kind = annotation.get::<Name<'_>>(SUBTYPE);
            let kind = kind.as_deref().unwrap_or(b"Widget");
            if matches!(kind, b"Link" | b"Popup") || annotation.get(F).unwrap_or(0) & HIDDEN != 0 {
                continue;
            }
            let Some(area) = annotation.get::<object::Rect>(RECT) else { continue };
            let area = transform.transform_rect_bbox(area.to_kurbo());
            let contents = annotation.get::<object::String<'_>>(CONTENTS);
            let contents = contents.map(|text| decoded(text.as_bytes()));
            let contents = contents.filter(|text| !text.trim().is_empty());
            match kind {
                b"Widget" => {
                    let value = fields::value(&annotation, found.is_form_stale);
                    found.texts.extend(value.map(|value| (area, value)));
                }
                b"FreeText" if annotation.contains_key(AP) => {}
                b"FreeText" => found.texts.extend(contents.map(|text| (area, text))),
                _ => found.comments += usize::from(contents.is_some()),
            }
            if kind == b"StrikeOut" {
                let lines = quadrilaterals(&annotation, transform);
                found.struck_areas.extend(if lines.is_empty() { vec![area] } else { lines });
            }
        }
        found
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.texts.iter().map(|(_, text)| text.len()).sum()
    }

    /// Adds the texts to `glyphs`, of which the first `printed` were not drawn by an annotation.
    pub(super) fn write_texts(&self, glyphs: &mut Glyphs, printed: usize) {
        let is_in_field = |glyph: &Glyph| {
            let origin = (f64::from(glyph.x), f64::from(glyph.y));
            self.texts.iter().any(|(area, _)| area.contains(origin))
        };
        // Remove the glyphs of outdated field values, including any that overflow their field.
        let mut is_run_outdated = false;
        let is_outdated = |glyph: &mut Glyph| {
            is_run_outdated = is_in_field(glyph) || is_run_outdated && !glyph.starts_run;
            is_run_outdated
        };
        if self.is_form_stale {
            for _ in glyphs.0.extract_if(printed.., is_outdated) {}
        }
        for (area, text) in &self.texts {
            let size = area.height().clamp(4.0, 10.0) as f32;
            let width = (area.width() as f32).min(size * text.len() as f32 / 2.0);
            let x = area.x0 as f32;
            let y = area.y0 as f32 + (area.height() as f32 + 0.6 * size).min(3.0 * size) / 2.0;
            glyphs
                .push_all(text, Glyph { x, y, width, size, starts_run: true, ..Glyph::default() });
        }
    }
}

/// Returns the bounds of each line of text that a markup annotation covers.
fn quadrilaterals(annotation: &Dict<'_>, transform: Affine) -> Vec<Rect> {
    let numbers = annotation.get::<Array<'_>>(b"QuadPoints").unwrap_or_default();
    let numbers: Vec<f64> = numbers.filter_iter::<f32>().map(f64::from).collect();
    let bounds = |corners: &[f64]| {
        let corner =
            |index: usize| transform * Point::new(corners[2 * index], corners[2 * index + 1]);
        Rect::from_points(corner(0), corner(1)).union(Rect::from_points(corner(2), corner(3)))
    };
    numbers.chunks_exact(8).map(bounds).collect()
}
