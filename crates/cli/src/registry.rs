//! The prompt registry commands, such as `publish`, `promote` and `diff`.

use std::path::Path;

use cuecard::registry::{Diff, LabelChange, Version};
use cuecard::{Code, Diagnostic, Result};
use cuecard_api::Backend;
use cuecard_api::operations::{
    Archive, Deprecate, DiffPrompts, GetVersion, ListEvents, ListPrompts, ListVersions, Promote,
    Publish, PublishResponse, Rollback, Unlabel,
};
use serde_json::json;

use crate::args::Registry;
use crate::output::Output;
use crate::requests::{fetch_list, perform, perform_as};
use crate::{Exit, display};

impl Registry {
    /// Returns the path where the search for settings starts.
    pub(crate) fn settings_search_path(&self) -> &Path {
        match self {
            Self::Publish { path, .. } => path,
            Self::Diff { old, new, .. } => crate::commands::settings_search_path([new, old]),
            _ => Path::new("."),
        }
    }

    pub(crate) fn run(&self, backend: &impl Backend, output: Output) -> Result<Exit> {
        match self {
            Self::Publish { path, label, release } => {
                let request = Publish {
                    path: Some(path.clone()),
                    labels: label.clone(),
                    message: release.audit.message.clone(),
                    override_reason: release.override_reason.clone(),
                    ..Publish::default()
                };
                print_published(&perform_as(backend, &release.audit, request)?, output)?;
                output.print_note(&format!("In {}.", backend.location()));
            }
            Self::Promote { prompt, label, expect, release } => {
                let request = Promote {
                    expect: expect.clone(),
                    message: release.audit.message.clone(),
                    override_reason: release.override_reason.clone(),
                    ..Promote::new(prompt, label)?
                };
                print_label_change(&perform_as(backend, &release.audit, request)?, output)?;
            }
            Self::Rollback { name, label, expect, audit } => {
                let request = Rollback {
                    name: name.clone(),
                    label: label.clone(),
                    expect: expect.clone(),
                    message: audit.message.clone(),
                };
                print_label_change(&perform_as(backend, audit, request)?, output)?;
            }
            Self::Unlabel { name, label, release } => {
                let request = Unlabel {
                    name: name.clone(),
                    label: label.clone(),
                    message: release.audit.message.clone(),
                    override_reason: release.override_reason.clone(),
                };
                print_label_change(&perform_as(backend, &release.audit, request)?, output)?;
            }
            Self::Deprecate(args) => {
                let request =
                    Deprecate { prompt: args.prompt.clone(), message: args.audit.message.clone() };
                print_status(&perform_as(backend, &args.audit, request)?, output)?;
            }
            Self::Archive(args) => {
                let request =
                    Archive { prompt: args.prompt.clone(), message: args.audit.message.clone() };
                print_status(&perform_as(backend, &args.audit, request)?, output)?;
            }
            Self::List { name: None } => {
                let request = |limit, after| ListPrompts { search: String::new(), limit, after };
                let prompts = fetch_list(backend, None, request)?;
                output.print_page("prompts", &prompts, display::prompts, backend)?;
            }
            Self::List { name: Some(name) } => {
                let request = |limit, after| ListVersions { name: name.clone(), limit, after };
                let versions = fetch_list(backend, None, request)?;
                output.print_page("versions", &versions, display::versions, backend)?;
            }
            Self::Log { name } => {
                let request = |limit, after| ListEvents { name: name.clone(), limit, after };
                let events = fetch_list(backend, None, request)?;
                output.print_page("events", &events, display::log, backend)?;
            }
            Self::Show { prompt } => {
                let version = perform(backend, GetVersion { prompt: prompt.clone() })?;
                output.print_result(&version, |out| display::version_with_files(out, &version))?;
            }
            Self::Diff { old, new, model, strict } => {
                let request =
                    DiffPrompts { old: old.clone(), new: new.clone(), model: model.clone() };
                return print_diff(&perform(backend, request)?, *strict, output);
            }
        }
        Ok(Exit::Success)
    }
}

fn print_published(response: &PublishResponse, output: Output) -> Result<()> {
    for version in response.versions() {
        for change in &version.labels {
            output.print_diagnostics(&change.warnings);
        }
        output.print_diagnostics(&version.warnings);
    }
    output.print_result(response, |out| {
        for version in response.versions() {
            display::published(out, version)?;
        }
        Ok(())
    })
}

fn print_label_change(change: &LabelChange, output: Output) -> Result<()> {
    output.print_diagnostics(&change.warnings);
    output.print_result(change, |out| display::label_change(out, change))
}

fn print_status(version: &Version, output: Output) -> Result<()> {
    output.print_result(version, |out| {
        writeln!(out, "{}@{} is {}", version.name, version.version, version.status)
    })
}

/// Prints `diff`. If `is_strict` is set, a breaking change is an error.
fn print_diff(diff: &Diff, is_strict: bool, output: Output) -> Result<Exit> {
    let mut json = json!(diff);
    let mut exit = Exit::Success;
    if is_strict && let Some(effect) = diff.effects.iter().find(|effect| effect.breaking) {
        json["error"] = json!(Diagnostic::error(Code::BreakingChange, &effect.message));
        exit = Exit::Rejected;
    }
    output.print_result(&json, |out| display::diff(out, diff))?;
    Ok(exit)
}
