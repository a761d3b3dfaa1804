//! English and Chinese text. Both translations are written where they are used, so neither can be missing.

use axum::http::{HeaderMap, header};

use crate::credentials::cookie;

/// The language of the console's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lang {
    En,
    Zh,
}

impl Lang {
    /// Returns the language chosen in the console, or else the browser's preferred language.
    pub(super) fn from_headers(headers: &HeaderMap) -> Self {
        let wanted = cookie(headers, "cuecard_lang")
            .or_else(|| headers.get(header::ACCEPT_LANGUAGE)?.to_str().ok());
        if wanted.is_some_and(|tags| tags.starts_with("zh")) { Self::Zh } else { Self::En }
    }

    /// Selects the translation for this language.
    pub(super) fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::En { english } else { chinese }
    }
}

/// Selects and formats one of two format strings, like [`Lang::pick`].
macro_rules! localize {
    ($lang:expr, $english:literal, $chinese:literal) => {
        $lang.pick(format!($english), format!($chinese))
    };
}

pub(super) use localize;
