//! A request as a person is shown it: what it costs, and which piece and which finding each part of its text is.

use cuecard_compiler::{ChunkFingerprints, Compiled, Inputs, Prompt};
use cuecard_core::{Diagnostic, Severity, Usage};
use cuecard_guard::{Action, Kind, Traces};

use crate::Result;
use crate::names::Name;
use crate::options::Options;
use crate::runtime::Runtime;

/// What `Engine::preview` gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Preview {
    /// The request, or those of a split.
    pub requests: Vec<Compiled>,
    /// What its requests cost in US dollars, without replies and with the longest, if the model has a price.
    pub cost: Option<[f64; 2]>,
    /// The model's whole window.
    pub model_window: usize,
    /// What `check` and the compile of any request have to say, and what would keep it from being published.
    pub warnings: Vec<Diagnostic>,
}

impl Runtime {
    /// Checks and compiles `prompt`, for someone who is writing it.
    pub fn preview(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Preview> {
        let (model, all) =
            (self.model(Some(prompt), options)?, self.compile_all(prompt, inputs, options)?);
        let prompt_tokens = all.iter().map(|one| one.manifest.tokens.used).sum();
        let longest =
            all.iter().map(|one| one.request.cap().unwrap_or(one.manifest.tokens.reserve)).sum();
        let usages = [0, longest].map(|completion_tokens| Usage {
            prompt_tokens,
            completion_tokens,
            ..Usage::default()
        });
        let misnamed = Name::Prompt
            .check_new(&prompt.identity().name)
            .err()
            .map(|mistake| Diagnostic { severity: Severity::Warning, ..mistake });
        let mut warnings = self.check(prompt, options);
        for warning in misnamed.iter().chain(all.iter().flat_map(|one| &one.manifest.warnings)) {
            warnings.extend((!warnings.contains(warning)).then(|| warning.clone()));
        }
        let cost = model.price.map(|price| usages.map(|usage| usage.cost(&price)));
        Ok(Preview { requests: all, cost, model_window: model.window, warnings })
    }
}

/// Whose a [`Stretch`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The prompt's or a turn's, outside any fence.
    Message,
    /// It opens or closes a fence.
    Marker,
    /// It is fenced, and has no locator: a value, or a table's header.
    Fenced,
    /// The piece at this index of the manifest.
    ContextItem(usize),
}

/// Whole lines of a request that have one owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stretch<'a> {
    /// Whose they are.
    pub owner: Owner,
    /// Their text.
    pub text: &'a str,
}

/// Reads the texts of one request, in order. A fence may open in one and close in the next, around an image.
pub struct Outline {
    imprints: ChunkFingerprints,
    traces: Traces,
    /// The marker that closes the fence which is open.
    closing: Option<String>,
}

impl Outline {
    /// That of `compiled`.
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            imprints: compiled.manifest.imprints(),
            traces: compiled.masks().traces(),
            closing: None,
        }
    }

    /// The next `text` of the request, cut where its owner changes.
    pub fn stretches<'t>(&mut self, text: &'t str) -> Vec<Stretch<'t>> {
        let (mut all, mut start, mut end) = (Vec::<Stretch<'t>>::new(), 0, 0);
        while end < text.len() {
            let (rest, piece) = (&text[end..], self.imprints.at(&text[end..]));
            let own = piece.map_or(0, |(_, bytes)| bytes);
            let length = rest[own..].find('\n').map_or(rest.len(), |at| own + at + 1);
            let owner = piece.map_or_else(
                || self.owner(rest[..length].trim_end()),
                |(index, _)| Owner::ContextItem(index),
            );
            if all.pop_if(|last| last.owner == owner).is_none() {
                start = end;
            }
            end += length;
            all.push(Stretch { owner, text: &text[start..end] });
        }
        all
    }

    /// That of a `line` that is no chunk's.
    fn owner(&mut self, line: &str) -> Owner {
        match self.closing.take() {
            Some(closing) if closing == line => Owner::Marker,
            Some(closing) => {
                self.closing = Some(closing);
                Owner::Fenced
            }
            None => {
                self.closing = cuecard_compiler::closing_marker(line);
                if self.closing.is_some() { Owner::Marker } else { Owner::Message }
            }
        }
    }

    /// All of `text` in order, each part with the guard's finding that it stands for, if any.
    pub fn runs<'t>(&'t self, text: &'t str) -> Vec<(&'t str, Option<&'t (Kind, Action)>)> {
        let (mut runs, mut done) = (Vec::new(), 0);
        for (span, finding) in self.traces.find(text) {
            runs.extend([(&text[done..span.start], None), (&text[span.clone()], Some(finding))]);
            done = span.end;
        }
        runs.push((&text[done..], None));
        runs
    }
}
