//! The cost of an image, by each provider's published rule.

use cuecard_core::ImageRule;

/// What Gemini 2 charges for one tile.
const GEMINI_TILE: usize = 258;

/// The fewest and the most squares that Qwen-VL scales an image to, by default.
const GRID_SQUARES: (u64, u64) = (4, 16_384);

/// The two markers around an image in Qwen-VL's template.
const GRID_MARKERS: usize = 2;

#[derive(Clone, Copy)]
struct Size {
    long: u64,
    short: u64,
}

impl Size {
    /// Scales by `to / from` if that shrinks it, rounding down.
    fn shrunk(self, to: u64, from: u64) -> Self {
        let scale = |side: u64| if to < from { (side * to / from).max(1) } else { side };
        Self { long: scale(self.long), short: scale(self.short) }
    }

    fn squares(self, side: u64) -> u64 {
        self.long.div_ceil(side) * self.short.div_ceil(side)
    }
}

pub(crate) fn cost(rule: ImageRule, width: u32, height: u32) -> usize {
    let size =
        Size { long: width.max(height).max(1).into(), short: width.min(height).max(1).into() };
    match rule {
        ImageRule::Tiles { base, per_tile } => {
            let fitted = size.shrunk(2048, size.long);
            base + per_tile * fitted.shrunk(768, fitted.short).squares(512) as usize
        }
        ImageRule::Patches { budget, side, multiplier } => {
            let fitted = size.shrunk(side.get().into(), size.long);
            scaled(openai_patches(fitted, budget.get().into()), multiplier)
        }
        ImageRule::Claude { budget, side } => {
            claude_patches(size, budget.get().into(), side.get().into()) as usize
        }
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

fn openai_patches(size: Size, budget: u64) -> u64 {
    if size.squares(32) <= budget {
        return size.squares(32);
    }
    // Shrink to the budget's area, then further until one side is a whole number of patches.
    let scale = (budget as f64 / (size.long * size.short) as f64).sqrt();
    let whole = |side: u64| ((side as f64 * scale + 1e-9) as u64).max(1);
    let (long, short) = (whole(size.long), whole(size.short));
    let fitted = if long * size.short <= short * size.long {
        size.shrunk(long * 32, size.long)
    } else {
        size.shrunk(short * 32, size.short)
    };
    fitted.squares(32).min(budget)
}

/// The patches of the largest image of this shape that keeps within both limits.
fn claude_patches(size: Size, budget: u64, side: u64) -> u64 {
    let longest = size.long.min(side / 28 * 28);
    let sizes = (1..=longest).rev().map(|long| {
        let short = ((size.short * long + size.long / 2) / size.long).max(1);
        Size { long, short }.squares(28)
    });
    sizes.into_iter().find(|&patches| patches <= budget).unwrap_or(1)
}
