//! A part of a list that may be long.

use cuecard_core::{Code, Diagnostic};

/// Which part of a list is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Paging<'a> {
    /// The [`Page::next`] of the page before.
    pub after: Option<&'a str>,
    /// The most items.
    pub limit: u32,
}

/// That part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page<T> {
    /// Its items.
    pub items: Vec<T>,
    /// Where the next begins, unless this is the last.
    pub next: Option<String>,
    /// One warning for each record that was left out because it cannot be read.
    pub warnings: Vec<Diagnostic>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None, warnings: Vec::new() }
    }
}

impl<Row> Page<Row> {
    /// Decodes each row. A damaged one becomes a warning, so that it does not hide the others.
    pub fn decode<T>(self, mut decode: impl FnMut(Row) -> Result<T, Diagnostic>) -> Page<T> {
        let mut page = Page { items: Vec::new(), next: self.next, warnings: self.warnings };
        for row in self.items {
            match decode(row) {
                Ok(item) => page.items.push(item),
                Err(error) => page.warnings.push(left_out(&error)),
            }
        }
        page
    }
}

/// The warning for a record that a list leaves out because of `error`.
pub(crate) fn left_out(error: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(Code::RecordDamaged, format!("{}; it is left out", error.message))
}

impl Paging<'_> {
    /// The whole list.
    pub const ALL: Self = Self { after: None, limit: i32::MAX as u32 - 1 };

    /// How many items to fetch: one more shows whether there is another page.
    pub fn fetched(self) -> u32 {
        self.limit.min(Self::ALL.limit) + 1
    }

    /// The cursor of a list that goes by numbers, if there is one.
    pub fn position<N: std::str::FromStr>(self) -> Result<Option<N>, Diagnostic> {
        let mistake =
            |_| Diagnostic::error(Code::InvalidRequest, "`after` is the `next` of the page before");
        self.after.map(str::parse).transpose().map_err(mistake)
    }

    /// The page of the items that were [fetched](Self::fetched), each with the cursor that follows it.
    pub fn page<T>(self, mut found: Vec<(impl ToString, T)>) -> Page<T> {
        let has_more = found.len() > self.limit as usize;
        found.truncate(self.limit as usize);
        let next = found.last().filter(|_| has_more).map(|(cursor, _)| cursor.to_string());
        Page {
            items: found.into_iter().map(|(_, item)| item).collect(),
            next,
            warnings: Vec::new(),
        }
    }
}
