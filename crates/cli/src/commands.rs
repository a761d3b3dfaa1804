//! Dispatches each command, and implements those that need no module of their own.

use std::path::Path;

use clap::CommandFactory as _;
use cuecard::guard::Channel;
use cuecard::inputs::TableLayout;
use cuecard::prompt::Checked;
use cuecard::{Attachment, Diagnostic, Engine, Options, Result, Settings};
use serde_json::json;

use crate::args::{Budget, Cli, Command, FileFlags, Keys};
use crate::output::Output;
use crate::{Exit, calls, display, progress};

pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let engine = |start: &Path| {
        let settings =
            cli.settings.as_ref().map_or_else(|| Settings::discover(start), Settings::load);
        settings.map(Engine::new)
    };
    let here = Path::new(".");
    match &cli.command {
        Command::Compile { call, request } => {
            calls::compile(&engine(settings_search_path([&call.prompt]))?, call, *request, output)?;
        }
        Command::Run { call, flags } => {
            return calls::run(&engine(settings_search_path([&call.prompt]))?, call, flags, output);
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
                output.note("This is a conservative estimate, not the provider's exact count.");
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
            let inspection = progress::with_bar("reading", reading.options(), |options| {
                engine.inspect(&file, options)
            })?;
            output.result(&inspection, |out| display::inspection(out, &inspection))?;
            output.diagnostics(inspection.warnings());
        }
        Command::Scan { file, document, jsonl, encoding } => {
            let reading = FileFlags { model: None, encoding: encoding.clone(), media_type: None };
            let channel = if *document { Channel::Document } else { Channel::User };
            scan(&engine(here)?, file.as_deref(), channel, *jsonl, &reading, output)?;
        }
        Command::Registry(command) => {
            return command.run(&engine(command.settings_search_path())?, output);
        }
        Command::Evals(command) => {
            return command.run(&engine(command.settings_search_path())?, output);
        }
        #[cfg(feature = "server")]
        Command::Serve(serve) => serve.run(|| Ok(engine(here)?.settings().clone()), output)?,
        Command::Keys { command } => {
            command.as_ref().unwrap_or(&Keys::List).run(&engine(here)?, output)?;
        }
        Command::Transfer(command) => command.run(&engine(here)?, output)?,
        Command::CallLog(command) => command.run(&engine(here)?, output)?,
        Command::Experiment(command) => {
            command.run(&engine(command.settings_search_path())?, output)?;
        }
        Command::Models { filter } => {
            let engine = engine(here)?;
            let filter = filter.as_deref().unwrap_or_default();
            let all = engine.settings().models.iter();
            let models: Vec<_> = all.filter(|model| model.id.contains(filter)).collect();
            output.result(&json!({"models": models}), |out| display::models(out, &models))?;
        }
        Command::Init { folder } => {
            let written = cuecard::prompt::init(folder)?;
            let names: Vec<_> = written.iter().map(|path| path.to_string_lossy()).collect();
            output
                .result(&json!({"created": names}), |out| writeln!(out, "{}", names.join("\n")))?;
            output.note(
                "\nNext, in that directory: cuecard compile prompt.yaml --inputs inputs.yaml",
            );
        }
        Command::Schema => output.json(&cuecard::prompt::prompt_schema())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "cuecard", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.result(&json!({"script": script}), |out| out.write_all(script.as_bytes()))?;
        }
    }
    Ok(Exit::Success)
}

/// Returns where the search for settings starts: the first reference that is a path, or the current directory.
pub(crate) fn settings_search_path<'a>(
    references: impl IntoIterator<Item = &'a String>,
) -> &'a Path {
    let path = references.into_iter().find(|reference| cuecard::registry::is_path(reference));
    Path::new(path.map_or(".", String::as_str))
}

fn scan(
    engine: &Engine,
    path: Option<&Path>,
    channel: Channel,
    is_lines: bool,
    reading: &FileFlags,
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
    let first_error = all.iter().find(|diagnostic| diagnostic.is_error());
    let failure = if strict { first_error.or(all.first()) } else { first_error };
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
    Ok(if failure.is_some() { Exit::Rejected } else { Exit::Success })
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

impl FileFlags {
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
