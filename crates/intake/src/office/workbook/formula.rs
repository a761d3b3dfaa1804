//! Parses cell references, and recognizes formulas that total their column.

use crate::grid::Area;

/// Parses a reference such as `B3` into a zero-based row and column.
pub(super) fn position(reference: &str) -> Option<(u32, u32)> {
    let (letters, digits) =
        reference.split_at(reference.bytes().position(|byte| byte.is_ascii_digit())?);
    let mut column = 0_u32;
    for letter in letters.bytes().filter(|&byte| byte != b'$') {
        if !letter.is_ascii_alphabetic() {
            return None;
        }
        column =
            column.checked_mul(26)?.checked_add((letter.to_ascii_uppercase() - b'A' + 1).into())?;
    }
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}

/// Parses a range such as `B3:D9`.
pub(super) fn area(range: &str) -> Option<Area> {
    let (first, last) = range.split_once(':')?;
    let (top, left) = position(first)?;
    let (bottom, right) = position(last)?;
    Some(Area { top, left, bottom, right })
}

/// Returns whether `formula`, at `row` and `column`, reads several other cells in its column and
/// nothing else in its row. This excludes a running balance, which also reads its row, and a
/// forecast, which reads only the cell above.
pub(super) fn aggregates_column(formula: &str, (row, column): (u32, u32)) -> bool {
    // A tax or a discount calculated from the rows above is a separate entry, not a total.
    if formula.contains(['*', '/', '%']) && !formula.contains('"') {
        return false;
    }
    // The totals row of an Excel table refers to its column by name.
    let is_whole_column =
        formula.ends_with("])") && !formula.contains(['@', '#', '.', '+', '*', '/']);
    if is_whole_column && (formula.starts_with("SUBTOTAL(") || formula.starts_with("SUM(")) {
        return formula.matches('(').count() == 1;
    }
    // OpenDocument writes `[.B2:.B4]`, and `[$Other.B2]` where Excel writes `Other!B2`.
    let local = formula.replace("[.", "(").replace(":.", ":");
    let is_in_reference = |c: char| c.is_alphanumeric() || "$:!._".contains(c);
    let mut cells_read = 0;
    let mut first_row = None;
    for token in local.split(|c| !is_in_reference(c)).filter(|token| !token.contains(['!', '.'])) {
        let single = || position(token).map(|(top, left)| Area::spanning(top, left, 1, 1));
        let Some(read) = area(token).or_else(single) else { continue };
        let rows = read.top.min(read.bottom)..=read.bottom.max(read.top);
        if (read.left, read.right) != (column, column) {
            // `SUMIF` may take its criterion from the label beside it, and tests a range of another
            // column.
            if rows.contains(&row) && !formula.contains("SUMIF") {
                return false;
            }
        } else if first_row.replace(read.top) != Some(read.top) || read.bottom > read.top {
            cells_read += if read.bottom > read.top { 2 } else { 1 };
        }
    }
    cells_read > 1
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_total_is_distinguished_from_a_calculated_entry() {
        let in_b5 = |formula| super::aggregates_column(formula, (4, 1));
        for total in [
            "SUM(B2:B4)",
            "B2+B3+$B$4",
            "of:=SUM([.B2:.B4])",
            "SUBTOTAL(109,Sites[Hours])",
            "SUMIF(A2:A4,A5,B2:B4)",
        ] {
            assert!(in_b5(total), "{total}");
        }
        for entry in [
            "B4*1.1",
            "B4+A5",
            "SUM(C5:F5)",
            "SUM(A$2:A5)",
            "SUM(Other!B2:B4)",
            "of:=SUM([$Other.B2:.B4])",
            "B4*B4",
            "SUM(B2:B4)*0.2",
        ] {
            assert!(!in_b5(entry), "{entry}");
        }
    }
}
