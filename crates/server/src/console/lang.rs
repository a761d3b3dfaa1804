//! English and Chinese. The two wordings of a text stand side by side where it is used, so none can lack one.

use axum::http::{HeaderMap, header};

use super::session::cookie;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lang {
    En,
    Zh,
}

impl Lang {
    /// The one that was chosen in the console, else the browser's first.
    pub(super) fn of_request(headers: &HeaderMap) -> Self {
        let wanted = cookie(headers, "cuecard_lang")
            .or_else(|| headers.get(header::ACCEPT_LANGUAGE)?.to_str().ok());
        if wanted.is_some_and(|tags| tags.starts_with("zh")) { Self::Zh } else { Self::En }
    }

    pub(super) fn of<T>(self, english: T, chinese: T) -> T {
        if self == Self::En { english } else { chinese }
    }
}

/// The like of [`Lang::of`] for two format strings.
macro_rules! say {
    ($lang:expr, $english:literal, $chinese:literal) => {
        $lang.of(format!($english), format!($chinese))
    };
}

pub(super) use say;
