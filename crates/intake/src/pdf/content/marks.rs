//! Applies the marks that are drawn over glyphs: accents, and lines that strike text out.

use cuecard_core::Diagnostic;
use hayro_interpret::kurbo::{Affine, Point, Rect};
use unicode_normalization::char::compose;

use super::glyphs::{Glyph, MIDDLE_HEIGHT};
use crate::job::Job;
use crate::pdf::rules::Rule;

/// The heights above the baseline, in ems, at which a line strikes text out. An underline is below
/// this range, and an overline or a table's rule is above it.
const STRIKE_HEIGHTS: std::ops::Range<f32> = 0.15..0.5;

/// Returns the combining form of an accent.
fn combining_form(accent: char) -> Option<char> {
    Some(match accent {
        '`' | 'ˋ' => '\u{300}',
        '´' | 'ˊ' => '\u{301}',
        '^' | 'ˆ' => '\u{302}',
        '~' | '˜' => '\u{303}',
        '¯' | 'ˉ' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        '\u{300}'..='\u{328}' => accent,
        _ => return None,
    })
}

/// Joins each accent with the letter that it is drawn over. TeX draws the accent first, and other
/// programs draw it second.
pub(super) fn join_accents(glyphs: &mut Vec<Glyph>) {
    if glyphs.iter().all(|glyph| combining_form(glyph.character).is_none()) {
        return;
    }
    let accented = |letter: &Glyph, accent: &Glyph| {
        let mark = combining_form(accent.character)?;
        let base = if letter.character == 'ı' { 'i' } else { letter.character };
        let is_over_letter = (accent.center() - letter.center()).abs() <= 0.51 * letter.width
            && (accent.y - letter.y).abs() < 0.6 * letter.size;
        let character = compose(base, mark)?;
        is_over_letter.then_some(Glyph { character, ..*letter })
    };
    glyphs.dedup_by(|second, first| {
        let Some(joined) = accented(second, first).or_else(|| accented(first, second)) else {
            return false;
        };
        *first = Glyph { starts_run: first.starts_run, ..joined };
        true
    });
}

/// Marks the glyphs inside the `areas` of strikeout annotations.
pub(super) fn strike_areas(
    glyphs: &mut [Glyph],
    areas: &[Rect],
    job: &Job,
) -> Result<(), Diagnostic> {
    for area in areas {
        job.check_time()?;
        for glyph in glyphs.iter_mut() {
            let rotation = Affine::rotate(f64::from(glyph.direction).to_radians());
            let middle =
                (f64::from(glyph.center()), f64::from(glyph.y - MIDDLE_HEIGHT * glyph.size));
            glyph.is_struck |= area.contains(rotation * Point::from(middle));
        }
    }
    Ok(())
}

/// Marks the glyphs that one of `lines` strikes out, and removes those lines. `lines` is sorted by
/// position.
///
/// A chart's grid lines also cross text. They differ in that they extend far beyond it.
pub(super) fn strike_through(glyphs: &mut [Glyph], lines: &mut Vec<Rule>) {
    /// More lines than this through the middle of one row of text are a pattern.
    const MAX_LINES_PER_ROW: usize = 100;
    if lines.is_empty() {
        return;
    }
    // Each entry has the index of a line and the index of a glyph that it crosses.
    let mut crossings = Vec::new();
    let mut baseline = (f32::NAN, f32::NAN);
    let mut nearby = 0..0;
    for (index, glyph) in glyphs.iter().enumerate().filter(|(_, glyph)| glyph.direction == 0) {
        if (glyph.y, glyph.size) != baseline {
            baseline = (glyph.y, glyph.size);
            let first_below = |height: f32| {
                lines.partition_point(|line| line.position < glyph.y - height * glyph.size)
            };
            nearby = first_below(STRIKE_HEIGHTS.end)..first_below(STRIKE_HEIGHTS.start);
        }
        let mut candidates = nearby.clone().take(MAX_LINES_PER_ROW);
        if let Some(line) = candidates.find(|&line| lines[line].extent.contains(glyph.center())) {
            crossings.push((line, index));
        }
    }
    crossings.sort_unstable();
    let mut striking_lines = Vec::new();
    for crossed in crossings.chunk_by(|a, b| a.0 == b.0) {
        let line = crossed[0].0;
        let extent = lines[line].extent;
        let crossed_glyphs = || crossed.iter().map(|&(_, glyph)| &glyphs[glyph]);
        let size = glyphs[crossed[0].1].size;
        let left = crossed_glyphs().map(|glyph| glyph.x).fold(f32::MAX, f32::min);
        let right = crossed_glyphs().map(|glyph| glyph.x + glyph.width).fold(f32::MIN, f32::max);
        let overhang = extent.length() - (right - left);
        if overhang < (2.0 * size).max(0.25 * extent.length())
            && crossed_glyphs().any(|glyph| glyph.character.is_alphanumeric())
        {
            striking_lines.push(line);
            for &(_, glyph) in crossed {
                glyphs[glyph].is_struck = true;
            }
        }
    }
    let mut indexes = 0..;
    lines.retain(|_| {
        indexes.next().is_some_and(|line| striking_lines.binary_search(&line).is_err())
    });
}
