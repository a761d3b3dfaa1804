//! The commands that use the store, and their flags. The comments here are the help text.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cuecard::registry::{Note, PRODUCTION};

#[derive(Subcommand)]
pub(crate) enum Registry {
    /// Store an immutable version of a prompt file, or of every prompt below a folder
    Publish {
        /// The prompt file or the folder
        path: PathBuf,
        /// Point this label at it, such as production; may be repeated
        #[arg(long, value_name = "L")]
        label: Vec<String>,
        #[command(flatten)]
        why: Release,
    },
    /// Point a label at a version
    Promote {
        /// The version, such as support@2 or support@staging
        #[arg(value_name = "REF")]
        prompt: String,
        /// The label
        #[arg(long, value_name = "L", default_value = PRODUCTION)]
        label: String,
        /// Fail unless the label points at this version now; `none` if it must not exist yet
        #[arg(long, value_name = "VERSION")]
        expect: Option<String>,
        #[command(flatten)]
        why: Release,
    },
    /// Point a label at the version that it had before
    Rollback {
        /// The prompt's name
        name: String,
        /// The label
        #[arg(long, value_name = "L", default_value = PRODUCTION)]
        label: String,
        /// Fail unless the label points at this version now, so that a retry cannot roll back twice
        #[arg(long, value_name = "VERSION")]
        expect: Option<String>,
        #[command(flatten)]
        why: Why,
    },
    /// Remove a label
    Unlabel {
        /// The prompt's name
        name: String,
        /// The label
        label: String,
        #[command(flatten)]
        why: Release,
    },
    /// Mark a version as one to move away from; an archived one is served again
    Deprecate(Retiring),
    /// Stop a version from being served
    Archive(Retiring),
    /// List the published prompts, or the versions of one
    List {
        /// The prompt's name
        name: Option<String>,
    },
    /// Show a version: where it came from, and its files
    Show {
        /// The version, such as support, support@2 or support@staging
        #[arg(value_name = "REF")]
        prompt: String,
    },
    /// Show who changed what, when and why, the newest first
    Log {
        /// Only for the prompt of this name
        name: Option<String>,
    },
    /// Compare two prompts: their text, tokens and cost, and what the change can break
    Diff {
        /// The prompt before: a file, or a published one such as support@1
        #[arg(value_name = "OLD")]
        old: String,
        /// The prompt after
        #[arg(value_name = "NEW")]
        new: String,
        /// Count tokens for this model, in place of each prompt's own
        #[arg(long, value_name = "M")]
        model: Option<String>,
        /// Fail if the change can break a caller or removes a protection
        #[arg(long)]
        strict: bool,
    },
    /// Write the whole store as JSON Lines
    Export {
        /// A file that does not exist yet; standard output if it is left out or `-`
        file: Option<PathBuf>,
    },
    /// Fill an empty store from an export
    Import {
        /// The export; standard input if it is left out or `-`
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct Retiring {
    /// The version, such as support@1
    #[arg(value_name = "REF")]
    pub(crate) prompt: String,
    #[command(flatten)]
    pub(crate) why: Why,
}

#[derive(Args)]
pub(crate) struct Release {
    #[command(flatten)]
    why: Why,
    /// Go ahead without the pass that production's suite asks for, and log this reason
    #[arg(long = "override", value_name = "REASON")]
    overriding: Option<String>,
}

impl Release {
    pub(crate) fn note(&self) -> Note {
        Note { overriding: self.overriding.clone(), ..self.why.note() }
    }
}

#[derive(Args)]
pub(crate) struct Why {
    /// The reason, for the log
    #[arg(long, short, value_name = "M")]
    message: Option<String>,
    /// Who does it. Default: CUECARD_AUTHOR, else git's user.name
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

impl Why {
    pub(crate) fn note(&self) -> Note {
        Note { author: self.author.clone(), message: self.message.clone(), overriding: None }
    }
}
