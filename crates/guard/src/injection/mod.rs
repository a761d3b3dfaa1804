//! Injections and forged roles. A text is read once, into words and concepts; rules find the plain
//! attacks in that reading, and a small model the rest.

mod lexicon;
pub(crate) mod model;
mod reading;
mod roles;
mod rules;
mod tokens;

use self::model::{Model, Window};
use self::reading::Reading;
use crate::kind::{Channel, Hit, Kind};
use crate::view::View;

/// The attacks in `view`, in order. Those that overlap are one, of the graver kind.
pub(crate) fn find(view: &str, channel: Channel, model: Model<'_>) -> Vec<Hit> {
    let (reading, mut hits) = (Reading::new(view), Vec::new());
    roles::find(view, &reading, channel, &mut hits);
    rules::find(&reading, channel, &mut hits);
    model.find(&reading, channel, &mut hits);
    let (forged, mut hits): (Vec<_>, Vec<_>) =
        hits.into_iter().partition(|hit| hit.kind == Kind::ForgedRole);
    let forged = merged(forged);
    // A forged turn is taken out, and what lies mostly inside it goes with it.
    hits.retain(|Hit { span, .. }| {
        let near = forged[forged.partition_point(|turn| turn.span.end <= span.start)..].iter();
        let inside = near
            .take_while(|turn| turn.span.start < span.end)
            .map(|turn| turn.span.end.min(span.end) - turn.span.start.max(span.start));
        2 * inside.sum::<usize>() <= span.len()
    });
    [forged, merged(hits)].concat()
}

fn merged(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| hit.span.start);
    hits.dedup_by(|next, open| {
        let overlaps = next.span.start <= open.span.end + 1;
        if overlaps {
            open.span.end = open.span.end.max(next.span.end);
            open.rule = if open.rule == "model" { next.rule } else { open.rule };
        }
        overlaps
    });
    hits
}

/// A text as the model sees it.
pub struct Example {
    /// For each sentence, the indexes of its weights.
    pub sentences: Vec<Vec<u32>>,
    /// The runs of sentences that are scored.
    pub windows: Vec<Window>,
}

impl Example {
    /// Reads `text` just as a scan does.
    pub fn new(text: &str) -> Self {
        let reading = Reading::new(&View::new(text).text);
        let ranges = model::sentences(&reading);
        let mut sentences = vec![Vec::new(); ranges.len()];
        model::features(&reading, &ranges, |sentence, feature| {
            sentences[sentence].push(feature as u32);
        });
        Self { sentences, windows: model::windows(&reading, &ranges).collect() }
    }
}
