//! Matches the names of columns, however they are spelt.

fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_separator = |c: &char| c.is_whitespace() || matches!(c, '_' | '-');
    name.chars().filter(move |c| !is_separator(c)).flat_map(char::to_lowercase)
}

/// Whether two names of a column differ only in letter case and separators, as `Order ID` and
/// `order_id` do.
pub fn is_same_column(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// A key that is equal for two names exactly when [`is_same_column`] holds for them.
pub fn column_key(name: &str) -> String {
    letters(name).collect()
}

/// The position of the column `name`: spelt exactly so, or else the only one that is the same name.
pub fn find_column<'a>(
    columns: impl IntoIterator<Item = &'a String> + Clone,
    name: &str,
) -> Option<usize> {
    columns.clone().into_iter().position(|column| column == name).or_else(|| {
        let mut alike =
            columns.into_iter().enumerate().filter(|(_, column)| is_same_column(column, name));
        alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
    })
}
