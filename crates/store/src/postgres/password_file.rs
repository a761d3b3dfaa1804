//! Looks up a password in libpq's password file, `~/.pgpass`.

use std::fs;
use std::path::{Path, PathBuf};

/// Returns the password on the first line that matches `lookup_key`: a host, a port, a database and
/// a user.
pub(super) fn find(passfile: Option<&str>, lookup_key: [&str; 4]) -> Option<String> {
    let path = passfile.map(PathBuf::from).or_else(default_path)?;
    if !is_private(&path) {
        return None;
    }
    for line in fs::read_to_string(path).ok()?.lines() {
        let fields = split_fields(line);
        let matches =
            fields.iter().zip(lookup_key).all(|(field, value)| field == "*" || field == value);
        if matches && let Some(password) = fields.get(lookup_key.len()) {
            return Some(password.clone());
        }
    }
    None
}

fn default_path() -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(Path::new(&std::env::var_os("APPDATA")?).join("postgresql/pgpass.conf"));
    }
    Some(std::env::home_dir()?.join(".pgpass"))
}

/// libpq ignores a password file that other users can access.
#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt as _;
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o077 == 0)
}

#[cfg(not(unix))]
fn is_private(_: &Path) -> bool {
    true
}

/// Splits a line at each colon that no backslash escapes.
fn split_fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => {
                if let Some(escaped) = characters.next() {
                    field.push(escaped);
                }
            }
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
