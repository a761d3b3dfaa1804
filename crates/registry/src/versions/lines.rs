//! Compares the files of two prompts line by line: as a unified diff, or side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use cuecard_runtime::Result;
use similar::{ChangeTag, TextDiff};

use super::PromptFiles;
use crate::handle::Registry;

/// After this the diff of one file is still right, and no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// The unchanged lines that are shown on each side of a change.
const CONTEXT: usize = 3;

/// The changes in one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// Its name.
    pub name: String,
    /// Each run of changes with its context, in rows of an old line and a new one.
    pub hunks: Vec<Vec<[Option<DiffLine>; 2]>>,
}

/// One line of one side.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffLine {
    /// Its number, from 1.
    pub number: usize,
    /// Whether the other side lacks it.
    pub is_changed: bool,
    /// Its text, in parts that say whether they are the words that differ.
    pub parts: Vec<(bool, String)>,
}

/// Each file's two texts by its name. The prompt files have none, and so are set side by side whatever they are
/// called, and come first.
fn paired(sides: [&PromptFiles; 2]) -> Vec<(Option<&String>, [String; 2])> {
    let sides = sides.map(|own| {
        BTreeMap::from_iter(
            own.files
                .iter()
                .map(|(name, text)| (Some(name).filter(|name| **name != own.main), text)),
        )
    });
    let names = BTreeSet::from_iter(sides.iter().flat_map(|side| side.keys().copied()));
    // A checkout on Windows differs in no line.
    let plain = |text: Option<&&String>| {
        text.into_iter().flat_map(|text| text.lines()).flat_map(|line| [line, "\n"]).collect()
    };
    names
        .into_iter()
        .map(|name| (name, sides.each_ref().map(|side| plain(side.get(&name)))))
        .collect()
}

fn by_lines<'t>(before: &'t str, after: &'t str) -> TextDiff<'t, 't, str> {
    TextDiff::configure().timeout(PATIENCE).diff_lines(before, after)
}

pub fn text_diff(sides: [(&str, &PromptFiles); 2]) -> String {
    let compare = |(name, [before, after]): (Option<&String>, [String; 2])| {
        let [from, to] = sides.map(|(side, _)| {
            name.map_or_else(|| side.to_owned(), |name| format!("{side}: {name}"))
        });
        by_lines(&before, &after).unified_diff().header(&from, &to).to_string()
    };
    paired(sides.map(|(_, files)| files)).into_iter().map(compare).collect()
}

fn hunks(before: &str, after: &str) -> Vec<Vec<[Option<DiffLine>; 2]>> {
    let (diff, deadline) = (by_lines(before, after), Instant::now() + PATIENCE);
    let rows = |step| {
        let mut sides = [Vec::new(), Vec::new()];
        for change in diff.iter_inline_changes_deadline(step, Some(deadline)) {
            let parts = change
                .iter_strings_lossy()
                .map(|(differs, text)| (differs, text.trim_end_matches('\n').to_owned()));
            let (parts, is_changed) = (Vec::from_iter(parts), change.tag() != ChangeTag::Equal);
            for (side, index) in sides.iter_mut().zip([change.old_index(), change.new_index()]) {
                side.extend(index.map(|index| DiffLine {
                    number: index + 1,
                    is_changed,
                    parts: parts.clone(),
                }));
            }
        }
        let [mut old, mut new] = sides.map(Vec::into_iter);
        std::iter::from_fn(move || {
            Some([old.next(), new.next()]).filter(|row| row.iter().any(Option::is_some))
        })
    };
    let groups = diff.grouped_ops(CONTEXT);
    groups.iter().map(|steps| steps.iter().flat_map(rows).collect()).collect()
}

impl Registry {
    /// The files that differ between the REFs `old` and `new`, to be shown beside each other.
    pub fn side_by_side(&self, old: &str, new: &str) -> Result<Vec<FileDiff>> {
        let (old, new) = (self.with_files(old)?.1, self.with_files(new)?.1);
        let changed =
            paired([&old, &new]).into_iter().filter(|(_, [before, after])| before != after);
        Ok(changed
            .map(|(name, [before, after])| FileDiff {
                name: name.unwrap_or(&new.main).clone(),
                hunks: hunks(&before, &after),
            })
            .collect())
    }
}
