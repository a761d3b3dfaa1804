//! Compares the files of two prompts line by line: as a unified diff, or side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use cuecard_runtime::Result;
use similar::{ChangeTag, TextDiff};

use crate::model::PromptFiles;
use crate::state::Registry;

/// The time limit for diffing one file. After it, the diff is still correct but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The unchanged lines that are shown on each side of a change.
const CONTEXT_LINES: usize = 3;

/// The changes in one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// The file's name.
    pub name: String,
    /// The groups of changes with their context. Each row has an old line and a new line.
    pub hunks: Vec<Vec<[Option<DiffLine>; 2]>>,
}

/// One line on one side of a side-by-side diff.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffLine {
    /// The line number, starting from 1.
    pub number: usize,
    /// Whether the line was added or removed.
    pub is_changed: bool,
    /// The line's text in segments, each with a flag that is true if the segment differs from the other side.
    pub parts: Vec<(bool, String)>,
}

/// Pairs the old and new text of each file by name. The main files are keyed by `None`, so they sort first and
/// are compared with each other whatever their names.
fn pair_files(sides: [&PromptFiles; 2]) -> Vec<(Option<&String>, [String; 2])> {
    let sides: [BTreeMap<_, _>; 2] = sides.map(|side| {
        side.files.iter().map(|(name, text)| ((*name != side.main).then_some(name), text)).collect()
    });
    let names: BTreeSet<_> = sides.iter().flat_map(|side| side.keys().copied()).collect();
    // Normalize line endings, so that a Windows checkout shows no differences.
    let normalize = |text: Option<&&String>| {
        text.into_iter().flat_map(|text| text.lines()).flat_map(|line| [line, "\n"]).collect()
    };
    names
        .into_iter()
        .map(|name| (name, sides.each_ref().map(|side| normalize(side.get(&name)))))
        .collect()
}

fn diff_by_lines<'t>(before: &'t str, after: &'t str) -> TextDiff<'t, 't, 't, str> {
    TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after)
}

/// Returns a unified diff of two prompts' files. Each side has a name to show in the headers.
pub fn text_diff(sides: [(&str, &PromptFiles); 2]) -> String {
    let compare = |(name, [before, after]): (Option<&String>, [String; 2])| {
        let [from, to] = sides.map(|(side, _)| {
            name.map_or_else(|| side.to_owned(), |name| format!("{side}: {name}"))
        });
        diff_by_lines(&before, &after).unified_diff().header(&from, &to).to_string()
    };
    pair_files(sides.map(|(_, files)| files)).into_iter().map(compare).collect()
}

/// Returns the side-by-side rows for [`FileDiff::hunks`].
fn hunks(before: &str, after: &str) -> Vec<Vec<[Option<DiffLine>; 2]>> {
    let diff = diff_by_lines(before, after);
    let deadline = Instant::now() + DIFF_TIMEOUT;
    let rows = |step| {
        let mut sides = [Vec::new(), Vec::new()];
        for line in diff.iter_inline_changes_deadline(step, Some(deadline)) {
            let parts: Vec<_> = line
                .iter_strings_lossy()
                .map(|(differs, text)| (differs, text.trim_end_matches('\n').to_owned()))
                .collect();
            let is_changed = line.tag() != ChangeTag::Equal;
            for (side, index) in sides.iter_mut().zip([line.old_index(), line.new_index()]) {
                if let Some(index) = index {
                    side.push(DiffLine { number: index + 1, is_changed, parts: parts.clone() });
                }
            }
        }
        let [mut old, mut new] = sides.map(Vec::into_iter);
        std::iter::from_fn(move || match [old.next(), new.next()] {
            [None, None] => None,
            row => Some(row),
        })
    };
    let groups = diff.grouped_ops(CONTEXT_LINES);
    groups.iter().map(|steps| steps.iter().flat_map(rows).collect()).collect()
}

impl Registry {
    /// Returns a side-by-side diff of each file that differs between the references `old` and `new`.
    pub fn side_by_side(&self, old: &str, new: &str) -> Result<Vec<FileDiff>> {
        let old = self.load_with_files(old)?.1;
        let new = self.load_with_files(new)?.1;
        let changed =
            pair_files([&old, &new]).into_iter().filter(|(_, [before, after])| before != after);
        Ok(changed
            .map(|(name, [before, after])| FileDiff {
                name: name.unwrap_or(&new.main).clone(),
                hunks: hunks(&before, &after),
            })
            .collect())
    }
}
