//! Attaching directories and glob patterns.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use cuecard::{Attachment, Engine, Inputs, Options, Progress, Result, Settings};
use tempfile::TempDir;

use crate::{prompt, with_budget};

/// Creates files that each contain their own name, except that a `.gitignore` contains `ignored`.
fn directory_with(names: &[&str], ignored: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for name in names {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, if name.ends_with(".gitignore") { ignored } else { name }).unwrap();
    }
    dir
}

/// Attaches `path`, and returns the names of the files that were read.
fn sources_with(engine: &Engine, path: &Path, options: &Options) -> Result<Vec<String>> {
    let prompt =
        prompt("inputs: {f: {type: files, trusted: true}}\nsections: [{from: f, priority: 1}]");
    let inputs = Inputs::new().files("f", [Attachment::path(path)]);
    let items = engine.compile(&prompt, &inputs, options)?.manifest.pieces;
    let mut names: Vec<_> = items.iter().map(|item| item.source.to_string()).collect();
    names.dedup();
    Ok(names)
}

fn sources(path: &Path) -> Result<Vec<String>> {
    sources_with(&Engine::default(), path, &with_budget(900))
}

#[test]
fn hidden_and_ignored_files_are_skipped_unless_attached_directly() {
    let names = ["b.md", "a.md", "x.log", "out/c.md", ".env", ".ssh/key", "~$d.md", ".gitignore"];
    let dir = directory_with(&names, "*.log\nout/\n!.env\n");
    assert_eq!(sources(dir.path()).unwrap(), ["a.md", "b.md"]);
    assert_eq!(sources(&dir.path().join("x.log")).unwrap(), ["x.log"]);
}

#[test]
fn a_parent_gitignore_applies_only_in_a_repository() {
    let dir = directory_with(&["docs/a.md", "docs/b.txt", ".gitignore"], "*.txt");
    assert_eq!(sources(&dir.path().join("docs")).unwrap(), ["a.md", "b.txt"]);
    fs::create_dir(dir.path().join(".git")).unwrap();
    assert_eq!(sources(&dir.path().join("docs")).unwrap(), ["a.md"]);
}

#[test]
fn a_glob_ignores_case_and_an_existing_file_name_is_not_a_glob() {
    let dir = directory_with(&["a.MD", "b.txt", "deep/er/c.md", "d[1].txt", "d1.txt"], "");
    let matches = |pattern| sources(&dir.path().join(pattern));
    assert_eq!(matches("*.md").unwrap(), ["a.MD"]);
    assert_eq!(matches("**/*.md").unwrap(), ["a.MD", "c.md"]);
    assert_eq!(matches("d[1].txt").unwrap(), ["d[1].txt"]);
    assert_eq!(matches("*.pdf").unwrap_err().first().code, "no-files");
}

#[cfg(unix)]
#[test]
fn symlinks_to_hidden_ignored_or_outside_files_are_skipped() {
    let names = ["secret.md", "in/a.txt", "in/.env", "in/x.log", "in/.gitignore"];
    let dir = directory_with(&names, "*.log");
    let inside = dir.path().join("in");
    for (target, link) in [
        ("../secret.md", "1.md"),
        (".env", "2.md"),
        ("x.log", "3.md"),
        ("..", "up"),
        ("a.txt", "4.md"),
    ] {
        std::os::unix::fs::symlink(target, inside.join(link)).unwrap();
    }
    assert_eq!(sources(&inside).unwrap(), ["a.txt"]);
    assert_eq!(sources(&inside.join("**/*.md")).unwrap(), ["4.md"]);
}

#[test]
fn too_many_files_or_bytes_are_rejected() {
    let dir = directory_with(&["a.md", "b.md", "c.md"], "");
    for limit in ["folder_files: 2", "folder_bytes: 11"] {
        let engine = Engine::new(Settings::parse(&format!("limits: {{{limit}}}")).unwrap());
        let error = sources_with(&engine, dir.path(), &with_budget(900)).unwrap_err();
        assert_eq!(error.first().code, "folder-too-large");
    }
}

#[test]
fn files_parsed_in_parallel_keep_their_order_and_report_progress() {
    let dir = directory_with(&[], "");
    let names = ["a.txt", "b.txt", "c.txt", "d.txt"];
    for (name, lines) in names.iter().zip([60_000, 1, 1, 1]) {
        fs::write(dir.path().join(name), "A line.\n".repeat(lines)).unwrap();
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let report = move |Progress { done, total, .. }| log.lock().unwrap().push((done, total));
    let options = Options { progress: Some(Arc::new(report)), ..with_budget(900) };
    assert_eq!(sources_with(&Engine::default(), dir.path(), &options).unwrap(), names);
    let mut seen = seen.lock().unwrap();
    seen.sort_unstable();
    assert_eq!(*seen, [0, 1, 2, 3, 4].map(|done| (done, 4)));
}
