//! Trains the guard's classifier and prints the accuracy tables of `docs/guard-accuracy.md`.

use std::error::Error;
use std::io::Write as _;
use std::path::Path;

use cuecard_training::{Estimate, Split, fit, load};

const USAGE: &str = "usage: cuecard-training validate|train|test DIR, where DIR contains the \
                     public .jsonl files";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [command, dir] = &arguments[..] else { return Err(USAGE.into()) };
    let load_all = || load(Path::new(dir), &[Split::Validation, Split::HeldOut]);
    let estimate = match &**command {
        "validate" => {
            Estimate::new(&load(Path::new(dir), &[Split::Validation])?, Split::Validation)
        }
        "test" => Estimate::new(&load_all()?, Split::HeldOut),
        "train" => {
            let crate_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
            let weights = crate_dir.join("../crates/guard/src/injection/weights.bin");
            return Ok(std::fs::write(weights, *fit(&load_all()?))?);
        }
        _ => return Err(USAGE.into()),
    };
    Ok(write!(std::io::stdout(), "{estimate}")?)
}
