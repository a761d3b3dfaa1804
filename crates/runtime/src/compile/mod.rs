//! The operations that call no chat model: loading, compiling, checking, counting, inspecting and scanning.

mod annotate;
mod check;
mod count;
mod inspection;
mod preview;
mod records;
mod retirement;
mod scan;

use std::io::Read;
use std::path::Path;

use cuecard_compiler::{Attachment, Compiled, Document, Inputs, Prompt};

pub use self::annotate::{RequestAnnotator, SpanOrigin, TextSpan};
pub use self::check::Checked;
pub use self::count::Count;
pub use self::inspection::Inspection;
pub use self::preview::Preview;
pub use self::records::{Record, Records, find_field};
pub use self::scan::{Scan, ScanFinding};
use crate::Result;
use crate::cache::PinnedFiles;
use crate::config::Options;
use crate::files::disk;
use crate::runtime::Runtime;

impl Runtime {
    /// Loads the prompt file at `path`, with its fragments and the steps of its chain.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Prompt> {
        let path = path.as_ref();
        let limits = self.settings().check_path_access(path)?;
        let fragments =
            |relative: &str| disk::read_fragment(disk::parent_dir(path), relative, limits);
        Prompt::parse(&disk::read_document(path, limits)?, &fragments)
    }

    /// Parses a prompt from `yaml` as if it were a file called `name`. It can use only the built-in fragments, so
    /// parsing never reads a file.
    pub fn parse(&self, name: &str, yaml: &str) -> Result<Prompt> {
        Prompt::parse(&Document::new(name, yaml), &|_| {
            Err("the prompt was not loaded from a file".to_owned())
        })
    }

    /// Loads inputs for `prompt` from the YAML or JSON file at `path`. Paths in that file are relative to its
    /// directory.
    pub fn load_inputs(&self, prompt: &Prompt, path: impl AsRef<Path>) -> Result<Inputs> {
        let path = path.as_ref();
        let limits = self.settings().check_path_access(path)?;
        let inputs = Inputs::parse(
            &disk::read_document(path, limits)?,
            disk::parent_dir(path),
            prompt,
            limits,
        );
        Ok(inputs.map_err(|error| prompt.redact(&self.settings().guard, error))?)
    }

    /// Reads `reader`, such as standard input, to the end, and returns it as an attachment called `name`.
    pub fn attach(&self, name: &str, reader: impl Read) -> Result<Attachment> {
        Ok(Attachment::bytes(name, disk::read_all(name, reader, 0, &self.settings().limits)?))
    }

    /// Compiles `prompt` with `inputs` into a request that fits the context window.
    pub fn compile(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Compiled> {
        self.compile_pinned(prompt, inputs, options, None)
    }

    /// Compiles a prompt that has an `overflow: split` section into as many requests as it takes to send each
    /// chunk once. Any other prompt gives one request.
    pub fn compile_all(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> Result<Vec<Compiled>> {
        self.compile_all_pinned(prompt, inputs, options, None)
    }

    /// Compiles one request, with the files that a bound prompt has pinned.
    pub(crate) fn compile_pinned(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        pins: Option<&PinnedFiles>,
    ) -> Result<Compiled> {
        let mut compiled = self.with_context(prompt, options, pins, |context| {
            cuecard_compiler::compile(prompt, inputs, context)
        })?;
        compiled.manifest.warnings.extend(self.retirement_warnings(prompt, options, 0));
        Ok(compiled)
    }

    /// Compiles every request of a split, with the files that a bound prompt has pinned.
    pub(crate) fn compile_all_pinned(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        pins: Option<&PinnedFiles>,
    ) -> Result<Vec<Compiled>> {
        let mut requests = self.with_context(prompt, options, pins, |context| {
            cuecard_compiler::compile_all(prompt, inputs, context)
        })?;
        let warnings = self.retirement_warnings(prompt, options, 0);
        for compiled in &mut requests {
            compiled.manifest.warnings.extend_from_slice(&warnings);
        }
        Ok(requests)
    }
}
