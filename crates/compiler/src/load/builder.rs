//! Builds a prompt in code. The builder fills in the same types as a prompt file and runs the same
//! validation, so both behave identically.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::OpenAiApi;
use cuecard_core::{Error, Tool};
use cuecard_guard::Policy;
use serde_json::{Map, Value};

use super::Prompt;
use super::chain::Chain;
use super::fragments::FragmentLibrary;
use super::output::OutputFormat;
use super::reply::ReplyRules;
use super::section_spec::{
    Arrange, Cache, Names, Omitted, Overflow, Section, SectionRole, ToolResults, Turn,
};
use super::spec::{Input, InputEntry, Metadata, PromptSpec};
use crate::ir::Locale;
use crate::yaml::{Document, Located};

/// A builder for a [`Prompt`]. Each method sets the prompt file key of the same name.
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

    /// Sets the version, author and similar details.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.spec.metadata = metadata;
        self
    }

    /// Sets the model.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.spec.model = located(model);
        self
    }

    /// Sets the models to try, in order, if the main model fails.
    pub fn fallback(mut self, models: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.fallback = Some(names(models).into());
        self
    }

    /// Sets the API for OpenAI's models.
    pub fn api(mut self, api: OpenAiApi) -> Self {
        self.spec.api = Some(api);
        self
    }

    /// Sets the language of built-in text.
    pub fn locale(mut self, locale: Locale) -> Self {
        self.spec.locale = Some(locale);
        self
    }

    /// Sets a request parameter, such as `temperature`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let parameters = self.spec.parameters.get_or_insert_with(|| Map::new().into());
        parameters.value.insert(name.into(), value.into());
        self
    }

    /// Sets the context window, and the part of it that is reserved for the response.
    pub fn budget(mut self, window: usize, reserve: usize) -> Self {
        let budget = self.spec.budget.get_or_insert_default();
        budget.window = Some(window);
        budget.reserve = Some(reserve);
        self
    }

    /// Declares an input, by its [`InputType`](super::InputType) or as an [`Input`].
    pub fn input(mut self, name: impl Into<String>, input: impl Into<Input>) -> Self {
        let entry = InputEntry(input.into()).into();
        self.spec.inputs.get_or_insert_default().insert(name.into(), entry);
        self
    }

    /// Sets how to handle prompt injection and sensitive data.
    pub fn guard(mut self, policy: Policy) -> Self {
        self.spec.guard = Some(policy.into());
        self
    }

    /// Adds a safety rule.
    pub fn safety(mut self, rule: impl Into<String>) -> Self {
        self.spec.safety.get_or_insert_default().push(rule.into().into());
        self
    }

    /// Sets whether the safety rules are repeated at the end.
    pub fn safety_repeat(mut self, repeat: bool) -> Self {
        self.spec.safety_repeat = Some(repeat);
        self
    }

    /// Sets the text between adjacent sections that have the same role.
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

    /// Adds a tool to every request.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.spec.tools.get_or_insert_default().push(tool);
        self
    }

    /// Sets the required format of the response.
    pub fn output_format(mut self, format: OutputFormat) -> Self {
        self.spec.output_format = Some(format.into());
        self
    }

    /// Sets how to handle a response that fails validation.
    pub fn reply(mut self, rules: ReplyRules) -> Self {
        self.spec.reply = Some(rules.into());
        self
    }

    /// Validates the prompt and builds it.
    pub fn build(self) -> Result<Prompt, Error> {
        let document = Document::new(self.spec.name.as_deref().unwrap_or_default(), "");
        let no_files = |_: &str| Err("nothing of that name was defined".to_owned());
        let chain = Chain {
            files: &no_files,
            defined: self.steps,
            ancestors: Vec::new(),
            loaded: &Cell::new(0),
        };
        Prompt::load(self.spec, &document, FragmentLibrary::new(&no_files, self.fragments), &chain)
    }
}

impl Input {
    /// Marks the input as coming from the prompt's author, so it is never wrapped in delimiter
    /// tags.
    #[must_use]
    pub fn trusted(self) -> Self {
        Self { trusted: Some(true), ..self }
    }

    /// Makes the input delimited and scanned, but never masked, cleaned or blocked.
    #[must_use]
    pub fn verbatim(self) -> Self {
        Self { verbatim: Some(true), ..self }
    }

    /// Marks the text as coming from a third party and not from the user, so it is guarded like a file.
    #[must_use]
    pub fn document(self) -> Self {
        Self { document: Some(true), ..self }
    }

    /// Sets how to handle prompt injection and sensitive data in the input.
    #[must_use]
    pub fn guard(self, policy: Policy) -> Self {
        Self { guard: Some(policy), ..self }
    }

    /// Allows a call to omit the input.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { optional: Some(true), ..self }
    }

    /// Sets the value to use when a call omits the input.
    #[must_use]
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into().into()), ..self }
    }

    /// Takes the input from the response to a [`PromptBuilder::step`], unless a call supplies it.
    #[must_use]
    pub fn prompt(self, name: impl Into<String>) -> Self {
        Self { prompt: Some(name.into()), ..self }
    }

    /// Passes `input` to the step's input `name`. By default it gets the input with the same name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, input: impl Into<String>) -> Self {
        self.with.get_or_insert_default().insert(name.into(), input.into());
        self
    }

    /// Takes one field of the step's JSON response.
    #[must_use]
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Prints the input without delimiter tags. It remains untrusted.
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
    /// Creates a section from a template.
    pub fn text(id: impl Into<String>, template: impl Into<String>) -> Self {
        Self { text: located(template), ..Self::default() }.id(id)
    }

    /// Creates a section from the items of a `files`, `chunks`, `messages` or `tools` input.
    pub fn from_input(input: impl Into<String>) -> Self {
        Self { from: located(input), ..Self::default() }
    }

    /// Creates a section from a built-in fragment, or one defined by [`PromptBuilder::fragment`].
    pub fn fragment(name: impl Into<String>) -> Self {
        Self { fragment: located(name), ..Self::default() }
    }

    /// Creates a section that sends the first of `alternatives` that fits and whose condition is
    /// true.
    pub fn first(id: impl Into<String>, alternatives: impl IntoIterator<Item = Self>) -> Self {
        let first = Some(alternatives.into_iter().map(Located::from).collect());
        Self { first, ..Self::default() }.id(id)
    }

    /// Creates a group. Its `sections` inherit the keys that are set on it.
    pub fn group(id: impl Into<String>, sections: impl IntoIterator<Item = Self>) -> Self {
        let sections = Some(sections.into_iter().map(Located::from).collect());
        Self { sections, ..Self::default() }.id(id)
    }

    /// Passes an argument to the fragment. A string is treated as a template.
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

    /// Sends each chunk as a few-shot example: a user turn and an assistant turn, rendered from
    /// these templates.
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
        /// Sets the section's ID.
        id(id: impl Into<String>) => id: id.into();
        /// Sends the section with the system role.
        system() => role: SectionRole::System;
        /// Sends the section with the assistant role.
        assistant() => role: SectionRole::Assistant;
        /// Omits the section unless `condition` is true.
        when(condition: impl Into<String>) => when: condition.into().into();
        /// Omits the section unless the call is granted all of `scopes`.
        requires(scopes: impl IntoIterator<Item = impl Into<String>>) => requires: names(scopes);
        /// Makes the section optional. Sections with a lower priority are dropped first.
        priority(priority: i64) => priority: priority;
        /// Sets the section's sort key. The default is 0.
        order(order: i64) => order: order;
        /// Sets the maximum number of tokens in the section.
        max_tokens(tokens: usize) => max_tokens: tokens;
        /// Sets what to do with content that does not fit.
        overflow(overflow: Overflow) => overflow: overflow;
        /// Sets the text between this section and the previous one.
        separator(separator: impl Into<String>) => separator: separator.into();
        /// Does not send the section. Other sections can still read it as `sections.ID`.
        unsent() => send: false;
        /// Keeps only the rows for which `condition` is true. This is the key `where`.
        filter(condition: impl Into<String>) => filter: condition.into().into();
        /// Sends only ranked items whose relevance, from 0 to 1, is at least `score`.
        min_score(score: f64) => min_score: score;
        /// Always sends this many of a history's opening turns.
        keep_first(turns: usize) => keep_first: turns;
        /// Summarizes a history's dropped turns with the prompt that [`PromptBuilder::step`] defines as `name`.
        summarize(name: impl Into<String>) => summarize: name.into().into();
        /// Ranks the chunks, turns or tools by their relevance to the text of `inputs`.
        rank_by(inputs: impl IntoIterator<Item = impl Into<String>>) => rank_by: names(inputs).into();
        /// Matches the query against only these columns.
        rank_fields(columns: impl IntoIterator<Item = impl Into<String>>) => rank_fields: names(columns);
        /// Sets the order in which the chunks are sent.
        arrange(arrange: Arrange) => arrange: arrange;
        /// Sends the exact count, sum, minimum and maximum of these columns.
        stats(columns: impl IntoIterator<Item = impl Into<String>>) => stats: names(columns);
        /// Keeps at most this many items.
        limit(pieces: usize) => limit: pieces;
        /// Fails compilation if fewer items are kept.
        min_pieces(pieces: usize) => min_pieces: pieces;
        /// Sets whether scanned pages and attached pictures are sent to a model that takes images.
        embedded_images(are_sent: bool) => embedded_images: are_sent;
        /// Does not tell the model when it sees only part of a source.
        hide_omitted() => omitted: Omitted::Hide;
        /// Drops about this many tokens from a history at a time. Use 1 to keep as many turns as
        /// fit.
        step(tokens: usize) => step: tokens;
        /// Sets how long to cache the request up to the end of this section, for providers that
        /// need explicit cache breakpoints.
        cache(cache: Cache) => cache: cache;
        /// Shortens a history's long tool results, and replaces all but the last few with a short
        /// note.
        tool_results(max_tokens: Option<usize>, keep_last: Option<usize>)
            => tool_results: ToolResults { max_tokens, keep_last };
    }
}
