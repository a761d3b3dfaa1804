//! Shortens a log to one entry of each template, with a count. Errors and stack traces come first.

use std::ops::Range;

use foldhash::{HashSet, HashSetExt as _};
use indexmap::IndexMap;

use super::lines::{Budget, Lines, MAX_MISSES, Shortened};
use super::log_line::{Header, Template, template};
use super::task::Task;
use super::text::is_failure;

/// A shorter text has too few lines to group.
const MIN_LINES: usize = 12;

/// A long stack trace keeps this many lines at each end.
const TRACE_EDGE_LINES: usize = 8;

/// A line of a log, with any stack trace or other lines that continue it.
struct Entry {
    lines: Range<usize>,
    /// The length of the first line's header.
    header_length: usize,
    is_error: bool,
    /// The number of entries with this template, if this is the first of them, and otherwise zero.
    count: usize,
}

/// Which entries lose their header to save tokens.
#[derive(Clone, Copy, PartialEq)]
enum Headers {
    All,
    OfErrors,
    None,
}

/// Returns `None` unless `lines` are a log.
pub(super) fn shorten(lines: &Lines<'_>, task: &Task, budget: Budget<'_>) -> Option<Shortened> {
    let has_headers = lines.share(|text| Header::of(text).length > 0 && !is_failure(text)) >= 0.3;
    if lines.lines.last()?.number < MIN_LINES || (!has_headers && !is_repetitive(lines)) {
        return None;
    }
    let (entries, distinct) = group(lines, has_headers);
    let log = Log { lines, entries };
    let budget = budget.after(&budget.locale.grouped_log(lines.len(), distinct.all.len()));
    let fits_with = |headers| {
        let mut rest = budget;
        distinct.all[..distinct.important]
            .iter()
            .all(|&entry| rest.spend(&log.text(entry, headers, budget), 1))
    };
    let headers = [Headers::All, Headers::OfErrors].into_iter().find(|&headers| fits_with(headers));
    let headers = headers.unwrap_or(Headers::None);

    let entry_of = |line: usize| log.entries.partition_point(|entry| entry.lines.end <= line);
    let relevant: Vec<usize> = task.relevant_lines(lines).into_iter().map(entry_of).collect();
    let (important, similar) = distinct.all.split_at(distinct.important);
    let (errors, others) =
        important.split_at(important.partition_point(|&entry| log.entries[entry].is_error));
    let order = [errors, &relevant[..relevant.len().min(2)], others, similar, &relevant].concat();
    let mut texts = vec![None; log.entries.len()];
    let mut rest = budget;
    let mut misses = 0;
    // The newest entries fill any space that is left.
    for entry in order.into_iter().chain((0..log.entries.len()).rev()) {
        if texts[entry].is_none() && misses < MAX_MISSES {
            texts[entry] =
                Some(log.text(entry, headers, budget)).filter(|text| rest.spend(text, 1));
            misses = if texts[entry].is_some() { 0 } else { misses + 1 };
        }
    }

    let mut is_kept = vec![false; lines.len()];
    for (entry, _) in log.entries.iter().zip(&texts).filter(|(_, text)| text.is_some()) {
        is_kept[entry.lines.clone()].fill(true);
        is_kept[middle(&entry.lines)].fill(false);
    }
    let missing = distinct.all.iter().filter(|&&entry| texts[entry].is_none()).count();
    if missing == distinct.all.len() {
        return None;
    }
    let note = budget.locale.grouped_log(lines.lines.last()?.number, missing);
    let text = Vec::from_iter([note].into_iter().chain(texts.into_iter().flatten())).join("\n");
    Some(Shortened { text, omitted: lines.locators_of_gaps(&is_kept) })
}

/// Returns whether most of `lines` repeat a template, and they are neither a table nor a report of failures.
fn is_repetitive(lines: &Lines<'_>) -> bool {
    let is_sentence = |text: &str| {
        text.split(' ').filter(|word| word.chars().all(char::is_alphabetic)).count() > 2
    };
    lines.share(|text| {
        is_sentence(text)
            && !text.starts_with(['|', ' ', '\t'])
            && !text.starts_with(|c: char| c.is_ascii_digit() || c == '-')
    }) > 0.8
        && HashSet::from_iter(lines.texts().map(template)).len() * 4 < lines.len()
        && !lines.texts().any(is_failure)
}

/// The first entry of each template.
struct Distinct {
    /// The indices of the entries: errors, then the other important ones, and then the rest.
    all: Vec<usize>,
    /// How many of them are important. The rest differ from an earlier one in a single word, such as a user's name.
    important: usize,
}

/// Splits `lines` into entries, and counts their templates.
fn group(lines: &Lines<'_>, has_headers: bool) -> (Vec<Entry>, Distinct) {
    // A word with a colon names the source of a line only if most lines have one.
    let source_share = lines.share(|text| Header::of(text).length_with_source.is_some());
    let has_sources = source_share > 0.8 * lines.share(|text| Header::of(text).length > 0);
    let mut entries = Vec::<Entry>::new();
    let mut templates = Vec::<Template>::new();
    for (text, index) in lines.texts().zip(0..) {
        let header = Header::of(text);
        let is_rest_of_line =
            index > 0 && lines.lines[index - 1].number == lines.lines[index].number;
        let is_continuation =
            is_rest_of_line || text.starts_with([' ', '\t']) || (has_headers && header.length == 0);
        if is_continuation
            && let Some((entry, words)) = entries.last_mut().zip(templates.last_mut())
        {
            entry.lines.end = index + 1;
            entry.is_error |= is_failure(text) || text.trim_start().starts_with("at ");
            words.extend(template(text));
            continue;
        }
        let header_length =
            header.length_with_source.filter(|_| has_sources).unwrap_or(header.length);
        let is_error = header.is_error || is_failure(&text[header_length..]);
        entries.push(Entry { lines: index..index + 1, header_length, is_error, count: 0 });
        let mut words = template(header.level);
        words.extend(template(&text[header_length..]));
        templates.push(words);
    }

    let mut first_entries =
        IndexMap::<(bool, &Template), usize, foldhash::fast::RandomState>::default();
    for (index, words) in templates.iter().enumerate() {
        let first = *first_entries.entry((entries[index].is_error, words)).or_insert(index);
        entries[first].count += 1;
    }
    let mut seen = HashSet::new();
    let (mut all, similar): (Vec<usize>, Vec<usize>) =
        first_entries.into_values().partition(|&entry| is_novel(&templates[entry], &mut seen));
    // If not all of them fit, short entries show the most kinds of event.
    let length = |entry: &Entry| lines.lines[entry.lines.start].text.len() - entry.header_length;
    all.sort_by_key(|&entry| (!entries[entry].is_error, length(&entries[entry])));
    let important = all.len();
    all.extend(similar);
    (entries, Distinct { all, important })
}

/// Returns whether `words` are more than the third variation of a template in one word. `seen` has each earlier
/// template once for each of its words, with that word blanked out.
fn is_novel(words: &Template, seen: &mut HashSet<(u64, usize)>) -> bool {
    /// Two variations are often different events, such as `opened` and `closed`. More are usually names.
    const VARIATIONS: usize = 3;
    let weighted = |(word, position): (&u64, u32)| word.wrapping_add(1).rotate_left(position * 7);
    let sum = words.iter().zip(0..).map(weighted).fold(0, u64::wrapping_add);
    let mut is_novel = true;
    for word in words.iter().zip(0..).filter(|_| words.len() > 2) {
        let blanked = sum.wrapping_sub(weighted(word));
        is_novel &= (0..VARIATIONS).any(|number| seen.insert((blanked, number)));
    }
    is_novel
}

/// Returns the lines that are left out of an entry with the given `lines`.
fn middle(lines: &Range<usize>) -> Range<usize> {
    if lines.len() > 2 * TRACE_EDGE_LINES + 2 {
        lines.start + TRACE_EDGE_LINES..lines.end - TRACE_EDGE_LINES
    } else {
        lines.end..lines.end
    }
}

struct Log<'a> {
    lines: &'a Lines<'a>,
    entries: Vec<Entry>,
}

impl Log<'_> {
    /// Returns the text to send for the entry at `index`.
    fn text(&self, index: usize, headers: Headers, budget: Budget<'_>) -> String {
        let Entry { ref lines, header_length, is_error, count } = self.entries[index];
        let all = &self.lines.lines;
        let joined =
            |range: Range<usize>| String::from_iter(all[range].iter().map(|line| line.text));
        let omitted = middle(lines);
        let mut text = joined(lines.start..omitted.start);
        if !omitted.is_empty() {
            let marker =
                budget.locale.omitted_lines(all[omitted.start].number, all[omitted.end - 1].number);
            text.extend([&marker, "\n", &joined(omitted.end..lines.end)]);
        }
        let keeps_header = headers == Headers::All || (headers == Headers::OfErrors && is_error);
        if !keeps_header && header_length > 0 {
            let level = Header::of(all[lines.start].text).level;
            let is_routine = level.is_empty() || level.eq_ignore_ascii_case("info");
            text.replace_range(
                ..header_length,
                &if is_routine { "… ".to_owned() } else { format!("… {level} … ") },
            );
        }
        let text = text.trim_end();
        if count > 1 { format!("×{count} {text}") } else { text.to_owned() }
    }
}
