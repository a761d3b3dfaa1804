//! The entry points, and what they take and give.

mod call;
mod sections;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, Message, Role};
use cuecard_guard::{Leak, LeakCheck, Masks};
use cuecard_tokens::Counter;
use serde::Serialize;

use self::call::with_call;
use crate::budget::{Entry, ToolPacker};
use crate::emit::Request;
use crate::env::{Context, Inherited};
use crate::guard::GuardContext;
use crate::intake::{self, SourceNames};
use crate::ir::{ContextItem, Delimiter, Inputs, Locale, Manifest, Portion};
use crate::load::section::{Alternative, SectionPlan};
use crate::load::{Overflow, Prompt};
use crate::template::BoundValue;

impl Inherited {
    /// Has later calls mask whatever the `earlier` one did.
    pub fn add(&mut self, earlier: &Compiled) {
        self.masks.inherit(&earlier.masks);
    }
}

/// A request that fits, and the account of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Compiled {
    /// What to send.
    pub request: Request,
    /// What went into it, and what did not.
    pub manifest: Manifest,
    #[serde(skip)]
    pub(crate) masks: Arc<Masks>,
    /// The caller's own values, which a reply may repeat though they stand in the system text.
    #[serde(skip)]
    pub(crate) quotable: Vec<String>,
}

impl Compiled {
    /// The model's `response` with the personal data that was masked put back, in its text and its tool
    /// calls. Nothing is put into a URL, and no secret anywhere.
    ///
    /// # Errors
    /// If a tool call holds a secret's placeholder.
    pub fn restore(&self, response: &Message) -> Result<Message, Error> {
        Ok(self.masks.restore(response)?)
    }

    /// The like of [`Self::restore`] for text alone.
    pub fn restore_text(&self, response: &str) -> String {
        self.masks.restore_text(response)
    }

    /// Where `response` repeats much of the system text, or a secret that was in that or was masked.
    pub fn leaks(&self, response: &str) -> Vec<Leak> {
        self.leak_check().leaks(response)
    }

    /// The values that were masked, for a reply that is restored as it streams.
    pub fn masks(&self) -> &Masks {
        &self.masks
    }

    /// What [`Self::leaks`] looks for, to be used on several texts or on a stream.
    pub fn leak_check(&self) -> LeakCheck {
        let system = self.request.messages.iter().filter(|message| message.role == Role::System);
        // A document is there to be quoted, and the explanation of fences is no one's secret.
        let own: String = system.flat_map(Message::texts).map(Delimiter::outside).collect();
        let quotable = self
            .quotable
            .iter()
            .map(String::as_str)
            .chain([Locale::En, Locale::Zh].map(Locale::delimiter_explanation));
        let own = quotable.fold(own, |own, text| own.replace(text, ""));
        LeakCheck::new(&own, &self.masks)
    }
}

/// Compiles `prompt` with `inputs`. The same arguments always give the same bytes.
///
/// A prompt with `overflow: split` is refused if it needs several requests: see [`compile_all`].
pub fn compile(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<Compiled, Error> {
    with_call(prompt, inputs, context, |call| {
        let (compiled, rest) = call.request(0)?;
        let Some((plan, _)) = call.split().filter(|_| rest.is_some()) else { return Ok(compiled) };
        let message =
            format!("`{}` does not fit in one request, and has `overflow: split`", plan.id);
        Err(Diagnostic::error(Code::NeedsSplit, message)
            .hint("call `compile_all`")
            .at(plan.site.start())
            .into())
    })
}

/// The requests that together send each chunk of the section with `overflow: split` once. Each has
/// all the other sections too. A prompt without such a section gives one.
pub fn compile_all(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
) -> Result<Vec<Compiled>, Error> {
    with_call(prompt, inputs, context, |call| {
        let (mut all, mut next) = (Vec::new(), Some(0));
        while let Some(sent) = next {
            let compiled;
            (compiled, next) = call.request(sent)?;
            all.push(compiled);
        }
        let of = all.len();
        for (compiled, number) in all.iter_mut().zip(1..).filter(|_| prompt.is_split()) {
            compiled.manifest.split = Some(Portion { number, of });
        }
        Ok(all)
    })
}

/// The request of a split after those that `sent` so many chunks and, unless it is the last, how many
/// have been sent with it. Each may be for another model. Its manifest does not say which one it is.
pub fn compile_part(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    sent: usize,
) -> Result<(Compiled, Option<usize>), Error> {
    with_call(prompt, inputs, context, |call| call.request(sent))
}

/// Has the world read and index the files among `inputs` as the sections of `prompt` will ask for them.
pub fn prepare(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<(), Error> {
    let given =
        prompt.inputs.iter().map(|input| BoundValue::Files(inputs.attachments(&input.name).into()));
    let bound: Vec<BoundValue<'_>> = given.collect();
    let names = SourceNames::new(&bound);
    let granted = prompt.plans.iter().filter(|plan| plan.is_granted(context.grants));
    let read = |plan| {
        let files = SectionPlan::files(plan)?;
        Some(intake::read(plan, files, &names.of(files.input), context, &mut Vec::new()))
    };
    let guard_context = GuardContext::new(prompt, context)?;
    Error::gather(granted.filter_map(read).flatten())
        .map(drop)
        .map_err(|error| error.map(|one| guard_context.redact(one)))
}

impl Prompt {
    /// Whether a section has `overflow: split`, so that a call may need [`compile_all`].
    pub fn is_split(&self) -> bool {
        self.plans.iter().any(|plan| plan.overflow == Overflow::Split)
    }

    /// The manifest's entry for a section as a whole, or for one of its texts.
    pub(crate) fn context_item(
        &self,
        plan: &SectionPlan,
        text: Option<&Alternative>,
    ) -> ContextItem {
        match (plan.from(), text.and_then(|text| text.fragment.as_ref())) {
            (Some(input), _) => ContextItem::of(&plan.id, &self.inputs[input].name, None),
            (None, Some((name, version))) => ContextItem::of(&plan.id, name, Some(version)),
            (None, None) => {
                ContextItem::of(&plan.id, &self.identity.name, Some(&self.identity.checksum))
            }
        }
    }

    /// The tools that the prompt itself defines, as a required section.
    pub(crate) fn tools_entry<'a>(&'a self, counter: Counter<'a>) -> Option<Entry<'a>> {
        let id: Arc<str> = (!self.tools.is_empty()).then(|| "tools".into())?;
        let item = ContextItem::of(&id, &self.identity.name, Some(&self.identity.checksum));
        Some(Entry::tools(id, ToolPacker::new(counter, None, &self.tools, None, item)))
    }
}
