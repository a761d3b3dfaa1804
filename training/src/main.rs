//! Trains the guard's classifier, or prints the accuracy tables of `docs/guard-accuracy.md`, which
//! describes the commands.

use std::error::Error;
use std::io::Write as _;
use std::path::Path;

use cuecard_training::{Estimate, Split, fit, load};

const USAGE: &str = "usage: cuecard-training validate|train|test DIR, where DIR contains the \
                     public .jsonl files";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [command, dir] = &arguments[..] else { return Err(USAGE.into()) };
    let dir = Path::new(dir);
    let load_all = || load(dir, &[Split::Validation, Split::HeldOut]);
    let mut out = std::io::stdout();
    match &**command {
        "validate" => {
            let rows = load(dir, &[Split::Validation])?;
            writeln!(out, "{}", Estimate::public(&rows, Split::Validation))?;
            write!(out, "{}", Estimate::model_labelled(&rows))?;
        }
        "test" => write!(out, "{}", Estimate::public(&load_all()?, Split::HeldOut))?,
        "train" => {
            let crate_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
            let weights = crate_dir.join("../crates/guard/src/injection/weights.bin");
            std::fs::write(weights, &fit(&load_all()?)[..])?;
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
