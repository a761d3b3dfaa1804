//! Parses a reference to a published prompt, such as `support@production`.

use cuecard_core::{Code, Diagnostic, truncate_text};
use cuecard_runtime::{Name, is_path};

/// The label that a bare name means. The version that it points at is the active one.
pub const PRODUCTION: &str = "production";

/// A REF in the registry: `name`, `name@version`, `name@label` or `name@a,b`.
pub(crate) struct Reference<'a> {
    pub(crate) name: &'a str,
    /// Versions and labels, of which the first that exists is meant.
    pub(crate) selectors: Vec<&'a str>,
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Diagnostic> {
        let (name, selectors) = text.split_once('@').unwrap_or((text, PRODUCTION));
        let selector = |text: &'a str| {
            let text = text.trim();
            if text.starts_with(|c: char| c.is_ascii_digit()) { Name::Version } else { Name::Label }
                .check(text)
        };
        let hint = match is_path(text) {
            true => "this takes a published prompt, such as `support@2`, and not a file",
            false => {
                "a REF is a path that ends in .yaml or .yml, or `name`, `name@version` or `name@label`"
            }
        };
        let name = Name::Prompt.check(name).map_err(|mistake| mistake.hint(hint))?;
        Ok(Self { name, selectors: selectors.split(',').map(selector).collect::<Result<_, _>>()? })
    }

    /// Whether it asks for whatever live traffic gets, which an experiment may then decide.
    pub(crate) fn is_live(&self) -> bool {
        self.selectors[0] == PRODUCTION
    }
}
