//! Finds the key that an engine makes the tags of placeholders with.
//!
//! It is the first of these: the environment variable, the key in the settings, the key that a server's
//! replicas share through their store, and the key in the user's data directory, which is made on first use.

use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use cuecard_core::{Code, Diagnostic};
use cuecard_guard::MaskKey;

use crate::Result;
use crate::disk::{
    Making, {self},
};
use crate::runtime::Runtime;

const VARIABLE: &str = "CUECARD_MASK_KEY";

/// An engine's key, once it has been needed.
pub(crate) type LazyKey = OnceLock<MaskKey>;

/// The user's own secret. Where there is no data directory to keep it in, it lasts as long as the process,
/// which is as safe and only changes the placeholders on a restart.
static USER_SECRET: LazyLock<String> = LazyLock::new(|| {
    let fresh = random_secret();
    let Some(path) = key_path() else { return fresh };
    let read = || {
        fs::read_to_string(&path)
            .ok()
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
    };
    read().unwrap_or_else(|| {
        // If another process makes the file first, this fails and that one's key is read.
        drop(disk::write_whole(&path, Making::Private, |out| writeln!(out, "{fresh}")));
        read().unwrap_or(fresh)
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
    /// The key that the environment or the settings choose.
    fn chosen_mask_key(&self) -> Option<MaskKey> {
        let variable = std::env::var(VARIABLE).ok().filter(|secret| !secret.is_empty());
        variable.map(MaskKey::new).or_else(|| self.settings().mask_key.clone())
    }

    pub(crate) fn mask_key(&self) -> &MaskKey {
        self.mask_key
            .get_or_init(|| self.chosen_mask_key().unwrap_or_else(|| MaskKey::new(&*USER_SECRET)))
    }

    /// Uses the secret that `exchange` returns, unless the environment or the settings choose a key.
    /// `exchange` is given the user's own secret.
    pub fn adopt_mask_key(
        &self,
        exchange: impl FnOnce(&str) -> Result<String, Diagnostic>,
    ) -> Result<()> {
        if self.chosen_mask_key().is_some() {
            return Ok(());
        }
        let secret = exchange(&USER_SECRET)?;
        self.mask_key.set(MaskKey::new(secret)).map_err(|_| {
            Diagnostic::error(Code::StoreFailed, "the engine has used another masking key already")
                .into()
        })
    }
}
