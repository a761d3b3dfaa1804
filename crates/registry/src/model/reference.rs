//! Parses a reference to a published prompt, such as `support@production`.

use cuecard_core::Diagnostic;
use cuecard_runtime::{Name, is_path};

/// The label that a bare prompt name resolves to. The version that it points at is the active one.
pub const PRODUCTION: &str = "production";

/// A reference to a published prompt: `name`, `name@version`, `name@label` or `name@a,b`.
pub(crate) struct Reference<'a> {
    pub(crate) name: &'a str,
    /// Versions and labels to try in order. The first that exists is used.
    pub(crate) selectors: Vec<&'a str>,
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Diagnostic> {
        let (name, selectors) = text.split_once('@').unwrap_or((text, PRODUCTION));
        let selector = |text: &'a str| {
            let text = text.trim();
            let is_version = text.starts_with(|c: char| c.is_ascii_digit());
            let kind = if is_version { Name::Version } else { Name::Label };
            kind.check(text)
        };
        let hint = if is_path(text) {
            "this takes a published prompt, such as `support@2`, and not a file"
        } else {
            "a REF is a path that ends in .yaml or .yml, or `name`, `name@version` or `name@label`"
        };
        let name = Name::Prompt.check(name).map_err(|error| error.hint(hint))?;
        Ok(Self { name, selectors: selectors.split(',').map(selector).collect::<Result<_, _>>()? })
    }

    /// Returns whether the reference asks for production, in which case an experiment may choose the version.
    pub(crate) fn asks_for_production(&self) -> bool {
        self.selectors[0] == PRODUCTION
    }
}
