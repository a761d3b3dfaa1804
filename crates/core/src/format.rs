//! Formats numbers, costs, text and lists for messages.

use std::fmt;

/// Formats a number with commas as thousands separators.
pub fn format_count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_count(number / 1000), number % 1000),
    }
}

/// Formats a cost in US dollars, with enough decimal places to show the cost of a single call.
pub fn format_cost(cost: f64) -> String {
    if cost < 0.01 { format!("${cost:.6}") } else { format!("${cost:.4}") }
}

/// Truncates `text` to at most `max_bytes`, and appends an ellipsis if anything was removed.
pub fn truncate_text(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
    }
}

/// Formats `items` as `3, 7, 9`. A long list is cut short and ends with the number of omitted items.
pub fn format_list(items: &[impl fmt::Display]) -> String {
    const MAX_SHOWN: usize = 12;
    let shown: Vec<String> = items.iter().take(MAX_SHOWN).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        omitted => format!("{} and {} more", shown.join(", "), format_count(omitted)),
    }
}

#[cfg(test)]
mod tests {
    use super::format_count;

    #[test]
    fn thousands_are_separated_by_commas() {
        assert_eq!([0, 999, 2000, 1_000_050].map(format_count), ["0", "999", "2,000", "1,000,050"]);
    }
}
