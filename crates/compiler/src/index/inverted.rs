//! An inverted index from terms to the chunks of a source.
//!
//! Terms are stored as hashes, never as text. A source is indexed in segments, each with its own
//! term list. No hash table then outgrows the CPU cache, so indexing a million IDs takes linear
//! time, and a chunk number fits in two bytes.

use std::borrow::Cow;

use cuecard_core::{Item, Locator, Source};
use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use super::columns::column;
use super::terms::{self, TermKind};

/// The number of chunks in a segment. A chunk's number within it must fit in a `u16`.
const SEGMENT_CHUNKS: usize = 8192;

/// The hash of a term. All forms of a word have the same one.
pub(crate) type Term = u64;

/// Returns the term for `text`, stemming it first if it is a word.
pub(crate) fn term(text: &str, kind: TermKind) -> Term {
    match kind {
        TermKind::Word => hash(&stem(text)),
        TermKind::Character | TermKind::Literal | TermKind::Identifier => hash(text),
    }
}

/// Returns the stem of the lowercase English `word`.
pub(crate) fn stem(word: &str) -> Cow<'_, str> {
    Stemmer::create(Algorithm::English).stem(word)
}

/// Hashes with a fixed seed, so that even collisions are reproducible.
fn hash(text: &str) -> u64 {
    rapidhash::v3::rapidhash_v3(text.as_bytes())
}

/// The inverted index of one source.
#[derive(Debug)]
pub(crate) struct Index {
    segments: Vec<Segment>,
    /// Each chunk's length in terms.
    pub(crate) lengths: Vec<u32>,
}

/// The postings of up to [`SEGMENT_CHUNKS`] consecutive chunks.
#[derive(Debug)]
struct Segment {
    /// Sorted. A hash table would use twice the memory when most terms are IDs.
    terms: Vec<Term>,
    /// For each term, the end offset of its postings.
    ends: Vec<u32>,
    /// For each term, the chunk of each occurrence, in ascending order.
    postings: Vec<u16>,
}

impl Index {
    /// Indexes the columns called `fields`, or all text if there are none.
    pub(crate) fn new(source: &Source, fields: &[String]) -> Self {
        let mut index = Self { segments: Vec::new(), lengths: Vec::with_capacity(source.len()) };
        // Stemming is the slow part, so each word is stemmed once.
        let mut stems = HashMap::<u64, Term>::default();
        let mut numbers = HashMap::default();
        let mut occurrences = Vec::new();
        for first in (0..source.len()).step_by(SEGMENT_CHUNKS) {
            numbers.clear();
            occurrences.clear();
            for chunk in first..source.len().min(first + SEGMENT_CHUNKS) {
                let before = occurrences.len();
                for_each_text(source, chunk, fields, true, |text| {
                    terms::for_each(text, |text, kind| {
                        let term = match kind {
                            TermKind::Word => {
                                *stems.entry(hash(text)).or_insert_with(|| term(text, kind))
                            }
                            _ => term(text, kind),
                        };
                        let next = numbers.len() as u32;
                        occurrences.push(*numbers.entry(term).or_insert(next));
                    });
                });
                index.lengths.push((occurrences.len() - before) as u32);
            }
            index.segments.push(Segment::invert(&numbers, &occurrences, &index.lengths[first..]));
        }
        index
    }

    /// Returns each chunk that contains `term`, with the number of occurrences.
    pub(crate) fn postings(&self, term: Term) -> impl Iterator<Item = (usize, usize)> {
        self.segments.iter().enumerate().flat_map(move |(position, segment)| {
            let runs = segment.postings_of(term).chunk_by(u16::eq);
            runs.map(move |run| (position * SEGMENT_CHUNKS + usize::from(run[0]), run.len()))
        })
    }

    /// Returns the approximate memory use in bytes.
    pub(crate) fn weight(&self) -> usize {
        let weight = |segment: &Segment| {
            size_of_val(&segment.terms[..])
                + size_of_val(&segment.ends[..])
                + size_of_val(&segment.postings[..])
        };
        size_of_val(&self.lengths[..]) + self.segments.iter().map(weight).sum::<usize>()
    }
}

impl Segment {
    /// Builds a segment. `occurrences` holds the term numbers of all chunks in order, and `lengths`
    /// the number of terms in each chunk.
    fn invert(numbers: &HashMap<Term, u32>, occurrences: &[u32], lengths: &[u32]) -> Self {
        let mut ends = vec![0_u32; numbers.len()];
        for &number in occurrences {
            ends[number as usize] += 1;
        }
        let mut sorted: Vec<(Term, u32)> =
            numbers.iter().map(|(&term, &number)| (term, number)).collect();
        sorted.sort_unstable_by_key(|(term, _)| *term);
        // Turn the counts into start offsets. Each advances to its end as the postings are filled
        // in.
        let mut start = 0;
        for &(_, number) in &sorted {
            let count = std::mem::replace(&mut ends[number as usize], start);
            start += count;
        }
        let mut postings = vec![0; occurrences.len()];
        let mut rest = occurrences.iter();
        for (chunk, &length) in (0..).zip(lengths) {
            for &number in rest.by_ref().take(length as usize) {
                postings[ends[number as usize] as usize] = chunk;
                ends[number as usize] += 1;
            }
        }
        let (terms, ends) =
            sorted.iter().map(|&(term, number)| (term, ends[number as usize])).unzip();
        Self { terms, ends, postings }
    }

    fn postings_of(&self, term: Term) -> &[u16] {
        let Ok(position) = self.terms.binary_search(&term) else { return &[] };
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.postings[start as usize..self.ends[position] as usize]
    }
}

/// Calls `visit` with each searchable text of the chunk at `index`.
pub(crate) fn for_each_text(
    source: &Source,
    index: usize,
    fields: &[String],
    with_source_name: bool,
    mut visit: impl FnMut(&str),
) {
    let item = source.item(index);
    if !fields.is_empty() && !matches!(item, Item::Passage(_)) {
        for cell in fields.iter().filter_map(|name| column(item, name)) {
            visit(&cell);
        }
        return;
    }
    for heading in item.headings() {
        visit(heading);
    }
    let Item::Row(row) = item else {
        // A query that names a file, such as `retry.rs`, should match its chunks.
        if with_source_name {
            visit(&source.name);
        }
        return visit(&item.text());
    };
    for cell in row.shown() {
        visit(&cell);
    }
    // In a source with other content, a table's title and column names are what identify its rows.
    if source.blocks().len() > 1 {
        let table = row.table();
        let names = table.title.iter().flatten().chain(&table.columns);
        for name in names.take(MAX_NAMES).filter(|name| name.len() <= MAX_NAME_BYTES) {
            visit(name);
        }
        if let Some(Locator::Sheet(name)) = &table.locator {
            visit(name);
        }
    }
}

/// Limits on the titles and column names that are indexed with every row.
const MAX_NAMES: usize = 32;
const MAX_NAME_BYTES: usize = 120;
