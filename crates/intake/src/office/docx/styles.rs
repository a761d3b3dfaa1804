//! What a paragraph is, by its own properties and its style's: a heading, an item of a list.

use foldhash::HashMap;

use crate::office::xml::{Tag, Xml};

/// Word's own bound on a chain of styles, which also ends one that is based on itself.
const MAX_ANCESTORS: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Properties {
    /// A paragraph's style, or the one that a style is based on.
    pub(super) style: Option<String>,
    /// From 0; 9 is body text.
    outline: Option<usize>,
    pub(super) list: Option<u32>,
    pub(super) level: Option<usize>,
    /// Whether the paragraph's end is a tracked deletion.
    pub(super) is_deleted: bool,
}

impl Properties {
    pub(super) fn read(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Self {
        let mut properties = Self::default();
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "pStyle" => properties.style = tag.get("val").map(String::from),
                "outlineLvl" => properties.outline = tag.parsed("val"),
                "numId" => properties.list = tag.parsed("val"),
                "ilvl" => properties.level = tag.parsed("val"),
                "del" => properties.is_deleted = true,
                // What they were before a tracked change.
                "pPrChange" | "rPrChange" => xml.skip(&tag),
                _ => {}
            }
        }
        properties
    }

    /// Its level as a heading, from 1.
    pub(super) fn heading(&self) -> Option<usize> {
        self.outline.filter(|&level| level < 9).map(|level| level + 1)
    }
}

#[derive(Default)]
pub(super) struct Styles(HashMap<String, Properties>);

impl Styles {
    pub(super) fn read(xml: &mut Xml<'_>, root: &Tag<'_>) -> Self {
        let mut styles = HashMap::default();
        while let Some(style) = xml.find(root, "style") {
            let (mut properties, mut name, mut base) = (Properties::default(), String::new(), None);
            while let Some(tag) = xml.child(&style) {
                match tag.name() {
                    "name" => name = tag.get("val").unwrap_or_default().into_owned(),
                    "basedOn" => base = tag.get("val").map(String::from),
                    "pPr" => properties = Properties::read(xml, &tag),
                    _ => {}
                }
            }
            // A style's id is in the author's language, but a built-in one's name is always English.
            let outline = properties.outline.or_else(|| outline_by_name(&name));
            let id = style.get("styleId").unwrap_or_default().into_owned();
            styles.insert(id, Properties { style: base, outline, ..properties });
        }
        Self(styles)
    }

    /// `own`, with whatever it leaves open taken from its style.
    pub(super) fn complete(&self, mut own: Properties) -> Properties {
        let base = |properties: &Properties| self.0.get(properties.style.as_ref()?);
        if base(&own).is_none() {
            own.outline = own.outline.or_else(|| outline_by_name(own.style.as_ref()?));
        }
        for style in std::iter::successors(base(&own), |style| base(style)).take(MAX_ANCESTORS) {
            own.outline = own.outline.or(style.outline);
            own.list = own.list.or(style.list);
            own.level = own.level.or(style.level);
        }
        own
    }
}

fn outline_by_name(name: &str) -> Option<usize> {
    match name.to_ascii_lowercase().as_str() {
        "title" => Some(0),
        name => name.strip_prefix("heading")?.trim().parse::<usize>().ok()?.checked_sub(1),
    }
}
