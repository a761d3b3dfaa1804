//! Times each feature through the Rust API. `suites/harness/interfaces.py` times the same work through Python, the
//! command line and HTTP.

use std::fs;
use std::path::Path;

use cuecard::eval::EvalOptions;
use cuecard::guard::Channel;
use cuecard::registry::AuditInfo;
use cuecard::{Attachment, Engine, Inputs, Options, Settings, block_on};

use crate::{BenchResult, Timing, time};

/// Times `feature` on each file at `paths`, in the project in the current directory.
pub(crate) fn run(feature: &str, paths: &[String]) -> BenchResult<Vec<Timing>> {
    let engine = Engine::new(Settings::discover(".")?);
    let options = &Options::default();
    let prompt = engine.resolve(if feature == "photo" { "photo@1" } else { "chat@1" })?;
    let time_file = |path: &String| {
        let bytes = fs::read(path)?;
        let text = String::from_utf8_lossy(&bytes);
        let file = Attachment::bytes(path, &*bytes);
        let inputs = match feature {
            "compile" | "run" => engine.load_inputs(&prompt, path)?,
            _ => Inputs::new().files("photo", [file.clone()]),
        };
        let audit = AuditInfo { author: Some("benchmarks".into()), ..AuditInfo::default() };
        Ok(time(|| {
            Ok(match feature {
                "compile" | "photo" => {
                    engine.compile(&prompt, &inputs, options)?.manifest.tokens.used
                }
                "count" => engine.count(&text, options)?.tokens,
                "read" => engine.inspect(&file, options)?.source.map_or(0, |source| source.len()),
                "scan" => engine.scan(&text, Channel::Document).findings.len(),
                "run" => block_on(engine.run(&prompt, &inputs, options))?.text.len(),
                "publish" => engine.publish(Path::new(path), &[], &audit)?.len(),
                "report" => engine.report(&text)?.arms.len(),
                // The remaining feature is running an eval suite.
                _ => {
                    let suite = engine.load_suite(path, options)?;
                    engine.evaluate(&suite, &EvalOptions::default())?.summary.passed
                }
            })
        })?)
    };
    paths.iter().map(time_file).collect()
}
