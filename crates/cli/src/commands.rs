//! Each command: convert, call, convert back.

use std::path::Path;

use clap::CommandFactory as _;
use cuecard::guard::Channel;
use cuecard::inputs::TableLayout;
use cuecard::prompt::Checked;
use cuecard::{Attachment, Diagnostic, Engine, Options, Result, Settings};
use serde_json::json;

use crate::args::{Budget, Cli, Command, Keys, Reading};
use crate::output::Output;
use crate::{Exit, calls, display, progress};

pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let engine = |near: &Path| {
        let settings =
            cli.settings.as_ref().map_or_else(|| Settings::discover(near), Settings::load);
        settings.map(Engine::new)
    };
    let here = Path::new(".");
    match &cli.command {
        Command::Compile { call, request } => {
            calls::compile(&engine(near([&call.prompt]))?, call, *request, output)?;
        }
        Command::Run { call, sending } => {
            return calls::run(&engine(near([&call.prompt]))?, call, sending, output);
        }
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
        Command::Inspect { file, reading, separator, header_line, include_hidden } => {
            let engine = engine(here)?;
            let layout = TableLayout {
                separator: *separator,
                header_line: *header_line,
                include_hidden: *include_hidden,
            };
            let file = Attachment { layout, ..reading.attachment(&engine, file)? };
            let inspection = progress::shown("reading", reading.options(), |options| {
                engine.inspect(&file, options)
            })?;
            output.result(&inspection, |out| display::inspection(out, &inspection))?;
            output.diagnostics(inspection.warnings());
        }
        Command::Scan { file, document, jsonl, encoding } => {
            let reading = Reading { model: None, encoding: encoding.clone(), media_type: None };
            let channel = if *document { Channel::Document } else { Channel::Typed };
            scan(&engine(here)?, file.as_deref(), (channel, *jsonl), &reading, output)?;
        }
        Command::Registry(command) => return command.run(&engine(command.near())?, output),
        Command::Evals(command) => return command.run(&engine(command.near())?, output),
        Command::Serve(serve) => serve.run(|| Ok(engine(here)?.settings().clone()), output)?,
        Command::Keys { command } => {
            command.as_ref().unwrap_or(&Keys::List).run(&engine(here)?, output)?;
        }
        Command::Traffic(command) => command.run(&engine(command.near())?, output)?,
        Command::Models { filter } => {
            let (engine, filter) = (engine(here)?, filter.as_deref().unwrap_or_default());
            let all = engine.settings().models.iter();
            let models: Vec<_> = all.filter(|card| card.id.contains(filter)).collect();
            output.result(&json!({"models": models}), |out| display::models(out, &models))?;
        }
        Command::Init { folder } => {
            let written = cuecard::prompt::init(folder)?;
            let names: Vec<_> = written.iter().map(|path| path.to_string_lossy()).collect();
            output
                .result(&json!({"created": names}), |out| writeln!(out, "{}", names.join("\n")))?;
            output.note("\nNext, in that folder: cuecard compile prompt.yaml --inputs inputs.yaml");
        }
        Command::Schema => output.json(&cuecard::prompt::prompt_schema())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "cuecard", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.result(&json!({"script": script}), |out| out.write_all(script.as_bytes()))?;
        }
    }
    Ok(Exit::Done)
}

/// Where the search for settings starts: at the first of `references` that is a file.
pub(crate) fn near<'a>(references: impl IntoIterator<Item = &'a String>) -> &'a Path {
    Path::new(
        references
            .into_iter()
            .find(|one| cuecard::registry::is_path(one))
            .map_or(".", String::as_str),
    )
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
    pub(crate) fn options(&self) -> Options {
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
