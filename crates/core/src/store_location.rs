//! The location of a store, and the rules that distinguish a file path from a connection string.

use std::fmt;
use std::path::{Path, PathBuf};

/// Keys that mark a connection string, in libpq's form or in that of .NET and ODBC.
const CONNECTION_KEYS: [&str; 14] = [
    "database", "dbname", "host", "hostaddr", "passfile", "password", "port", "pwd", "server",
    "service", "source", "sslmode", "uid", "user",
];

/// Prefixes that mark a URL even when its `//` is mistyped or absent.
const SCHEMES: [&str; 6] = ["file:", "jdbc:", "mysql:", "postgres:", "postgresql:", "sqlite:"];

/// The location of a store. `Display` and `Debug` never show a password.
#[derive(Clone, PartialEq, Eq)]
pub enum StoreLocation {
    /// The path of a SQLite file.
    File(PathBuf),
    /// A `postgres://` URL or a libpq `key=value` string. Opening the store rejects any other text.
    Postgres(String),
}

impl StoreLocation {
    /// Parses `text` as a connection string, or else as a path relative to the current directory.
    pub fn parse(text: String) -> Self {
        Self::parse_in(text, Path::new(""))
    }

    /// Parses `text` as a connection string, or else as a path relative to `dir`. The path is made
    /// absolute, because the process may change its working directory later.
    pub fn parse_in(text: String, dir: &Path) -> Self {
        if is_connection_string(text.trim()) {
            return Self::Postgres(text);
        }
        let path = dir.join(text);
        Self::File(std::path::absolute(&path).unwrap_or(path))
    }
}

/// Whether `text` was meant to name a server, even in a form that is not supported. Treating such
/// text as a path would create an empty store, perhaps with a password in its name.
fn is_connection_string(text: &str) -> bool {
    if text.contains("://") {
        return true;
    }
    if Path::new(text).has_root() || text.starts_with("./") || text.starts_with("../") {
        return false;
    }
    let text = text.to_ascii_lowercase();
    let is_unexpanded_variable = text.starts_with('$');
    let is_json = text.starts_with('{');
    is_unexpanded_variable || is_json || has_connection_keys(&text) || is_address(&text)
}

/// Whether `text` is a list of `key=value` pairs, or has a key that only a connection string would
/// have.
fn has_connection_keys(text: &str) -> bool {
    let keys: Vec<_> = text
        .match_indices('=')
        .filter_map(|(position, _)| {
            text[..position].trim_end().rsplit(|c: char| !c.is_ascii_alphabetic()).next()
        })
        .collect();
    let is_list = keys.len() > 1 && text.contains([' ', ';', '\n']);
    is_list || keys.iter().any(|key| CONNECTION_KEYS.contains(key) || key.ends_with("password"))
}

/// Recognizes `postgres:db`, `user:password@host`, `host:5432/db` and SQLite's `:memory:`.
fn is_address(text: &str) -> bool {
    let Some((before_colon, after_colon)) = text.split_once(':') else {
        return false;
    };
    if before_colon.contains(['/', '\\']) {
        return false;
    }
    let has_port = after_colon.split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
    has_port
        || after_colon.contains('@')
        || text == ":memory:"
        || SCHEMES.iter().any(|scheme| text.starts_with(scheme))
}

impl fmt::Display for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "the store {}", path.display()),
            // Without parsing the string, there is no way to tell which part is the password.
            Self::Postgres(_) => f.write_str("the PostgreSQL store"),
        }
    }
}

impl fmt::Debug for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
