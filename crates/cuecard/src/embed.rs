//! Embeddings, for ranking by meaning as well as by words.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Digest, Error};

use crate::cache::{Cache, Kept, Key};

/// Turns texts into vectors. With one in [`Options`](crate::Options), `rank_by` matches by meaning too.
pub trait Embedder: Send + Sync {
    /// What tells its vectors from another model's. They are cached under this and their text's hash.
    fn id(&self) -> &str;

    /// A vector for each of `texts`, in order.
    fn embed(
        &self,
        texts: &[&str],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>>;
}

/// A vector for each of `texts`. Only those that `cache` lacks are asked for, in one call.
pub(crate) fn vectors(
    embedder: &dyn Embedder,
    texts: &[String],
    cache: &Cache,
) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
    let id: Arc<str> = embedder.id().into();
    let key = |text: &str| Key::Vector { embedder: id.clone(), text_version: Digest::of(text) };
    let known = |text: &String| {
        if let Kept::Vector(vector) = cache.get(&key(text))? { Some(vector) } else { None }
    };
    let known: Vec<Option<Arc<[f32]>>> = texts.iter().map(known).collect();
    let lacking: Vec<&str> = texts
        .iter()
        .zip(&known)
        .filter(|(_, known)| known.is_none())
        .map(|(text, _)| &**text)
        .collect();
    let failure =
        |cause: String| Diagnostic::error(Error::IO, format!("cannot embed with {id}: {cause}"));
    let made = match lacking.len() {
        0 => Vec::new(),
        _ => embedder.embed(&lacking).map_err(|error| failure(error.to_string()))?,
    };
    if made.len() != lacking.len() {
        return Err(failure(format!("it gave {} vectors for {} texts", made.len(), lacking.len())));
    }
    let mut made = lacking.into_iter().zip(made).map(|(text, vector)| {
        let vector: Arc<[f32]> = vector.into();
        cache.put(key(text), Kept::Vector(vector.clone()));
        vector
    });
    Ok(known.into_iter().filter_map(|known| known.or_else(|| made.next())).collect())
}
