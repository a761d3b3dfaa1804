//! Computes an image's token cost, and the size at which a model sees it, from each provider's published rule.

use cuecard_core::ImageRule;

/// The tokens that Gemini 2 charges for one tile.
const GEMINI_TILE_TOKENS: usize = 258;

/// The default minimum number of squares that Qwen-VL scales an image to.
const GRID_MIN_SQUARES: u64 = 4;

/// The default maximum number of squares that Qwen-VL scales an image to.
const GRID_MAX_SQUARES: u64 = 16_384;

/// The two marker tokens around an image in Qwen-VL's template.
const GRID_MARKERS: usize = 2;

/// The maximum long side for a model whose rule sets none. Gemini scales images down to this size.
const MAX_LONG_SIDE: u64 = 3072;

/// An image is not scaled down to fit a token limit if its long side would become shorter than this.
const MIN_LONG_SIDE: u64 = 112;

/// An image's two sides in pixels, regardless of its orientation.
#[derive(Clone, Copy)]
struct Size {
    long: u64,
    short: u64,
}

impl Size {
    fn new(width: u32, height: u32) -> Self {
        Self { long: width.max(height).max(1).into(), short: width.min(height).max(1).into() }
    }

    /// Scales to the given long side, keeping the aspect ratio and rounding to the nearest pixel.
    fn with_long_side(self, long: u64) -> Self {
        Self { long, short: ((self.short * long + self.long / 2) / self.long).max(1) }
    }

    /// Returns the largest size with this aspect ratio that satisfies `fits` and whose long side is at most
    /// `max_long`. It never scales up.
    fn largest_fitting(self, max_long: u64, fits: impl Fn(Self) -> bool) -> Option<Self> {
        (1..=max_long.min(self.long))
            .rev()
            .map(|long| self.with_long_side(long))
            .find(|&size| fits(size))
    }

    /// Scales by `to / from`, rounding down. It never scales up.
    fn scaled_down(self, to: u64, from: u64) -> Self {
        let scale = |side: u64| if to < from { (side * to / from).max(1) } else { side };
        Self { long: scale(self.long), short: scale(self.short) }
    }

    /// Returns the number of squares with the given side that are needed to cover the image.
    fn squares(self, side: u64) -> u64 {
        self.long.div_ceil(side) * self.short.div_ceil(side)
    }
}

/// Returns the size that the provider scales an image down to.
fn provider_size(rule: ImageRule, size: Size) -> Size {
    match rule {
        ImageRule::Tiles { .. } => {
            let fitted = size.scaled_down(2048, size.long);
            fitted.scaled_down(768, fitted.short)
        }
        ImageRule::Patches { budget, side, .. } => {
            within_patches(size.scaled_down(side.get().into(), size.long), budget.get().into())
        }
        ImageRule::Claude { budget, side } => {
            let fits = |size: Size| size.squares(28) <= budget.get().into();
            size.largest_fitting((side.get() / 28 * 28).into(), fits).unwrap_or(Size::new(1, 1))
        }
        ImageRule::Grid(side) => {
            let fits = |size: Size| size.squares(side.get().into()) <= GRID_MAX_SQUARES;
            size.largest_fitting(u16::MAX.into(), fits).unwrap_or(size)
        }
        ImageRule::GeminiTiles | ImageRule::Flat(_) => size.scaled_down(MAX_LONG_SIDE, size.long),
    }
}

/// Returns the largest useful width and height that cost at most `limit` tokens, if any are legible.
pub(crate) fn fit(rule: ImageRule, width: u32, height: u32, limit: usize) -> Option<(u32, u32)> {
    let max_size = provider_size(rule, Size::new(width, height));
    let fits = |size: Size| {
        size.long >= MIN_LONG_SIDE.min(max_size.long)
            && cost(rule, size.long as u32, size.short as u32) <= limit
    };
    let Size { long, short } = max_size.largest_fitting(max_size.long, fits)?;
    Some(if width >= height { (long as u32, short as u32) } else { (short as u32, long as u32) })
}

/// Returns the tokens of an image with the given size in pixels.
pub(crate) fn cost(rule: ImageRule, width: u32, height: u32) -> usize {
    let size = Size::new(width, height);
    match rule {
        ImageRule::Tiles { base, per_tile } => {
            base + per_tile * provider_size(rule, size).squares(512) as usize
        }
        ImageRule::Patches { budget, multiplier, .. } => {
            patch_tokens(provider_size(rule, size).squares(32).min(budget.get().into()), multiplier)
        }
        ImageRule::Claude { .. } => provider_size(rule, size).squares(28) as usize,
        ImageRule::GeminiTiles if size.long <= 384 => GEMINI_TILE_TOKENS,
        ImageRule::GeminiTiles => {
            GEMINI_TILE_TOKENS * size.squares((size.short * 2 / 3).max(1)) as usize
        }
        ImageRule::Grid(side) => {
            let side = u64::from(side.get());
            let squares_along = |length: u64| ((length + side / 2) / side).max(1);
            let squares = squares_along(size.long) * squares_along(size.short);
            squares.clamp(GRID_MIN_SQUARES, GRID_MAX_SQUARES) as usize + GRID_MARKERS
        }
        ImageRule::Flat(tokens) => tokens,
    }
}

/// Returns the maximum tokens that an image of unknown size can cost.
pub(crate) fn max_cost(rule: ImageRule) -> usize {
    match rule {
        ImageRule::Tiles { .. } => cost(rule, 2048, 768),
        ImageRule::Patches { budget, multiplier, .. } => {
            patch_tokens(budget.get().into(), multiplier)
        }
        ImageRule::Claude { budget, .. } => budget.get() as usize,
        // This rule has no upper bound. The size here covers aspect ratios up to 4:1.
        ImageRule::GeminiTiles => cost(rule, 3072, 768),
        ImageRule::Grid(_) => GRID_MAX_SQUARES as usize + GRID_MARKERS,
        ImageRule::Flat(tokens) => tokens,
    }
}

fn patch_tokens(patches: u64, multiplier: f64) -> usize {
    (patches as f64 * multiplier).ceil() as usize
}

/// Scales `size` down until it fits in `budget` patches of 32 pixels.
fn within_patches(size: Size, budget: u64) -> Size {
    if size.squares(32) <= budget {
        return size;
    }
    // Shrink to the budget's area, then further until one side is a whole number of patches.
    let scale = (budget as f64 / (size.long * size.short) as f64).sqrt();
    let whole_patches = |side: u64| ((side as f64 * scale + 1e-9) as u64).max(1);
    let long = whole_patches(size.long);
    let short = whole_patches(size.short);
    if long * size.short <= short * size.long {
        size.scaled_down(long * 32, size.long)
    } else {
        size.scaled_down(short * 32, size.short)
    }
}
