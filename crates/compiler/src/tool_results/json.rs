//! Shortens JSON. Each of these steps is taken only if the one before is not enough:
//!
//! 1. Whitespace is removed, and uniform lists become a header and rows.
//! 2. Fields are left out, the largest first, until only identifiers remain.
//! 3. The structure is left out, and the distinct identifiers are listed by their field's name.
//!
//! A record that the task names or that reports an error stays whole, and any tokens that remain go to other records.
//! A single long text, such as a file's content, is shortened as text.

use indexmap::{IndexMap, IndexSet};

use super::identifiers::{is_identifier, is_identifier_name};
use super::json_records::{Record, records};
use super::json_tree::{Field, Tree, unquoted};
use super::lines::{Budget, Shortened};
use super::task::Task;

/// The most names that the note about omitted fields lists.
const MAX_LISTED_FIELDS: usize = 8;

/// A record that does not fit whole is shortened if it can have this many tokens.
const MIN_RECORD_TOKENS: usize = 64;

/// A single value of at most this many bytes, such as a total or a status, is kept as long as identifiers.
const SHORT_VALUE_BYTES: usize = 16;

/// A function that shortens text that is not JSON.
type TextShortener = fn(&str, &Task, Budget<'_>) -> Shortened;

/// How long a field is kept, from the shortest to the longest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Importance {
    Ordinary,
    NamedByTask,
    Identifier,
}

/// Returns `None` unless `result` is a JSON object, an array or JSON Lines.
pub(super) fn shorten(
    result: &str,
    task: &Task,
    budget: Budget<'_>,
    shorten_text: TextShortener,
) -> Option<Shortened> {
    let tree = Tree::parse(result)?;
    let mut is_kept = vec![true; tree.fields.len()];
    let compact = tree.root.to_text(&is_kept);
    if budget.fits(&compact) {
        return Some(Shortened { text: compact, omitted: Vec::new() });
    }
    let mut records = records(&tree, task);
    let is_long_text =
        |field: &Field<'_>| matches!(field.values[..], [text] if text.len() > compact.len() / 2);
    let long_text =
        tree.fields.iter().zip(0..).find(|((_, field), _)| is_long_text(field)).and_then(
            |((path, field), index)| {
                let text = serde_json::from_str::<String>(field.values[0]).ok()?;
                is_kept[index] = false;
                records.retain(|record| record.json != field.values[0]);
                Some((path, text))
            },
        );
    let for_outline =
        if long_text.is_some() { Budget { tokens: budget.tokens / 3, ..budget } } else { budget };
    let mut for_singled_out = Budget { tokens: for_outline.tokens / 2, ..budget };
    let line = |record: &Record<'_>| format!("\n{}: {}", record.path, record.json);
    let singled_out = records
        .extract_if(.., |record| record.is_singled_out && for_singled_out.spend(&line(record), 0));
    let singled_out: String = singled_out.map(|record| line(&record)).collect();
    let Some(mut shortened) =
        omit_fields(&tree, &mut is_kept, task, for_outline.after(&singled_out))
    else {
        return Some(shorten_text(&compact, task, budget));
    };
    shortened.text += &singled_out;

    let mut rest = for_outline.after(&shortened.text);
    for record in records.iter().filter(|record| !record.node.is_complete(&is_kept)) {
        let length = shortened.text.len();
        let share = Budget { tokens: rest.tokens * 2 / 3, ..rest };
        if rest.spend(&line(record), 0) {
            shortened.text += &line(record);
        } else if share.tokens >= MIN_RECORD_TOKENS {
            let part = match serde_json::from_str::<String>(&record.json) {
                Ok(text) => Some(shorten_text(&text, task, share)),
                Err(_) => shorten(&record.json, task, share, shorten_text),
            };
            let part = part.map(|part| format!("\n{}:\n{}", record.path, part.text));
            shortened.text.extend(part.filter(|part| rest.spend(part, 0)));
        }
        if shortened.text.len() == length {
            break;
        }
    }
    if let Some((path, text)) = long_text {
        shortened.text += &format!("\n{path}:\n");
        let inner = shorten_text(&text, task, budget.after(&shortened.text));
        shortened.omitted.extend(inner.omitted.iter().map(|lines| format!("{path}/{lines}")));
        shortened.text += &inner.text;
    }
    Some(shortened)
}

fn importance(field: &Field<'_>, task: &Task) -> Importance {
    let identifiers = field.values.iter().filter(|value| is_identifier(unquoted(value))).count();
    let reports_failure = ["error", "errors"].contains(&field.name) && field.values.len() < 4;
    if is_identifier_name(field.name) || identifiers * 2 > field.values.len() || reports_failure {
        Importance::Identifier
    } else if task.mentions_in(field.name) > 0 {
        Importance::NamedByTask
    } else {
        Importance::Ordinary
    }
}

/// Leaves out as few of the fields that are `shown` as possible, and updates that. Returns `None` if there are no
/// identifiers and not even one field fits.
fn omit_fields(
    tree: &Tree<'_>,
    shown: &mut [bool],
    task: &Task,
    budget: Budget<'_>,
) -> Option<Shortened> {
    let importances: Vec<Importance> =
        tree.fields.values().map(|field| importance(field, task)).collect();
    let bytes =
        |index: usize| tree.fields[index].values.iter().map(|value| value.len() + 1).sum::<usize>();
    let (identifiers, mut others): (Vec<usize>, Vec<usize>) = (0..shown.len())
        .filter(|&index| shown[index])
        .partition(|&index| importances[index] == Importance::Identifier);
    others.sort_by_cached_key(|&index| (importances[index], std::cmp::Reverse(bytes(index))));
    let without = |omitted: &[usize]| {
        let mut is_kept = shown.to_vec();
        for &index in omitted {
            is_kept[index] = false;
        }
        let names: IndexSet<&str> = omitted.iter().map(|&index| tree.fields[index].name).collect();
        let listed: Vec<&str> = names.iter().copied().take(MAX_LISTED_FIELDS).collect();
        let note = budget.locale.omitted_fields(&listed, names.len());
        tree.root.to_text(&is_kept) + if omitted.is_empty() { "" } else { &note }
    };
    let paths = |omitted: &[usize]| {
        omitted.iter().filter_map(|&index| Some(tree.fields.get_index(index)?.0.clone())).collect()
    };
    // Without any identifiers, such as in a list of names, at least one other field has to stay.
    let most_omitted = others.len().saturating_sub(usize::from(identifiers.is_empty()));
    let counts: Vec<usize> = (0..=most_omitted).collect();
    let count = counts.partition_point(|&count| !budget.fits(&without(&others[..count])));
    if count <= most_omitted {
        let shortened =
            Shortened { text: without(&others[..count]), omitted: paths(&others[..count]) };
        for &index in &others[..count] {
            shown[index] = false;
        }
        return Some(shortened);
    }
    if identifiers.is_empty() {
        return None;
    }
    let is_summary = |index: &usize| {
        let (path, field) = tree.fields.get_index(*index).expect("the field exists");
        path.matches(['.', '[']).count() == 1
            && matches!(field.values[..], [value] if value.len() <= SHORT_VALUE_BYTES)
    };
    let (summary, others): (Vec<usize>, Vec<usize>) = others.into_iter().partition(is_summary);
    let mut shortened = list_values(tree, &[identifiers, summary].concat(), task, budget);
    shortened.omitted.extend::<Vec<String>>(paths(&others));
    if shortened.omitted.is_empty() {
        shortened.omitted.push("$".to_owned());
    }
    shown.fill(false);
    Some(shortened)
}

/// Lists as many distinct values of the `fields` as fit, by each field's name.
fn list_values(tree: &Tree<'_>, fields: &[usize], task: &Task, budget: Budget<'_>) -> Shortened {
    let mut lists = IndexMap::<&str, Vec<&str>>::new();
    let mut seen = IndexSet::new();
    let values = fields.iter().flat_map(|&index| {
        tree.fields[index].values.iter().map(move |value| (tree.fields[index].name, *value))
    });
    for (name, value) in values.chain(tree.identifier_keys.iter().map(|key| ("keys", *key))) {
        if seen.insert((if is_identifier(unquoted(value)) { "" } else { name }, value)) {
            lists.entry(name).or_default().push(value);
        }
    }
    // The fields take turns, so that a long list does not crowd out the others.
    let mut order: Vec<(bool, usize, usize)> = Vec::new();
    for (list, values) in lists.values().enumerate() {
        order.extend(
            values
                .iter()
                .enumerate()
                .map(|(position, value)| (!task.names(unquoted(value)), position, list)),
        );
    }
    order.sort_unstable();
    let mut rest =
        budget.after(&budget.locale.listed_values(seen.len().saturating_sub(1), seen.len()));
    let mut kept = vec![Vec::new(); lists.len()];
    for (_, position, list) in order {
        let (name, values) = lists.get_index(list).expect("the list exists");
        let label = if kept[list].is_empty() { format!("\n{name}:") } else { String::new() };
        if rest.tokens > 0 && rest.spend(&format!("{label} {}", bare(values[position])), 0) {
            kept[list].push(position);
        }
    }
    let mut text = budget.locale.listed_values(kept.iter().map(Vec::len).sum(), seen.len());
    let mut omitted = Vec::new();
    for ((name, values), mut positions) in lists.iter().zip(kept) {
        if positions.len() < values.len() {
            omitted.push(format!("$..{name}"));
        }
        positions.sort_unstable();
        if !positions.is_empty() {
            text += &format!(
                "\n{name}: {}",
                Vec::from_iter(positions.into_iter().map(|at| bare(values[at]))).join(" ")
            );
        }
    }
    Shortened { text, omitted }
}

/// Returns a value without its quotes, unless it needs them.
fn bare(json: &str) -> &str {
    if json.contains([' ', '\\']) || json == r#""""# { json } else { unquoted(json) }
}
