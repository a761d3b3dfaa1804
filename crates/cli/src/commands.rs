//! Each command: convert, call, convert back.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use clap::CommandFactory as _;
use cuecard::{
    Attachment, Channel, Checked, Diagnostic, Engine, Inputs, Options, Result, Settings,
    TableLayout,
};
use serde_json::json;

use crate::args::{Budget, Cli, Command, Compile, Reading};
use crate::output::Output;
use crate::{Exit, display, progress};

pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let engine = |near: &Path| {
        let settings =
            cli.settings.as_ref().map_or_else(|| Settings::discover(near), Settings::load);
        settings.map(Engine::new)
    };
    let here = Path::new(".");
    match &cli.command {
        Command::Compile(arguments) => compile(&engine(&arguments.prompt)?, arguments, output)?,
        Command::Check { path, budget, strict } => {
            return check(&engine(path)?.check_path(path, &budget.options())?, *strict, output);
        }
        Command::Count { file, reading } => {
            let engine = engine(here)?;
            let file = reading.attachment(&engine, file.as_deref().unwrap_or(Path::new("-")))?;
            let count = engine.count_file(&file, &reading.options())?;
            output.result(&count, |out| writeln!(out, "{}", count.tokens))?;
            if !count.exact {
                output.note("This is an estimate that errs high, not the provider's own count.");
            }
        }
        Command::Inspect { file, reading, separator, header_line } => {
            let engine = engine(here)?;
            let layout = TableLayout { separator: *separator, header_line: *header_line };
            let file = Attachment { layout, ..reading.attachment(&engine, file)? };
            let inspection =
                progress::shown(reading.options(), |options| engine.inspect(&file, options))?;
            output.result(&inspection, |out| display::inspection(out, &inspection))?;
            output.diagnostics(inspection.warnings());
        }
        Command::Scan { file, document, jsonl, encoding } => {
            let reading = Reading { model: None, encoding: encoding.clone(), media_type: None };
            let channel = if *document { Channel::Document } else { Channel::Typed };
            scan(&engine(here)?, file.as_deref(), (channel, *jsonl), &reading, output)?;
        }
        Command::Models { filter } => {
            let (engine, filter) = (engine(here)?, filter.as_deref().unwrap_or_default());
            let all = engine.settings().models.iter();
            let models: Vec<_> = all.filter(|card| card.id.contains(filter)).collect();
            output.result(&json!({"models": models}), |out| display::models(out, &models))?;
        }
        Command::Init { folder } => {
            let written = cuecard::init(folder)?;
            let names: Vec<_> = written.iter().map(|path| path.to_string_lossy()).collect();
            output
                .result(&json!({"created": names}), |out| writeln!(out, "{}", names.join("\n")))?;
            output.note("\nNext, in that folder: cuecard compile prompt.yaml --inputs inputs.yaml");
        }
        Command::Schema => output.json(&cuecard::prompt_schema())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "cuecard", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.result(&json!({"script": script}), |out| out.write_all(script.as_bytes()))?;
        }
    }
    Ok(Exit::Done)
}

fn compile(engine: &Engine, arguments: &Compile, output: Output) -> Result<()> {
    let prompt = engine.load(&arguments.prompt)?;
    let loaded = arguments.inputs.as_ref().map(|path| engine.load_inputs(&prompt, path));
    let mut inputs = loaded.unwrap_or_else(|| Ok(Inputs::new()))?;
    for (name, text) in &arguments.set {
        inputs = inputs.set_typed(name, text);
    }
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (name, path) in &arguments.file {
        files.entry(name).or_default().push(Attachment::path(path));
    }
    let inputs = files.into_iter().fold(inputs, |inputs, (name, files)| inputs.files(name, files));
    let (grants, encoding) = (arguments.grant.clone(), arguments.encoding.clone());
    let options = Options { grants, encoding, ..arguments.budget.options() };
    let all = progress::shown(options, |options| engine.compile_all(&prompt, &inputs, options))?;
    let requests: Vec<_> = all.iter().map(|compiled| &compiled.request).collect();
    let text = |out: &mut dyn Write| {
        let gap = |out: &mut dyn Write, index| if index > 0 { writeln!(out) } else { Ok(()) };
        all.iter()
            .enumerate()
            .try_for_each(|(index, one)| gap(out, index).and_then(|()| display::compiled(out, one)))
    };
    // The shape follows the prompt, and not how many requests these inputs happen to need.
    match (arguments.request, prompt.is_split()) {
        (true, true) => output.json(&requests),
        (true, false) => output.json(&requests[0]),
        (false, true) => output.result(&BTreeMap::from([("requests", &all)]), text),
        (false, false) => output.result(&all[0], text),
    }?;
    let mut seen = BTreeSet::new();
    let warnings = all.iter().flat_map(|compiled| &compiled.manifest.warnings);
    let warnings: Vec<_> =
        warnings.filter(|warning| seen.insert(&warning.message)).cloned().collect();
    // A body has no place for them.
    Output { json: output.json && !arguments.request }.diagnostics(&warnings);
    Ok(())
}

fn scan(
    engine: &Engine,
    path: Option<&Path>,
    (channel, is_lines): (Channel, bool),
    reading: &Reading,
    output: Output,
) -> Result<()> {
    let file = reading.attachment(engine, path.unwrap_or(Path::new("-")))?;
    if is_lines {
        return output.lines(engine.scan_lines(&file, channel, &reading.options())?);
    }
    let scan = engine.scan_file(&file, channel, &reading.options())?;
    output.result(&scan, |out| display::scan(out, &scan))?;
    output.diagnostics(&scan.warnings);
    Ok(())
}

fn check(files: &[Checked], strict: bool, output: Output) -> Result<Exit> {
    let all: Vec<Diagnostic> = files.iter().flat_map(|file| file.diagnostics.clone()).collect();
    let errors = all.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let failure =
        all.iter().find(|diagnostic| diagnostic.is_error()).or(all.first().filter(|_| strict));
    let mut report = json!({"files": files, "errors": errors, "warnings": all.len() - errors});
    if let Some(failure) = failure {
        report["error"] = json!(failure);
    }
    output.diagnostics(&all);
    output.result(&report, |out| {
        let [prompts, errors, warnings] =
            [(files.len(), "prompt"), (errors, "error"), (all.len() - errors, "warning")]
                .map(|(number, noun)| display::quantity(number, noun));
        writeln!(out, "{prompts} checked: {errors}, {warnings}")
    })?;
    Ok(if failure.is_some() { Exit::Refused } else { Exit::Done })
}

impl Budget {
    fn options(&self) -> Options {
        Options {
            model: self.model.clone(),
            window: self.window,
            reserve: self.reserve,
            ..Options::default()
        }
    }
}

impl Reading {
    fn options(&self) -> Options {
        Options { model: self.model.clone(), encoding: self.encoding.clone(), ..Options::default() }
    }

    fn attachment(&self, engine: &Engine, path: &Path) -> Result<Attachment> {
        let file = match path.to_str() {
            Some("-") => engine.attach("stdin", std::io::stdin().lock())?,
            _ => Attachment::path(path),
        };
        Ok(Attachment { media_type: self.media_type.clone(), ..file })
    }
}
