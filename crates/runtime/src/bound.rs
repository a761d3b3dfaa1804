//! A prompt with the inputs that never change already read, parsed and indexed.

use std::sync::{Arc, PoisonError, RwLock};

use cuecard_compiler::{Attachment, Compiled, Inputs, Origin, Prompt};
use cuecard_core::Diagnostic;
use foldhash::HashMap;

use crate::cache::{Kept, Key};
use crate::options::Options;
use crate::reply::Reply;
use crate::run::{Run, RunResult};
use crate::runtime::Runtime;
use crate::{Result, disk, folder};

/// What `Engine::bind` gives. Its files are as they were then: it neither reads nor hashes them
/// again, and holds on to them however full the engine's cache is. Share one between threads.
#[derive(Debug)]
pub struct BoundPrompt {
    runtime: Runtime,
    prompt: Arc<Prompt>,
    inputs: Inputs,
    pins: Pins,
}

/// What is known of the files of a [`BoundPrompt`].
#[derive(Debug, Default)]
pub struct Pins {
    /// By the address of a file's bytes, which the inputs keep from being used again.
    versions: HashMap<usize, Arc<str>>,
    parsed: RwLock<HashMap<Key, Kept>>,
    is_prepared: bool,
}

fn address(file: &Attachment) -> Option<usize> {
    if let Origin::Bytes(bytes) = &file.origin { Some(bytes.as_ptr().addr()) } else { None }
}

impl Pins {
    pub(crate) fn version(&self, file: &Attachment) -> Option<&Arc<str>> {
        self.versions.get(&address(file)?)
    }

    pub(crate) fn is_parsed(&self, file: &Attachment) -> bool {
        self.is_prepared && self.version(file).is_some()
    }

    pub fn get(&self, key: &Key) -> Option<Kept> {
        self.parsed.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    pub fn put(&self, key: Key, kept: Kept) {
        self.parsed.write().unwrap_or_else(PoisonError::into_inner).insert(key, kept);
    }
}

impl Runtime {
    /// Prepares the `inputs` that every call of `prompt` shares. A file that is refused is refused here,
    /// and not on the first call.
    pub fn bind(
        &self,
        prompt: impl Into<Arc<Prompt>>,
        inputs: Inputs,
        options: &Options,
    ) -> Result<BoundPrompt> {
        let (prompt, limits, mut pins) = (prompt.into(), &self.settings().limits, Pins::default());
        let mut hold = |mut file: Attachment| {
            // What cannot be read stays a path, for the section that needs it to refuse or pass over.
            if let (Origin::Path(_), Ok(bytes)) = (&file.origin, disk::bytes(&file, limits)) {
                file.origin = Origin::Bytes(bytes.into());
            }
            if let (Origin::Bytes(bytes), Some(address)) = (&file.origin, address(&file)) {
                pins.versions.insert(address, self.cache.version(bytes));
            }
            file
        };
        let inputs = inputs.map_files(|files| {
            let listed = files.iter().map(|file| {
                Ok(folder::list(file, self.settings().attaching(file)?)?
                    .unwrap_or_else(|| vec![file.clone()]))
            });
            let listed: Vec<_> = listed.collect::<Result<_, Diagnostic>>()?;
            Ok::<_, Diagnostic>(listed.into_iter().flatten().map(&mut hold).collect())
        })?;
        self.with_context(&prompt, options, Some(&pins), |context| {
            cuecard_compiler::prepare(&prompt, &inputs, context)
        })?;
        Ok(BoundPrompt {
            runtime: self.clone(),
            prompt,
            inputs,
            pins: Pins { is_prepared: true, ..pins },
        })
    }
}

impl BoundPrompt {
    /// The like of `Engine::compile`, with the bound inputs and these, which win where both have one.
    pub fn compile(&self, inputs: &Inputs, options: &Options) -> Result<Compiled> {
        let inputs = self.inputs.clone().and(inputs);
        self.runtime.compile_pinned(&self.prompt, &inputs, options, Some(&self.pins))
    }

    /// The like of `Engine::compile_all`.
    pub fn compile_all(&self, inputs: &Inputs, options: &Options) -> Result<Vec<Compiled>> {
        let inputs = self.inputs.clone().and(inputs);
        self.runtime.compile_all_pinned(&self.prompt, &inputs, options, Some(&self.pins))
    }

    /// The like of `Engine::run`.
    pub async fn run(&self, inputs: &Inputs, options: &Options) -> RunResult<Reply> {
        self.running(&self.inputs.clone().and(inputs), options).one(None).await
    }

    /// The like of `Engine::stream`.
    pub async fn stream(
        &self,
        inputs: &Inputs,
        options: &Options,
        mut on_text: impl FnMut(&str) + Send,
    ) -> RunResult<Reply> {
        self.running(&self.inputs.clone().and(inputs), options).one(Some(&mut on_text)).await
    }

    /// The like of `Engine::run_all`.
    pub async fn run_all(&self, inputs: &Inputs, options: &Options) -> RunResult<Vec<Reply>> {
        self.running(&self.inputs.clone().and(inputs), options).all().await
    }

    fn running<'a>(&'a self, inputs: &'a Inputs, options: &'a Options) -> Run<'a> {
        Run { pins: Some(&self.pins), ..Run::new(&self.runtime, &self.prompt, inputs, options) }
    }
}
