//! The files that a folder or a pattern stands for.
//!
//! What is hidden or ignored by git stays out, and so does what a link outside leads to: a folder that
//! someone else filled must not be a way to send `.env` or `~/.ssh` to a provider.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cuecard_compiler::{Attachment, Origin};
use cuecard_core::{Code, Diagnostic, Limits, format_count};
use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};

/// The files of `attachment` in order of their paths, unless it is one file.
pub fn list(
    attachment: &Attachment,
    limits: &Limits,
) -> Result<Option<Vec<Attachment>>, Diagnostic> {
    let Origin::Path(path) = &attachment.origin else { return Ok(None) };
    let Some((root, pattern)) = root_and_pattern(path) else { return Ok(None) };
    let name = &attachment.name;
    let glob = GlobBuilder::new(pattern.as_deref().unwrap_or("**"))
        .literal_separator(true)
        .case_insensitive(true)
        .build();
    let glob = glob.map_err(|error| {
        Diagnostic::error(Code::NoFiles, format!("{name} is no pattern: {}", error.kind()))
    })?;
    let matcher = glob.compile_matcher();
    let failure = |error: &dyn std::fmt::Display| {
        Diagnostic::error(Code::Io, format!("cannot list {name}: {error}"))
    };
    let root = Path::new(".").join(root);
    let real_root = root.canonicalize().map_err(|error| failure(&error))?;

    let (mut found, mut links, mut bytes) = (BTreeSet::new(), Vec::new(), 0);
    // The files that could be sent, had the pattern asked for them.
    let mut passed = BTreeSet::new();
    for entry in walk(&root, &real_root, glob.glob()) {
        let entry = entry.map_err(|error| failure(&error))?;
        let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        let Some(kind) = entry.file_type() else { continue };
        if !matcher.is_match(relative) {
            passed.extend(kind.is_file().then(|| relative.to_owned()));
            continue;
        }
        links.extend(kind.is_symlink().then(|| relative.to_owned()));
        if kind.is_file() {
            // One that is too large is never read.
            let size = entry.metadata().map_err(|error| failure(&error))?.len();
            bytes += if size > limits.file_bytes { 0 } else { size };
            found.insert(relative.to_owned());
        }
        check_size(name, found.len(), bytes, limits)?;
    }
    // Any other link leads outside, to what is hidden or ignored, or to a file that is there already.
    found.extend(links.into_iter().filter(|link| {
        let target = root.join(link).canonicalize().unwrap_or_default();
        target.strip_prefix(&real_root).is_ok_and(|target| passed.contains(target))
    }));
    if found.is_empty() {
        return Err(Diagnostic::error(Code::NoFiles, format!("{name} stands for no file"))
            .hint("check the path; hidden files, links and what `.gitignore` names are left out"));
    }
    // Its name is the end of its path, where that is relative to an inputs file.
    let depth = pattern.map_or(0, |pattern| pattern.split('/').count());
    let named_root = Path::new(name).ancestors().nth(depth).unwrap_or(Path::new(""));
    let file = |relative: PathBuf| Attachment {
        name: named_root.join(&relative).to_string_lossy().into_owned(),
        origin: Origin::Path(root.strip_prefix(".").unwrap_or(&root).join(relative)),
        is_found: true,
        ..attachment.clone()
    };
    Ok(Some(found.into_iter().map(file).collect()))
}

/// The folder to search, and the pattern to match below it. A file that exists is never a pattern,
/// though it be called `report[1].pdf`.
fn root_and_pattern(path: &Path) -> Option<(&Path, Option<String>)> {
    if let Ok(found) = path.metadata() {
        return found.is_dir().then_some((path, None));
    }
    let root = path.ancestors().find(|folder| folder.as_os_str().is_empty() || folder.is_dir())?;
    let steps: Vec<_> =
        path.strip_prefix(root).ok()?.iter().map(|step| step.to_string_lossy()).collect();
    let pattern = steps.join("/");
    pattern.contains(['*', '?', '[', '{']).then_some((root, Some(pattern)))
}

fn walk(root: &Path, real_root: &Path, pattern: &str) -> ignore::Walk {
    // Outside a repository, a `.gitignore` above the folder has nothing to do with it.
    let is_in_repository = real_root.ancestors().any(|folder| folder.join(".git").exists());
    WalkBuilder::new(root)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        // It differs from one machine to the next.
        .git_global(false)
        .max_depth((!pattern.contains("**")).then(|| pattern.split('/').count()))
        // The walker's own rule would let `!.env` in a `.gitignore` bring a hidden file back.
        .filter_entry(|entry: &DirEntry| !is_hidden(entry.file_name()))
        .build()
}

/// Office marks an open document with a file whose name starts with `~$`, and which Windows hides.
fn is_hidden(name: &std::ffi::OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
}

fn check_size(name: &str, files: usize, bytes: u64, limits: &Limits) -> Result<(), Diagnostic> {
    let (limit, unit) = match (files > limits.folder_files, bytes > limits.folder_bytes) {
        (true, _) => (limits.folder_files, "files"),
        (_, true) => (limits.folder_bytes as usize, "bytes"),
        _ => return Ok(()),
    };
    let message = format!("{name} holds over the limit of {} {unit}", format_count(limit));
    Err(Diagnostic::error(Code::FolderTooLarge, message)
        .hint(format!("narrow it with a pattern, or raise `limits.folder_{unit}` in cuecard.yaml")))
}
