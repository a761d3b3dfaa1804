//! Binds a prompt to the inputs that never change, so that their files are read, parsed and indexed only once.

use std::sync::Arc;

use cuecard_compiler::{Attachment, Compiled, Inputs, Origin, Prompt};
use cuecard_core::Diagnostic;

use crate::Result;
use crate::cache::PinnedFiles;
use crate::config::Options;
use crate::files::{directory, disk};
use crate::runtime::Runtime;

/// A prompt with some inputs already bound, created by `Engine::bind`. It can be shared between threads.
///
/// It keeps its files as they were when they were bound. They are never read or hashed again, and they stay in
/// memory even when the engine's cache is full.
#[derive(Debug)]
pub struct BoundPrompt {
    pub(crate) runtime: Runtime,
    pub(crate) prompt: Arc<Prompt>,
    /// The bound inputs, with their files read into memory.
    pub(crate) inputs: Inputs,
    pub(crate) pins: Arc<PinnedFiles>,
}

impl Runtime {
    /// Prepares the `inputs` that every call of `prompt` shares. An invalid file is rejected here, and not on the
    /// first call.
    pub fn bind(
        &self,
        prompt: impl Into<Arc<Prompt>>,
        inputs: Inputs,
        options: &Options,
    ) -> Result<BoundPrompt> {
        let prompt = prompt.into();
        let limits = &self.settings().limits;
        let mut pins = PinnedFiles::default();
        let mut load = |mut file: Attachment| {
            // An unreadable file stays a path. The section that needs it will reject it or skip it.
            if let (Origin::Path(_), Ok(bytes)) =
                (&file.origin, disk::read_attachment(&file, limits))
            {
                file.origin = Origin::Bytes(bytes.into());
            }
            pins.pin(&file, &self.cache);
            file
        };
        let inputs = inputs.with_prepared_tools(&prompt).map_files(|attachments| {
            let mut files = Vec::new();
            for attachment in attachments {
                let limits = self.settings().check_attachment_access(attachment)?;
                match directory::list(attachment, limits)? {
                    Some(listed) => files.extend(listed),
                    None => files.push(attachment.clone()),
                }
            }
            Ok::<_, Diagnostic>(files.into_iter().map(&mut load).collect())
        })?;
        self.with_context(&prompt, options, Some(&pins), |context| {
            cuecard_compiler::prepare(&prompt, &inputs, context)
        })?;
        pins.is_prepared = true;
        Ok(BoundPrompt { runtime: self.clone(), prompt, inputs, pins: pins.into() })
    }
}

impl BoundPrompt {
    /// Compiles the prompt, as `Engine::compile` does. `inputs` are added to the bound inputs, and override any
    /// with the same name.
    pub fn compile(&self, inputs: &Inputs, options: &Options) -> Result<Compiled> {
        let inputs = self.inputs.clone().merge(inputs);
        self.runtime.compile_pinned(&self.prompt, &inputs, options, Some(&self.pins))
    }

    /// Compiles every request of a split, as `Engine::compile_all` does.
    pub fn compile_all(&self, inputs: &Inputs, options: &Options) -> Result<Vec<Compiled>> {
        let inputs = self.inputs.clone().merge(inputs);
        self.runtime.compile_all_pinned(&self.prompt, &inputs, options, Some(&self.pins))
    }
}
