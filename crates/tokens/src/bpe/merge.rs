//! Counts the tokens of one word by byte-pair encoding, which repeatedly merges the two adjacent parts
//! that form the lowest-ranked token. Ties go to the leftmost pair.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::layout::ABSENT;
use super::vocabulary::Vocabulary;

/// The longest word whose part boundaries fit in the bits of a `u64`.
const MAX_SHORT_WORD: usize = 63;

/// Returns the number of tokens in `word`, which must not be empty.
#[inline(never)]
pub(super) fn count(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    match *word {
        [_] => 1,
        [first, second] => 1 + usize::from(vocabulary.pair_rank(first, second) == ABSENT),
        _ if vocabulary.rank(word) != ABSENT => 1,
        _ if word.len() <= MAX_SHORT_WORD => count_by_scanning(vocabulary, word),
        _ => count_with_heap(vocabulary, word),
    }
}

/// Finds each merge by scanning all candidates. This is quadratic, but fastest for short words.
fn count_by_scanning(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    // A candidate has its rank in the high bits and its position in the low bits, so the minimum is the
    // next merge.
    let candidate = |rank: u32, start: usize| rank << 6 | start as u32;
    let no_merge = candidate(ABSENT, 0);
    let mut candidates = [no_merge; MAX_SHORT_WORD + 1];
    for (start, pair) in word.windows(2).enumerate() {
        candidates[start] = candidate(vocabulary.pair_rank(pair[0], pair[1]), start);
    }
    // Bit N is set where a part starts at byte N, and at the end of the word.
    let mut starts = u64::MAX >> (MAX_SHORT_WORD - word.len());
    let next_start =
        |starts: u64, at: usize| at + 1 + (starts >> at >> 1).trailing_zeros() as usize;
    loop {
        let best = candidates[..word.len()].iter().fold(no_merge, |best, &next| best.min(next));
        if best == no_merge {
            return starts.count_ones() as usize - 1;
        }
        let start = (best & 63) as usize;
        let middle = next_start(starts, start);
        starts &= !(1 << middle);
        candidates[middle] = no_merge;
        let end = next_start(starts, start);
        candidates[start] = match word.get(start..next_start(starts, end)) {
            Some(token) => candidate(vocabulary.rank(token), start),
            None => no_merge,
        };
        if let Some(before) = (starts & ((1 << start) - 1)).checked_ilog2() {
            let before = before as usize;
            candidates[before] = candidate(vocabulary.rank(&word[before..end]), before);
        }
    }
}

/// Keeps the candidates in a heap, so that megabytes of one character take near-linear time.
fn count_with_heap(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    // For the part that starts at each byte, these hold its length and the previous part's length. A byte
    // in the middle of a part has length 0. Every token's length fits in a `u8`.
    let mut lengths = vec![1_u8; word.len()];
    let mut lengths_before = vec![1_u8; word.len()];
    let candidate = |lengths: &[u8], start: usize| {
        let middle = start + usize::from(lengths[start]);
        let end = middle + usize::from(*lengths.get(middle)?);
        let rank = vocabulary.rank(&word[start..end]);
        (rank != ABSENT).then(|| Reverse((rank, start, (end - start) as u8)))
    };
    let mut heap: BinaryHeap<_> =
        (0..word.len()).filter_map(|start| candidate(&lengths, start)).collect();
    let mut parts = word.len();
    while let Some(Reverse((_, start, length))) = heap.pop() {
        let middle = start + usize::from(lengths[start]);
        // Skip a candidate that an earlier merge has made stale.
        let merged_length = lengths.get(middle).and_then(|next| next.checked_add(lengths[start]));
        if merged_length != Some(length) {
            continue;
        }
        lengths[start] = length;
        lengths[middle] = 0;
        if let Some(before) = lengths_before.get_mut(start + usize::from(length)) {
            *before = length;
        }
        parts -= 1;
        if let Some(with_next) = candidate(&lengths, start) {
            heap.push(with_next);
        }
        if start > 0 {
            let previous_start = start - usize::from(lengths_before[start]);
            if let Some(with_previous) = candidate(&lengths, previous_start) {
                heap.push(with_previous);
            }
        }
    }
    parts
}
