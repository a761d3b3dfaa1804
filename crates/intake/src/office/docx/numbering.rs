//! The numbers of list items and headings. Word stores none of them, but "clause 4.2" is how people
//! refer to a contract, so they are counted here as Word counts them.

use foldhash::HashMap;

use crate::numerals::spell;
use crate::office::xml::{Tag, Xml};

const LEVELS: usize = 9;

/// The longest pattern that Word takes for a label.
const PATTERN_BYTES: usize = 255;

#[derive(Clone, Default)]
struct Level {
    start: u32,
    format: String,
    /// Such as `%1.%2)`.
    pattern: String,
    style: Option<String>,
    /// Whether every number in its label is written in digits.
    is_legal: bool,
    /// The deepest level, from 1, after which it starts again, if not every one above it. 0 is none.
    restart: Option<usize>,
}

/// A use of a definition, which may start its levels afresh or define them anew.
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
    reached: HashMap<u32, [Option<u32>; LEVELS]>,
}

impl Numbering {
    pub(super) fn read(xml: &mut Xml<'_>, root: &Tag<'_>) -> Self {
        let mut numbering = Self::default();
        // A definition may only name a list style, whose levels another one holds.
        let (mut styles, mut borrowers) = (HashMap::default(), Vec::new());
        while let Some(parent) = xml.child(root) {
            let own_id = parent.parsed("abstractNumId").unwrap_or_default();
            let (mut list, mut index) = (List::default(), 0);
            while let Some(tag) = xml.descendant(&parent) {
                index = tag.parsed("ilvl").unwrap_or(index).min(LEVELS - 1);
                match tag.name() {
                    "abstractNumId" => list.definition = tag.parsed("val").unwrap_or_default(),
                    "startOverride" => {
                        list.restarts.extend(tag.parsed("val").map(|start| (index, start)));
                    }
                    "lvl" => drop(list.levels.insert(index, Level::read(xml, &tag))),
                    "styleLink" => drop(styles.insert(tag.get("val").map(String::from), own_id)),
                    "numStyleLink" => borrowers.push((own_id, tag.get("val").map(String::from))),
                    _ => {}
                }
            }
            match (parent.name(), parent.parsed("numId")) {
                ("abstractNum", _) => drop(numbering.definitions.insert(own_id, list.levels)),
                ("num", Some(id)) => drop(numbering.lists.insert(id, list)),
                _ => {}
            }
        }
        for (borrower, style) in borrowers {
            let levels = styles.get(&style).and_then(|lender| numbering.definitions.get(lender));
            numbering.definitions.insert(borrower, levels.cloned().unwrap_or_default());
        }
        numbering
    }

    /// The level and the label of the next item of `list`. Without a `level`, its `style` tells that.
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
                style.is_some() && at(index).and_then(|one| one.style.as_deref()) == style
            })
        };
        let depth = level.or_else(by_style).unwrap_or(0).min(LEVELS - 1);
        let own = at(depth)?;

        let reached = self.reached.entry(*definition).or_default();
        let restart = restarts
            .iter()
            .position(|(index, _)| *index == depth)
            .map(|found| restarts.remove(found).1);
        reached[depth] =
            restart.or(reached[depth].map(|last| last.saturating_add(1))).or(Some(own.start));
        for (index, number) in reached.iter_mut().enumerate().skip(depth + 1) {
            number.take_if(|_| {
                at(index).and_then(|inner| inner.restart).is_none_or(|after| depth < after)
            });
        }
        if own.format == "bullet" {
            return Some((depth, "-".to_owned()));
        }
        let mut label = own.pattern.clone();
        for (index, outer) in (0..=depth).filter_map(|index| Some((index, at(index)?))) {
            let number = *reached[index].get_or_insert(outer.start);
            let format = if own.is_legal { "decimal" } else { &outer.format };
            label = label.replace(&format!("%{}", index + 1), &spell(number, format));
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
