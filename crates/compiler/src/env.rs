//! All that the compiler asks of the world outside it.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Image, Picture, Source};
use cuecard_guard::{Guard, MaskKey, Masks, ScanCache};
use cuecard_tokens::Counter;
use serde_json::{Map, Value};

use crate::index::{Parsed, Reading, Selections};
use crate::ir::Attachment;

/// Files, pixels and vectors. For the same arguments and the same files, each method must give the
/// same result; it may take that from a cache.
pub trait Environment {
    /// The files that a folder or a pattern stands for, in a fixed order; none for anything else.
    fn list(&self, attachment: &Attachment) -> Result<Option<Vec<Attachment>>, Diagnostic>;

    /// Each of `files` as a source of the name beside it. It is asked only for the files of sections
    /// that are in the call.
    fn read(
        &self,
        files: &[(&Attachment, &str)],
        reading: Reading<'_>,
    ) -> Vec<Result<Arc<Parsed>, Diagnostic>>;

    /// The `image` that `source` is, ready to be sent at `size`. It is asked only for those that are.
    fn picture(
        &self,
        source: &Source,
        image: &Image,
        size: (u32, u32),
    ) -> Result<Picture, Diagnostic>;

    /// Reserves `bytes` more memory for `what` until the call ends, or refuses to.
    fn reserve(&self, bytes: usize, what: &str) -> Result<(), Diagnostic>;

    /// Whether [`Self::embed`] is of any use.
    fn can_embed(&self) -> bool;

    /// A vector for each of `texts`.
    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>, Diagnostic>;
}

/// All that a compile depends on besides the prompt and the inputs.
pub struct Context<'a> {
    /// The model, and how its tokens are counted.
    pub counter: Counter<'a>,
    /// Overrides the prompt's window.
    pub window: Option<usize>,
    /// Overrides the prompt's reserve.
    pub reserve: Option<usize>,
    /// Laid over the prompt's `parameters`.
    pub parameters: &'a Map<String, Value>,
    /// The scopes that the call is granted.
    pub grants: &'a [String],
    /// Where files, pixels and vectors come from.
    pub world: &'a dyn Environment,
    /// The policy of the settings, which the prompt's is laid over.
    pub guard: &'a Guard,
    /// The key that the tags of placeholders are made with.
    pub mask_key: &'a MaskKey,
    /// Where the files that were read, filtered and ranked are kept for later requests with the same prompt,
    /// inputs and model, such as the further parts of a split.
    pub selections: Option<&'a Selections>,
    /// What earlier calls have found in their texts.
    pub scans: &'a ScanCache,
    /// A reply that the request is to ask for again.
    pub repair: Option<Repair<'a>>,
    /// What holds because the call is part of a chain.
    pub inherited: Option<&'a Inherited>,
}

/// What a call takes over from the chain around it, so that no link sends what another has masked.
#[derive(Debug, Clone, Default)]
pub struct Inherited {
    /// What the prompts that wait for this one have asked the guard to do.
    pub(crate) floor: Option<Guard>,
    pub(crate) masks: Masks,
}

/// A reply that was not in the output format. The request ends with it, and with what is wrong.
#[derive(Debug, Clone, Copy)]
pub struct Repair<'a> {
    /// The reply as the model wrote it, with nothing restored.
    pub reply: &'a str,
    /// What is wrong with it.
    pub violation: &'a str,
}
