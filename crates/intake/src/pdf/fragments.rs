//! Joins glyphs into fragments, which are runs of adjacent words on one line. A gap as wide as the
//! one between table cells or columns ends a fragment. Distances are in ems (multiples of the font
//! size).

use cuecard_core::is_unspaced;

use super::glyphs::Glyph;
use crate::inline::{is_unspaced_script, push_superscript};

/// The gap that ends a fragment. It is wider than the spaces in justified text, and narrower than
/// the gutter of a two-column paper.
const GAP: f32 = 0.9;

/// The maximum width of a space that was stretched to justify a narrow column.
const JUSTIFIED_GAP: f32 = 6.0;

/// The gap that counts as a space. It is wider than any kerning, and narrower than a squeezed
/// space.
const SPACE: f32 = 0.14;

/// How much of a CJK character's square is above its baseline.
const ASCENT: f32 = 0.88;

/// The gaps between characters in justified Chinese text are smaller than this.
const IDEOGRAPHIC_SPACE: f32 = 0.6;

pub(super) struct Fragment {
    pub(super) text: String,
    pub(super) left: f32,
    pub(super) right: f32,
    /// The vertical position of the baseline.
    pub(super) y: f32,
    pub(super) size: f32,
    pub(super) boundaries: Vec<RunBoundary>,
}

/// A point in a fragment where a new drawing operation began. It may be the boundary between two
/// table cells that nearly touch.
#[derive(Clone, Copy)]
pub(super) struct RunBoundary {
    offset: usize,
    /// The right edge of the text before the boundary.
    pub(super) right: f32,
    /// The left edge of the text after the boundary.
    pub(super) left: f32,
}

impl Fragment {
    fn new(glyph: &Glyph) -> Self {
        let Glyph { character, x, y, width, size, .. } = *glyph;
        Self { text: character.into(), left: x, right: x + width, y, size, boundaries: Vec::new() }
    }

    pub(super) fn append(&mut self, separator: &str, next: &Self) {
        self.boundaries.push(RunBoundary {
            offset: self.text.len(),
            right: self.right,
            left: next.left,
        });
        self.text.push_str(separator);
        self.boundaries.extend(next.boundaries.iter().map(|boundary| RunBoundary {
            offset: self.text.len() + boundary.offset,
            ..*boundary
        }));
        self.text.push_str(&next.text);
        self.right = self.right.max(next.right);
    }

    /// Splits the fragment at each boundary for which `should_split` returns true.
    pub(super) fn split(mut self, should_split: impl Fn(&RunBoundary) -> bool) -> Vec<Self> {
        let mut fragments = Vec::new();
        for boundary in std::mem::take(&mut self.boundaries).into_iter().rev().filter(should_split)
        {
            let text = self.text.split_off(boundary.offset).trim_start().to_owned();
            fragments.push(Self { text, left: boundary.left, boundaries: Vec::new(), ..self });
            self.right = boundary.right.min(boundary.left);
        }
        fragments.push(self);
        fragments.reverse();
        fragments
    }

    pub(super) fn ems(&self) -> f32 {
        (self.right - self.left) / self.size
    }

    /// Returns whether a gap of `gap` points between this fragment and `next` represents a space.
    pub(super) fn is_space(&self, gap: f32, next: char) -> bool {
        gap > SPACE * self.size
            && (gap > IDEOGRAPHIC_SPACE * self.size
                || !is_unspaced_script(next)
                || !self.text.ends_with(is_unspaced_script))
    }

    /// Appends `glyph` if it continues the text after `last`, and returns whether it was appended.
    fn extend(&mut self, last: &Glyph, glyph: &Glyph, spaces: usize) -> bool {
        let size = self.size.max(glyph.size);
        let gap = glyph.x - self.right;
        let is_justified = spaces == 1
            && !glyph.starts_run
            && glyph.character.is_alphabetic()
            && !last.character.is_numeric();
        let widest = if is_justified { JUSTIFIED_GAP } else { GAP };
        if (glyph.y - last.y).abs() > 0.6 * size
            || gap > widest * size
            || glyph.x < last.x - 0.3 * size
        {
            return false;
        }
        if gap > GAP * size || (glyph.starts_run && spaces == 0 && gap.abs() > 0.05 * size) {
            self.boundaries.push(RunBoundary {
                offset: self.text.len(),
                right: self.right,
                left: glyph.x,
            });
        }
        if (spaces > 0 && gap > 0.0) || self.is_space(gap, glyph.character) {
            self.text.push(' ');
        }
        let is_superscript = glyph.size < 0.9 * last.size && glyph.y < last.y - 0.2 * size;
        // A raised letter gets no caret, because it may start a suffix, as in 1ˢᵗ.
        if is_superscript && !glyph.character.is_alphabetic() {
            push_superscript(&mut self.text, glyph.character.encode_utf8(&mut [0; 4]));
        } else {
            self.text.push(glyph.character);
        }
        self.right = self.right.max(glyph.x + glyph.width);
        if glyph.size > self.size {
            self.y = glyph.y;
            self.size = glyph.size;
        }
        true
    }
}

/// Builds the fragments for each writing direction, in drawing order. The direction with the most
/// text comes first.
pub(super) fn by_direction(glyphs: &[Glyph]) -> Vec<Vec<Fragment>> {
    let mut groups: Vec<(i16, Vec<Fragment>)> = Vec::new();
    let mut last = None::<Glyph>;
    let mut spaces = 0;
    for glyph in rotate_vertical_text(glyphs) {
        if glyph.character == ' ' {
            // A separately drawn space counts double, because Word ends table cells that way.
            spaces += 1 + usize::from(glyph.starts_run);
            continue;
        }
        let group = groups
            .iter()
            .position(|(direction, _)| *direction == glyph.direction)
            .unwrap_or(groups.len());
        if group == groups.len() {
            groups.push((glyph.direction, Vec::new()));
        }
        let fragments = &mut groups[group].1;
        let open = fragments.last_mut().zip(last.filter(|last| last.direction == glyph.direction));
        if !open.is_some_and(|(open, last)| open.extend(&last, &glyph, spaces)) {
            fragments.push(Fragment::new(&glyph));
        }
        last = Some(glyph);
        spaces = 0;
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(_, fragments)| fragments).collect();
    groups.sort_by_cached_key(|group| {
        std::cmp::Reverse(group.iter().map(|fragment| fragment.text.len()).sum::<usize>())
    });
    groups
}

/// Converts each vertical stack of upright CJK characters into a line that runs down the page. Many
/// programs draw vertical text this way, one character at a time.
fn rotate_vertical_text(glyphs: &[Glyph]) -> impl Iterator<Item = Glyph> {
    let is_stacked = |above: &Glyph, below: &Glyph| {
        let step = (below.y - above.y) / above.size;
        (0.3..1.3).contains(&step)
            && (below.x - above.x).abs() < 0.7 * above.size
            && !above.character.is_ascii()
    };
    let is_cjk = |glyph: &&Glyph| glyph.direction == 0 && is_unspaced(glyph.character);
    let is_long =
        move |stack: &&[Glyph]| stack.len() > 2 && stack.iter().any(|glyph| is_cjk(&glyph));
    // On a page of vertical text, one or two characters between Latin words run downwards too.
    let stacked: usize = glyphs.chunk_by(is_stacked).filter(is_long).map(<[Glyph]>::len).sum();
    let is_vertical = stacked > 0 && 2 * stacked > glyphs.iter().filter(is_cjk).count();
    glyphs.chunk_by(is_stacked).flat_map(move |stack| {
        let is_line = is_long(&stack)
            || (is_vertical && stack[0].direction == 0 && !stack[0].character.is_ascii());
        stack.iter().map(move |&glyph| {
            if !is_line {
                return glyph;
            }
            Glyph {
                x: glyph.y - ASCENT * glyph.size,
                y: -stack[0].x,
                width: glyph.size,
                direction: 90,
                ..glyph
            }
        })
    })
}
