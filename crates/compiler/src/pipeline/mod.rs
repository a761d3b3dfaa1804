//! The compiler's entry points and their result.

mod call;
mod packers;
mod provenance;
mod sections;

use crate::tool_results::{WholeResults, read_part};
use cuecard_core::Tool;
use std::ops::Range;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{ChatMessage, Code, Diagnostic, Error, Role};
use cuecard_guard::{Leak, LeakCheck, Masks, Provenance};
use cuecard_tokens::Counter;
use schemars::JsonSchema;
use serde::Serialize;

use self::call::with_call;
use crate::budget::{Entry, ToolPacker};
use crate::emit::Request;
use crate::env::{Context, Inherited};
use crate::guard::GuardContext;
use crate::intake::{self, SourceNames};
use crate::ir::{ContextItem, Delimiter, Inputs, Locale, Manifest, SplitPosition};
use crate::load::section::{Alternative, SectionPlan};
use crate::load::{Overflow, Prompt, Summarizer};
use crate::template::BoundValue;

impl Inherited {
    /// Makes later calls mask every value that the `earlier` call masked, and distrust the documents that it read.
    pub fn add(&mut self, earlier: &Compiled) {
        self.masks.inherit(&earlier.masks);
        for sources in earlier.step_sources.iter().chain([&earlier.sources]) {
            if !self.sources.iter().any(|known| Arc::ptr_eq(known, sources)) {
                self.sources.push(sources.clone());
            }
        }
    }

    /// Records that the summary of `summarizer` covers the first `turns` of its history, and no others.
    pub fn set_summarized(&mut self, summarizer: &Summarizer, turns: usize) {
        self.summary_ends.insert(summarizer.section.clone(), turns);
    }
}

/// A request that fits its token budget, together with its manifest.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Compiled {
    /// The request to send.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub request: Request,
    /// A record of what was included and what was left out.
    pub manifest: Manifest,
    #[serde(skip)]
    pub(crate) masks: Arc<Masks>,
    /// The caller's values in the system text. A response may repeat them without that being a
    /// leak.
    #[serde(skip)]
    pub(crate) quotable: Vec<String>,
    /// The ID of each section with `summarize` that drops turns, and how many of its first turns a summary must cover.
    #[serde(skip)]
    pub(crate) summary_ends: Vec<(Arc<str>, usize)>,
    #[serde(skip)]
    has_shortened_result: bool,
    #[serde(skip)]
    whole_results: WholeResults,
    /// The texts of the templates and the chunks, before masking.
    #[serde(skip)]
    sources: Arc<Provenance>,
    /// The same for the earlier steps of its chain.
    #[serde(skip)]
    step_sources: Vec<Arc<Provenance>>,
}

impl Compiled {
    /// Restores masked personal data in the text and tool calls of the model's `response`. Nothing is
    /// restored inside a URL, and secrets are never restored.
    ///
    /// # Errors
    /// Fails if a tool call contains the placeholder of a secret.
    pub fn restore(&self, response: &ChatMessage) -> Result<ChatMessage, Error> {
        Ok(self.masks.restore(response)?)
    }

    /// Like [`Self::restore`], but for plain text.
    pub fn restore_text(&self, response: &str) -> String {
        self.masks.restore_text(response)
    }

    /// Finds where `response` repeats much of the system text, or a secret that was masked or is in
    /// the system text.
    pub fn leaks(&self, response: &str) -> Vec<Leak> {
        self.leak_check().leaks(response)
    }

    /// Returns how many turns from the start of its history the summary of `summarizer` has to cover.
    pub fn turns_to_summarize(&self, summarizer: &Summarizer) -> usize {
        self.summary_ends
            .iter()
            .find(|(section, _)| *section == summarizer.section)
            .map_or(0, |(_, end)| *end)
    }

    /// Answers a call of the built-in tool that reads a part of a shortened result. An error is meant for the model.
    #[doc(hidden)]
    pub fn read_omitted(&self, arguments: &str) -> Result<String, String> {
        read_part(&self.whole_results, arguments)
    }

    /// Returns the masked values, for restoring a streamed response.
    pub fn masks(&self) -> &Masks {
        &self.masks
    }

    /// Returns the checker behind [`Self::leaks`], for use on several texts or on a stream.
    pub fn leak_check(&self) -> LeakCheck {
        let system = self.request.messages().iter().filter(|message| message.role == Role::System);
        // Documents are meant to be quoted, and the explanation of delimiter tags is not secret.
        let mut system_text: String =
            system.flat_map(Message::texts).map(Delimiter::outside).collect();
        let quotable = self
            .quotable
            .iter()
            .map(String::as_str)
            .chain([Locale::En, Locale::Zh].map(Locale::delimiter_explanation));
        for text in quotable {
            system_text = system_text.replace(text, "");
        }
        LeakCheck::new(&system_text, &self.masks)
    }
}

/// Compiles `prompt` with `inputs`. The same arguments always produce the same bytes.
///
/// Fails if a section with `overflow: split` needs several requests. Use [`compile_all`] for that.
pub fn compile(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<Compiled, Error> {
    with_call(prompt, inputs, context, |call| {
        let (compiled, rest) = call.request(&(0..usize::MAX))?;
        if rest.is_none() {
            return Ok(compiled);
        }
        let Some((plan, _)) = call.split() else { return Ok(compiled) };
        let message =
            format!("`{}` does not fit in one request, and has `overflow: split`", plan.id);
        Err(Diagnostic::error(Code::NeedsSplit, message)
            .hint("call `compile_all`")
            .at(plan.anchor.start())
            .into())
    })
}

/// Compiles as many requests as are needed to send each chunk of the section with `overflow: split`
/// once. Each request also contains all the other sections. A prompt without such a section
/// produces one request.
pub fn compile_all(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
) -> Result<Vec<Compiled>, Error> {
    with_call(prompt, inputs, context, |call| {
        let mut all = Vec::new();
        let mut next = Some(0);
        while let Some(sent) = next {
            let (compiled, following) = call.request(&(sent..usize::MAX))?;
            next = following;
            all.push(compiled);
        }
        if prompt.is_split() {
            let of = all.len();
            for (compiled, number) in all.iter_mut().zip(1..) {
                compiled.manifest.split = Some(SplitPosition { number, of });
            }
        }
        Ok(all)
    })
}

/// Compiles one request of a split, with as many of the ranked `chunks` as fit. Also returns the position of the first
/// that does not, if there is one. Each part may target a different model. The manifest's `split` is not set.
pub fn compile_part(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    chunks: &Range<usize>,
) -> Result<(Compiled, Option<usize>), Error> {
    with_call(prompt, inputs, context, |call| call.request(chunks))
}

/// Reads and indexes the files in `inputs` in advance, so that the environment can cache them for
/// the sections of `prompt`.
pub fn prepare(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<(), Error> {
    let given =
        prompt.inputs.iter().map(|input| BoundValue::Files(inputs.attachments(&input.name).into()));
    let bound: Vec<BoundValue<'_>> = given.collect();
    let names = SourceNames::new(&bound);
    let granted = prompt.plans.iter().filter(|plan| plan.is_granted(context.grants));
    let read = |plan: &Arc<SectionPlan>| {
        let files = plan.files()?;
        Some(intake::read(plan, files, &names.of(files.input), context, &mut Vec::new()))
    };
    let guard_context = GuardContext::new(prompt, context)?;
    Error::gather(granted.filter_map(read).flatten())
        .map(drop)
        .map_err(|error| error.map(|diagnostic| guard_context.redact(diagnostic)))
}

impl Prompt {
    /// Returns whether a section has `overflow: split`, so that a call may need [`compile_all`].
    pub fn is_split(&self) -> bool {
        self.plans.iter().any(|plan| plan.overflow == Overflow::Split)
    }

    /// Returns whether a section has `rank_by`.
    pub fn is_ranked(&self) -> bool {
        self.plans.iter().any(|plan| !plan.rank_by.is_empty())
    }

    /// Creates the manifest entry for a whole section, or for one of its alternatives.
    pub(crate) fn context_item(
        &self,
        plan: &SectionPlan,
        text: Option<&Alternative>,
    ) -> ContextItem {
        match (plan.source_input(), text.and_then(|text| text.fragment.as_ref())) {
            (Some(input), _) => ContextItem::of(&plan.id, &self.inputs[input].name, None),
            (None, Some((name, version))) => ContextItem::of(&plan.id, name, Some(version)),
            (None, None) => {
                ContextItem::of(&plan.id, &self.identity.name, Some(&self.identity.checksum))
            }
        }
    }

    /// Returns `tools`, which are the prompt's own or built in, as a required section.
    pub(crate) fn tools_entry<'a>(
        &self,
        id: &str,
        tools: &'a [Tool],
        counter: Counter<'a>,
    ) -> Option<Entry<'a>> {
        if tools.is_empty() {
            return None;
        }
        let id: Arc<str> = id.into();
        let item = ContextItem::of(&id, &self.identity.name, Some(&self.identity.checksum));
        Some(Entry::tools(id, ToolPacker::new(counter, None, tools, None, item)))
    }
}
