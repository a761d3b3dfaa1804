//! A part of a list that may be long.

use cuecard_core::Diagnostic;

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
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None }
    }
}

impl Paging<'_> {
    /// The whole list.
    pub const ALL: Self = Self { after: None, limit: i32::MAX as u32 - 1 };

    /// How many items to fetch: one more shows whether there is another page.
    pub(crate) fn fetched(self) -> u32 {
        self.limit.min(Self::ALL.limit) + 1
    }

    /// The cursor of a list that goes by numbers, if there is one.
    pub(crate) fn position<N: std::str::FromStr>(self) -> Result<Option<N>, Diagnostic> {
        let mistake =
            |_| Diagnostic::error("invalid-request", "`after` is the `next` of the page before");
        self.after.map(str::parse).transpose().map_err(mistake)
    }

    /// The page of the items that were [fetched](Self::fetched), each with the cursor that follows it.
    pub(crate) fn page<T>(self, mut found: Vec<(impl ToString, T)>) -> Page<T> {
        let has_more = found.len() > self.limit as usize;
        found.truncate(self.limit as usize);
        let next = found.last().filter(|_| has_more).map(|(cursor, _)| cursor.to_string());
        Page { items: found.into_iter().map(|(_, item)| item).collect(), next }
    }
}
