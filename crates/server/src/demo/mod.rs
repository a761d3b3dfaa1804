//! `serve --demo`: serves the examples from a temporary database, with a simulated model and history.
//!
//! The real engine generates the history by calling the simulated model. No demo prompt uses another
//! model, so nothing leaves the machine even if the environment has provider keys.

mod examples;
mod history;
mod model;

use std::collections::BTreeMap;

use cuecard::store::StoreLocation;
use cuecard::{Engine, Result, Settings};
use tempfile::TempDir;

use crate::console::{InputForm, Upload};

/// The sample data of a demo server.
pub(crate) struct Demo {
    /// The sample inputs of each example, by prompt name.
    samples: BTreeMap<String, InputForm>,
    /// The directory of the database and the examples, which is deleted on drop.
    _dir: TempDir,
}

impl Demo {
    /// Sets up the demo, and returns it with the settings for its database.
    pub(crate) fn start() -> Result<(Self, Settings)> {
        let failure = |error| crate::io_error("start the demo", &error);
        let dir = tempfile::tempdir().map_err(failure)?;
        let address = model::start().map_err(failure)?;
        let mut settings = Settings::parse(
            &include_str!("settings.yaml").replace("ADDRESS", &address.to_string()),
        )?;
        settings.store = StoreLocation::File(dir.path().join("store.db"));
        settings.calls.batched = true;
        examples::write(dir.path()).map_err(failure)?;
        let engine = Engine::new(settings.clone());
        let samples = examples::publish(&engine, dir.path())?;
        history::simulate(&engine, dir.path())?;
        engine.release_store()?;
        Ok((Self { samples, _dir: dir }, settings))
    }

    /// Returns the sample inputs for the prompt `name`.
    pub(crate) fn sample(&self, name: &str) -> Option<InputForm> {
        self.samples.get(name).cloned()
    }

    /// Returns the evaluation suite of the prompt `name`, and the files that it uses.
    pub(crate) fn suite(&self, name: &str) -> Option<(String, Vec<Upload>)> {
        let text = self.file(&format!("{name}/suite.yaml"))?;
        Some((String::from_utf8_lossy(text).into_owned(), examples::csv_files(name).collect()))
    }

    /// Returns the content of the example file with the upload ID `id`.
    pub(crate) fn file(&self, id: &str) -> Option<&'static [u8]> {
        examples::FILES.iter().find(|(path, _)| *path == id).map(|(_, bytes)| *bytes)
    }
}
