//! Embeddings, for ranking by meaning as well as by words.

mod remote;
mod shelf;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Digest};
use indexmap::IndexSet;

pub use self::remote::Embeddings;
use crate::cache::{Kept, Key};
use crate::host::LocalEnvironment;

/// Turns texts into vectors. One in `Options` is used in place of the [`Embeddings`]
/// in settings.
pub trait Embedder: Send + Sync {
    /// What tells its vectors from another model's. They are cached under this and their text's hash.
    fn id(&self) -> &str;

    /// A vector for each of `texts`, in order.
    fn embed(
        &self,
        texts: &[&str],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>>;
}

impl LocalEnvironment<'_> {
    /// A vector for each of `texts`; none at all if nothing can embed.
    pub fn vectors(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
        match (&self.options.embedder, &self.settings.embeddings) {
            (Some(own), _) => self.remembered(own.id(), texts, |lacking| {
                own.embed(lacking).map_err(|error| failure(own.id(), &error.to_string()))
            }),
            (None, Some(remote)) => self.remembered(&remote.model, texts, |lacking| {
                remote.vectors(lacking, self.settings, self.options)
            }),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// Only those of `texts` that the cache lacks go to `embed`, each once, in one call.
    fn remembered(
        &self,
        id: &str,
        texts: &[String],
        embed: impl FnOnce(&[&str]) -> Result<Vec<Vec<f32>>, Diagnostic>,
    ) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
        let embedder: Arc<str> = id.into();
        let key =
            |text: &str| Key::Vector { embedder: embedder.clone(), text_version: Digest::of(text) };
        let mut lacking = IndexSet::new();
        let mut find = |text| match self.cache.get(&key(text)) {
            Some(Kept::Vector(vector)) => Ok(vector),
            _ => Err(lacking.insert_full(text).0),
        };
        let known: Vec<Result<Arc<[f32]>, usize>> =
            texts.iter().map(|text| find(text.as_str())).collect();
        let lacking = Vec::from_iter(lacking);
        let made = if lacking.is_empty() { Vec::new() } else { embed(&lacking)? };
        if made.len() != lacking.len() {
            return Err(failure(
                id,
                &format!("it gave {} vectors for {} texts", made.len(), lacking.len()),
            ));
        }
        let made: Vec<Arc<[f32]>> = made.into_iter().map(Arc::from).collect();
        for (text, vector) in lacking.iter().zip(&made) {
            self.cache.put(key(text), Kept::Vector(vector.clone()));
        }
        Ok(known
            .into_iter()
            .map(|known| known.unwrap_or_else(|index| made[index].clone()))
            .collect())
    }
}

fn failure(id: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot embed with {id}: {cause}"))
}
