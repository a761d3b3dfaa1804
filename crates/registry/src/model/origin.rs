//! The origin of a change: its author and its git commit. Git is used if it is installed.

use std::path::Path;
use std::process::{Command, Stdio};

/// Who makes a change, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AuditInfo {
    /// The author. Defaults to `CUECARD_AUTHOR`, then git's `user.name`, then the operating system's user name.
    pub author: Option<String>,
    /// The reason for the change.
    pub message: Option<String>,
    /// The reason for overriding the release gate, which moves production without a passing run of its `suite`.
    pub override_reason: Option<String>,
}

/// An [`AuditInfo`] with its author resolved. Resolving may run git, so it is done before any lock is taken.
#[derive(Clone)]
pub(crate) struct ResolvedAuditInfo {
    pub(crate) override_reason: Option<String>,
    pub(crate) author: String,
    pub(crate) message: Option<String>,
}

impl AuditInfo {
    pub(crate) fn resolve(&self) -> ResolvedAuditInfo {
        let is_nonblank = |text: &String| !text.trim().is_empty();
        let variable = |name| std::env::var(name).ok().filter(is_nonblank);
        let author = (self.author.clone().filter(is_nonblank))
            .or_else(|| variable("CUECARD_AUTHOR"))
            .or_else(|| git(Path::new(""), ["config", "user.name"]).filter(is_nonblank))
            .or_else(|| ["USER", "USERNAME"].into_iter().find_map(variable));
        ResolvedAuditInfo {
            override_reason: self.override_reason.clone().filter(is_nonblank),
            author: author.unwrap_or_else(|| "unknown".to_owned()),
            message: self.message.clone().filter(is_nonblank),
        }
    }
}

/// The git commit that a prompt was published from.
pub(crate) struct GitCommit {
    pub(crate) hash: String,
    /// Whether any of the prompt's files differ from the commit.
    pub(crate) is_dirty: bool,
}

impl GitCommit {
    /// Returns the commit that is checked out in `dir`, and compares `files` with it.
    pub(crate) fn current<'a>(dir: &Path, files: impl Iterator<Item = &'a str>) -> Option<Self> {
        let hash = git(dir, ["rev-parse", "--verify", "HEAD"])?;
        let status = [
            "--no-optional-locks",
            "--literal-pathspecs",
            "status",
            "--porcelain",
            "--ignored",
            "--untracked-files",
            "--",
        ];
        let changes = git(dir, status.into_iter().chain(files));
        Some(Self { hash, is_dirty: changes.is_none_or(|changes| !changes.is_empty()) })
    }
}

fn git<'a>(dir: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut git = Command::new("git");
    let output = git
        .current_dir(Path::new(".").join(dir))
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
