//! Loads a prompt file or a builder into a validated [`Prompt`].
//!
//! Every error that can be found without a call's inputs is found here, and all are reported
//! together.

mod builder;
mod chain;
mod change_rate;
mod checksum;
mod chunks;
mod convert;
mod declaration;
mod expand;
mod files;
mod fragments;
pub(crate) mod messages;
mod names;
mod output;
mod parameters;
mod ranking;
mod reduction;
mod reply;
pub(crate) mod section;
mod section_spec;
pub(crate) mod short_form;
pub(crate) mod spec;
mod step;
mod tool_loop;

use crate::ir::Inputs;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use cuecard_core::{Api, Code, Diagnostic, Error, Limits, SourceLocation, Tool};
use cuecard_core::{ModelInfo, OpenAiApi, conversation};
use cuecard_guard::Policy;
use serde_json::{Map, Value};

pub use self::builder::PromptBuilder;
use self::chain::Chain;
pub(crate) use self::change_rate::ChangeRate;
pub(crate) use self::convert::{convert, omitted_value};
pub use self::declaration::InputDeclaration;
use self::expand::{InheritedKeys, Loader};
use self::fragments::FragmentLibrary;
pub use self::fragments::Fragments;
use self::names::FileScope;
pub(crate) use self::output::Output;
pub use self::output::OutputFormat;
pub use self::parameters::MAX_TOKENS_FIELDS;
pub(crate) use self::parameters::{Parameters, output_token_limit};
use self::reply::MAX_REPAIRS;
pub use self::reply::{ReplyRules, Verdict};
use self::section::SectionPlan;
pub use self::section_spec::{Arrange, Cache, Overflow, Section};
use self::spec::{Budget, PromptSpec};
pub use self::spec::{ChangelogEntry, Input, InputType, Metadata, prompt_schema};
pub(crate) use self::step::{SUMMARY_INPUT, StepInput};
pub use self::step::{Step, Summarizer};
pub use self::tool_loop::TOOL_STEPS_INPUT;
use crate::ir::{InputValue, Locale, PromptIdentity};
use crate::template::Template;
use crate::yaml::Document;

/// A loaded prompt. It can be compiled any number of times, from any number of threads.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(crate) identity: PromptIdentity,
    metadata: Metadata,
    model: Option<(String, Option<SourceLocation>)>,
    fallback: (Vec<String>, Option<SourceLocation>),
    api: Option<OpenAiApi>,
    fragments: Vec<String>,
    pub(crate) locale: Locale,
    pub(crate) parameters: Parameters,
    pub(crate) budget: Budget,
    pub(crate) inputs: Vec<InputDeclaration>,
    pub(crate) guard: Option<(Policy, Option<SourceLocation>)>,
    pub(crate) safety: Arc<[Template]>,
    pub(crate) safety_repeat: bool,
    pub(crate) separator: Arc<str>,
    /// The sections in file order, which is also the order of rendering.
    pub(crate) plans: Vec<Arc<SectionPlan>>,
    pub(crate) tools: Vec<Tool>,
    /// Whether this copy of a prompt is for the steps of a tool loop.
    pub(crate) is_tool_loop: bool,
    is_draft: bool,
    pub(crate) output: Output,
    reply: ReplyRules,
    pub(crate) steps: Arc<[Step]>,
    pub(crate) summarizers: Arc<[Summarizer]>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Prompt {
    /// Loads the prompt file `document`. `fragments` supplies the files of its fragments and steps.
    pub fn parse(document: &Document, fragments: &Fragments<'_>) -> Result<Self, Error> {
        let spec = document.parse(&Limits::default())?;
        let chain = Chain {
            files: fragments,
            defined: BTreeMap::new(),
            ancestors: Vec::new(),
            loaded: &Cell::new(0),
        };
        Self::load(spec, document, FragmentLibrary::new(fragments, BTreeMap::new()), &chain)
    }

    fn load(
        mut spec: PromptSpec,
        document: &Document,
        library: FragmentLibrary<'_>,
        chain: &Chain<'_>,
    ) -> Result<Self, Error> {
        let mut diagnostics = check_top_level_keys(&spec, document);
        let infers_inputs = spec.inputs.is_none();
        if let Some(system_prompt) = spec.system_prompt.take() {
            short_form::rewrite(&mut spec, &system_prompt);
        }
        let declared = spec.inputs.iter().flatten();
        let inputs: Vec<_> =
            declared.map(|(name, entry)| InputDeclaration::new(name, entry, document)).collect();
        diagnostics.extend(inputs.iter().filter_map(convert::check_default));
        diagnostics.extend(inputs.iter().filter_map(InputDeclaration::check_guard));
        let budget = spec.budget.unwrap_or_default();
        let mut loader = Loader {
            library,
            locale: spec.locale.unwrap_or_default(),
            separator: spec.separator.as_deref().unwrap_or("\n\n").into(),
            step: budget.step,
            inputs,
            infers_inputs,
            plans: Vec::new(),
            visited: 0,
            diagnostics,
        };
        let safety = loader.load_body(&spec, document);
        let output = spec.output_format.as_ref().and_then(|format| {
            loader.report(format.resolve().map_err(|error| error.at(document.location_of(format))))
        });
        let steps = chain.steps(&spec, document, &mut loader.inputs).unwrap_or_else(|error| {
            loader.diagnostics.extend_from_slice(error.diagnostics());
            Vec::new()
        });
        let summarizers = chain
            .summarizers(&spec, document, &loader.plans, &loader.inputs)
            .unwrap_or_else(|error| {
                loader.diagnostics.extend_from_slice(error.diagnostics());
                Vec::new()
            });
        loader.check_unread_inputs(&safety, &steps);
        let warnings = Error::check(loader.diagnostics)?;

        let stem = Path::new(&*document.name).file_stem().unwrap_or_default().to_string_lossy();
        let identity = PromptIdentity {
            name: spec.name.as_deref().unwrap_or(&stem).into(),
            version: spec.metadata.version.as_deref().map(Arc::from),
            checksum: checksum::checksum(
                &spec,
                &loader.library,
                steps.iter().chain(summarizers.iter().map(|summarizer| &summarizer.step)),
            )
            .into(),
        };
        spec.metadata.description = spec.metadata.description.or(spec.description);
        spec.metadata.suite = spec.metadata.suite.or(spec.suite);
        let mut prompt = Self {
            identity,
            metadata: spec.metadata,
            model: spec.model.map(|model| (model.value.clone(), document.location_of(&model))),
            fallback: spec
                .fallback
                .map(|models| (models.0.clone(), document.location_of(&models)))
                .unwrap_or_default(),
            api: spec.api,
            fragments: loader.library.loaded.into_keys().collect(),
            locale: loader.locale,
            parameters: Parameters(
                spec.parameters.map(|parameters| parameters.value).unwrap_or_default(),
            ),
            budget,
            inputs: loader.inputs,
            guard: spec.guard.map(|policy| {
                let location = document.location_of(&policy);
                (policy.value, location)
            }),
            safety: safety.into(),
            safety_repeat: spec.safety_repeat.unwrap_or(true),
            separator: loader.separator,
            plans: loader.plans.into_iter().map(Arc::new).collect(),
            is_tool_loop: false,
            is_draft: true,
            tools: spec.tools.unwrap_or_default(),
            output: output.unwrap_or_default(),
            reply: spec.reply.map(|rules| rules.value).unwrap_or_default(),
            steps: steps.into(),
            summarizers: summarizers.into(),
            warnings,
        };
        prompt.plan_cache_breakpoints();
        Ok(prompt)
    }

    /// Returns the prompt's name, version and checksum.
    pub fn identity(&self) -> &PromptIdentity {
        &self.identity
    }

    /// Sets the name and version under which the prompt is published.
    #[must_use]
    pub fn published_as(mut self, name: &str, version: &str) -> Self {
        self.identity.name = name.into();
        self.identity.version = Some(version.into());
        self.is_draft = false;
        self
    }

    /// Marks the prompt as one of cuecard's own, which needs no publishing.
    #[doc(hidden)]
    #[must_use]
    pub fn built_in(self) -> Self {
        Self { is_draft: false, ..self }
    }

    /// Returns whether the prompt comes from a file or a builder, and not from the registry.
    pub fn is_draft(&self) -> bool {
        self.is_draft
    }

    /// Returns every guard policy that is set by the prompt, its inputs or its steps.
    pub fn policies(&self) -> Vec<&Policy> {
        let of_prompt = self.guard.iter().map(|(policy, _)| policy);
        let of_inputs = self.inputs.iter().filter_map(|input| input.guard.as_ref());
        of_prompt
            .chain(of_inputs)
            .chain(self.all_steps().flat_map(|step| step.prompt.policies()))
            .collect()
    }

    /// Returns the language of the prompt's built-in text.
    pub fn locale(&self) -> Locale {
        self.locale
    }

    /// Returns the prompt's author, tags and similar details.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Returns the prompt's model and the location where it is set.
    pub fn model(&self) -> Option<(&str, Option<&SourceLocation>)> {
        self.model.as_ref().map(|(model, location)| (model.as_str(), location.as_ref()))
    }

    /// Returns the API that the prompt chooses for OpenAI's models, if any.
    pub fn api(&self) -> Option<OpenAiApi> {
        self.api
    }

    /// Returns whether a request may have tools: the prompt's own, or those of an input.
    pub fn may_send_tools(&self) -> bool {
        !self.tools.is_empty() || self.inputs.iter().any(|input| input.kind == InputType::Tools)
    }

    /// Returns whether a call of `model` with `inputs` and `parameters` works only through the Responses API.
    pub fn needs_responses_api(
        &self,
        model: &ModelInfo,
        inputs: &Inputs,
        parameters: &Map<String, Value>,
    ) -> bool {
        let gives_tools = |input: &InputDeclaration| {
            input.kind == InputType::Tools && (!input.optional || inputs.has_value(&input.name))
        };
        let has_tools = !self.tools.is_empty() || self.inputs.iter().any(gives_tools);
        let parameters = has_tools.then(|| self.parameters.for_call(model.api, parameters));
        let effort = parameters.as_ref().and_then(conversation::Parameters::effort_in);
        model.needs_responses_api(has_tools, effort)
    }

    /// Returns the prompt's fallback models and the location where they are set.
    pub fn fallback(&self) -> (&[String], Option<&SourceLocation>) {
        (&self.fallback.0, self.fallback.1.as_ref())
    }

    /// Returns the response token limit for `api` that is set by the prompt's `parameters` or those
    /// of the `call`.
    pub fn max_output_tokens(
        &self,
        api: Api,
        call: &serde_json::Map<String, Value>,
    ) -> Option<usize> {
        output_token_limit(&self.parameters.for_call(api, call)).map(|(_, tokens)| tokens)
    }

    /// Returns `None` for a text response, `Some(None)` for any JSON, and `Some(Some(schema))` for
    /// JSON with a schema.
    pub fn json_output(&self) -> Option<Option<&Value>> {
        if let Output::Json(schema) = &self.output { Some(schema.as_ref()) } else { None }
    }

    /// Returns the prompt with a response that must match the JSON `schema`, in place of its `output_format`.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        Self { output: Output::Json(Some(schema)), ..self }
    }

    /// Returns the rules for handling a response that fails validation.
    pub fn reply_rules(&self) -> ReplyRules {
        self.reply
    }

    /// Returns the prompt's inputs, including those that only its steps read.
    pub fn inputs(&self) -> &[InputDeclaration] {
        &self.inputs
    }

    /// Returns the default tools: those under `tools`, and the default values of `tools` inputs.
    pub fn tools(&self) -> Vec<Tool> {
        let inputs = self.inputs.iter().filter(|input| input.kind == InputType::Tools);
        let defaults = inputs.filter_map(|input| match &input.default {
            Some(InputValue::Json(tools)) => {
                serde_json::from_value::<Vec<Tool>>(tools.clone()).ok()
            }
            _ => None,
        });
        self.tools.iter().cloned().chain(defaults.flatten()).collect()
    }

    /// Iterates over every other prompt that a run may call: the steps of its chain, and its summarizers.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(self.summarizers.iter().map(|summarizer| &summarizer.step))
    }

    /// Returns the prompts that summarize the turns which a history drops.
    pub fn summarizers(&self) -> &[Summarizer] {
        &self.summarizers
    }

    /// Returns whether the input `name` comes from a step when a call does not supply it.
    pub fn has_step(&self, name: &str) -> bool {
        self.all_steps().any(|step| *step.input.name == *name)
    }

    /// Returns the names of the fragments that the prompt uses.
    pub fn fragments(&self) -> &[String] {
        &self.fragments
    }

    /// Returns the source text of the safety rules.
    pub fn safety_rules(&self) -> impl Iterator<Item = &str> {
        self.safety.iter().map(|rule| rule.original.as_str())
    }

    /// Returns the sections to send, with their indexes, in request order.
    pub(crate) fn sent_plans(&self) -> Vec<(usize, &SectionPlan)> {
        let mut plans: Vec<_> =
            self.plans.iter().map(Arc::as_ref).enumerate().filter(|(_, plan)| plan.send).collect();
        plans.sort_by_key(|(_, plan)| plan.order);
        plans
    }
}

impl Loader<'_> {
    /// Loads the sections and returns the safety rules.
    fn load_body(&mut self, spec: &PromptSpec, document: &Document) -> Vec<Template> {
        let scope = FileScope {
            document: document.clone(),
            fragments: Vec::new(),
            arguments: Vec::new(),
            prefix: String::new(),
        };
        let safety =
            spec.safety.iter().flatten().filter_map(|rule| self.template(rule, &scope)).collect();
        for section in spec.sections.iter().flatten() {
            self.expand(section, &scope, InheritedKeys::default());
        }
        // A `tools` input gets a section automatically. Authors write one only to add a condition,
        // a scope or a priority.
        for index in 0..self.inputs.len() {
            let input = &self.inputs[index];
            if input.kind == InputType::Tools
                && self.plans.iter().all(|plan| plan.source_input() != Some(index))
            {
                let section = Section::from_input(&*input.name).into();
                self.expand(&section, &scope, InheritedKeys::default());
            }
        }
        safety
    }

    /// Marks the inputs that only steps read, and warns about those that nothing reads.
    fn check_unread_inputs(&mut self, safety: &[Template], steps: &[Step]) {
        // A section that failed to load may read these inputs, so a warning could be wrong. An
        // undeclared name is the exception, because seeing both messages helps to spot a typo.
        if self
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.is_error() && diagnostic.code != Code::UndeclaredInput)
        {
            return;
        }
        let in_rules = safety.iter().flat_map(|rule| rule.reads.inputs());
        let used: BTreeSet<usize> =
            self.plans.iter().flat_map(SectionPlan::inputs).chain(in_rules).collect();
        for (index, input) in
            self.inputs.iter_mut().enumerate().filter(|(index, _)| !used.contains(index))
        {
            input.is_only_for_steps = steps
                .iter()
                .flat_map(|step| &step.step_inputs)
                .any(|step_input| step_input.index == index);
            if input.is_only_for_steps {
                continue;
            }
            let message = format!("the input `{}` is declared but nothing reads it", input.name);
            let unused =
                Diagnostic::warning(Code::UnusedInput, message).hint("use it, or remove it");
            self.diagnostics.push(unused.at(input.location.clone()));
        }
    }
}

/// Validates the top-level keys of a prompt file.
fn check_top_level_keys(spec: &PromptSpec, document: &Document) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    if let Some(format) = spec.format.as_ref().filter(|format| format.value != 1) {
        let message = format!("this is format {}, and this cuecard reads format 1", format.value);
        let unknown = Diagnostic::error(Code::UnknownFormat, message).hint("upgrade cuecard");
        diagnostics.push(unknown.at(document.location_of(format)));
    }
    let has_sections = spec.sections.as_ref().is_some_and(|sections| !sections.is_empty());
    if has_sections == spec.system_prompt.is_some() {
        let message = format!("{} needs either `sections` or `system_prompt`", document.name);
        let location = spec.system_prompt.as_ref().and_then(|text| document.location_of(text));
        diagnostics.push(Diagnostic::error(Code::InvalidPrompt, message).at(location));
    }
    if let Some(parameters) = &spec.parameters {
        let errors = Parameters::validate(&parameters.value);
        diagnostics
            .extend(errors.into_iter().map(|error| error.at(document.location_of(parameters))));
    }
    if let Some(rules) = spec.reply.as_ref().filter(|rules| rules.repairs > MAX_REPAIRS) {
        let message = format!("`repairs` is at most {MAX_REPAIRS}");
        diagnostics
            .push(Diagnostic::error(Code::InvalidPrompt, message).at(document.location_of(rules)));
    }
    diagnostics
}
