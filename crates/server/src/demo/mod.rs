//! `serve --demo`: the examples in a throwaway store, with a history and a model that are simulated.
//!
//! The history is made by the real engine, which calls that model. No prompt of the demo names another, so
//! nothing leaves this machine, whatever keys the environment has.

mod examples;
mod history;
mod model;

use std::collections::BTreeMap;

use cuecard::store::StoreLocation;
use cuecard::{Engine, Result, Settings};
use tempfile::TempDir;

use crate::console::{Filled, Upload};

pub(crate) struct Demo {
    /// Each example's inputs, by its prompt's name.
    samples: BTreeMap<String, Filled>,
    _folder: TempDir,
}

impl Demo {
    /// The demo, and the settings that serve its store.
    pub(crate) fn start() -> Result<(Self, Settings)> {
        let failure = |error| crate::failure("start the demo", &error);
        let (folder, address) =
            (tempfile::tempdir().map_err(failure)?, model::start().map_err(failure)?);
        let mut settings = Settings::parse(
            &include_str!("settings.yaml").replace("ADDRESS", &address.to_string()),
        )?;
        (settings.store, settings.calls.batched) =
            (StoreLocation::File(folder.path().join("store.db")), true);
        examples::write(folder.path()).map_err(failure)?;
        let engine = Engine::new(settings.clone());
        let samples = examples::publish(&engine, folder.path())?;
        history::simulate(&engine, folder.path())?;
        engine.release_store()?;
        Ok((Self { samples, _folder: folder }, settings))
    }

    /// The inputs to try the prompt `name` with.
    pub(crate) fn sample(&self, name: &str) -> Option<Filled> {
        self.samples.get(name).cloned()
    }

    /// The suite of the prompt `name`, and the files that go with it.
    pub(crate) fn suite(&self, name: &str) -> Option<(String, Vec<Upload>)> {
        let text = self.file(&format!("{name}/suite.yaml"))?;
        Some((String::from_utf8_lossy(text).into_owned(), examples::tables(name).collect()))
    }

    /// The content of one of the files of those.
    pub(crate) fn file(&self, id: &str) -> Option<&'static [u8]> {
        examples::FILES.iter().find(|(path, _)| *path == id).map(|(_, bytes)| *bytes)
    }
}
