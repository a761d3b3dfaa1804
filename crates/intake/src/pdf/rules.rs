//! The horizontal and vertical lines on a page, which are called rules.

use hayro_interpret::kurbo::{Affine, Rect};

/// Segments whose positions differ by less than this many points are parts of one rule.
const SAME_POSITION: f32 = 1.0;

/// A gap of up to this many points does not end a rule, or separate it from a rule that it meets.
pub(super) const MAX_RULE_GAP: f32 = 3.0;

/// Rules shorter than this many points are dots and corners.
const MIN_LENGTH: f32 = 3.0;

/// An interval on one axis of the page.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Extent {
    pub(super) start: f32,
    pub(super) end: f32,
}

impl Extent {
    pub(super) fn new(start: f32, end: f32) -> Self {
        Self { start, end }
    }

    /// Returns the smallest extent that covers all of `extents`, if there are any.
    pub(super) fn around(extents: impl IntoIterator<Item = Self>) -> Option<Self> {
        extents.into_iter().reduce(Self::union)
    }

    pub(super) fn length(self) -> f32 {
        self.end - self.start
    }

    pub(super) fn center(self) -> f32 {
        self.start.midpoint(self.end)
    }

    pub(super) fn contains(self, position: f32) -> bool {
        self.start <= position && position <= self.end
    }

    /// Returns the length of the overlap with `other`, which is negative if there is a gap.
    pub(super) fn overlap(self, other: Self) -> f32 {
        self.end.min(other.end) - self.start.max(other.start)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub(super) fn widened(self, margin: f32) -> Self {
        Self::new(self.start - margin, self.end + margin)
    }
}

/// A horizontal or vertical line.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    /// The `y` of a horizontal rule, or the `x` of a vertical one.
    pub(super) position: f32,
    pub(super) extent: Extent,
}

/// A set of rules. After [`Rules::merge_segments`], each list is sorted by position.
#[derive(Debug, Clone, Default)]
pub(super) struct Rules {
    pub(super) horizontal: Vec<Rule>,
    pub(super) vertical: Vec<Rule>,
}

impl Rules {
    pub(super) fn len(&self) -> usize {
        self.horizontal.len() + self.vertical.len()
    }

    /// Adds the line along the middle of `bounds`, which is a thin rectangle.
    pub(super) fn push(&mut self, bounds: Rect) {
        let x = Extent::new(bounds.x0 as f32, bounds.x1 as f32);
        let y = Extent::new(bounds.y0 as f32, bounds.y1 as f32);
        if x.length() >= y.length() {
            self.horizontal.push(Rule { position: y.center(), extent: x });
        } else if y.length() > x.length() {
            self.vertical.push(Rule { position: x.center(), extent: y });
        }
    }

    /// Joins the segments that continue each other. A table's border is often drawn cell by cell.
    pub(super) fn merge_segments(&mut self) {
        for rules in [&mut self.horizontal, &mut self.vertical] {
            rules.sort_by(|a, b| a.position.total_cmp(&b.position));
            let mut position = f32::MIN;
            for rule in rules.iter_mut() {
                if rule.position - position >= SAME_POSITION {
                    position = rule.position;
                }
                rule.position = position;
            }
            rules.sort_by(|a, b| {
                a.position.total_cmp(&b.position).then(a.extent.start.total_cmp(&b.extent.start))
            });
            rules.dedup_by(|next, open| {
                let continues = next.position == open.position
                    && open.extent.overlap(next.extent) > -MAX_RULE_GAP / 2.0;
                if continues {
                    open.extent = open.extent.union(next.extent);
                }
                continues
            });
            rules.retain(|rule| rule.extent.length() >= MIN_LENGTH);
        }
    }

    /// Returns the rules in the coordinates of text that runs in `direction`, in degrees.
    pub(super) fn rotated(&self, direction: i16) -> Self {
        let mut rotated = Self::default();
        if direction % 90 != 0 {
            return rotated;
        }
        let rotation = upright_rotation(direction);
        for (rules, is_horizontal) in [(&self.horizontal, true), (&self.vertical, false)] {
            for rule in rules {
                let [at, start, end] =
                    [rule.position, rule.extent.start, rule.extent.end].map(f64::from);
                let bounds = if is_horizontal {
                    Rect::new(start, at, end, at)
                } else {
                    Rect::new(at, start, at, end)
                };
                rotated.push(rotation.transform_rect_bbox(bounds));
            }
        }
        rotated.merge_segments();
        rotated
    }
}

/// Returns the transform from the page to the coordinates of text that runs in `direction`.
pub(super) fn upright_rotation(direction: i16) -> Affine {
    Affine::rotate(-f64::from(direction).to_radians())
}

/// Returns those of the sorted `rules` whose position is within `range`.
pub(super) fn within(rules: &[Rule], range: Extent) -> &[Rule] {
    let from = &rules[rules.partition_point(|rule| rule.position < range.start)..];
    &from[..from.partition_point(|rule| rule.position <= range.end)]
}

/// Returns the largest share of `extent` that the `rules` at any one position cover.
pub(super) fn coverage(rules: &[Rule], extent: Extent) -> f32 {
    let covered = |segments: &[Rule]| -> f32 {
        segments.iter().map(|rule| rule.extent.overlap(extent).max(0.0)).sum()
    };
    let longest = rules.chunk_by(|a, b| a.position == b.position).map(covered).fold(0.0, f32::max);
    longest / extent.length().max(1.0)
}
