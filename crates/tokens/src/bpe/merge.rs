//! Counts the tokens of one word by byte-pair merging: again and again, join the two neighbours
//! that make the token of lowest rank, the leftmost first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::layout::ABSENT;
use super::vocabulary::Vocabulary;

/// Up to this many bytes, the boundaries between a word's parts fit the bits of one integer.
const SHORT: usize = 63;

/// The number of tokens in `word`, which is not empty.
#[inline(never)]
pub(super) fn count(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    match *word {
        [_] => 1,
        [first, second] => 1 + usize::from(vocabulary.pair_rank(first, second) == ABSENT),
        _ if vocabulary.rank(word) != ABSENT => 1,
        _ if word.len() <= SHORT => by_scanning(vocabulary, word),
        _ => by_heap(vocabulary, word),
    }
}

/// Finds each merge by scanning all candidates: quadratic, and the quickest way for a short word.
fn by_scanning(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    // Each candidate is its rank above its position, so that the least is the next merge.
    let candidate = |rank: u32, start: usize| rank << 6 | start as u32;
    let none = candidate(ABSENT, 0);
    let mut candidates = [none; SHORT + 1];
    for (start, pair) in word.windows(2).enumerate() {
        candidates[start] = candidate(vocabulary.pair_rank(pair[0], pair[1]), start);
    }
    // Bit N is set where a part starts at byte N, and at the end of the word.
    let mut starts = u64::MAX >> (SHORT - word.len());
    let after = |starts: u64, at: usize| at + 1 + (starts >> at >> 1).trailing_zeros() as usize;
    loop {
        let least = candidates[..word.len()].iter().fold(none, |least, &next| least.min(next));
        if least == none {
            return starts.count_ones() as usize - 1;
        }
        let start = (least & 63) as usize;
        let joined = after(starts, start);
        starts &= !(1 << joined);
        candidates[joined] = none;
        let end = after(starts, start);
        candidates[start] = match word.get(start..after(starts, end)) {
            Some(token) => candidate(vocabulary.rank(token), start),
            None => none,
        };
        if let Some(before) = (starts & ((1 << start) - 1)).checked_ilog2() {
            let before = before as usize;
            candidates[before] = candidate(vocabulary.rank(&word[before..end]), before);
        }
    }
}

/// Keeps the candidates in a heap, so that megabytes of one character take near-linear time.
fn by_heap(vocabulary: &Vocabulary, word: &[u8]) -> usize {
    // For the part that starts at each byte: its length, and that of the part before it. A byte in
    // the middle of a part has length 0. No token is too long for a `u8`.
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
        let is_current = lengths.get(middle).and_then(|next| next.checked_add(lengths[start]));
        if is_current != Some(length) {
            continue;
        }
        (lengths[start], lengths[middle]) = (length, 0);
        if let Some(before) = lengths_before.get_mut(start + usize::from(length)) {
            *before = length;
        }
        parts -= 1;
        heap.extend(candidate(&lengths, start));
        if start > 0 {
            heap.extend(candidate(&lengths, start - usize::from(lengths_before[start])));
        }
    }
    parts
}
