//! Cuts a text that is too long for a model into overlapping windows.
//!
//! The tokenizer does not report where in the text a token came from. So the text is cut into short pieces, which are
//! usually words, and each window takes as many pieces as their token counts allow. The window's text is then
//! tokenized as a whole, so it gets exactly the scores that it would get as a text of its own.

use std::ops::Range;

use tokenizers::{EncodeOptions, Tokenizer};

use crate::{Error, tokenize};

/// Neighbouring windows share one part in this many of their tokens. That is 64 of 512 tokens, so a sentence or two
/// at the edge of one window are whole in the next.
const OVERLAP_DIVISOR: usize = 8;

/// No byte becomes more tokens than this. The worst case is Unicode normalization, which turns the 3 bytes of U+FDFA
/// into 33.
const MAX_TOKENS_PER_BYTE: usize = 16;

pub(super) struct Window {
    pub(super) span: Range<usize>,
    /// The token ids, with the special tokens that the model expects around a text.
    pub(super) ids: Vec<u32>,
}

struct Piece {
    span: Range<usize>,
    tokens: usize,
}

/// Returns windows of at most `max_tokens` tokens that cover all of `text`, in order.
pub(super) fn split(
    tokenizer: &Tokenizer,
    text: &str,
    max_tokens: usize,
) -> Result<Vec<Window>, Error> {
    let options = EncodeOptions::default().without_padding().without_truncation();
    let window = |span: Range<usize>| {
        tokenize(tokenizer, &text[span.clone()], &options).map(|ids| Window { span, ids })
    };
    let whole = window(0..text.len())?;
    if whole.ids.len() <= max_tokens {
        return Ok(vec![whole]);
    }
    let pieces = pieces(tokenizer, text, max_tokens / MAX_TOKENS_PER_BYTE)?;
    let budget = max_tokens.saturating_sub(window(0..0)?.ids.len());
    let mut windows = Vec::new();
    let mut rest = &pieces[..];
    while let Some(first) = rest.first() {
        let mut count = count_within(rest.iter(), budget).max(1);
        loop {
            let candidate = window(first.span.start..rest[count - 1].span.end)?;
            if candidate.ids.len() <= max_tokens {
                windows.push(candidate);
                break;
            }
            // Pieces can have more tokens together than apart. Shrinking by a share keeps the retries few.
            count = count * 7 / 8;
            if count == 0 {
                return Err(
                    "a few characters of the text have more tokens than the model can read".into(),
                );
            }
        }
        if count == rest.len() {
            break;
        }
        // The next window starts at least halfway through this one, which keeps the total work linear.
        let second_half = &rest[count.div_ceil(2)..count];
        let overlap = count_within(second_half.iter().rev(), max_tokens / OVERLAP_DIVISOR);
        rest = &rest[count - overlap..];
    }
    Ok(windows)
}

/// Returns how many of the leading `pieces` fit into `budget` tokens.
fn count_within<'a>(pieces: impl Iterator<Item = &'a Piece>, budget: usize) -> usize {
    let mut tokens = 0;
    pieces
        .take_while(|piece| {
            tokens += piece.tokens;
            tokens <= budget
        })
        .count()
}

/// Cuts `text` before the white space that follows each word, and wherever a piece would exceed `max_bytes`, as it
/// does in Chinese.
fn pieces(tokenizer: &Tokenizer, text: &str, max_bytes: usize) -> Result<Vec<Piece>, Error> {
    let options = EncodeOptions::no_specials().without_padding().without_truncation();
    let mut pieces: Vec<Piece> = Vec::new();
    let mut start = 0;
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        let end = offset + character.len_utf8();
        let continues = characters.peek().is_some_and(|(_, next)| {
            (character.is_whitespace() || !next.is_whitespace())
                && end + next.len_utf8() - start <= max_bytes
        });
        if continues {
            continue;
        }
        let tokens = tokenize(tokenizer, &text[start..end], &options)?.len();
        match pieces.last_mut() {
            // Characters that the tokenizer drops must not push the words around them into different windows.
            Some(previous) if tokens == 0 => previous.span.end = end,
            _ => pieces.push(Piece { span: start..end, tokens }),
        }
        start = end;
    }
    Ok(pieces)
}
