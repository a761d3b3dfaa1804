//! The commands of the registry: convert, call, convert back.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use cuecard::registry::{Moved, Version};
use cuecard::store::Paging;
use cuecard::{Code, Diagnostic, Engine, Options, Result};
use serde_json::json;

use crate::Exit;
use crate::args::Registry;
use crate::display::{self, quantity};
use crate::output::Output;

impl Registry {
    /// The file whose project it is about, if it names one.
    pub(crate) fn near(&self) -> &Path {
        match self {
            Self::Publish { path, .. } => path,
            Self::Diff { old, new, .. } => crate::commands::near([new, old]),
            _ => Path::new("."),
        }
    }

    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let moved = |moved: Moved| {
            output.diagnostics(&moved.warnings);
            output.result(&moved, |out| display::moved(out, &moved))
        };
        let retired = |one: Version| {
            output
                .result(&one, |out| writeln!(out, "{}@{} is {}", one.name, one.version, one.status))
        };
        match self {
            Self::Publish { path, label, why } => {
                let labels = Vec::from_iter(label.iter().map(String::as_str));
                let all = engine.publish(path, &labels, &why.note())?;
                let warnings = all.iter().flat_map(|one| {
                    one.labels.iter().map(|moved| &moved.warnings).chain([&one.warnings])
                });
                warnings.for_each(|warnings| output.diagnostics(warnings));
                // The shape follows the argument, and not how many prompts a folder happens to have.
                let json = if path.is_dir() { json!({"published": all}) } else { json!(all[0]) };
                output.result(&json, |out| {
                    all.iter().try_for_each(|one| display::published(out, one))
                })?;
                output.note(&format!("In {}.", engine.settings().store));
            }
            Self::Promote { prompt, label, expect, why } => {
                moved(engine.promote_expecting(prompt, label, expect.as_deref(), &why.note())?)?;
            }
            Self::Rollback { name, label, expect, why } => {
                moved(engine.rollback_expecting(name, label, expect.as_deref(), &why.note())?)?;
            }
            Self::Unlabel { name, label, why } => {
                moved(engine.unlabel(name, label, &why.note())?)?;
            }
            Self::Deprecate(one) => retired(engine.deprecate(&one.prompt, &one.why.note())?)?,
            Self::Archive(one) => retired(engine.archive(&one.prompt, &one.why.note())?)?,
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
                let (mut json, breaking) =
                    (json!(diff), diff.effects.iter().find(|effect| effect.breaking && *strict));
                if let Some(effect) = breaking {
                    json["error"] = json!(Diagnostic::error(Code::BreakingChange, &effect.message));
                }
                output.result(&json, |out| display::diff(out, &diff))?;
                return Ok(if breaking.is_some() { Exit::Refused } else { Exit::Done });
            }
            Self::Export { file } => match named(file.as_ref()) {
                Some(file) => transferred("exported", engine.export_file(file)?, output)?,
                None => drop(engine.export(&mut BufWriter::new(crate::terminal::stdout()))?),
            },
            Self::Import { file } => {
                let rows = named(file.as_ref()).map_or_else(
                    || engine.import(&mut io::stdin().lock()),
                    |file| engine.import_file(file),
                );
                transferred("imported", rows?, output)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn named(file: Option<&PathBuf>) -> Option<&PathBuf> {
    file.filter(|file| file.as_os_str() != "-")
}

fn transferred(verb: &str, rows: u64, output: Output) -> Result<()> {
    output.result(&json!({"rows": rows}), |out| {
        writeln!(out, "{} {verb}", quantity(rows as usize, "row"))
    })
}
