//! Moves the slow steps of a run, compiling and writing its record, to a blocking thread.

use crate::files::fork;
use cuecard_compiler::InputType;
use cuecard_core::{ModelInfo, Tokenizer};
use cuecard_providers::{may_block, unblock};
use tracing::Span;

use crate::runtime::Run;

/// Compiling this much text takes under a millisecond, which is too short to hold up an executor.
const INLINE_BYTES: usize = 16 << 10;

impl Run<'_> {
    /// Returns whether compiling for `model` is quick and does no I/O.
    pub(super) fn compiles_quickly(self, model: &ModelInfo) -> bool {
        let has_chunks = self
            .prompt
            .inputs()
            .iter()
            .any(|input| matches!(input.kind, InputType::Files | InputType::Chunks));
        let has_embedder =
            self.options.embedder.is_some() || self.runtime.settings().embeddings.is_some();
        let may_embed = has_embedder && self.prompt.is_ranked();
        let has_classifier = self.runtime.settings().guard.classifier_name().is_some()
            || self.prompt.policies().iter().any(|policy| policy.classifier.is_some());
        !has_chunks
            && !may_embed
            && !has_classifier
            && !matches!(model.tokenizer, Tokenizer::Directory(_) | Tokenizer::Hub(_))
            && self.options.encoder.is_none()
            && self.inputs.is_text_within(INLINE_BYTES)
    }

    /// Calls `work` with this run. Unless the current thread may block or `is_quick` returns true, that happens
    /// on a blocking thread, with a copy of the run.
    pub(super) async fn offload<T: Send + 'static>(
        self,
        is_quick: impl FnOnce() -> bool,
        work: impl FnOnce(Run<'_>) -> T + Send + 'static,
    ) -> T {
        if may_block() || is_quick() {
            return work(self);
        }
        let runtime = self.runtime.clone();
        let prompt = self.prompt.clone();
        let inputs = self.inputs.clone();
        let options = self.options.clone();
        let pins = self.pins.cloned();
        let inherited = self.inherited.cloned();
        let snapshot = self.snapshot.cloned();
        let has_soft_reserve = self.has_soft_reserve;
        let span = Span::current();
        unblock(move || {
            let run = Run {
                pins: pins.as_ref(),
                inherited: inherited.as_ref(),
                snapshot: snapshot.as_ref(),
                has_soft_reserve,
                ..Run::new(&runtime, &prompt, &inputs, &options)
            };
            span.in_scope(|| fork::without_fork(|| work(run)))
        })
        .await
    }
}
