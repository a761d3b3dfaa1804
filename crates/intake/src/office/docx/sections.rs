//! Works out which page headers and footers Word shows (ECMA-376, 17.10). A file keeps the others,
//! often with the text of an earlier draft.

use std::collections::BTreeMap;

use crate::office::xml::{Tag, Xml};

#[derive(Default)]
pub(super) struct Sections {
    /// The relationship ID of the current header and footer for each type of page. A section
    /// inherits those that it does not set.
    current: BTreeMap<(bool, &'static str), String>,
    /// Whether it is a footer, the type of page and the ID, for each one that some section uses.
    used: Vec<(bool, &'static str, String)>,
}

impl Sections {
    /// Adds the section with these `properties`.
    pub(super) fn read(&mut self, xml: &mut Xml<'_>, properties: &Tag<'_>) {
        let mut has_title_page = false;
        while let Some(tag) = xml.child(properties) {
            match tag.name() {
                name @ ("headerReference" | "footerReference") => {
                    let pages = ["first", "even"]
                        .into_iter()
                        .find(|kind| tag.get("type").as_deref() == Some(kind));
                    self.current.insert(
                        (name == "footerReference", pages.unwrap_or("default")),
                        tag.relationship("id").unwrap_or_default(),
                    );
                }
                "titlePg" => has_title_page = tag.flag("val").unwrap_or(true),
                _ => {}
            }
        }
        let shown =
            self.current.iter().filter(|((_, pages), _)| has_title_page || *pages != "first");
        self.used.extend(shown.map(|(&(is_footer, pages), id)| (is_footer, pages, id.clone())));
    }

    /// Returns the relationship IDs of the headers and then the footers that are shown.
    /// `has_even_pages` is whether the document has different ones for even pages.
    pub(super) fn into_shown(mut self, has_even_pages: bool) -> Vec<String> {
        let mut seen = foldhash::HashSet::default();
        self.used.retain(|(_, pages, id)| {
            (has_even_pages || *pages != "even") && seen.insert(id.clone())
        });
        self.used.sort_by_key(|(is_footer, ..)| *is_footer);
        self.used.into_iter().map(|(.., id)| id).collect()
    }
}
