//! A request as a person is shown it: what it costs, and which piece and which finding each part of its text is.

use cuecard_compiler::{Compiled, Inputs, Prompt, Status};
use cuecard_core::{Diagnostic, Usage};
use cuecard_guard::{Action, Kind, Traces};
use foldhash::HashMap;

use crate::{Engine, Options, Result};

/// No source and locator are longer together, so a line that only starts with a bracket is soon passed over.
const LABEL_BYTES: usize = 1024;

/// What [`Engine::preview`] gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Preview {
    /// The request, or the first of a split.
    pub compiled: Compiled,
    /// What its requests cost in US dollars, without replies and with the longest, if the model has a price.
    pub cost: Option<[f64; 2]>,
    /// The model's whole window.
    pub model_window: usize,
    /// What `check` and the compile have to say.
    pub warnings: Vec<Diagnostic>,
}

impl Engine {
    /// Checks and compiles `prompt`, for someone who is writing it.
    pub fn preview(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Preview> {
        let (model, mut all) =
            (self.model(Some(prompt), options)?, self.compile_all(prompt, inputs, options)?);
        let prompt_tokens = all.iter().map(|one| one.manifest.tokens.used).sum();
        let longest =
            all.iter().map(|one| one.request.cap().unwrap_or(one.manifest.tokens.reserve)).sum();
        let usages = [0, longest].map(|completion_tokens| Usage {
            prompt_tokens,
            completion_tokens,
            ..Usage::default()
        });
        let (compiled, mut warnings) = (all.swap_remove(0), self.check(prompt, options));
        warnings.retain(|own| !compiled.manifest.warnings.contains(own));
        warnings.extend_from_slice(&compiled.manifest.warnings);
        let cost = model.price.map(|price| usages.map(|usage| usage.cost(&price)));
        Ok(Preview { compiled, cost, model_window: model.window, warnings })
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
    Piece(usize),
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
    /// The index of each piece that was sent, by its label.
    labels: HashMap<String, usize>,
    traces: Traces,
    /// The marker that closes the fence which is open.
    closing: Option<String>,
}

impl Outline {
    /// That of `compiled`.
    pub fn new(compiled: &Compiled) -> Self {
        let sent = compiled
            .manifest
            .pieces
            .iter()
            .enumerate()
            .filter(|(_, piece)| piece.status != Status::Dropped);
        let labels = sent.filter_map(|(index, piece)| {
            Some((format!("[{}#{}]", piece.source, piece.locator.as_ref()?), index))
        });
        Self { labels: labels.collect(), traces: compiled.masks().traces(), closing: None }
    }

    /// The next `text` of the request, cut where its owner changes.
    pub fn stretches<'t>(&mut self, text: &'t str) -> Vec<Stretch<'t>> {
        let (mut all, mut start, mut end) = (Vec::<Stretch<'t>>::new(), 0, 0);
        for line in text.split_inclusive('\n') {
            let (owner, next) =
                (self.owner(line.trim_end(), all.last().map(|last| last.owner)), end + line.len());
            if all.pop_if(|last| last.owner == owner).is_none() {
                start = end;
            }
            all.push(Stretch { owner, text: &text[start..next] });
            end = next;
        }
        all
    }

    fn owner(&mut self, line: &str, before: Option<Owner>) -> Owner {
        if self.closing.take_if(|closing| closing == line).is_some() {
            return Owner::Marker;
        }
        if let Some(closing) =
            cuecard_compiler::closing_marker(line).filter(|_| self.closing.is_none())
        {
            self.closing = Some(closing);
            return Owner::Marker;
        }
        let head =
            if line.starts_with('[') { &line[..line.floor_char_boundary(LABEL_BYTES)] } else { "" };
        match (head.match_indices(']').find_map(|(at, _)| self.labels.get(&head[..=at])), before) {
            (Some(&index), _) | (None, Some(Owner::Piece(index))) => Owner::Piece(index),
            _ if self.closing.is_some() => Owner::Fenced,
            _ => Owner::Message,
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
