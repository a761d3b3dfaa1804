//! Matches column names, ignoring letter case and separators.

fn normalized_chars(name: &str) -> impl Iterator<Item = char> {
    let is_separator = |c: &char| c.is_whitespace() || matches!(c, '_' | '-');
    name.chars().filter(move |c| !is_separator(c)).flat_map(char::to_lowercase)
}

/// Returns whether two column names differ only in letter case and separators, like `Order ID` and
/// `order_id`.
pub fn is_same_column(a: &str, b: &str) -> bool {
    normalized_chars(a).eq(normalized_chars(b))
}

/// Returns a key that is equal for two names exactly when [`is_same_column`] is true for them.
pub fn column_key(name: &str) -> String {
    normalized_chars(name).collect()
}

/// Returns the position of the column `name`. An exact match wins. Otherwise, exactly one column must
/// match according to [`is_same_column`].
pub fn find_column<'a>(
    columns: impl IntoIterator<Item = &'a String> + Clone,
    name: &str,
) -> Option<usize> {
    if let Some(position) = columns.clone().into_iter().position(|column| column == name) {
        return Some(position);
    }
    let mut matches =
        columns.into_iter().enumerate().filter(|(_, column)| is_same_column(column, name));
    let (position, _) = matches.next()?;
    let is_unique = matches.next().is_none();
    is_unique.then_some(position)
}
