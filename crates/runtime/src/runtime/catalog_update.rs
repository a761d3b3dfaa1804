//! Refreshes the catalogue of models from LiteLLM's table.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Runtime;
use crate::Result;
use crate::config::{Catalog, convert_table};
use crate::files::disk;

/// Where LiteLLM publishes its table.
const TABLE_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

/// The result of updating the catalogue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CatalogUpdate {
    /// The file that was written.
    pub path: PathBuf,
    /// The number of models in the updated catalogue.
    pub models: usize,
    /// The IDs of the models that it did not have before.
    pub added: Vec<String>,
}

impl Runtime {
    /// Updates the catalogue from LiteLLM's table at `source`, which is a path or a URL. The result is written to
    /// `output`, or else to the cache directory, where settings that are loaded later find it.
    pub fn update_models(
        &self,
        source: Option<&str>,
        output: Option<&Path>,
    ) -> Result<CatalogUpdate> {
        let source = source.unwrap_or(TABLE_URL);
        let limits = self.settings().check_path_access(Path::new(source))?;
        let is_url = source.starts_with("https://") || source.starts_with("http://");
        let newer = if is_url {
            convert_table(&download(source, limits)?, "the download")?
        } else {
            convert_table(&disk::read_document(Path::new(source), limits)?.text, source)?
        };
        let cache_dir = self.settings().cache_dir();
        let current =
            if output.is_some() { Catalog::built_in() } else { Catalog::load(&cache_dir) };
        let known: Vec<&str> = current.ids().collect();
        let added = newer.ids().filter(|id| !known.contains(id)).map(str::to_owned).collect();
        let updated = current.updated_with(newer);
        let path = output.map_or_else(|| Catalog::path_in(&cache_dir), Path::to_owned);
        updated.save(&path)?;
        Ok(CatalogUpdate { path, models: updated.ids().count(), added })
    }
}

#[cfg(feature = "providers")]
fn download(url: &str, limits: &cuecard_core::Limits) -> Result<String> {
    use cuecard_core::{Api, Code, Diagnostic};

    let endpoint = cuecard_providers::Endpoint::new("the table of models", Api::default(), url)?;
    let dir = tempfile::tempdir()
        .map_err(|error| disk::io_error("create", "a temporary directory", &error))?;
    let file = dir.path().join("models.json");
    let cause = match cuecard_providers::block_on(endpoint.download(&[], &file, |_, _| ())) {
        Ok(true) => return Ok(disk::read_document(&file, limits)?.text.to_string()),
        Ok(false) => format!("{endpoint} was not found"),
        Err(failure) => failure.to_string(),
    };
    Err(Diagnostic::error(Code::Io, cause)
        .hint("check the URL, or download the file and give its path")
        .into())
}

#[cfg(not(feature = "providers"))]
fn download(_: &str, _: &cuecard_core::Limits) -> Result<String> {
    Err(crate::config::needs_providers_feature("downloading the table of models").into())
}
