//! The Rust column of the table of features. `suites/harness/interfaces.py` does the same work in
//! the other three ways.

use std::fs;
use std::path::Path;

use cuecard::eval::EvalOptions;
use cuecard::guard::Channel;
use cuecard::registry::AuditInfo;
use cuecard::{Attachment, Engine, Inputs, Options, Settings, block_on};

use crate::{Outcome, Timing, time};

/// Times `feature` on each file at `paths`, in the project that is the current folder.
pub(crate) fn run(feature: &str, paths: &[String]) -> Outcome<Vec<Timing>> {
    let (engine, options) = (Engine::new(Settings::discover(".")?), &Options::default());
    let prompt =
        engine.resolve(&format!("{}@1", if feature == "photo" { "photo" } else { "chat" }))?;
    let call = |path: &String| {
        let bytes = fs::read(path)?;
        let (text, file) = (String::from_utf8_lossy(&bytes), Attachment::bytes(path, &*bytes));
        let inputs = match feature {
            "compile" | "run" => engine.load_inputs(&prompt, path)?,
            _ => Inputs::new().files("photo", [file.clone()]),
        };
        let note = AuditInfo { author: Some("benchmarks".into()), ..AuditInfo::default() };
        Ok(time(|| {
            Ok(match feature {
                "compile" | "photo" => {
                    engine.compile(&prompt, &inputs, options)?.manifest.tokens.used
                }
                "count" => engine.count(&text, options)?.tokens,
                "read" => engine.inspect(&file, options)?.source.map_or(0, |source| source.len()),
                "scan" => engine.scan(&text, Channel::Document).findings.len(),
                "run" => block_on(engine.run(&prompt, &inputs, options))?.text.len(),
                "publish" => engine.publish(Path::new(path), &[], &note)?.len(),
                "report" => engine.report(&text)?.arms.len(),
                _ => {
                    engine
                        .evaluate(&engine.load_suite(path, options)?, &EvalOptions::default())?
                        .summary
                        .passed
                }
            })
        })?)
    };
    paths.iter().map(call).collect()
}
