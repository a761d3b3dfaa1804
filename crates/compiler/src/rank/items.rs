//! Scores the exchanges of a history, and tools.

use super::windows::{best_of_each, embed_windows};
use std::ops::Range;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Tool, cosine};
use cuecard_guard::{Channel, ScanInput};
use serde_json::Value;

use super::Query;
use super::bm25::Corpus;
use super::fusion::relevance;
use crate::env::Environment;
use crate::guard::ScanResult;
use crate::index::TermCounts;
use crate::ir::ToolSet;
use crate::memos::Memos;

/// An answer often follows the exchange that names its subject, so an exchange gets these shares of the scores of the
/// one before and the one after it.
const NEIGHBOR_SHARES: [f32; 2] = [0.2, 0.1];

/// A subject lasts for several exchanges, so an exchange also gets this share of the best score near it.
const TOPIC_SHARE: f32 = 0.4;
const TOPIC_DISTANCE: usize = 4;

/// How often a term counts in a tool's name and in its description. In a parameter it counts once.
const NAME_WEIGHT: u32 = 3;
const DESCRIPTION_WEIGHT: u32 = 2;

/// Only this much of a turn or a tool is embedded, so that a huge tool result costs little.
const MAX_EMBEDDED_BYTES: usize = 8000;

/// The items to rank. Each consists of parts, which are cached and embedded separately.
struct Items<'a> {
    /// The parts of each item.
    ranges: &'a [Range<usize>],
    /// The terms of each part.
    terms: Vec<Arc<TermCounts>>,
}

impl Items<'_> {
    /// Returns the score of each item, or `None` if it is below `min_score`. `text` gives the text of a part to embed.
    fn scores(
        &self,
        query: &Query<'_>,
        environment: &dyn Environment,
        text: impl Fn(usize) -> String,
    ) -> Result<Vec<Option<f32>>, Diagnostic> {
        if query.is_empty() {
            return Ok(vec![Some(0.0); self.ranges.len()]);
        }
        let parts = |item: usize| &self.terms[self.ranges[item].clone()];
        let length = |item| parts(item).iter().map(|part| part.length).sum::<u32>();
        let corpus = Corpus {
            size: self.ranges.len(),
            count: self.ranges.len(),
            total_length: (0..self.ranges.len()).map(|item| u64::from(length(item))).sum(),
            length,
            postings: |term, postings: &mut Vec<_>| {
                let frequency =
                    |item| (item, parts(item).iter().map(|part| part.count(term)).sum());
                postings.extend(
                    (0..self.ranges.len()).map(frequency).filter(|(_, frequency)| *frequency > 0),
                );
            },
        };
        let similarities = self.similarities(query, environment, text)?;
        Ok(relevance(
            corpus.search(&query.inputs, !similarities.is_empty()),
            &similarities,
            query.min_score,
        ))
    }

    /// Returns the highest cosine among the parts of each item, if there is an embedding model.
    fn similarities(
        &self,
        query: &Query<'_>,
        environment: &dyn Environment,
        text: impl Fn(usize) -> String,
    ) -> Result<Vec<(usize, f32)>, Diagnostic> {
        let target = if environment.can_embed() { query.embedding(environment)? } else { None };
        let Some(target) = target else { return Ok(Vec::new()) };
        let masked = |part| {
            let text = text(part);
            let shown = 0..text.floor_char_boundary(MAX_EMBEDDED_BYTES);
            let input =
                ScanInput { shown, is_history: true, ..ScanInput::new(&text, Channel::Document) };
            query.item_scanner.sanitize(&input, None, &mut ScanResult::default()).into_owned()
        };
        let parts = self
            .ranges
            .iter()
            .zip(0..)
            .flat_map(|(range, item)| range.clone().map(move |part| (item, part)));
        let vectors = embed_windows(parts.map(|(item, part)| (item, masked(part))), environment)?;
        let similarities =
            vectors.into_iter().map(|(item, vector)| Ok((item, cosine(&target, &vector)? as f32)));
        similarities.collect::<Result<_, _>>().map(best_of_each)
    }
}

/// Returns the score of each of the `exchanges` of `history`, which must be in chronological order. It is `None` if
/// the exchange is below `min_score`, and zero if neither it nor any near it matches the query.
pub(crate) fn exchange_scores(
    history: &[Message],
    exchanges: &[Range<usize>],
    query: &Query<'_>,
    environment: &dyn Environment,
    memos: &Memos,
) -> Result<Vec<Option<f32>>, Diagnostic> {
    fn texts(turn: &Message) -> impl Iterator<Item = &str> {
        turn.texts().chain(turn.tool_calls().flat_map(|call| [call.name.as_str(), &call.arguments]))
    }
    let terms_of = |turn: &Message| {
        let count = || TermCounts::new(texts(turn).map(|text| (text, 1)));
        match turn.as_plain_text() {
            Some(text) => memos.terms(text, count),
            None => memos.terms(Vec::from_iter(texts(turn)), count),
        }
    };
    let items = Items { ranges: exchanges, terms: history.iter().map(terms_of).collect() };
    let own = items
        .scores(query, environment, |turn| Vec::from_iter(texts(&history[turn])).join("\n"))?;
    let at = |index: Option<usize>| index.and_then(|index| *own.get(index)?).unwrap_or(0.0);
    let with_context = |index: usize| {
        let near = index.saturating_sub(TOPIC_DISTANCE)..=index + TOPIC_DISTANCE;
        let topic = near.map(|other| at(Some(other))).fold(0.0, f32::max);
        let [before, after] = NEIGHBOR_SHARES;
        Some(
            own[index]?
                + before * at(index.checked_sub(1))
                + after * at(Some(index + 1))
                + TOPIC_SHARE * topic,
        )
    };
    Ok((0..own.len()).map(with_context).collect())
}

/// Returns the score of each tool in `set`, or `None` if it is below `min_score`.
pub(crate) fn tool_scores(
    set: &ToolSet,
    query: &Query<'_>,
    environment: &dyn Environment,
    memos: &Memos,
) -> Result<Vec<Option<f32>>, Diagnostic> {
    let terms_of =
        |(tool, index)| memos.terms((&set.version, index), || TermCounts::new(tool_texts(tool)));
    let ranges: Vec<_> = (0..set.tools.len()).map(|index| index..index + 1).collect();
    let items =
        Items { ranges: &ranges, terms: set.tools.iter().zip(0_usize..).map(terms_of).collect() };
    items.scores(query, environment, |index| {
        let texts = tool_texts(&set.tools[index]);
        Vec::from_iter(texts.into_iter().map(|(text, _)| text.replace('_', " "))).join("\n")
    })
}

/// Returns the searchable texts of `tool`, each with its weight.
fn tool_texts(tool: &Tool) -> Vec<(&str, u32)> {
    fn add_parameters<'t>(schema: &'t Value, texts: &mut Vec<(&'t str, u32)>) {
        let values = schema["enum"].as_array().into_iter().flatten();
        texts.extend(
            [&schema["description"]]
                .into_iter()
                .chain(values)
                .filter_map(Value::as_str)
                .map(|text| (text, 1)),
        );
        for key in ["properties", "$defs"] {
            for (name, property) in schema[key].as_object().into_iter().flatten() {
                texts.push((name, 1));
                add_parameters(property, texts);
            }
        }
        let alternatives = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|key| schema[key].as_array())
            .flatten();
        for inner in schema.get("items").into_iter().chain(alternatives) {
            add_parameters(inner, texts);
        }
    }
    let mut texts = vec![(tool.name(), NAME_WEIGHT)];
    texts.extend(tool.description().and_then(Value::as_str).map(|text| (text, DESCRIPTION_WEIGHT)));
    if let Some(schema) = tool.parameters() {
        add_parameters(schema, &mut texts);
    }
    texts
}
