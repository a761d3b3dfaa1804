//! Computes the numbers of list items and headings. Word does not store them, but people refer to
//! "clause 4.2" of a contract, so this module counts them in the same way as Word.

use foldhash::HashMap;

use crate::numerals::format_numeral;
use crate::office::xml::{Tag, Xml};

const LEVELS: usize = 9;

/// The longest label pattern that Word accepts.
const PATTERN_BYTES: usize = 255;

#[derive(Clone, Default)]
struct Level {
    start: u32,
    format: String,
    /// The label pattern, such as `%1.%2)`.
    pattern: String,
    style: Option<String>,
    /// Whether every number in its label is written in digits.
    is_legal: bool,
    /// The deepest 1-based level that restarts this level's numbering. `None` means any level above
    /// it, and 0 means that it never restarts.
    restart: Option<usize>,
}

/// An instance of a numbering definition, which may restart or override its levels.
#[derive(Default)]
struct List {
    definition: u32,
    restarts: Vec<(usize, u32)>,
    levels: HashMap<usize, Level>,
}

#[derive(Default)]
pub(super) struct Numbering {
    definitions: HashMap<u32, HashMap<usize, Level>>,
    lists: HashMap<u32, List>,
    /// For each definition, the number that each level has reached.
    counters: HashMap<u32, [Option<u32>; LEVELS]>,
}

impl Numbering {
    pub(super) fn read(xml: &mut Xml<'_>, root: &Tag<'_>) -> Self {
        let mut numbering = Self::default();
        // A definition may refer to a list style, whose levels are in another definition.
        let mut styles = HashMap::default();
        let mut style_references = Vec::new();
        while let Some(parent) = xml.child(root) {
            let definition_id = parent.parsed("abstractNumId").unwrap_or_default();
            let mut list = List::default();
            let mut index = 0;
            while let Some(tag) = xml.descendant(&parent) {
                index = tag.parsed("ilvl").unwrap_or(index).min(LEVELS - 1);
                match tag.name() {
                    "abstractNumId" => list.definition = tag.parsed("val").unwrap_or_default(),
                    "startOverride" => {
                        if let Some(start) = tag.parsed("val") {
                            list.restarts.push((index, start));
                        }
                    }
                    "lvl" => {
                        list.levels.insert(index, Level::read(xml, &tag));
                    }
                    "styleLink" => {
                        styles.insert(tag.get("val").map(String::from), definition_id);
                    }
                    "numStyleLink" => {
                        style_references.push((definition_id, tag.get("val").map(String::from)));
                    }
                    _ => {}
                }
            }
            match (parent.name(), parent.parsed("numId")) {
                ("abstractNum", _) => {
                    numbering.definitions.insert(definition_id, list.levels);
                }
                ("num", Some(id)) => {
                    numbering.lists.insert(id, list);
                }
                _ => {}
            }
        }
        for (referrer, style) in style_references {
            let levels =
                styles.get(&style).and_then(|source_id| numbering.definitions.get(source_id));
            numbering.definitions.insert(referrer, levels.cloned().unwrap_or_default());
        }
        numbering
    }

    /// Advances `list`, and returns the level and label of its next item. If `level` is `None`, it
    /// is looked up from the paragraph's `style`.
    pub(super) fn next(
        &mut self,
        list: u32,
        level: Option<usize>,
        style: Option<&str>,
    ) -> Option<(usize, String)> {
        let List { definition, restarts, levels } = self.lists.get_mut(&list)?;
        let defined = self.definitions.get(definition)?;
        let at = |index: usize| levels.get(&index).or(defined.get(&index));
        let by_style = || {
            (0..LEVELS).find(|&index| {
                style.is_some() && at(index).and_then(|level| level.style.as_deref()) == style
            })
        };
        let depth = level.or_else(by_style).unwrap_or(0).min(LEVELS - 1);
        let item_level = at(depth)?;

        let counters = self.counters.entry(*definition).or_default();
        let restart = restarts
            .iter()
            .position(|(index, _)| *index == depth)
            .map(|found| restarts.remove(found).1);
        counters[depth] = restart
            .or(counters[depth].map(|last| last.saturating_add(1)))
            .or(Some(item_level.start));
        for (index, number) in counters.iter_mut().enumerate().skip(depth + 1) {
            let restart_level = at(index).and_then(|inner| inner.restart);
            if restart_level.is_none_or(|after| depth < after) {
                *number = None;
            }
        }
        if item_level.format == "bullet" {
            return Some((depth, "-".to_owned()));
        }
        let mut label = item_level.pattern.clone();
        for (index, outer) in (0..=depth).filter_map(|index| Some((index, at(index)?))) {
            let number = *counters[index].get_or_insert(outer.start);
            let format = if item_level.is_legal { "decimal" } else { &outer.format };
            label = label.replace(&format!("%{}", index + 1), &format_numeral(number, format));
        }
        Some((depth, label))
    }
}

impl Level {
    fn read(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Self {
        let mut level = Self::default();
        while let Some(tag) = xml.descendant(parent) {
            let value = tag.get("val").unwrap_or_default();
            match tag.name() {
                "start" => level.start = value.parse().unwrap_or(1),
                "numFmt" => level.format = value.into_owned(),
                "lvlText" => {
                    level.pattern = value[..value.floor_char_boundary(PATTERN_BYTES)].to_owned();
                }
                "pStyle" => level.style = Some(value.into_owned()),
                "lvlRestart" => level.restart = value.parse().ok(),
                "isLgl" => level.is_legal = tag.flag("val").unwrap_or(true),
                _ => {}
            }
        }
        level
    }
}
