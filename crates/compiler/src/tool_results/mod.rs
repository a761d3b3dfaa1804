//! Shortens a tool result according to its content.
//!
//! Each strategy keeps values and lines whole or leaves them out, and tells the model what is missing.

mod extract;
mod files;
mod identifiers;
mod json;
mod json_records;
mod json_tree;
mod lines;
mod log;
mod log_line;
mod reader;
mod task;
mod text;

use cuecard_core::OMISSION_MARKER;
use cuecard_tokens::Counter;

pub(crate) use self::extract::identifiers_in;
pub use self::lines::Shortened;
pub(crate) use self::lines::split_point;
use self::lines::{Budget, Lines};
pub use self::reader::READER_TOOL;
pub(crate) use self::reader::{WholeResults, read_part, reader_tool};
use self::task::Task;
pub(crate) use self::task::call_of_result;
pub use self::task::task_of_result;
use crate::ir::Locale;
use crate::shorten::shrink_until_it_fits;

/// Shortens `result` to at most `limit` tokens, unless that is too few even for a marker. `task` is the text that
/// led to the tool call. The parts of the result that mention its terms are kept first.
pub fn shorten_tool_result(
    result: &str,
    task: &str,
    limit: usize,
    counter: &Counter<'_>,
    locale: Locale,
) -> Shortened {
    if counter.text_within(result, limit).is_some() {
        return Shortened { text: result.to_owned(), omitted: Vec::new() };
    }
    let only_marker =
        || Shortened { text: OMISSION_MARKER.to_owned(), omitted: vec!["document".to_owned()] };
    if limit == 0 {
        return only_marker();
    }
    let task = Task::new(task);
    let counter = &counter.without_cache();
    // The parts of a text are counted separately, so the whole may exceed their sum.
    let shortened = shrink_until_it_fits(|spare_tokens| {
        let budget =
            Budget { tokens: limit.checked_sub(spare_tokens + spare_tokens / 4)?, counter, locale };
        let shortened = json::shorten(result, &task, budget, shorten_lines)
            .unwrap_or_else(|| shorten_lines(result, &task, budget));
        let excess = counter.text(&shortened.text).saturating_sub(limit);
        Some((shortened, excess))
    });
    shortened.unwrap_or_else(only_marker)
}

/// Shortens a `result` that is not JSON.
fn shorten_lines(result: &str, task: &Task, budget: Budget<'_>) -> Shortened {
    let lines = Lines::new(result, budget);
    files::shorten(&lines, task, budget)
        .or_else(|| log::shorten(&lines, task, budget))
        .unwrap_or_else(|| text::shorten(&lines, task, budget))
}
