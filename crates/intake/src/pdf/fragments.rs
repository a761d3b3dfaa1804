//! Joins glyphs into fragments: words that stand together on one line. A gap as wide as that between
//! two cells or two columns ends one. Distances are in ems, the size of the font.

use cuecard_core::is_unspaced;

use super::glyphs::Glyph;
use crate::inline::{is_set_solid, push_raised};

/// Wider than the spaces of justified text, and narrower than the gutter of a two-column paper.
const GAP: f32 = 0.9;

/// How far one space between words is stretched to fill a narrow column.
const JUSTIFIED_GAP: f32 = 6.0;

/// Wider than any kerning, and narrower than a squeezed space.
const SPACE: f32 = 0.14;

/// How much of a CJK character's square is above its baseline.
const ASCENT: f32 = 0.88;

/// Justified Chinese is spread by less than this.
const IDEOGRAPHIC_SPACE: f32 = 0.6;

pub(super) struct Fragment {
    pub(super) text: String,
    pub(super) left: f32,
    pub(super) right: f32,
    /// Its baseline.
    pub(super) y: f32,
    pub(super) size: f32,
    pub(super) seams: Vec<Seam>,
}

/// Where a fragment's text was drawn afresh, and so may be two cells that nearly touch.
#[derive(Clone, Copy)]
pub(super) struct Seam {
    offset: usize,
    /// Where the text before it ends, and where that after it starts.
    pub(super) right: f32,
    pub(super) left: f32,
}

impl Fragment {
    fn new(glyph: &Glyph) -> Self {
        let Glyph { character, x, y, width, size, .. } = *glyph;
        Self { text: character.into(), left: x, right: x + width, y, size, seams: Vec::new() }
    }

    pub(super) fn append(&mut self, separator: &str, next: &Self) {
        self.seams.push(Seam { offset: self.text.len(), right: self.right, left: next.left });
        self.text.push_str(separator);
        self.seams.extend(
            next.seams.iter().map(|seam| Seam { offset: self.text.len() + seam.offset, ..*seam }),
        );
        self.text.push_str(&next.text);
        self.right = self.right.max(next.right);
    }

    /// Its pieces between the seams for which `parts` holds.
    pub(super) fn split(mut self, parts: impl Fn(&Seam) -> bool) -> Vec<Self> {
        let mut pieces = Vec::new();
        for seam in std::mem::take(&mut self.seams).into_iter().rev().filter(parts) {
            let text = self.text.split_off(seam.offset).trim_start().to_owned();
            pieces.push(Self { text, left: seam.left, seams: Vec::new(), ..self });
            self.right = seam.right.min(seam.left);
        }
        pieces.push(self);
        pieces.reverse();
        pieces
    }

    pub(super) fn ems(&self) -> f32 {
        (self.right - self.left) / self.size
    }

    /// Whether a space stands for `gap` points between its end and `next`.
    pub(super) fn is_space(&self, gap: f32, next: char) -> bool {
        gap > SPACE * self.size
            && (gap > IDEOGRAPHIC_SPACE * self.size
                || !is_set_solid(next)
                || !self.text.ends_with(is_set_solid))
    }

    /// Adds `glyph` if it goes on from `last`, and says whether it does.
    fn extend(&mut self, last: &Glyph, glyph: &Glyph, spaces: usize) -> bool {
        let (size, gap) = (self.size.max(glyph.size), glyph.x - self.right);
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
            self.seams.push(Seam { offset: self.text.len(), right: self.right, left: glyph.x });
        }
        if (spaces > 0 && gap > 0.0) || self.is_space(gap, glyph.character) {
            self.text.push(' ');
        }
        let is_raised = glyph.size < 0.9 * last.size && glyph.y < last.y - 0.2 * size;
        // A letter may be the first of an ending, as in 1ˢᵗ.
        match is_raised && !glyph.character.is_alphabetic() {
            true => push_raised(&mut self.text, glyph.character.encode_utf8(&mut [0; 4])),
            false => self.text.push(glyph.character),
        }
        self.right = self.right.max(glyph.x + glyph.width);
        if glyph.size > self.size {
            (self.y, self.size) = (glyph.y, glyph.size);
        }
        true
    }
}

/// The fragments of each direction of writing, in the order of drawing. The direction with the most
/// text is first.
pub(super) fn by_direction(glyphs: &[Glyph]) -> Vec<Vec<Fragment>> {
    let mut groups: Vec<(i16, Vec<Fragment>)> = Vec::new();
    let (mut last, mut spaces) = (None::<Glyph>, 0);
    for glyph in stood_up(glyphs) {
        if glyph.character == ' ' {
            // One that is drawn on its own ends a cell, as Word draws them.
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
        (last, spaces) = (Some(glyph), 0);
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(_, fragments)| fragments).collect();
    groups.sort_by_cached_key(|group| {
        std::cmp::Reverse(group.iter().map(|one| one.text.len()).sum::<usize>())
    });
    groups
}

/// `glyphs`, with each stack of upright CJK characters as a line that runs down the page. Many
/// programs set vertical text so, one character at a time.
fn stood_up(glyphs: &[Glyph]) -> impl Iterator<Item = Glyph> {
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
        stack.iter().map(move |&glyph| match is_line {
            true => Glyph {
                x: glyph.y - ASCENT * glyph.size,
                y: -stack[0].x,
                width: glyph.size,
                direction: 90,
                ..glyph
            },
            false => glyph,
        })
    })
}
