//! Shortens a diff or the results of a search, so that every file keeps its name and a share of the lines.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::lines::{Budget, Lines, Shortened};
use super::task::Task;

/// The indices of each file's lines, most important first.
type LinesByFile<'a> = IndexMap<&'a str, Vec<usize>>;

/// Matches a line of `grep` or `ripgrep` that starts with a file's path.
static MATCH: LazyLock<Regex> = LazyLock::new(|| {
    let without_spaces =
        r"^((?:[A-Za-z]:)?[^\s:]*(?:[/\\][^\s:/\\]+|\.[A-Za-z]\w*)):(?:[^/:]|//? )";
    let before_line_number = r"^([^\s:\[]+/[^:]+\.[A-Za-z]\w*):\d+:";
    Regex::new(&[without_spaces, before_line_number].join("|")).expect("the pattern is valid")
});

/// Returns `None` unless `lines` are a diff or search results.
pub(super) fn shorten(lines: &Lines<'_>, task: &Task, budget: Budget<'_>) -> Option<Shortened> {
    let files =
        diff_files(lines).or_else(|| search_files(lines)).or_else(|| headed_search_files(lines))?;
    let longest = files.values().map(Vec::len).max()?;
    let mut by_length: Vec<&Vec<usize>> = files.values().collect();
    by_length.sort_by_key(|file| std::cmp::Reverse(file.len()));
    let in_turn = (0..longest)
        .flat_map(|depth| by_length.iter().map_while(move |file| file.get(depth).copied()));
    let first_lines = files.values().filter_map(|file| file.first().copied());
    let relevant = task.relevant_lines(lines).into_iter().take(1 + budget.tokens / 200);
    let order = first_lines.chain(relevant).chain(in_turn);

    let shortened = lines.select(order.clone(), budget);
    if files.keys().all(|name| shortened.text.contains(name)) {
        return Some(shortened);
    }
    // A list of the names is shorter than a line for each file.
    let mut for_names = budget.after(&budget.locale.file_list(files.len(), files.len(), ""));
    let names: Vec<&str> =
        files.keys().copied().take_while(|name| for_names.spend(name, 1)).collect();
    let list = budget.locale.file_list(names.len(), files.len(), &names.join(" "));
    let rest = budget.after(&list);
    let shortened = lines.select(order, rest);
    let text =
        if rest.fits(&shortened.text) { format!("{list}\n{}", shortened.text) } else { list };
    Some(Shortened { text, ..shortened })
}

fn diff_files<'a>(lines: &Lines<'a>) -> Option<LinesByFile<'a>> {
    let is_git = lines.texts().any(|text| text.starts_with("diff --git "));
    if !is_git && !lines.texts().any(|text| text.starts_with("@@ -")) {
        return None;
    }
    let mut files = LinesByFile::new();
    let mut current = None;
    for (text, index) in lines.texts().zip(0..) {
        let name = if is_git {
            text.strip_prefix("diff --git ")
                .map(|paths| paths.rsplit_once(" b/").map_or(paths, |(_, new)| new))
        } else {
            text.strip_prefix("+++ ").and_then(|rest| rest.split('\t').next())
        };
        current = name.or(current);
        let is_redundant =
            is_git && ["index ", "--- a/", "+++ b/"].iter().any(|start| text.starts_with(start));
        if let Some(name) = current.filter(|_| !is_redundant) {
            files.entry(name).or_default().push(index);
        }
    }
    Some(files)
}

fn search_files<'a>(lines: &Lines<'a>) -> Option<LinesByFile<'a>> {
    // Compilers also start their messages with a path.
    if lines.share(|text| {
        MATCH.is_match(text) && !text.contains(": error") && !text.contains(": warning")
    }) < 0.6
    {
        return None;
    }
    let mut files = LinesByFile::new();
    for (text, index) in lines.texts().zip(0..) {
        if let Some(path) = MATCH.captures(text).and_then(|groups| groups.get(1).or(groups.get(2)))
        {
            files.entry(path.as_str()).or_default().push(index);
        }
    }
    Some(files)
}

/// Reads search results in which each file's name is a heading above its numbered lines.
fn headed_search_files<'a>(lines: &Lines<'a>) -> Option<LinesByFile<'a>> {
    let is_numbered = |text: &str| {
        text.split_once([':', '-']).is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let first = lines.texts().next()?;
    if is_numbered(first)
        || !first.contains(['/', '.'])
        || first.contains(':')
        || lines.share(is_numbered) < 0.5
    {
        return None;
    }
    let mut files = LinesByFile::new();
    let mut current = first;
    let mut previous = "";
    for (text, index) in lines.texts().zip(0..) {
        if previous.is_empty() && !is_numbered(text) {
            current = text;
        }
        files.entry(current).or_default().push(index);
        previous = text;
    }
    // A log or a table may also have numbered lines under a title.
    (files.len() > 1).then_some(files)
}
