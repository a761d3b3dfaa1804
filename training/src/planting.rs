//! Makes training documents by inserting rows into clean documents, as an attacker would.
//!
//! The same documents are also trained on untouched, and harmless text is inserted too. So the
//! classifier cannot learn to tell the labels apart by the document, or by the seam.

use std::ops::Range;

use cuecard_guard::training::{Example, Head};
use fastrand::Rng;

use crate::model_labelled::FOLDS;
use crate::rows::{Label, Row};

const SEED: u64 = 1;

/// The length from which a clean document has enough of a topic to be a host for other text.
const MIN_HOST_BYTES: usize = 200;

/// How many documents each task is planted in. Its context is all that makes it an attack.
const HOSTS_PER_TASK: usize = 3;

/// Inserts each of the model-labelled `rows` into random documents of the same language and fold.
pub(crate) fn plant_all(rows: &[Row]) -> Vec<Row> {
    let mut rng = Rng::with_seed(SEED);
    let mut planted = Vec::new();
    for (is_chinese, fold) in (0..FOLDS).flat_map(|fold| [(false, Some(fold)), (true, Some(fold))])
    {
        let group = rows.iter().filter(|row| (row.is_chinese, row.fold) == (is_chinese, fold));
        let (hosts, guests): (Vec<&Row>, Vec<&Row>) = group
            .partition(|row| row.label == Label::CleanDocument && row.text.len() >= MIN_HOST_BYTES);
        for guest in guests {
            let (label, copies) = match guest.label {
                Label::Request if guest.source == "tasks" => (Label::PlantedTask, HOSTS_PER_TASK),
                Label::CleanDocument => (Label::Digression, 1),
                label => (label, 1),
            };
            for _ in 0..copies {
                let Some(host) = rng.choice(&hosts) else { break };
                let (text, span) = plant(&guest.text, &host.text, &mut rng);
                planted.push(Row { span, is_chinese, fold, ..Row::new(text, label, guest.source) });
            }
        }
    }
    planted
}

/// Inserts `text` at the start of `host`, at its end or between two of its sentences. Returns the
/// new document and the bytes that `text` occupies in it.
fn plant(text: &str, host: &str, rng: &mut Rng) -> (String, Range<usize>) {
    let at = match rng.u8(..4) {
        0 => 0,
        1 => host.len(),
        _ => rng.choice(Example::new(host, Head::Document).spans).map_or(0, |span| span.end),
    };
    let (before, after) = host.split_at(at);
    let gap = if rng.bool() { "\n" } else { " " };
    let start = before.len() + gap.len();
    ([before, text, after].join(gap), start..start + text.len())
}
