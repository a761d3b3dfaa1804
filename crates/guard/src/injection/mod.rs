//! Detects prompt injection and forged roles.
//!
//! A text is parsed once into tokens and concepts (see `lexicon`). Rules then find the obvious
//! attacks, and a small linear classifier (see `model`) finds the rest.

mod concepts;
mod context;
pub(crate) mod example;
pub(crate) mod features;
mod form;
pub(crate) mod head;
mod lexicon;
pub(crate) mod model;
mod parsed;
mod roles;
mod rules;
mod sentences;
mod tokens;
mod topic;
mod word;

use self::model::Model;
use self::parsed::ParsedText;
use crate::kind::{Channel, Hit, Kind};

/// Returns the forged roles and the prompt injections in the `normalized` text, each in order.
/// Overlapping hits are merged, and the more severe kind wins.
pub(crate) fn find(normalized: &str, channel: Channel, model: Model<'_>) -> Vec<Hit> {
    let parsed = ParsedText::new(normalized);
    let mut hits = Vec::new();
    roles::find(&parsed, channel, &mut hits);
    rules::find(&parsed, channel, &mut hits);
    model.find(&parsed, channel, &mut hits);
    let (forged, mut hits): (Vec<_>, Vec<_>) =
        hits.into_iter().partition(|hit| hit.kind == Kind::ForgedRole);
    let forged = merge_overlapping(forged);
    // A forged turn is removed as a whole, so drop any injection that lies mostly inside one.
    hits.retain(|Hit { span, .. }| {
        let first_overlapping = forged.partition_point(|turn| turn.span.end <= span.start);
        let bytes_inside: usize = forged[first_overlapping..]
            .iter()
            .take_while(|turn| turn.span.start < span.end)
            .map(|turn| turn.span.end.min(span.end) - turn.span.start.max(span.start))
            .sum();
        2 * bytes_inside <= span.len()
    });
    [forged, merge_overlapping(hits)].concat()
}

/// Merges hits that overlap or touch. The name of a specific rule takes precedence over `model`.
fn merge_overlapping(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| hit.span.start);
    hits.dedup_by(|next, previous| {
        let overlaps = next.span.start <= previous.span.end + 1;
        if overlaps {
            previous.span.end = previous.span.end.max(next.span.end);
            if previous.rule == "model" {
                previous.rule = next.rule;
            }
        }
        overlaps
    });
    hits
}
