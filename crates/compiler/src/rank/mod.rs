//! Ranks a section's chunks, turns or tools by relevance to the query, using BM25 and, when embeddings are
//! available, semantic similarity.

mod bm25;
mod chunks;
mod fusion;
mod items;
mod query;
mod question_words;
mod windows;

pub(crate) use self::chunks::rank;
pub(crate) use self::items::{exchange_scores, tool_scores};
pub(crate) use self::query::Query;
