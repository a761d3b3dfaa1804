//! Reads an HTML table, assigning each cell to the row and column where a browser would put it.

use ego_tree::NodeRef;
use scraper::Node;
use scraper::node::Element as Tag;

use super::Walker;
use super::tags::{is_hidden, is_never_shown, is_struck, keeps_its_column, number};
use crate::grid::Area;
use crate::outline::{DocumentTable, Element};

/// The HTML standard's limit on `colspan`.
const MAX_SPAN: u32 = 1000;

impl Walker {
    pub(super) fn table(&mut self, node: NodeRef<'_, Node>, tag: &Tag) {
        let mut layout = DocumentTable::default();
        let mut top = 0;
        let mut header_rows = 0;
        let mut has_header_cells = false;
        let mut has_multi_cell_row = false;
        let mut groups: Vec<_> = self.shown_children(node);
        groups.sort_by_key(|(_, group)| (group.name() != "thead", group.name() == "tfoot"));
        let has_head = groups.first().is_some_and(|(_, group)| group.name() == "thead");
        for (group, group_tag) in groups {
            if group_tag.name() == "caption" {
                layout.caption = self.one_line(group);
                continue;
            }
            let rows = self.shown_children(group);
            let end = top + rows.len() as u32;
            // For each column, the first row that is not covered by a cell from a row above.
            let mut free_from: Vec<u32> = Vec::new();
            for (row, row_tag) in rows {
                let outer = self.is_struck;
                self.is_struck |= [tag, group_tag, row_tag].into_iter().any(is_struck);
                let mut left = 0;
                let mut is_all_header_cells = true;
                let mut filled = 0;
                for (cell, tag) in self
                    .shown_children(row)
                    .into_iter()
                    .filter(|(_, tag)| matches!(tag.name(), "td" | "th"))
                {
                    left += free_from.iter().skip(left).take_while(|&&free| free > top).count();
                    let columns = number(tag, "colspan").unwrap_or(1).clamp(1, MAX_SPAN);
                    let rows = number(tag, "rowspan")
                        .map_or(1, |rows| if rows == 0 { u32::MAX } else { rows });
                    let area = Area::spanning(top, left as u32, rows.min(end - top), columns);
                    let right = left + columns as usize;
                    free_from.resize(free_from.len().max(right), 0);
                    free_from[left..right].fill(area.bottom + 1);
                    let content = if is_hidden(tag) { Vec::new() } else { self.elements(cell) };
                    has_header_cells |= tag.name() == "th";
                    is_all_header_cells &= tag.name() == "th" || content.is_empty();
                    filled += usize::from(!content.is_empty());
                    layout.cells.push((area, content));
                    left = right;
                }
                self.is_struck = outer;
                // After the column names, a row with a single `th` is a heading for a group of
                // rows.
                let is_header = if has_head {
                    group_tag.name() == "thead"
                } else {
                    is_all_header_cells && (filled > 1 || !has_multi_cell_row)
                };
                has_multi_cell_row |= filled > 1;
                header_rows += u32::from(header_rows == top && is_header);
                top += 1;
            }
        }
        if (has_header_cells || header_rows > 0) && header_rows < top {
            layout.header_rows = Some(header_rows as usize);
        }
        let mut contents = layout.cells.iter().flat_map(|(_, content)| content);
        let wraps_table =
            !has_header_cells && contents.any(|element| matches!(element, Element::Table(_)));
        if wraps_table || matches!(tag.attr("role"), Some("presentation" | "none")) {
            layout.flatten_into(&mut self.out);
        } else {
            layout.push_to(&mut self.out);
        }
    }

    fn shown_children<'a>(
        &mut self,
        parent: NodeRef<'a, Node>,
    ) -> Vec<(NodeRef<'a, Node>, &'a Tag)> {
        let tags = parent.children().filter_map(|node| Some((node, node.value().as_element()?)));
        let is_content = |tag: &Tag| !is_never_shown(tag.name()) && tag.name() != "colgroup";
        tags.filter(|(node, tag)| {
            is_content(tag) && (self.is_shown(*node, tag) || keeps_its_column(tag))
        })
        .collect()
    }
}
