//! `cuecard-training DIR` trains on the data in `DIR`, writes the guard's weights, and prints the
//! accuracy table for `docs/guard.md`.

use std::error::Error;
use std::io::Write as _;
use std::path::Path;

use cuecard_training::{Estimate, fit, load};

fn main() -> Result<(), Box<dyn Error>> {
    let dir = std::env::args_os()
        .nth(1)
        .ok_or("usage: cuecard-training DIR, where DIR contains the public .jsonl files")?;
    let rows = load(Path::new(&dir))?;
    let weights =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/guard/src/injection/weights.bin");
    std::fs::write(weights, *fit(&rows))?;
    Ok(write!(std::io::stdout(), "{}", Estimate::new(&rows))?)
}
