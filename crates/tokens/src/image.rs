//! The cost of an image, and the size at which a model sees it, by each provider's published rule.

use cuecard_core::ImageRule;

/// What Gemini 2 charges for one tile.
const GEMINI_TILE: usize = 258;

/// The fewest and the most squares that Qwen-VL scales an image to, by default.
const GRID_SQUARES: (u64, u64) = (4, 16_384);

/// The two markers around an image in Qwen-VL's template.
const GRID_MARKERS: usize = 2;

/// The longest side that is sent to a model whose rule names none. Gemini shrinks to this.
const LONGEST_SIDE: u64 = 3072;

/// An image is not shrunk to fit a cap if that leaves its long side shorter than this.
const SHORTEST_SIDE: u64 = 112;

#[derive(Clone, Copy)]
struct Size {
    long: u64,
    short: u64,
}

impl Size {
    fn of(width: u32, height: u32) -> Self {
        Self { long: width.max(height).max(1).into(), short: width.min(height).max(1).into() }
    }

    /// The same shape with this long side, and the short one rounded to the nearest.
    fn with_long(self, long: u64) -> Self {
        Self { long, short: ((self.short * long + self.long / 2) / self.long).max(1) }
    }

    /// The largest of its shape, with a long side of `longest` at the most, for which `fits` holds.
    fn largest(self, longest: u64, fits: impl Fn(Self) -> bool) -> Option<Self> {
        (1..=longest.min(self.long)).rev().map(|long| self.with_long(long)).find(|&size| fits(size))
    }

    /// Scales by `to / from` if that shrinks it, rounding down.
    fn shrunk(self, to: u64, from: u64) -> Self {
        let scale = |side: u64| if to < from { (side * to / from).max(1) } else { side };
        Self { long: scale(self.long), short: scale(self.short) }
    }

    fn squares(self, side: u64) -> u64 {
        self.long.div_ceil(side) * self.short.div_ceil(side)
    }
}

/// The size that the provider shrinks an image to.
fn seen(rule: ImageRule, size: Size) -> Size {
    match rule {
        ImageRule::Tiles { .. } => {
            let fitted = size.shrunk(2048, size.long);
            fitted.shrunk(768, fitted.short)
        }
        ImageRule::Patches { budget, side, .. } => {
            within_patches(size.shrunk(side.get().into(), size.long), budget.get().into())
        }
        ImageRule::Claude { budget, side } => {
            let fits = |size: Size| size.squares(28) <= budget.get().into();
            size.largest((side.get() / 28 * 28).into(), fits).unwrap_or(Size::of(1, 1))
        }
        ImageRule::Grid(side) => {
            let fits = |size: Size| size.squares(side.get().into()) <= GRID_SQUARES.1;
            size.largest(u16::MAX.into(), fits).unwrap_or(size)
        }
        ImageRule::GeminiTiles | ImageRule::Flat(_) => size.shrunk(LONGEST_SIDE, size.long),
    }
}

pub(crate) fn fitted(rule: ImageRule, width: u32, height: u32, limit: usize) -> Option<(u32, u32)> {
    let seen = seen(rule, Size::of(width, height));
    let fits = |size: Size| {
        size.long >= SHORTEST_SIDE.min(seen.long)
            && cost(rule, size.long as u32, size.short as u32) <= limit
    };
    let Size { long, short } = seen.largest(seen.long, fits)?;
    Some(if width >= height { (long as u32, short as u32) } else { (short as u32, long as u32) })
}

pub(crate) fn cost(rule: ImageRule, width: u32, height: u32) -> usize {
    let size = Size::of(width, height);
    match rule {
        ImageRule::Tiles { base, per_tile } => {
            base + per_tile * seen(rule, size).squares(512) as usize
        }
        ImageRule::Patches { budget, multiplier, .. } => {
            scaled(seen(rule, size).squares(32).min(budget.get().into()), multiplier)
        }
        ImageRule::Claude { .. } => seen(rule, size).squares(28) as usize,
        ImageRule::GeminiTiles if size.long <= 384 => GEMINI_TILE,
        ImageRule::GeminiTiles => GEMINI_TILE * size.squares((size.short * 2 / 3).max(1)) as usize,
        ImageRule::Grid(side) => {
            let side = u64::from(side.get());
            let along = |length: u64| ((length + side / 2) / side).max(1);
            let squares = along(size.long) * along(size.short);
            squares.clamp(GRID_SQUARES.0, GRID_SQUARES.1) as usize + GRID_MARKERS
        }
        ImageRule::Flat(tokens) => tokens,
    }
}

/// The most that an image of unknown size can cost.
pub(crate) fn ceiling(rule: ImageRule) -> usize {
    match rule {
        ImageRule::Tiles { .. } => cost(rule, 2048, 768),
        ImageRule::Patches { budget, multiplier, .. } => scaled(budget.get().into(), multiplier),
        ImageRule::Claude { budget, .. } => budget.get() as usize,
        // The rule has no bound; this covers any shape up to four times as long as wide.
        ImageRule::GeminiTiles => cost(rule, 3072, 768),
        ImageRule::Grid(_) => GRID_SQUARES.1 as usize + GRID_MARKERS,
        ImageRule::Flat(tokens) => tokens,
    }
}

fn scaled(patches: u64, multiplier: f64) -> usize {
    (patches as f64 * multiplier).ceil() as usize
}

fn within_patches(size: Size, budget: u64) -> Size {
    if size.squares(32) <= budget {
        return size;
    }
    // Shrink to the budget's area, then further until one side is a whole number of patches.
    let scale = (budget as f64 / (size.long * size.short) as f64).sqrt();
    let whole = |side: u64| ((side as f64 * scale + 1e-9) as u64).max(1);
    let (long, short) = (whole(size.long), whole(size.short));
    if long * size.short <= short * size.long {
        size.shrunk(long * 32, size.long)
    } else {
        size.shrunk(short * 32, size.short)
    }
}
