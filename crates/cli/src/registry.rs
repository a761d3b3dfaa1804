//! The prompt registry commands, such as `publish`, `promote` and `diff`.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use cuecard::registry::{LabelChange, Version};
use cuecard::store::Paging;
use cuecard::{Code, Diagnostic, Engine, Options, Result};
use serde_json::json;

use crate::Exit;
use crate::args::Registry;
use crate::display::{self, quantity};
use crate::output::Output;

impl Registry {
    /// Returns the path where the search for settings starts.
    pub(crate) fn settings_search_path(&self) -> &Path {
        match self {
            Self::Publish { path, .. } => path,
            Self::Diff { old, new, .. } => crate::commands::settings_search_path([new, old]),
            _ => Path::new("."),
        }
    }

    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let moved = |moved: LabelChange| {
            output.diagnostics(&moved.warnings);
            output.result(&moved, |out| display::moved(out, &moved))
        };
        let retired = |version: Version| {
            output.result(&version, |out| {
                writeln!(out, "{}@{} is {}", version.name, version.version, version.status)
            })
        };
        match self {
            Self::Publish { path, label, audit } => {
                let labels: Vec<_> = label.iter().map(String::as_str).collect();
                let all = engine.publish(path, &labels, &audit.note())?;
                for published in &all {
                    for moved in &published.labels {
                        output.diagnostics(&moved.warnings);
                    }
                    output.diagnostics(&published.warnings);
                }
                // The JSON shape depends on whether the path is a directory, not on how many prompts it has.
                let json = if path.is_dir() { json!({"published": all}) } else { json!(all[0]) };
                output.result(&json, |out| {
                    for version in &all {
                        display::published(out, version)?;
                    }
                    Ok(())
                })?;
                output.note(&format!("In {}.", engine.settings().store));
            }
            Self::Promote { prompt, label, expect, audit } => {
                moved(engine.promote_expecting(
                    prompt,
                    label,
                    expect.as_deref(),
                    &audit.note(),
                )?)?;
            }
            Self::Rollback { name, label, expect, audit } => {
                moved(engine.rollback_expecting(name, label, expect.as_deref(), &audit.note())?)?;
            }
            Self::Unlabel { name, label, audit } => {
                moved(engine.unlabel(name, label, &audit.note())?)?;
            }
            Self::Deprecate(args) => retired(engine.deprecate(&args.prompt, &args.audit.note())?)?,
            Self::Archive(args) => retired(engine.archive(&args.prompt, &args.audit.note())?)?,
            Self::List { name: None } => {
                output.page(
                    "prompts",
                    &engine.find_prompts("", Paging::ALL)?,
                    display::prompts,
                    engine,
                )?;
            }
            Self::List { name: Some(name) } => {
                output.page(
                    "versions",
                    &engine.versions_page(name, Paging::ALL)?,
                    display::versions,
                    engine,
                )?;
            }
            Self::Log { name } => {
                output.page(
                    "events",
                    &engine.log_page(name.as_deref(), Paging::ALL)?,
                    display::log,
                    engine,
                )?;
            }
            Self::Show { prompt } => {
                let shown = engine.show(prompt)?;
                output.result(&shown, |out| display::shown(out, &shown))?;
            }
            Self::Diff { old, new, model, strict } => {
                let diff = engine.diff(
                    old,
                    new,
                    &Options { model: model.clone(), ..Options::default() },
                )?;
                let mut json = json!(diff);
                let breaking =
                    if *strict { diff.effects.iter().find(|effect| effect.breaking) } else { None };
                if let Some(effect) = breaking {
                    json["error"] = json!(Diagnostic::error(Code::BreakingChange, &effect.message));
                }
                output.result(&json, |out| display::diff(out, &diff))?;
                return Ok(if breaking.is_some() { Exit::Rejected } else { Exit::Success });
            }
            Self::Export { file } => match file_path(file.as_ref()) {
                Some(file) => print_row_count("exported", engine.export_file(file)?, output)?,
                None => drop(engine.export(&mut BufWriter::new(crate::terminal::stdout()))?),
            },
            Self::Import { file } => {
                let rows = file_path(file.as_ref()).map_or_else(
                    || engine.import(&mut io::stdin().lock()),
                    |file| engine.import_file(file),
                );
                print_row_count("imported", rows?, output)?;
            }
        }
        Ok(Exit::Success)
    }
}

fn file_path(file: Option<&PathBuf>) -> Option<&PathBuf> {
    file.filter(|file| file.as_os_str() != "-")
}

fn print_row_count(verb: &str, rows: u64, output: Output) -> Result<()> {
    output.result(&json!({"rows": rows}), |out| {
        writeln!(out, "{} {verb}", quantity(rows as usize, "row"))
    })
}
