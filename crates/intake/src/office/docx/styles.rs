//! Resolves the properties of paragraphs (heading level, list membership) and runs (font effects)
//! from their direct formatting and their styles.

use super::sections::Sections;
use foldhash::HashMap;

use crate::inline::{Baseline, TextStyle};
use crate::office::xml::{Tag, Xml};

/// Word's limit on style inheritance depth. It also stops the loop for a style based on itself.
const MAX_ANCESTORS: usize = 10;

/// The properties of a paragraph or a style.
#[derive(Clone, Default)]
pub(super) struct Properties {
    /// A paragraph's style, or the one that a style is based on.
    pub(super) style: Option<String>,
    /// The outline level, starting at 0. Level 9 is body text.
    outline: Option<usize>,
    pub(super) list: Option<u32>,
    pub(super) level: Option<usize>,
    /// Whether the paragraph's end is a tracked deletion.
    pub(super) is_deleted: bool,
    /// The font that a style gives to its runs.
    font: Font,
}

/// The font of a run or a style. An effect that is `None` is inherited from the parent style.
#[derive(Clone, Default)]
pub(super) struct Font {
    style: Option<String>,
    hidden: Option<bool>,
    baseline: Option<Baseline>,
    strikethrough: Option<bool>,
    double_strikethrough: Option<bool>,
    /// The name of the font, if it is a symbol font such as Wingdings.
    pub(super) symbols: Option<String>,
}

impl Font {
    pub(super) fn read(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Self {
        let mut font = Self::default();
        while let Some(tag) = xml.child(parent) {
            let is_on = || Some(tag.flag("val").unwrap_or(true));
            match tag.name() {
                "rStyle" => font.style = tag.get("val").map(String::from),
                "vanish" => font.hidden = is_on(),
                "vertAlign" => {
                    font.baseline = tag.get("val").map(|name| Baseline::named(&name));
                }
                "strike" => font.strikethrough = is_on(),
                "dstrike" => font.double_strikethrough = is_on(),
                "rFonts" => {
                    font.symbols = tag
                        .get("ascii")
                        .filter(|name| name == "Symbol" || name.starts_with("Wingdings"))
                        .map(String::from);
                }
                _ => {}
            }
        }
        font
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.hidden == Some(true)
    }

    pub(super) fn text_style(&self) -> TextStyle {
        TextStyle {
            baseline: self.baseline.unwrap_or_default(),
            is_struck: self.strikethrough == Some(true) || self.double_strikethrough == Some(true),
        }
    }

    /// Fills in the effects that this font does not set from `parent`.
    fn inherit(&mut self, parent: &Self) {
        self.hidden = self.hidden.or(parent.hidden);
        self.baseline = self.baseline.or(parent.baseline);
        self.strikethrough = self.strikethrough.or(parent.strikethrough);
        self.double_strikethrough = self.double_strikethrough.or(parent.double_strikethrough);
    }
}

impl Properties {
    /// Reads the properties. If they end a section, that is added to `sections`.
    pub(super) fn read(
        xml: &mut Xml<'_>,
        parent: &Tag<'_>,
        mut sections: Option<&mut Sections>,
    ) -> Self {
        let mut properties = Self::default();
        while let Some(tag) = xml.descendant(parent) {
            match tag.name() {
                "pStyle" => properties.style = tag.get("val").map(String::from),
                "outlineLvl" => properties.outline = tag.parsed("val"),
                "numId" => properties.list = tag.parsed("val"),
                "ilvl" => properties.level = tag.parsed("val"),
                "sectPr" if let Some(sections) = &mut sections => sections.read(xml, &tag),
                "del" | "moveFrom" => properties.is_deleted = true,
                // These hold the properties from before a tracked change.
                "pPrChange" | "rPrChange" => xml.skip(&tag),
                _ => {}
            }
        }
        properties
    }

    /// Returns the heading level, starting at 1, if the paragraph is a heading.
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
            let mut properties = Properties::default();
            let mut name = String::new();
            let mut base = None;
            let mut font = Font::default();
            while let Some(tag) = xml.child(&style) {
                match tag.name() {
                    "name" => name = tag.get("val").unwrap_or_default().into_owned(),
                    "basedOn" => base = tag.get("val").map(String::from),
                    "pPr" => properties = Properties::read(xml, &tag, None),
                    "rPr" => font = Font::read(xml, &tag),
                    _ => {}
                }
            }
            // A style's ID is in the author's language, but the name of a built-in style is always
            // English.
            let outline = properties.outline.or_else(|| outline_by_name(&name));
            let id = style.get("styleId").unwrap_or_default().into_owned();
            styles.insert(id, Properties { style: base, outline, font, ..properties });
        }
        Self(styles)
    }

    /// Fills in the properties that a paragraph does not set directly from its style.
    pub(super) fn complete(&self, mut properties: Properties) -> Properties {
        let id = properties.style.clone();
        if self.inheritance_chain(id.as_deref()).next().is_none() {
            properties.outline = properties.outline.or_else(|| outline_by_name(id.as_ref()?));
        }
        for style in self.inheritance_chain(id.as_deref()) {
            properties.outline = properties.outline.or(style.outline);
            properties.list = properties.list.or(style.list);
            properties.level = properties.level.or(style.level);
        }
        properties
    }

    /// Fills in the effects that a run does not set directly, first from the run's style and then
    /// from the style of its `paragraph`.
    pub(super) fn font(&self, mut font: Font, paragraph: &Properties) -> Font {
        let run_styles = self.inheritance_chain(font.style.as_deref());
        let paragraph_styles = self.inheritance_chain(paragraph.style.as_deref());
        for style in run_styles.chain(paragraph_styles) {
            font.inherit(&style.font);
        }
        font
    }

    /// Returns the style `id`, followed by the styles that it inherits from.
    fn inheritance_chain<'s>(
        &'s self,
        id: Option<&str>,
    ) -> impl Iterator<Item = &'s Properties> + use<'s> {
        let base = |style: &&'s Properties| self.0.get(style.style.as_ref()?);
        std::iter::successors(id.and_then(|id| self.0.get(id)), base).take(MAX_ANCESTORS)
    }
}

fn outline_by_name(name: &str) -> Option<usize> {
    match name.to_ascii_lowercase().as_str() {
        "title" => Some(0),
        name => name.strip_prefix("heading")?.trim().parse::<usize>().ok()?.checked_sub(1),
    }
}
