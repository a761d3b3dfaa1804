//! Joins glyphs into fragments, which are runs of adjacent words on one line. A gap as wide as the
//! one between table cells or columns ends a fragment. Distances are in ems (multiples of the font
//! size).

use cuecard_core::is_unspaced;

use super::content::{Glyph, MIDDLE_HEIGHT};
use super::rules::Extent;
use crate::inline::{TextStyle, is_unspaced_script, push_subscript, push_superscript};

/// The gap that ends a fragment. It is wider than the spaces in justified text, and narrower than
/// the gutter of a two-column paper.
pub(super) const GAP: f32 = 0.9;

/// The maximum width of a space that was stretched to justify a narrow column.
const JUSTIFIED_GAP: f32 = 6.0;

/// The gap that counts as a space. It is wider than any kerning, and narrower than a squeezed
/// space.
const SPACE: f32 = 0.14;

/// How much of a CJK character's square is above its baseline.
const ASCENT: f32 = 0.88;

/// The gaps between characters in justified Chinese text are smaller than this.
const IDEOGRAPHIC_SPACE: f32 = 0.6;

/// The capacities that a fragment starts with, which fit most lines of prose.
const TYPICAL_BYTES: usize = 96;
const TYPICAL_WORDS: usize = 16;

#[derive(Debug, Clone, Default)]
pub(super) struct Fragment {
    pub(super) text: String,
    pub(super) left: f32,
    pub(super) right: f32,
    /// The vertical position of the baseline.
    pub(super) y: f32,
    pub(super) size: f32,
    /// The font of the first glyph.
    pub(super) font: u32,
    /// The position in the page's drawing order.
    pub(super) order: u32,
    pub(super) gaps: Vec<Gap>,
}

/// A space in a fragment, or a point where a new drawing instruction began. It may be the boundary
/// between two table cells that nearly touch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gap {
    /// The length of the fragment's text before the gap.
    pub(super) offset: usize,
    pub(super) extent: Extent,
    /// Whether a new drawing instruction starts after it.
    pub(super) starts_run: bool,
    /// Whether a space character was drawn in it.
    pub(super) has_space: bool,
}

impl Fragment {
    fn new(glyph: &Glyph, order: usize) -> Self {
        let Glyph { x, y, width, size, font, .. } = *glyph;
        let mut fragment = Self {
            left: x,
            right: x + width,
            y,
            size,
            font,
            order: order as u32,
            ..Self::default()
        };
        fragment.text.reserve(TYPICAL_BYTES);
        fragment.push_character(glyph);
        fragment
    }

    fn push_character(&mut self, glyph: &Glyph) {
        if glyph.is_struck {
            TextStyle::STRUCK.push(&mut self.text, |text| text.push(glyph.character));
        } else {
            self.text.push(glyph.character);
        }
    }

    pub(super) fn extent(&self) -> Extent {
        Extent::new(self.left, self.right)
    }

    /// Returns the vertical position of the middle of a lower-case letter.
    pub(super) fn middle(&self) -> f32 {
        self.y - MIDDLE_HEIGHT * self.size
    }

    pub(super) fn is_inside(&self, width: Extent, height: Extent) -> bool {
        height.contains(self.middle()) && width.contains(self.extent().center())
    }

    /// Appends `next`, which is on the same line.
    pub(super) fn append(&mut self, next: &Self) {
        let width = next.left - self.right;
        let extent = Extent::new(self.right, next.left);
        self.gaps.push(Gap { offset: self.text.len(), extent, starts_run: true, has_space: false });
        if width < -self.size || next.text.starts_with(|c| self.is_space(width, c)) {
            self.text.push(' ');
        }
        let start = self.text.len();
        self.gaps.extend(next.gaps.iter().map(|gap| Gap { offset: start + gap.offset, ..*gap }));
        self.text.push_str(&next.text);
        self.right = self.right.max(next.right);
        if next.size > self.size {
            self.y = next.y;
            self.size = next.size;
        }
    }

    /// Splits the fragment at each gap for which `should_split` returns true.
    pub(super) fn split(&self, mut should_split: impl FnMut(&Gap) -> bool) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut part = Self { text: String::new(), gaps: Vec::new(), ..*self };
        let mut start = 0;
        for gap in &self.gaps {
            if gap.offset <= start || !should_split(gap) {
                part.gaps
                    .extend(gap.offset.checked_sub(start).map(|offset| Gap { offset, ..*gap }));
                continue;
            }
            let next =
                Self { left: gap.extent.end, text: String::new(), gaps: Vec::new(), ..*self };
            let text = self.text[start..gap.offset].to_owned();
            parts.push(Self { text, right: gap.extent.start.min(gap.extent.end), ..part });
            part = next;
            start = self.text.len() - self.text[gap.offset..].trim_start().len();
        }
        parts.push(Self { text: self.text[start..].to_owned(), ..part });
        parts
    }

    /// Returns the words on either side of `gap`.
    pub(super) fn words_around(&self, gap: &Gap) -> (&str, &str) {
        let (before, after) = self.text.split_at(gap.offset);
        (
            before.rsplit(' ').next().unwrap_or_default(),
            after.split_whitespace().next().unwrap_or_default(),
        )
    }

    pub(super) fn ems(&self) -> f32 {
        (self.right - self.left) / self.size
    }

    /// Returns whether a gap of `gap` points between this fragment and `next` represents a space.
    fn is_space(&self, gap: f32, next: char) -> bool {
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
        let is_space = (spaces > 0 && gap > 0.0) || self.is_space(gap, glyph.character);
        if is_space || (glyph.starts_run && (spaces > 0 || gap.abs() > 0.05 * size)) {
            let extent = Extent::new(self.right, glyph.x);
            if self.gaps.is_empty() {
                self.gaps.reserve(TYPICAL_WORDS);
            }
            self.gaps.push(Gap {
                offset: self.text.len(),
                extent,
                starts_run: glyph.starts_run,
                has_space: spaces > 0,
            });
        }
        let is_smaller = glyph.size < 0.9 * last.size;
        let follows_script = last.size < 0.9 * glyph.size && (last.y - glyph.y).abs() > 0.1 * size;
        // The digits of a footnote mark or an index must not join the number after them.
        let splits_number =
            follows_script && last.character.is_numeric() && glyph.character.is_numeric();
        if splits_number && self.size < 0.9 * glyph.size {
            self.text.insert(0, '^');
            self.gaps.clear();
        }
        if is_space || splits_number {
            self.text.push(' ');
        }
        let mut buffer = [0; 4];
        let character = glyph.character.encode_utf8(&mut buffer);
        // A raised letter gets no caret, because it may start a suffix, as in 1ˢᵗ.
        if is_smaller && glyph.y < last.y - 0.2 * size && !glyph.character.is_alphabetic() {
            push_superscript(&mut self.text, character);
        } else if is_smaller && glyph.y > last.y + 0.08 * size {
            push_subscript(&mut self.text, character);
        } else {
            self.push_character(glyph);
        }
        self.right = self.right.max(glyph.x + glyph.width);
        if glyph.size > self.size {
            self.y = glyph.y;
            self.size = glyph.size;
        }
        true
    }
}

/// Returns each writing direction with its fragments, in drawing order. The direction with the most
/// text comes first.
pub(super) fn by_direction(glyphs: &[Glyph]) -> Vec<(i16, Vec<Fragment>)> {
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
            fragments.push(Fragment::new(&glyph, fragments.len()));
        }
        last = Some(glyph);
        spaces = 0;
    }
    groups.sort_by_cached_key(|(_, group)| {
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
