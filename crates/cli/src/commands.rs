//! Dispatches each command, and implements those that need no module of their own.

use std::path::Path;

use clap::CommandFactory as _;
use cuecard::guard::Channel;
use cuecard::inputs::TableLayout;
use cuecard::prompt::Checked;
use cuecard::{Attachment, Diagnostic, Engine, Options, Result, Settings};
use serde_json::json;

use crate::args::{BudgetFlags, Cli, Command, FileFlags, Keys};
use crate::models;
use crate::output::Output;
use crate::{Exit, compile, display, progress, run_prompt};

/// Runs the command that `cli` names, with the settings that are nearest to the files it works on.
pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let engine = |start: &Path| {
        let settings = match &cli.settings {
            Some(path) => Settings::load(path),
            None => Settings::discover(start),
        };
        settings.map(Engine::new)
    };
    let current_dir = Path::new(".");
    match &cli.command {
        Command::Compile { call, request } => {
            compile::compile(
                &engine(settings_search_path([&call.prompt]))?,
                call,
                *request,
                output,
            )?;
        }
        Command::Run { call, flags } => {
            return run_prompt::run(
                &engine(settings_search_path([&call.prompt]))?,
                call,
                flags,
                output,
            );
        }
        Command::Batch(batch) => {
            return batch.run(&engine(settings_search_path([&batch.call.prompt]))?, output);
        }
        Command::Check { path, budget, strict } => {
            return check(&engine(path)?.check_path(path, &budget.options())?, *strict, output);
        }
        Command::Count { file, file_flags } => {
            let engine = engine(current_dir)?;
            let file = file_flags.attachment(&engine, file.as_deref().unwrap_or(Path::new("-")))?;
            let count = engine.count_file(&file, &file_flags.options())?;
            output.print_result(&count, |out| writeln!(out, "{}", count.tokens))?;
            if !count.exact {
                output
                    .print_note("This is a conservative estimate, not the provider's exact count.");
            }
        }
        Command::Inspect { file, file_flags, separator, header_line, include_hidden } => {
            let engine = engine(current_dir)?;
            let layout = TableLayout {
                separator: *separator,
                header_line: *header_line,
                include_hidden: *include_hidden,
            };
            let file = Attachment { layout, ..file_flags.attachment(&engine, file)? };
            let inspection = progress::with_bar("reading", file_flags.options(), |options| {
                engine.inspect(&file, options)
            })?;
            output.print_result(&inspection, |out| display::inspection(out, &inspection))?;
            output.print_diagnostics(inspection.warnings());
        }
        Command::Scan { file, document, jsonl, encoding } => {
            let file_flags =
                FileFlags { model: None, encoding: encoding.clone(), media_type: None };
            let channel = if *document { Channel::Document } else { Channel::User };
            scan(&engine(current_dir)?, file.as_deref(), channel, *jsonl, &file_flags, output)?;
        }
        Command::Registry(command) => {
            return command.run(&engine(command.settings_search_path())?, output);
        }
        Command::Evals(command) => {
            return command.run(&engine(command.settings_search_path())?, output);
        }
        #[cfg(feature = "server")]
        Command::Serve(serve) => {
            serve.run(|| Ok(engine(current_dir)?.settings().clone()), output)?;
        }
        Command::Keys { command } => {
            command.as_ref().unwrap_or(&Keys::List).run(&engine(current_dir)?, output)?;
        }
        Command::Transfer(command) => command.run(&engine(current_dir)?, output)?,
        Command::CallLog(command) => command.run(&engine(current_dir)?, output)?,
        Command::Experiment(command) => {
            command.run(&engine(command.settings_search_path())?, output)?;
        }
        Command::Models { filter, command } => {
            models::run(&engine(current_dir)?, filter.as_deref(), command.as_ref(), output)?;
        }
        Command::Init { folder } => init(folder, output)?,
        #[cfg(feature = "server")]
        Command::Schema { openapi: true } => {
            output.print_json(&cuecard_server::openapi_document())?;
        }
        Command::Schema { .. } => output.print_json(&cuecard::prompt::prompt_schema())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "cuecard", &mut script);
            let script = String::from_utf8_lossy(&script);
            output
                .print_result(&json!({"script": script}), |out| out.write_all(script.as_bytes()))?;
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

/// Creates an example project in `dir`.
fn init(dir: &Path, output: Output) -> Result<()> {
    let created = cuecard::prompt::init(dir)?;
    let names: Vec<_> = created.iter().map(|path| path.to_string_lossy()).collect();
    output.print_result(&json!({"created": names}), |out| writeln!(out, "{}", names.join("\n")))?;
    output
        .print_note("\nNext, in that directory: cuecard compile prompt.yaml --inputs inputs.yaml");
    Ok(())
}

/// Runs the `scan` command on the file at `path`, or on standard input.
fn scan(
    engine: &Engine,
    path: Option<&Path>,
    channel: Channel,
    is_json_lines: bool,
    file_flags: &FileFlags,
    output: Output,
) -> Result<()> {
    let file = file_flags.attachment(engine, path.unwrap_or(Path::new("-")))?;
    if is_json_lines {
        return output.print_json_lines(engine.scan_lines(
            &file,
            channel,
            &file_flags.options(),
        )?);
    }
    let scan = engine.scan_file(&file, channel, &file_flags.options())?;
    output.print_result(&scan, |out| display::scan(out, &scan))?;
    output.print_diagnostics(&scan.warnings);
    Ok(())
}

/// Prints the result of the `check` command. If `strict` is set, a warning also fails it.
fn check(files: &[Checked], strict: bool, output: Output) -> Result<Exit> {
    let diagnostics: Vec<Diagnostic> =
        files.iter().flat_map(|file| file.diagnostics.clone()).collect();
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let first_error = diagnostics.iter().find(|diagnostic| diagnostic.is_error());
    let failure = if strict { first_error.or(diagnostics.first()) } else { first_error };
    let mut report =
        json!({"files": files, "errors": errors, "warnings": diagnostics.len() - errors});
    if let Some(failure) = failure {
        report["error"] = json!(failure);
    }
    output.print_diagnostics(&diagnostics);
    output.print_result(&report, |out| {
        let prompts = display::quantity(files.len(), "prompt");
        let warnings = display::quantity(diagnostics.len() - errors, "warning");
        let errors = display::quantity(errors, "error");
        writeln!(out, "{prompts} checked: {errors}, {warnings}")
    })?;
    Ok(if failure.is_some() { Exit::Rejected } else { Exit::Success })
}

impl BudgetFlags {
    pub(crate) fn options(&self) -> Options {
        Options {
            model: self.model.clone(),
            api: self.api,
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

    /// Returns the file at `path`, or the content of standard input if `path` is `-`.
    fn attachment(&self, engine: &Engine, path: &Path) -> Result<Attachment> {
        let file = match path.to_str() {
            Some("-") => engine.attach("stdin", std::io::stdin().lock())?,
            _ => Attachment::path(path),
        };
        Ok(Attachment { media_type: self.media_type.clone(), ..file })
    }
}
