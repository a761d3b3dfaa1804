//! Detects misspelled names by edit distance.

use crate::column_key;

/// Returns the name in `known` that is closest to `name`, if any is close enough to suggest.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    // Allow one edit per three characters, as rustc does.
    let max_distance = name.chars().count().div_ceil(3);
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= max_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Returns whether `name` is almost certainly meant to be `known`. Ignoring letter case and
/// separators, the two may differ by one edit, by two in a long name, and by none in a very short one.
pub fn is_misspelling(name: &str, known: &str) -> bool {
    let known = column_key(known);
    let max_distance = match known.chars().count() {
        0..4 => 0,
        4..8 => 1,
        _ => 2,
    };
    // Edit distance takes quadratic time, so rule out a much longer name first.
    name.len() <= 2 * known.len() + 8
        && strsim::osa_distance(&column_key(name), &known) <= max_distance
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("nmae", ["age", "name"]), Some("name"));
        assert_eq!(nearest("colour", ["age", "name"]), None);
    }
}
