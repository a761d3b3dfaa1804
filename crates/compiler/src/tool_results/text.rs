//! Shortens the output of tests and compilers to its failures, and any other text to its head, its tail and the lines
//! that are relevant to the task.

use std::sync::LazyLock;

use regex::Regex;

use super::lines::{Budget, Lines, Shortened};
use super::task::Task;

/// How many lines at each end come before the relevant ones. Test runners end with a summary.
const EDGE_LINES: usize = 2;

/// The most lines after the first one that belong to a failure.
const FAILURE_LINES: usize = 30;

/// Relevant lines take about this many tokens each, with their neighbors and a marker.
const TOKENS_PER_RELEVANT_LINE: usize = 50;

/// Matches the first line of a failure, as common test runners and compilers print it.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"^\s*(?:error(?:\[\w+\])?:|fatal:|panic:|Traceback \(|Exception in thread|Caused by:)",
        r"^\s*(?:FAIL(?:ED|URE)?|ERROR|\[ERROR\]|--- FAIL:|not ok|npm (?:ERR!|error)|●|✕|✗|×)(?:[ :\t]|$)",
        r"^E {2,}\S|^_{3,} .+ _{3,}$|^---- .+ ----$|^thread .+ panicked at",
        r"^[\w.]*(?:Error|Exception)(?::|$)",
        r"^\S+(?::\d+(?::\d+)?:|\(\d+,\d+\):| -) (?:fatal )?(?:error|错误)",
        r" FAILED(?: +\[ *\d+%\])?$|^(?:错误|失败)[:：]",
    ];
    Regex::new(&alternatives.join("|")).expect("the pattern is valid")
});

/// Returns whether `line` starts the report of a failure.
pub(super) fn is_failure(line: &str) -> bool {
    FAILURE.is_match(line)
}

pub(super) fn shorten(lines: &Lines<'_>, task: &Task, budget: Budget<'_>) -> Shortened {
    let count = lines.len();
    let failures: Vec<usize> =
        lines.texts().zip(0..).filter(|(text, _)| is_failure(text)).map(|(_, at)| at).collect();
    let from_both_ends =
        (0..count).map(|step| if step % 2 == 0 { step / 2 } else { count - 1 - step / 2 });
    // Each failure gets its next line in turn, so that one long trace does not crowd out the others.
    let details: Vec<_> = failures.iter().map(|&first| details(lines, first)).collect();
    let failure_details = (0..FAILURE_LINES)
        .flat_map(|depth| details.iter().filter_map(move |all| all.get(depth).copied()));
    let mut relevant = task.relevant_lines(lines);
    relevant.truncate(1 + budget.tokens / 2 / TOKENS_PER_RELEVANT_LINE);
    let neighbors =
        relevant.iter().flat_map(|&line| [(line + 1).min(count - 1), line.saturating_sub(1)]);
    let order = (failures.iter().copied().take(1))
        .chain(relevant.iter().copied().take(usize::from(failures.is_empty())))
        .chain(
            from_both_ends
                .clone()
                .take(2 * EDGE_LINES)
                .filter(|&line| failures.is_empty() || line > count / 2),
        )
        .chain(failures.iter().copied())
        .chain(failure_details)
        .chain(relevant.iter().copied())
        .chain(neighbors)
        .chain(from_both_ends);
    lines.select(order, budget)
}

/// Returns the lines that explain the failure at `first`. They end at a blank line or at a test that passed.
fn details(lines: &Lines<'_>, first: usize) -> Vec<usize> {
    let is_detail = |&at: &usize| {
        let text = lines.lines[at].text.trim();
        let has_passed =
            text.ends_with(" ok") || ["PASS", "✓"].iter().any(|word| text.contains(word));
        // Many runners put blank lines after a failure's heading, and between its indented parts.
        let continues = lines.lines.get(at + 1).is_some_and(|next| next.text.starts_with("  "));
        !has_passed && (!text.is_empty() || at == first + 1 || continues)
    };
    (first + 1..lines.len()).take(FAILURE_LINES).take_while(is_detail).collect()
}
