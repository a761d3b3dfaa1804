//! Arguments of the prompt registry commands. Doc comments here are the help text.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cuecard::registry::PRODUCTION;

#[derive(Subcommand)]
pub(crate) enum Registry {
    /// Publish an immutable version of a prompt file, or of every prompt in a directory
    Publish {
        /// Prompt file or directory
        path: PathBuf,
        /// Point this label, such as production, at the version; can be repeated
        #[arg(long, value_name = "L")]
        label: Vec<String>,
        #[command(flatten)]
        release: ReleaseFlags,
    },
    /// Point a label at a version
    Promote {
        /// Version to promote, such as support@2 or support@staging
        #[arg(value_name = "REF")]
        prompt: String,
        /// Label to move
        #[arg(long, value_name = "L", default_value = PRODUCTION)]
        label: String,
        /// Fail unless the label currently points at this version; use `none` to require a new label
        #[arg(long, value_name = "VERSION")]
        expect: Option<String>,
        #[command(flatten)]
        release: ReleaseFlags,
    },
    /// Point a label back at its previous version
    Rollback {
        /// Name of the prompt
        name: String,
        /// Label to roll back
        #[arg(long, value_name = "L", default_value = PRODUCTION)]
        label: String,
        /// Fail unless the label currently points at this version, so that a retry cannot roll back twice
        #[arg(long, value_name = "VERSION")]
        expect: Option<String>,
        #[command(flatten)]
        audit: AuditFlags,
    },
    /// Remove a label
    Unlabel {
        /// Name of the prompt
        name: String,
        /// Label to remove
        label: String,
        #[command(flatten)]
        release: ReleaseFlags,
    },
    /// Mark a version as deprecated; this also makes an archived version available again
    Deprecate(RetireArgs),
    /// Archive a version so that it is no longer served
    Archive(RetireArgs),
    /// List the published prompts, or the versions of one prompt
    List {
        /// Name of the prompt whose versions to list
        name: Option<String>,
    },
    /// Show a version's origin and files
    Show {
        /// Version to show, such as support, support@2 or support@staging
        #[arg(value_name = "REF")]
        prompt: String,
    },
    /// Show the audit log of who changed what, when and why, newest first
    Log {
        /// Show only changes to this prompt
        name: Option<String>,
    },
    /// Compare the text, tokens and cost of two prompts, and report breaking changes
    Diff {
        /// The old prompt: a file, or a published version such as support@1
        #[arg(value_name = "OLD")]
        old: String,
        /// The new prompt
        #[arg(value_name = "NEW")]
        new: String,
        /// Count tokens for this model instead of each prompt's model
        #[arg(long, value_name = "M")]
        model: Option<String>,
        /// Fail if the change can break a caller or removes a guardrail
        #[arg(long)]
        strict: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Transfer {
    /// Export the whole database as JSON Lines
    Export {
        /// File to create, which must not already exist; writes to standard output if omitted or `-`
        file: Option<PathBuf>,
    },
    /// Import an export into an empty database
    Import {
        /// File to import; reads standard input if omitted or `-`
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct RetireArgs {
    /// The version, such as support@1
    #[arg(value_name = "REF")]
    pub(crate) prompt: String,
    #[command(flatten)]
    pub(crate) audit: AuditFlags,
}

#[derive(Args)]
pub(crate) struct ReleaseFlags {
    #[command(flatten)]
    pub(crate) audit: AuditFlags,
    /// Proceed without passing the release gate for production, and log this reason
    #[arg(long = "override", value_name = "REASON")]
    pub(crate) override_reason: Option<String>,
}

#[derive(Args)]
pub(crate) struct AuditFlags {
    /// Reason for the change, recorded in the audit log
    #[arg(long, short, value_name = "M")]
    pub(crate) message: Option<String>,
    /// Author of the change. Default: CUECARD_AUTHOR, or else git's user.name
    #[arg(long, value_name = "NAME")]
    pub(crate) author: Option<String>,
}
