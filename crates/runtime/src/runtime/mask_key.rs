//! Finds the secret key from which the tags in masking placeholders are derived.
//!
//! The key is the first of these that exists: the environment variable, the key in the settings, the key that a
//! server's replicas share through their store, and the key in the user's data directory, which is generated on
//! first use.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use cuecard_core::{Code, Diagnostic};
use cuecard_guard::MaskKey;

use super::Runtime;
use crate::Result;
use crate::files::disk::{self, WriteMode};

const KEY_VARIABLE: &str = "CUECARD_MASK_KEY";

/// The secret in the user's data directory. Without such a directory, it lasts only as long as the process. That
/// is equally safe, but the placeholders change on every restart.
static USER_SECRET: LazyLock<String> = LazyLock::new(|| {
    let generated = random_secret();
    let Some(path) = key_path() else { return generated };
    let read = || {
        let text = fs::read_to_string(&path).ok()?;
        let secret = text.trim();
        (!secret.is_empty()).then(|| secret.to_owned())
    };
    read().unwrap_or_else(|| {
        // If another process creates the file first, this write fails and that process's key is read.
        drop(disk::write_atomic(&path, WriteMode::Private, |out| writeln!(out, "{generated}")));
        read().unwrap_or(generated)
    })
});

fn key_path() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("cuecard").join("mask.key"))
}

fn random_secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Runtime {
    /// Returns the key from the environment or the settings, if either has one.
    fn configured_mask_key(&self) -> Option<MaskKey> {
        let variable = std::env::var(KEY_VARIABLE).ok().filter(|secret| !secret.is_empty());
        variable.map(MaskKey::new).or_else(|| self.settings().mask_key.clone())
    }

    /// Returns the key for masking placeholders.
    pub fn mask_key(&self) -> &MaskKey {
        self.mask_key.get_or_init(|| {
            self.configured_mask_key().unwrap_or_else(|| MaskKey::new(&*USER_SECRET))
        })
    }

    /// Uses the secret that `exchange` returns, unless the environment or the settings provide a key.
    /// `exchange` receives the local user's secret.
    pub fn adopt_mask_key(
        &self,
        exchange: impl FnOnce(&str) -> Result<String, Diagnostic>,
    ) -> Result<()> {
        if self.configured_mask_key().is_some() {
            return Ok(());
        }
        let secret = exchange(&USER_SECRET)?;
        self.mask_key.set(MaskKey::new(secret)).map_err(|_| {
            Diagnostic::error(Code::StoreFailed, "the engine has already used another masking key")
                .into()
        })
    }
}
