//! Who makes a change, and which commit a file is from. Git is asked, and may be absent.

use std::path::Path;
use std::process::{Command, Stdio};

/// Who makes a change, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Note {
    /// Default: `CUECARD_AUTHOR`, else git's `user.name`, else the system's user.
    pub author: Option<String>,
    /// The reason.
    pub message: Option<String>,
    /// Why production may be moved without the pass that its `suite` asks for.
    pub overriding: Option<String>,
}

/// A [`Note`] whose author is known. It is made before a lock is taken.
#[derive(Clone)]
pub(crate) struct Signature {
    pub(crate) overriding: Option<String>,
    pub(crate) author: String,
    pub(crate) message: Option<String>,
}

impl Note {
    pub(crate) fn sign(&self) -> Signature {
        let is_said = |text: &String| !text.trim().is_empty();
        let variable = |name| std::env::var(name).ok().filter(is_said);
        let author = (self.author.clone().filter(is_said))
            .or_else(|| variable("CUECARD_AUTHOR"))
            .or_else(|| git(Path::new(""), ["config", "user.name"]).filter(is_said))
            .or_else(|| ["USER", "USERNAME"].into_iter().find_map(variable));
        Signature {
            overriding: self.overriding.clone().filter(is_said),
            author: author.unwrap_or_else(|| "unknown".to_owned()),
            message: self.message.clone().filter(is_said),
        }
    }
}

/// The commit that is checked out in `folder`, and whether any of `files` there differs from it.
pub(super) fn commit<'a>(
    folder: &Path,
    files: impl Iterator<Item = &'a str>,
) -> Option<(String, bool)> {
    let commit = git(folder, ["rev-parse", "--verify", "HEAD"])?;
    let status = [
        "--no-optional-locks",
        "--literal-pathspecs",
        "status",
        "--porcelain",
        "--ignored",
        "--untracked-files",
        "--",
    ];
    let changes = git(folder, status.into_iter().chain(files));
    Some((commit, changes.is_none_or(|changes| !changes.is_empty())))
}

fn git<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut git = Command::new("git");
    let output = git
        .current_dir(Path::new(".").join(folder))
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
