//! Builds a prompt in code. It fills in the same types as a prompt file and goes through the same
//! checks, so the two cannot differ.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Error, Tool};
use cuecard_guard::Policy;
use serde_json::{Map, Value};

use super::Prompt;
use super::chain::Chain;
use super::fragments::Library;
use super::output::OutputFormat;
use super::reply::ReplyRules;
use super::section_spec::{
    Arrange, Cache, Names, Omitted, Overflow, Section, SectionRole, ToolResults, Turn,
};
use super::spec::{Input, InputEntry, Metadata, PromptSpec};
use crate::ir::Locale;
use crate::yaml::{Document, Located};

/// A prompt being built. Each method stands for the key of the same name in a prompt file.
#[derive(Debug, Clone)]
#[must_use]
pub struct PromptBuilder {
    spec: PromptSpec,
    fragments: BTreeMap<String, Section>,
    steps: BTreeMap<String, Arc<Prompt>>,
}

fn located(text: impl Into<String>) -> Option<Located<String>> {
    Some(text.into().into())
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Names {
    Names(names.into_iter().map(Into::into).collect())
}

impl PromptBuilder {
    /// Starts a prompt called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        let spec = PromptSpec { name: Some(name.into()), ..PromptSpec::default() };
        Self { spec, fragments: BTreeMap::new(), steps: BTreeMap::new() }
    }

    /// Sets the version, author and the like.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.spec.metadata = metadata;
        self
    }

    /// Names the model.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.spec.model = located(model);
        self
    }

    /// Names the models to try in turn if that one fails.
    pub fn fallback(mut self, models: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.fallback = Some(names(models).into());
        self
    }

    /// Sets the language of built-in wording.
    pub fn locale(mut self, locale: Locale) -> Self {
        self.spec.locale = Some(locale);
        self
    }

    /// Sets a field of the request, such as `temperature`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let parameters = self.spec.parameters.get_or_insert_with(|| Map::new().into());
        parameters.value.insert(name.into(), value.into());
        self
    }

    /// Sets the window, and the share of it that is kept for the reply.
    pub fn budget(mut self, window: usize, reserve: usize) -> Self {
        let budget = self.spec.budget.get_or_insert_default();
        (budget.window, budget.reserve) = (Some(window), Some(reserve));
        self
    }

    /// Declares an input, by its [`InputType`](super::InputType) or as an [`Input`].
    pub fn input(mut self, name: impl Into<String>, input: impl Into<Input>) -> Self {
        let entry = InputEntry(input.into()).into();
        self.spec.inputs.get_or_insert_default().insert(name.into(), entry);
        self
    }

    /// Sets what is done about injections and sensitive data.
    pub fn guard(mut self, policy: Policy) -> Self {
        self.spec.guard = Some(policy.into());
        self
    }

    /// Adds a safety rule.
    pub fn safety(mut self, rule: impl Into<String>) -> Self {
        self.spec.safety.get_or_insert_default().extend(located(rule));
        self
    }

    /// Says whether the safety rules are printed again last.
    pub fn safety_repeat(mut self, repeat: bool) -> Self {
        self.spec.safety_repeat = Some(repeat);
        self
    }

    /// Sets what joins neighbouring sections of one role.
    pub fn separator(mut self, separator: impl Into<String>) -> Self {
        self.spec.separator = Some(separator.into());
        self
    }

    /// Adds a section.
    pub fn section(mut self, section: Section) -> Self {
        self.spec.sections.get_or_insert_default().push(section.into());
        self
    }

    /// Defines a fragment that sections can name in [`Section::fragment`].
    pub fn fragment(mut self, name: impl Into<String>, fragment: Section) -> Self {
        self.fragments.insert(name.into(), fragment);
        self
    }

    /// Defines a prompt that inputs can name in [`Input::prompt`].
    pub fn step(mut self, name: impl Into<String>, prompt: impl Into<Arc<Prompt>>) -> Self {
        self.steps.insert(name.into(), prompt.into());
        self
    }

    /// Offers a tool in every request.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.spec.tools.get_or_insert_default().push(tool);
        self
    }

    /// Sets the form that the reply must take.
    pub fn output_format(mut self, format: OutputFormat) -> Self {
        self.spec.output_format = Some(format.into());
        self
    }

    /// Sets what is done about a reply that fails a check.
    pub fn reply(mut self, rules: ReplyRules) -> Self {
        self.spec.reply = Some(rules.into());
        self
    }

    /// Checks the prompt and prepares it.
    pub fn build(self) -> Result<Prompt, Error> {
        let document = Document::new(self.spec.name.as_deref().unwrap_or_default(), "");
        let no_files = |_: &str| Err("nothing of that name was defined".to_owned());
        let chain = Chain {
            files: &no_files,
            defined: self.steps,
            trail: Vec::new(),
            loaded: &Cell::new(0),
        };
        Prompt::load(self.spec, &document, Library::new(&no_files, self.fragments), &chain)
    }
}

impl Input {
    /// Marks it as the author's own text, which is never fenced.
    #[must_use]
    pub fn trusted(self) -> Self {
        Self { trusted: Some(true), ..self }
    }

    /// Has it fenced and reported on, but never masked, cleaned or blocked.
    #[must_use]
    pub fn verbatim(self) -> Self {
        Self { verbatim: Some(true), ..self }
    }

    /// Sets what is done about injections and sensitive data in it.
    #[must_use]
    pub fn guard(self, policy: Policy) -> Self {
        Self { guard: Some(policy), ..self }
    }

    /// Lets a call leave it out.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { optional: Some(true), ..self }
    }

    /// Gives it a value for calls that leave it out.
    #[must_use]
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into().into()), ..self }
    }

    /// Makes it the reply to a prompt of [`PromptBuilder::step`], unless a call gives it.
    #[must_use]
    pub fn prompt(self, name: impl Into<String>) -> Self {
        Self { prompt: Some(name.into()), ..self }
    }

    /// Gives that prompt's input `name` the value of `input`, and not of the one of its own name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, input: impl Into<String>) -> Self {
        self.with.get_or_insert_default().insert(name.into(), input.into());
        self
    }

    /// Makes it one field of that prompt's JSON reply.
    #[must_use]
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Prints it without a fence, though it stays untrusted.
    #[must_use]
    pub fn unfenced(self) -> Self {
        Self { fence: Some(false), ..self }
    }
}

/// Defines methods of [`Section`] that each set one key.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) => $key:ident: $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $($argument: $type),*) -> Self {
            Self { $key: Some($value), ..self }
        }
    )*};
}

impl Section {
    /// A section made from a template.
    pub fn text(id: impl Into<String>, template: impl Into<String>) -> Self {
        Self { text: located(template), ..Self::default() }.id(id)
    }

    /// A section made from the pieces of a `files`, `chunks`, `messages` or `tools` input.
    pub fn from_input(input: impl Into<String>) -> Self {
        Self { from: located(input), ..Self::default() }
    }

    /// A section made from a built-in fragment, or one of [`PromptBuilder::fragment`].
    pub fn fragment(name: impl Into<String>) -> Self {
        Self { fragment: located(name), ..Self::default() }
    }

    /// A section made from the first of `alternatives` whose condition holds and that fits.
    pub fn first(id: impl Into<String>, alternatives: impl IntoIterator<Item = Self>) -> Self {
        let first = Some(alternatives.into_iter().map(Located::from).collect());
        Self { first, ..Self::default() }.id(id)
    }

    /// Sections that share the keys which are set on the result.
    pub fn group(id: impl Into<String>, sections: impl IntoIterator<Item = Self>) -> Self {
        let sections = Some(sections.into_iter().map(Located::from).collect());
        Self { sections, ..Self::default() }.id(id)
    }

    /// Passes an argument to the fragment. A text is a template.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with.get_or_insert_default().insert(name.into(), value.into().into());
        self
    }

    /// Sends each chunk as `template`, which reads it as `row`.
    #[must_use]
    pub fn each(self, template: impl Into<String>) -> Self {
        self.turn(None, template.into())
    }

    /// Sends each chunk as an example: a user's turn and the assistant's, from these templates.
    #[must_use]
    pub fn each_example(self, user: impl Into<String>, assistant: impl Into<String>) -> Self {
        self.turn(Some(SectionRole::User), user.into())
            .turn(Some(SectionRole::Assistant), assistant.into())
    }

    fn turn(mut self, role: Option<SectionRole>, template: String) -> Self {
        self.each.get_or_insert_default().push(Turn { role, text: template.into() });
        self
    }

    setters! {
        /// Names it.
        id(id: impl Into<String>) => id: id.into();
        /// Sends it in the system role.
        system() => role: SectionRole::System;
        /// Sends it in the assistant's role.
        assistant() => role: SectionRole::Assistant;
        /// Leaves it out unless `condition` holds.
        when(condition: impl Into<String>) => when: condition.into().into();
        /// Leaves it out unless the call is granted all of `scopes`.
        requires(scopes: impl IntoIterator<Item = impl Into<String>>) => requires: names(scopes);
        /// Makes it optional; higher survives longer.
        priority(priority: i64) => priority: priority;
        /// Sorts it among the others, which have order 0 unless they say otherwise.
        order(order: i64) => order: order;
        /// Caps its size.
        max_tokens(tokens: usize) => max_tokens: tokens;
        /// Says what happens to a text that does not fit.
        overflow(overflow: Overflow) => overflow: overflow;
        /// Sets what joins it to the section before it.
        separator(separator: impl Into<String>) => separator: separator.into();
        /// Keeps it for other sections to read as `sections.ID`, and does not send it.
        unsent() => send: false;
        /// Keeps only the rows for which `condition` holds: the key `where`.
        filter(condition: impl Into<String>) => filter: condition.into().into();
        /// Ranks its chunks by the text of `inputs`.
        rank_by(inputs: impl IntoIterator<Item = impl Into<String>>) => rank_by: names(inputs).into();
        /// Matches the query against these columns alone.
        rank_fields(columns: impl IntoIterator<Item = impl Into<String>>) => rank_fields: names(columns);
        /// Sets the order in which its chunks are sent.
        arrange(arrange: Arrange) => arrange: arrange;
        /// Sends the exact count, sum, least and greatest value of these columns.
        stats(columns: impl IntoIterator<Item = impl Into<String>>) => stats: names(columns);
        /// Keeps at most this many pieces.
        limit(pieces: usize) => limit: pieces;
        /// Fails the compile if fewer pieces are kept.
        min_pieces(pieces: usize) => min_pieces: pieces;
        /// Does not tell the model when it sees only part of a source.
        hide_omitted() => omitted: Omitted::Hide;
        /// Moves a history's cut by about this many tokens at once. 1 fills it to the brim.
        step(tokens: usize) => step: tokens;
        /// Says for how long the request up to its end is cached, where the provider needs to be told.
        cache(cache: Cache) => cache: cache;
        /// Cuts a history's long tool results, and replaces all but the last few by a stub.
        tool_results(max_tokens: Option<usize>, keep_last: Option<usize>)
            => tool_results: ToolResults { max_tokens, keep_last };
    }
}
