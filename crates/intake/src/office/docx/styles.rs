//! What a paragraph is, by its own properties and its style's: a heading, an item of a list. And the
//! same of a run's font.

use foldhash::HashMap;

use crate::inline::Look;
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
    /// That of a style's runs.
    font: Font,
}

/// Of a run or a style. What is none is left to the style behind it.
#[derive(Clone, Default)]
pub(super) struct Font {
    style: Option<String>,
    /// Whether it is hidden, raised, struck and struck twice.
    effects: [Option<bool>; 4],
    /// Its name, if it is one of symbols.
    pub(super) symbols: Option<String>,
}

impl Font {
    pub(super) fn read(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Self {
        let mut font = Self::default();
        while let Some(tag) = xml.child(parent) {
            let ([hidden, raised, struck, twice], is_on) =
                (&mut font.effects, || Some(tag.flag("val").unwrap_or(true)));
            match tag.name() {
                "rStyle" => font.style = tag.get("val").map(String::from),
                "vanish" => *hidden = is_on(),
                "vertAlign" => *raised = tag.get("val").map(|to| to == "superscript"),
                "strike" => *struck = is_on(),
                "dstrike" => *twice = is_on(),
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
        self.effects[0] == Some(true)
    }

    pub(super) fn look(&self) -> Look {
        let [_, is_raised, struck, twice] = self.effects.map(|effect| effect == Some(true));
        Look { is_raised, is_struck: struck || twice }
    }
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
                "del" | "moveFrom" => properties.is_deleted = true,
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
            let mut font = Font::default();
            while let Some(tag) = xml.child(&style) {
                match tag.name() {
                    "name" => name = tag.get("val").unwrap_or_default().into_owned(),
                    "basedOn" => base = tag.get("val").map(String::from),
                    "pPr" => properties = Properties::read(xml, &tag),
                    "rPr" => font = Font::read(xml, &tag),
                    _ => {}
                }
            }
            // A style's id is in the author's language, but a built-in one's name is always English.
            let outline = properties.outline.or_else(|| outline_by_name(&name));
            let id = style.get("styleId").unwrap_or_default().into_owned();
            styles.insert(id, Properties { style: base, outline, font, ..properties });
        }
        Self(styles)
    }

    /// `own`, with whatever it leaves open taken from its style.
    pub(super) fn complete(&self, mut own: Properties) -> Properties {
        let id = own.style.clone();
        if self.lineage(id.as_deref()).next().is_none() {
            own.outline = own.outline.or_else(|| outline_by_name(id.as_ref()?));
        }
        for style in self.lineage(id.as_deref()) {
            own.outline = own.outline.or(style.outline);
            own.list = own.list.or(style.list);
            own.level = own.level.or(style.level);
        }
        own
    }

    /// A run's `own` font, with whatever it leaves open taken from its style, and then from its `paragraph`'s.
    pub(super) fn font(&self, mut own: Font, paragraph: &Properties) -> Font {
        for style in
            self.lineage(own.style.as_deref()).chain(self.lineage(paragraph.style.as_deref()))
        {
            own.effects =
                std::array::from_fn(|index| own.effects[index].or(style.font.effects[index]));
        }
        own
    }

    /// The style `id`, and those that it is based on.
    fn lineage<'s>(&'s self, id: Option<&str>) -> impl Iterator<Item = &'s Properties> + use<'s> {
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
