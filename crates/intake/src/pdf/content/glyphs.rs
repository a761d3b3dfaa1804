//! Collects positioned characters, and normalizes those that a search would miss.

use unicode_normalization::char::decompose_compatible;

use crate::pdf::words::push_reordered;

/// The number of previous glyphs to search for a duplicate, which is about one long paragraph.
const DUPLICATE_LOOKBACK: usize = 1500;

/// How far the middle of a lower-case letter is above its baseline, in ems.
pub(in crate::pdf) const MIDDLE_HEIGHT: f32 = 0.3;

/// A positioned character. Coordinates are in points, rotated so that `x` runs along the line and
/// `y` runs from one line to the next.
#[derive(Clone, Copy, Default)]
pub(in crate::pdf) struct Glyph {
    pub(in crate::pdf) character: char,
    pub(in crate::pdf) x: f32,
    pub(in crate::pdf) y: f32,
    pub(in crate::pdf) width: f32,
    pub(in crate::pdf) size: f32,
    /// A hash that tells fonts apart.
    pub(in crate::pdf) font: u32,
    /// The writing direction, in degrees clockwise on the displayed page.
    pub(in crate::pdf) direction: i16,
    /// Whether this is the first glyph of a drawing instruction.
    pub(in crate::pdf) starts_run: bool,
    pub(in crate::pdf) is_struck: bool,
}

impl Glyph {
    pub(super) fn center(&self) -> f32 {
        self.x + self.width / 2.0
    }
}

/// The glyphs of a page, in drawing order.
#[derive(Default)]
pub(super) struct Glyphs(pub(super) Vec<Glyph>);

impl Glyphs {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn into_vec(self) -> Vec<Glyph> {
        self.0
    }

    /// Adds `character` at the position of `glyph`.
    pub(super) fn push_char(&mut self, character: char, glyph: Glyph) {
        if is_compatibility_form(character) {
            self.push_all(character.encode_utf8(&mut [0; 4]), glyph);
        } else {
            self.push(Glyph { character: readable(character), ..glyph });
        }
    }

    /// Adds `glyph` unless it duplicates a recent one, and returns whether it was added.
    fn push(&mut self, glyph: Glyph) -> bool {
        let glyphs = &mut self.0;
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
    pub(super) fn push_all(&mut self, text: &str, glyph: Glyph) {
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
            self.0.extend(all);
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
        // These noncharacters are reserved for cuecard's own markers.
        '\u{fdd0}'..='\u{fdef}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}
