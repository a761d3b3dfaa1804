//! Parses a `chunks` input, which holds results from the caller's retriever, and groups the chunks
//! into sources by name.

use std::sync::Arc;

use cuecard_core::{Digest, Excerpt, Locator, Source, SourceBlock};
use foldhash::HashSet;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::index::IndexedSource;
use crate::ir::Retrieved;

/// A chunk in its JSON form. The types are loose because an ID may arrive as a number, and a long
/// number as a string.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawChunk {
    text: Value,
    source: Value,
    locator: Option<Value>,
    score: Option<Value>,
    fields: Option<Map<String, Value>>,
    vector: Option<Vec<Value>>,
}

/// Parses the JSON entries of a `chunks` input.
pub(crate) fn parse(chunks: &[Value]) -> Result<Vec<Retrieved>, String> {
    let text = |key: &str, value: Value| match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("its `{key}` is not text")),
    };
    let parse_chunk = |chunk: &Value| {
        let raw = RawChunk::deserialize(chunk).map_err(|error| error.to_string())?;
        Ok(Retrieved {
            text: text("text", raw.text)?,
            source: text("source", raw.source)?,
            locator: raw.locator.map(|locator| text("locator", locator)).transpose()?,
            score: raw
                .score
                .map(|score| number(&score).ok_or("its `score` is not a number"))
                .transpose()?,
            fields: raw.fields.unwrap_or_default(),
            vector: raw
                .vector
                .map(|items| vector(&items).ok_or("its `vector` is not all numbers"))
                .transpose()?,
        })
    };
    let numbered = chunks.iter().zip(1..);
    numbered
        .map(|(chunk, number)| {
            parse_chunk(chunk).map_err(|what: String| format!("chunk {number}: {what}"))
        })
        .collect()
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// Parses an embedding. Returns `None` if an item is not a number.
pub(crate) fn vector(items: &[Value]) -> Option<Arc<[f32]>> {
    items.iter().map(|item| Some(number(item)? as f32)).collect()
}

/// Groups `chunks` into sources, in order of first appearance.
pub(crate) fn sources(chunks: &[Retrieved]) -> Result<Vec<Arc<IndexedSource>>, String> {
    let mut sources = IndexMap::<&str, (Vec<Excerpt>, HashSet<String>)>::new();
    for (position, chunk) in chunks.iter().enumerate() {
        if chunk.source.trim().is_empty() || chunk.score.is_some_and(f64::is_nan) {
            return Err(format!(
                "chunk {} has an empty `source`, or a `score` that is not a number",
                position + 1
            ));
        }
        let (excerpts, used_locators) = sources.entry(&chunk.source).or_default();
        let mut locator = chunk.locator.clone().unwrap_or_default();
        let number = excerpts.len() + 1;
        if locator.is_empty() {
            locator = format!("chunk:{number}");
        }
        // Make the locator unique, so that a citation can distinguish two chunks of the same page.
        while !used_locators.insert(locator.clone()) {
            locator = format!("{locator}/chunk:{number}");
        }
        let Retrieved { text, score, fields, vector, .. } = chunk.clone();
        excerpts.push(Excerpt {
            locator: Locator::Custom(locator),
            text,
            score,
            fields,
            vector,
            position,
        });
    }
    let source = |(name, (excerpts, _)): (&str, (Vec<Excerpt>, _))| {
        let mut digest = Digest::default();
        for excerpt in &excerpts {
            digest.update((excerpt.text.len() as u64).to_le_bytes());
            digest.update(&excerpt.text);
        }
        Arc::new(IndexedSource::new(Source::new(
            name,
            &digest.finish(),
            "text/plain",
            vec![SourceBlock::Excerpts(excerpts)],
        )))
    };
    Ok(sources.into_iter().map(source).collect())
}
