//! Arranges the content of one page into text and tables, in reading order.

use hayro_interpret::kurbo::Point;

use super::columns;
use super::content::{MIDDLE_HEIGHT, PageContent};
use super::fragments::{self, Fragment};
use super::lines::{self, Line};
use super::rules::{Extent, Rules, upright_rotation};
use super::running;
use super::tables::{PageTable, Row, aligned, ruled};
use super::text::TextLayout;

/// The text of the fragment that stands for a ruled table while the reading order is worked out.
const TABLE_PLACEHOLDER: &str = "\u{fdd8}";

/// A part of a page.
pub(super) enum Item {
    /// Consecutive lines of one column.
    Text(Vec<Line>, TextLayout),
    Table(PageTable),
    /// More rows of the last table on the page before, and the baseline of their last line.
    MoreRows(Vec<Row>, f32),
}

impl Item {
    /// Returns the baseline of the last row, if this is a table or a part of one.
    pub(super) fn bottom(&self) -> Option<f32> {
        match self {
            Self::Text(..) => None,
            Self::Table(table) => table.lines.last().map(|line| line.y),
            Self::MoreRows(_, bottom) => Some(*bottom),
        }
    }

    /// Returns the lines if this is text, and otherwise none.
    pub(super) fn text_lines(&self) -> &[Line] {
        if let Self::Text(lines, _) = self { lines } else { &[] }
    }
}

/// The content of a page in reading order.
#[derive(Default)]
pub(super) struct Layout {
    /// The items that are written in the page's main direction.
    pub(super) body: Vec<Item>,
    /// The items in other directions, such as a label in the margin.
    pub(super) rotated: Vec<Item>,
    /// The rules, in the coordinates of the body.
    pub(super) rules: Rules,
    /// The top and bottom of the page, in the coordinates of the body.
    pub(super) height: Extent,
    /// The running header and footer, on the first page that has them.
    pub(super) margins: [Vec<Line>; 2],
    /// Whether the page shows text that cannot be read, as a scan does.
    pub(super) is_unreadable: bool,
}

impl Layout {
    pub(super) fn of(content: &PageContent) -> Self {
        let mut groups = fragments::by_direction(&content.glyphs).into_iter();
        let Some((direction, mut fragments)) = groups.next() else { return Self::default() };
        let mut others: Vec<_> = groups.collect();
        let rules = content.rules.rotated(direction);
        adopt_rotated_cells(&mut fragments, direction, &mut others, &rules);
        let bounds = upright_rotation(direction).transform_rect_bbox(content.bounds);
        let rotated = others.into_iter().flat_map(|(direction, fragments)| {
            let rules = if fragments.len() > 3 {
                content.rules.rotated(direction)
            } else {
                Rules::default()
            };
            items(fragments, &rules, Extent::new(f32::MIN, f32::MAX))
        });
        let height = Extent::new(bounds.y0 as f32, bounds.y1 as f32);
        let between_margins = running::body_extent(&fragments, height);
        Self {
            body: items(fragments, &rules, between_margins),
            rotated: rotated.collect(),
            rules,
            height,
            ..Self::default()
        }
    }

    /// Returns how far down the page `y` is, from 0 at the top to 1 at the bottom.
    pub(super) fn depth(&self, y: f32) -> f32 {
        (y - self.height.start) / self.height.length()
    }

    /// Returns the lines of the body that are outside tables.
    pub(super) fn text_lines(&self) -> impl Iterator<Item = &Line> {
        self.body.iter().flat_map(Item::text_lines)
    }
}

/// Moves the sideways text in the cells of ruled tables from `others` to `fragments`. Narrow columns
/// often have such headings.
fn adopt_rotated_cells(
    fragments: &mut Vec<Fragment>,
    direction: i16,
    others: &mut [(i16, Vec<Fragment>)],
    rules: &Rules,
) {
    let sideways = |other: i16| (other - direction).rem_euclid(180) == 90;
    if !others.iter().any(|(other, _)| sideways(*other)) {
        return;
    }
    let areas = ruled::table_areas(fragments, rules);
    for (other, candidates) in others.iter_mut().filter(|(other, _)| sideways(*other)) {
        let rotation = upright_rotation(direction - *other);
        let upright = |fragment: &Fragment| {
            let center = (f64::from(fragment.extent().center()), f64::from(fragment.middle()));
            let center = rotation * Point::from(center);
            let extent = Extent::new(center.x as f32, center.x as f32).widened(0.4 * fragment.size);
            let y = center.y as f32 + MIDDLE_HEIGHT * fragment.size;
            Fragment {
                text: fragment.text.clone(),
                left: extent.start,
                right: extent.end,
                y,
                gaps: Vec::new(),
                ..*fragment
            }
        };
        candidates.retain(|fragment| {
            let mut cell = upright(fragment);
            let is_cell = areas.iter().any(|(width, height)| cell.is_inside(*width, *height));
            if is_cell {
                cell.order = fragments.len() as u32;
                fragments.push(cell);
            }
            !is_cell
        });
    }
}

/// Returns the items that `fragments` form. They all have one writing direction. Aligned tables are
/// only searched for within `body`.
fn items(mut fragments: Vec<Fragment>, rules: &Rules, body: Extent) -> Vec<Item> {
    let mut tables = ruled::take_tables(&mut fragments, rules);
    let mut regions = reading_order(fragments, &tables);
    // The wrapped cells of a table can look like columns of prose, so look across the regions too.
    if regions.len() > 1 {
        let mut fragments: Vec<Fragment> = regions.concat();
        fragments.retain(|fragment| fragment.text != TABLE_PLACEHOLDER);
        let across = aligned::take_tables_drawn_by_row(&mut fragments, rules, body);
        if !across.is_empty() {
            tables.extend(across);
            regions = reading_order(fragments, &tables);
        }
    }
    let mut items = Vec::new();
    for mut region in regions {
        let mut placeholders: Vec<_> =
            region.extract_if(.., |fragment| fragment.text == TABLE_PLACEHOLDER).collect();
        placeholders.sort_by(|a, b| a.y.total_cmp(&b.y));
        let mut lines = lines::group(region, &[]);
        let layout = TextLayout::of(&lines);
        for Fragment { y, order, .. } in placeholders {
            let below = lines.split_off(lines.partition_point(|line| line.y < y));
            push_text_and_tables(
                std::mem::replace(&mut lines, below),
                layout,
                rules,
                body,
                &mut items,
            );
            let position =
                tables.iter().position(|table| table.lines[0].fragments[0].order == order);
            items.push(Item::Table(tables.remove(position.unwrap_or(0))));
        }
        push_text_and_tables(lines, layout, rules, body, &mut items);
    }
    items
}

/// Splits `fragments` into regions in reading order, with a placeholder for each of `tables`.
fn reading_order(mut fragments: Vec<Fragment>, tables: &[PageTable]) -> Vec<Vec<Fragment>> {
    fragments.extend(tables.iter().map(placeholder));
    fragments.sort_by_key(|fragment| fragment.order);
    columns::in_reading_order(fragments)
}

fn placeholder(table: &PageTable) -> Fragment {
    let first = &table.lines[0].fragments[0];
    let width = table.lines.iter().map(Line::extent).fold(first.extent(), Extent::union);
    Fragment {
        text: TABLE_PLACEHOLDER.to_owned(),
        left: width.start,
        right: width.end,
        gaps: Vec::new(),
        ..*first
    }
}

/// Adds the aligned tables in `lines` to `items`, and the text around them.
fn push_text_and_tables(
    lines: Vec<Line>,
    layout: TextLayout,
    rules: &Rules,
    body: Extent,
    items: &mut Vec<Item>,
) {
    let tables = aligned::find(&lines, rules, body);
    let text = |lines: Vec<Line>| (!lines.is_empty()).then_some(Item::Text(lines, layout));
    let mut rest = lines.into_iter();
    let mut done = 0;
    for (range, side_by_side) in tables {
        items.extend(text(rest.by_ref().take(range.start - done).collect()));
        rest.nth(range.len() - 1);
        items.extend(side_by_side.into_iter().map(Item::Table));
        done = range.end;
    }
    items.extend(text(rest.collect()));
}
