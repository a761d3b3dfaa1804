//! Expands a directory or a glob pattern into a list of files.
//!
//! Hidden files, files that git ignores and symlinks that point outside the directory are skipped. A directory
//! that someone else filled must not be a way to send `.env` or `~/.ssh` to a provider.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cuecard_compiler::{Attachment, Origin};
use cuecard_core::{Code, Diagnostic, Limits, format_count};
use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};

/// Lists the files that `attachment` matches, sorted by path. Returns `None` if it is a single file.
pub(crate) fn list(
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
        Diagnostic::error(Code::NoFiles, format!("{name} is not a valid pattern: {}", error.kind()))
    })?;
    let matcher = glob.compile_matcher();
    let io_error = |error: &dyn std::fmt::Display| {
        Diagnostic::error(Code::Io, format!("cannot list {name}: {error}"))
    };
    let root = Path::new(".").join(root);
    let canonical_root = root.canonicalize().map_err(|error| io_error(&error))?;

    let mut matched = BTreeSet::new();
    let mut links = Vec::new();
    let mut bytes = 0;
    // Files that are safe to send but do not match the pattern.
    let mut unmatched = BTreeSet::new();
    for entry in walk(&root, &canonical_root, glob.glob()) {
        let entry = entry.map_err(|error| io_error(&error))?;
        let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        let Some(kind) = entry.file_type() else { continue };
        if !matcher.is_match(relative) {
            if kind.is_file() {
                unmatched.insert(relative.to_owned());
            }
            continue;
        }
        if kind.is_symlink() {
            links.push(relative.to_owned());
        }
        if kind.is_file() {
            // A file over the size limit is never read, so it does not count toward the total.
            let size = entry.metadata().map_err(|error| io_error(&error))?.len();
            bytes += if size > limits.file_bytes { 0 } else { size };
            matched.insert(relative.to_owned());
        }
        check_size(name, matched.len(), bytes, limits)?;
    }
    // Keep only links to unmatched files. Any other link points outside the directory, to a hidden or ignored
    // file, or to a file that is already listed.
    matched.extend(links.into_iter().filter(|link| {
        let target = root.join(link).canonicalize().unwrap_or_default();
        target.strip_prefix(&canonical_root).is_ok_and(|target| unmatched.contains(target))
    }));
    if matched.is_empty() {
        return Err(Diagnostic::error(Code::NoFiles, format!("{name} matches no files")).hint(
            "check the path; hidden files, links and files listed in `.gitignore` are skipped",
        ));
    }
    // If the path is relative to an inputs file, the attachment's name is only the last part of it.
    let depth = pattern.map_or(0, |pattern| pattern.split('/').count());
    let named_root = Path::new(name).ancestors().nth(depth).unwrap_or(Path::new(""));
    let file = |relative: PathBuf| Attachment {
        name: named_root.join(&relative).to_string_lossy().into_owned(),
        origin: Origin::Path(root.strip_prefix(".").unwrap_or(&root).join(relative)),
        is_discovered: true,
        ..attachment.clone()
    };
    Ok(Some(matched.into_iter().map(file).collect()))
}

/// Splits `path` into the directory to search and the pattern to match inside it. An existing file is never
/// treated as a pattern, even if its name is `report[1].pdf`.
fn root_and_pattern(path: &Path) -> Option<(&Path, Option<String>)> {
    if let Ok(metadata) = path.metadata() {
        return metadata.is_dir().then_some((path, None));
    }
    let root = path.ancestors().find(|dir| dir.as_os_str().is_empty() || dir.is_dir())?;
    let components: Vec<_> =
        path.strip_prefix(root).ok()?.iter().map(|component| component.to_string_lossy()).collect();
    let pattern = components.join("/");
    pattern.contains(['*', '?', '[', '{']).then_some((root, Some(pattern)))
}

/// Walks `root` as deep as `pattern` can match, skipping hidden files and those that git ignores.
fn walk(root: &Path, canonical_root: &Path, pattern: &str) -> ignore::Walk {
    // Outside a repository, a `.gitignore` in a parent directory does not apply.
    let is_in_repository = canonical_root.ancestors().any(|dir| dir.join(".git").exists());
    WalkBuilder::new(root)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        // The global ignore file differs between machines.
        .git_global(false)
        .max_depth((!pattern.contains("**")).then(|| pattern.split('/').count()))
        // The walker's own rule would let `!.env` in a `.gitignore` bring a hidden file back.
        .filter_entry(|entry: &DirEntry| !is_hidden(entry.file_name()))
        .build()
}

/// Whether `name` is a dotfile or an Office lock file (`~$…`), which Windows hides.
fn is_hidden(name: &std::ffi::OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
}

/// Fails if the directory `name` has more `files` or `bytes` than the limits allow.
fn check_size(name: &str, files: usize, bytes: u64, limits: &Limits) -> Result<(), Diagnostic> {
    let (limit, unit) = if files > limits.folder_files {
        (limits.folder_files, "files")
    } else if bytes > limits.folder_bytes {
        (limits.folder_bytes as usize, "bytes")
    } else {
        return Ok(());
    };
    let message = format!("{name} exceeds the limit of {} {unit}", format_count(limit));
    Err(Diagnostic::error(Code::FolderTooLarge, message)
        .hint(format!("narrow it with a pattern, or raise `limits.folder_{unit}` in cuecard.yaml")))
}
