//! The `compile` command, and the loading of a prompt and its inputs, which `run` shares.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;

use cuecard::registry::Served;
use cuecard::{Attachment, Diagnostic, Engine, Inputs, Manifest, Options, Prompt, Result};

use crate::args::PromptArgs;
use crate::output::Output;
use crate::{display, progress};

impl PromptArgs {
    /// Loads the prompt and its inputs, and builds the options. In a running A/B test, the user ID `unit` selects the
    /// variant.
    pub(crate) fn load(
        &self,
        engine: &Engine,
        unit: Option<&str>,
    ) -> Result<(Arc<Prompt>, Inputs, Options)> {
        let Served { prompt, attribution, warnings, .. } = engine.serve(&self.prompt, unit)?;
        // The JSON result has no field for these warnings, so they always go to standard error.
        Output { json: false }.print_diagnostics(&warnings);
        let mut inputs = match &self.inputs {
            Some(path) => engine.load_inputs(&prompt, path)?,
            None => Inputs::new(),
        };
        for (name, text) in &self.set {
            inputs = inputs.set_unparsed(name, text);
        }
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (name, path) in &self.file {
            files.entry(name).or_default().push(Attachment::path(path));
        }
        for (name, attachments) in files {
            inputs = inputs.files(name, attachments);
        }
        let options = Options {
            grants: self.grant.clone(),
            encoding: self.encoding.clone(),
            record: Some(attribution),
            ..self.budget.options()
        };
        Ok((prompt, inputs, options))
    }
}

/// Collects the warnings in `manifests`, without duplicates.
pub(crate) fn unique_warnings<'a>(
    manifests: impl Iterator<Item = &'a Manifest>,
) -> Vec<Diagnostic> {
    let mut seen = BTreeSet::new();
    let warnings = manifests.flat_map(|manifest| &manifest.warnings);
    warnings.filter(|warning| seen.insert(&warning.message)).cloned().collect()
}

/// Compiles the prompt and prints the result. With `body_only`, prints only the JSON request body.
pub(crate) fn compile(
    engine: &Engine,
    call: &PromptArgs,
    body_only: bool,
    output: Output,
) -> Result<()> {
    let (prompt, inputs, options) = call.load(engine, None)?;
    let results = progress::with_bar("compiling", options, |options| {
        engine.compile_all(&prompt, &inputs, options)
    })?;
    let bodies: Vec<_> = results.iter().map(|compiled| &compiled.request).collect();
    let write_text = |out: &mut dyn Write| {
        for (index, compiled) in results.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            display::compiled(out, compiled)?;
        }
        Ok(())
    };
    // The JSON shape depends on whether the prompt can split, not on how many requests these inputs need.
    match (body_only, prompt.is_split()) {
        (true, true) => output.print_json(&bodies),
        (true, false) => output.print_json(&bodies[0]),
        (false, true) => output.print_result(&BTreeMap::from([("requests", &results)]), write_text),
        (false, false) => output.print_result(&results[0], write_text),
    }?;
    // A request body has no field for warnings, so they go to standard error.
    Output { json: output.json && !body_only }
        .print_diagnostics(&unique_warnings(results.iter().map(|compiled| &compiled.manifest)));
    Ok(())
}
