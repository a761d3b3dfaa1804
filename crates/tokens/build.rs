//! Converts OpenAI's vocabularies and pre-tokenization patterns into tables that need no parsing at run time.
//!
//! Doing this at build time is what lets a process count its first token in a millisecond.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use regex_automata::dfa::{StartKind, dense};
use tiktoken_rs::CoreBPE;

#[path = "src/bpe/layout.rs"]
mod layout;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The English contractions that both patterns treat specially.
const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";

fn main() -> Result {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=src/bpe/layout.rs");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    // These are the alternatives of OpenAI's pre-tokenization patterns, as `tiktoken` defines them.
    let prefix = r"[^\r\n\p{L}\p{N}]?";
    let upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    let o200k = [
        &format!("{prefix}{upper}*{lower}+{CONTRACTION}?"),
        &format!("{prefix}{upper}+{lower}*{CONTRACTION}?"),
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
        r"\s*[\r\n]+",
    ];
    write_splitter(&out_dir.join("o200k_base"), &o200k)?;
    write_vocabulary(&out_dir.join("o200k_base"), &tiktoken_rs::o200k_base()?)?;

    let cl100k = [
        CONTRACTION,
        &format!(r"{prefix}\p{{L}}+"),
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s+$",
        r"\s*[\r\n]",
    ];
    write_splitter(&out_dir.join("cl100k_base"), &cl100k)?;
    write_vocabulary(&out_dir.join("cl100k_base"), &tiktoken_rs::cl100k_base()?)
}

/// Writes the DFA that splits text into words.
///
/// Both of OpenAI's patterns end in `\s+(?!\S)|\s+`. A DFA cannot look ahead, so that ending becomes a
/// second pattern, plain `\s+`, and the splitter removes the last character from its matches.
fn write_splitter(stem: &Path, alternatives: &[&str]) -> Result {
    let dfa = dense::Builder::new()
        .configure(dense::Config::new().start_kind(StartKind::Anchored).accelerate(false))
        .build_many(&[alternatives.join("|").as_str(), r"\s+"])?;
    let (bytes, padding) = match env::var("CARGO_CFG_TARGET_ENDIAN")?.as_str() {
        "big" => dfa.to_bytes_big_endian(),
        _ => dfa.to_bytes_little_endian(),
    };
    Ok(fs::write(stem.with_extension("dfa"), &bytes[padding..])?)
}

/// Writes the four tables that `Vocabulary` reads, as files named `stem` with different extensions.
fn write_vocabulary(stem: &Path, bpe: &CoreBPE) -> Result {
    // Ordinary tokens have consecutive ranks. Special tokens come after the first gap.
    let tokens: Vec<Vec<u8>> = (0..).map_while(|rank| bpe.decode_bytes(&[rank]).ok()).collect();
    let mut slots = vec![layout::ABSENT; layout::SLOTS];
    let mut pairs = vec![layout::ABSENT; 1 << 16];
    let mut spanned = vec![0; layout::SPANNED_BITS / 32];
    let mut records = Vec::new();
    for (token, rank) in tokens.iter().zip(0_u32..) {
        let (mut slot, tag) = layout::probe(token);
        while slots[slot] != layout::ABSENT {
            slot = (slot + 1) % layout::SLOTS;
        }
        assert!(records.len() < 1 << layout::OFFSET_BITS && token.len() <= layout::LONGEST_TOKEN);
        slots[slot] = tag << layout::OFFSET_BITS | u32::try_from(records.len())?;
        records.extend((rank << 8 | u32::try_from(token.len())?).to_le_bytes());
        records.extend(token);
        if let [first, second] = token[..] {
            pairs[layout::pair_index(first, second)] = rank;
        }
        for (_, boundary) in layout::char_boundaries(token) {
            let bit = boundary.context_bit.unwrap_or(boundary.pair_bit);
            spanned[bit / 32] |= 1 << (bit % 32);
        }
    }
    let tables = [("slots", slots), ("pairs", pairs), ("spanned", spanned)];
    for (extension, words) in tables {
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        fs::write(stem.with_extension(extension), bytes)?;
    }
    Ok(fs::write(stem.with_extension("records"), records)?)
}
