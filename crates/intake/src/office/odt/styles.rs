//! Reads the styles of an ODT file that change what its text means: font effects and list numbering.

use foldhash::HashMap;

use crate::inline::{Baseline, TextStyle};
use crate::numerals::format_numeral;
use crate::office::xml::{Tag, Xml};

/// The limit on inheritance depth. It also stops the loop for a style based on itself.
const MAX_ANCESTORS: usize = 10;

/// OpenDocument's limit on list levels.
pub(super) const LEVELS: usize = 10;

/// The maximum length of the text on each side of an item's number.
const MAX_AFFIX_BYTES: usize = 40;

/// The name under which the numbering of headings is stored. No real style has an empty name.
pub(super) const HEADING_NUMBERS: &str = "";

/// The effects that apply to a run of text.
#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    pub(super) style: TextStyle,
    pub(super) is_hidden: bool,
}

/// A style. An effect that is `None` is inherited.
#[derive(Default)]
struct Style {
    parent: Option<String>,
    is_struck: Option<bool>,
    baseline: Option<Baseline>,
    is_hidden: Option<bool>,
}

/// How one level of a list is numbered.
struct Numbering {
    format: &'static str,
    prefix: String,
    suffix: String,
    start: u32,
    /// How many levels the label shows, as in `2.1`.
    shown_levels: usize,
}

#[derive(Default)]
pub(super) struct Styles {
    styles: HashMap<String, Style>,
    /// The numbered levels of each list style. Other levels have bullets.
    lists: HashMap<(String, usize), Numbering>,
}

impl Styles {
    /// Reads `tag` if it defines a style.
    pub(super) fn read(&mut self, xml: &mut Xml<'_>, tag: &Tag<'_>) {
        let name = || tag.get("name").unwrap_or_default().into_owned();
        match tag.name() {
            "style" => {
                let mut style = Style {
                    parent: tag.get("parent-style-name").map(String::from),
                    ..Style::default()
                };
                if let Some(font) = xml.find(tag, "text-properties") {
                    style.is_struck =
                        font.get("text-line-through-style").map(|line| line != "none");
                    style.baseline = font.get("text-position").map(|position| baseline(&position));
                    style.is_hidden = font.get("display").map(|display| display == "none");
                }
                self.styles.insert(name(), style);
            }
            kind @ ("list-style" | "outline-style") => {
                let name =
                    if kind == "outline-style" { HEADING_NUMBERS.to_owned() } else { name() };
                while let Some(level) = xml.child(tag) {
                    if let Some((depth, numbering)) =
                        level.parsed::<usize>("level").zip(Numbering::read(&level))
                    {
                        self.lists.insert((name.clone(), depth.saturating_sub(1)), numbering);
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns the effects inside `tag`, given the `outer` effects around it.
    pub(super) fn effects(&self, tag: &Tag<'_>, outer: Effects) -> Effects {
        let own = tag.get("style-name").and_then(|name| self.styles.get(&*name));
        let chain = || {
            std::iter::successors(own, |style| self.styles.get(style.parent.as_ref()?))
                .take(MAX_ANCESTORS)
        };
        let style = TextStyle {
            is_struck: chain().find_map(|style| style.is_struck).unwrap_or(outer.style.is_struck),
            baseline: chain().find_map(|style| style.baseline).unwrap_or(outer.style.baseline),
        };
        Effects {
            style,
            is_hidden: chain().find_map(|style| style.is_hidden).unwrap_or(outer.is_hidden),
        }
    }

    /// Counts another item at `depth` of a list with `style`, and returns its label. Returns `None`
    /// if that level is not numbered. `restart` is the item's own number, if it sets one.
    pub(super) fn next_label(
        &self,
        style: &str,
        depth: usize,
        restart: Option<u32>,
        counters: &mut [Option<u32>; LEVELS],
    ) -> Option<String> {
        let at = |depth: usize| self.lists.get(&(style.to_owned(), depth));
        counters[depth + 1..].fill(None);
        let level = at(depth)?;
        counters[depth] =
            restart.or(counters[depth].map(|last| last.saturating_add(1))).or(Some(level.start));
        let shown = (depth + 1).saturating_sub(level.shown_levels)..=depth;
        let numbers = shown.filter_map(|depth| {
            at(depth)
                .map(|outer| format_numeral(counters[depth].unwrap_or(outer.start), outer.format))
        });
        Some([&*level.prefix, &numbers.collect::<Vec<_>>().join("."), &level.suffix].concat())
    }
}

impl Numbering {
    fn read(level: &Tag<'_>) -> Option<Self> {
        // A format is written as its first few numbers, such as `а, б, в, ...`.
        let format = match level.get("num-format")?.chars().next()? {
            'a' => "lowerLetter",
            'A' => "upperLetter",
            'i' => "lowerRoman",
            'I' => "upperRoman",
            'а' => "russianLower",
            'А' => "russianUpper",
            'ア' => "aiueoFullWidth",
            'イ' => "irohaFullWidth",
            '가' => "ganada",
            'ㄱ' => "chosung",
            '一' => "chineseCounting",
            '甲' => "ideographTraditional",
            '①' => "decimalEnclosedCircle",
            _ => "decimal",
        };
        let affix = |name| {
            level
                .get(name)
                .map(|text| text[..text.floor_char_boundary(MAX_AFFIX_BYTES)].to_owned())
                .unwrap_or_default()
        };
        Some(Self {
            format,
            prefix: affix("num-prefix"),
            suffix: affix("num-suffix"),
            start: level.parsed("start-value").unwrap_or(1),
            shown_levels: level.parsed("display-levels").unwrap_or(1).max(1),
        })
    }
}

/// Parses a `text-position`, such as `super 58%` or `-33% 58%`.
fn baseline(position: &str) -> Baseline {
    let shift = position.split(' ').next().unwrap_or_default();
    shift.trim_end_matches('%').parse().map_or_else(|_| Baseline::named(shift), Baseline::raised_by)
}
