//! Cursor-based pagination.

use cuecard_core::{Code, Diagnostic};

/// A request for one page of a list.
#[derive(Debug, Clone, Copy)]
pub struct Paging<'a> {
    /// The [`Page::next`] cursor of the previous page.
    pub after: Option<&'a str>,
    /// The maximum number of items.
    pub limit: u32,
}

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page<T> {
    /// The items on this page.
    pub items: Vec<T>,
    /// The cursor for the next page, or `None` if this is the last page.
    pub next: Option<String>,
    /// One warning for each record that was skipped because it cannot be read.
    pub warnings: Vec<Diagnostic>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None, warnings: Vec::new() }
    }
}

impl<Row> Page<Row> {
    /// Decodes each row. A damaged row becomes a warning, so that the others can still be listed.
    pub fn decode<T>(self, mut decode: impl FnMut(Row) -> Result<T, Diagnostic>) -> Page<T> {
        let mut page = Page { items: Vec::new(), next: self.next, warnings: self.warnings };
        for row in self.items {
            match decode(row) {
                Ok(item) => page.items.push(item),
                Err(error) => page.warnings.push(skipped_record_warning(&error)),
            }
        }
        page
    }
}

fn skipped_record_warning(error: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(Code::RecordDamaged, format!("{}; it is left out", error.message))
}

impl Paging<'_> {
    /// Requests the whole list.
    pub const ALL: Self = Self { after: None, limit: i32::MAX as u32 - 1 };

    /// Returns the number of rows to fetch. One extra row shows whether there is another page.
    pub fn fetch_limit(self) -> u32 {
        self.limit.min(Self::ALL.limit) + 1
    }

    /// Parses the cursor, if there is one, as a numeric position.
    pub fn position<N: std::str::FromStr>(self) -> Result<Option<N>, Diagnostic> {
        self.after.map(str::parse).transpose().map_err(|_| {
            Diagnostic::error(
                Code::InvalidRequest,
                "`after` must be the `next` value of the previous page",
            )
        })
    }

    /// Builds a page from the items that were [fetched](Self::fetch_limit), each paired with the cursor that follows it.
    pub fn page<T>(self, mut fetched: Vec<(impl ToString, T)>) -> Page<T> {
        let has_more = fetched.len() > self.limit as usize;
        fetched.truncate(self.limit as usize);
        let next =
            if has_more { fetched.last().map(|(cursor, _)| cursor.to_string()) } else { None };
        Page {
            items: fetched.into_iter().map(|(_, item)| item).collect(),
            next,
            warnings: Vec::new(),
        }
    }
}
