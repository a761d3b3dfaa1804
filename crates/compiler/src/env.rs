//! Everything that the compiler needs from its caller besides the prompt and the inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Diagnostic, Image, PreparedImage, Source};
use cuecard_guard::{Guard, InjectionClassifier, MaskKey, Masks, Provenance, ScanCache};
use cuecard_tokens::Counter;
use serde_json::{Map, Value};

use crate::index::{IndexedSource, ReadOptions, Selections};
use crate::ir::Attachment;
use crate::memos::Memos;

/// An image to prepare for sending.
#[derive(Debug, Clone, Copy)]
pub struct ImageRequest<'a> {
    /// The file that has the image.
    pub source: &'a Source,
    /// The image.
    pub image: &'a Image,
    /// The width and height to send it at.
    pub size: (u32, u32),
}

/// Provides files, images and embeddings. Each method must return the same result for the same
/// arguments and files, and may use a cache.
pub trait Environment {
    /// Lists the files in a directory or glob pattern, in a stable order. Returns `None` for any
    /// other attachment.
    fn list(&self, attachment: &Attachment) -> Result<Option<Vec<Attachment>>, Diagnostic>;

    /// Parses each of `files` as a source with the paired name. It is called only for sections that
    /// are active in the call.
    fn read(
        &self,
        files: &[(&Attachment, &str)],
        options: ReadOptions<'_>,
    ) -> Vec<Result<Arc<IndexedSource>, Diagnostic>>;

    /// Prepares each of `images` for sending, and returns them in order. It is called only for images
    /// that are sent.
    fn prepare_images(&self, images: &[ImageRequest<'_>])
    -> Result<Vec<PreparedImage>, Diagnostic>;

    /// Reserves `bytes` of memory for `what` until the call ends, or returns an error.
    fn reserve(&self, bytes: usize, what: &str) -> Result<(), Diagnostic>;

    /// Returns whether [`Self::embed`] is available.
    fn can_embed(&self) -> bool;

    /// Returns about how many bytes of a text the embedding model reads.
    fn embedding_window(&self) -> usize;

    /// Returns an embedding for each of `texts`.
    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>, Diagnostic>;

    /// Returns the prompt injection classifier that a guard policy calls `name`.
    fn classifier(&self, name: &str) -> Result<Arc<dyn InjectionClassifier>, Diagnostic>;
}

/// Everything that compilation depends on besides the prompt and the inputs.
pub struct Context<'a> {
    /// The model and its token counter.
    pub counter: Counter<'a>,
    /// Overrides the prompt's context window.
    pub window: Option<usize>,
    /// Overrides the tokens that the prompt reserves for the response.
    pub reserve: Option<usize>,
    /// Overrides the prompt's `parameters`.
    pub parameters: &'a Map<String, Value>,
    /// The scopes that the call is granted.
    pub grants: &'a [String],
    /// The provider of files, images and embeddings.
    pub environment: &'a dyn Environment,
    /// The guard policy from the settings. The prompt's policy is applied on top of it.
    pub guard: &'a Guard,
    /// The key that is used to derive the tags in mask placeholders.
    pub mask_key: &'a MaskKey,
    /// A cache of parsed, filtered and ranked files. Share it between requests with the same
    /// prompt, inputs and model, such as the parts of a split.
    pub selections: Option<&'a Selections>,
    /// A cache of scan results from earlier calls.
    pub scans: &'a ScanCache,
    /// Caches for ranking and shortening a history.
    pub memos: &'a Memos,
    /// An invalid response that the request asks the model to correct.
    pub repair: Option<Repair<'a>>,
    /// The state that is inherited from an enclosing prompt chain.
    pub inherited: Option<&'a Inherited>,
}

/// The state that a call inherits from its prompt chain, so that no step sends a value that another
/// step has masked.
#[derive(Debug, Clone, Default)]
pub struct Inherited {
    /// The minimum guard policy, set by the prompts that depend on this one.
    pub(crate) minimum_guard: Option<Guard>,
    pub(crate) masks: Masks,
    /// The texts that the earlier steps were given.
    pub(crate) sources: Vec<Arc<Provenance>>,
    /// The ID of each section whose summary this run wrote, and how many of its first turns that covers.
    pub(crate) summary_ends: BTreeMap<Arc<str>, usize>,
}

/// A response that did not match the output format. The request ends with the response and a
/// description of the problem.
#[derive(Debug, Clone, Copy)]
pub struct Repair<'a> {
    /// The response as the model wrote it, with masked values not restored.
    pub reply: &'a str,
    /// A description of the problem.
    pub violation: &'a str,
}
