//! The fifth stage: each untrusted piece is screened, once it is known to have room in the request.

mod chunk;
mod context;
mod meter;
mod report;
mod seal;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Diagnostic, Error};
use cuecard_guard::{Channel, Guard, Masks, Sanitizer, ScanCache, ScanInput, map_scalars};
use serde_json::{Map, Value};

pub(crate) use self::chunk::Piecewise;
pub(crate) use self::meter::Meter;
pub(crate) use self::report::{Marks, refusal, warnings};
pub(crate) use self::seal::Sealed;
use crate::env::Context;
use crate::ir::{Fence, Locale, Trust};
use crate::load::{InputDeclaration, Prompt};

impl Prompt {
    /// Refuses it if it loosens a policy that `settings` have locked.
    pub fn check_guard(&self, settings: &Guard) -> Result<(), Error> {
        self.guards(settings, None).map(drop)
    }

    /// The policy for each input that is not trusted, and one that is as strict as all of them.
    fn guards(
        &self,
        settings: &Guard,
        floor: Option<&Guard>,
    ) -> Result<(Vec<Option<Guard>>, Guard), Error> {
        let shared = match &self.guard {
            Some((policy, place)) => {
                settings.with(policy).map_err(|locked| locked.at(place.clone()))?
            }
            None => settings.clone(),
        };
        let own = |input: &InputDeclaration| {
            let guard =
                input.guard.as_ref().map_or(Ok(shared.clone()), |policy| shared.with(policy));
            let guard = if input.is_verbatim { guard.and_then(Guard::verbatim) } else { guard };
            guard
                .map(|guard| floor.into_iter().fold(guard, Guard::and))
                .map(|guard| (input.trust != Trust::Trusted).then_some(guard))
                .map_err(|locked| locked.at(input.place.clone()))
        };
        let guards = Error::gather(self.inputs.iter().map(own))?;
        let strictest = guards.iter().flatten().fold(shared, Guard::and);
        Ok((guards, strictest))
    }

    /// `diagnostic` without anything that a call would mask under the policy of the `settings`.
    pub fn redact(&self, settings: &Guard, diagnostic: Diagnostic) -> Diagnostic {
        self.guards(settings, None)
            .map_or_else(|_| settings.clone(), |(_, strictest)| strictest)
            .redact(diagnostic)
    }
}

/// Whether the field `key` holds a provider's signature or encrypted data, and no text.
fn is_opaque(key: &str, text: &str) -> bool {
    let is_encoded = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte);
    let is_named_so = key.ends_with("ignature") || matches!(key, "data" | "encrypted_content");
    is_named_so && text.len() > 64 && text.bytes().all(is_encoded)
}

/// Whether `fields` are a model's reasoning, whose signature covers the text beside it.
fn is_signed_reasoning(fields: &Map<String, Value>) -> bool {
    let text = |key: &str| fields.get(key).and_then(Value::as_str);
    text("signature").is_some()
        && text("type").is_some_and(|kind| kind == "thinking" || kind.starts_with("reasoning"))
}

/// The policies of one call, and what it has masked.
pub(crate) struct Watch<'a> {
    /// For each input; none for one that is trusted.
    guards: Vec<Option<Guard>>,
    /// For what may hold any of them.
    strictest: Guard,
    scans: &'a ScanCache,
    pub(crate) masks: Arc<Masks>,
    locale: Locale,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(prompt: &Prompt, context: &Context<'a>) -> Result<Self, Error> {
        let (guards, strictest) = prompt
            .guards(context.guard, context.inherited.and_then(|outer| outer.floor.as_ref()))?;
        let masks = Masks::new(context.mask_key);
        context.inherited.iter().for_each(|outer| masks.inherit(&outer.masks));
        Ok(Self {
            guards,
            strictest,
            scans: context.scans,
            masks: Arc::new(masks),
            locale: prompt.locale,
        })
    }

    /// For text that is made of these inputs.
    pub(crate) fn over(&self, inputs: &[usize]) -> Sentry<'_> {
        let mut guards = inputs.iter().filter_map(|&input| self.guards[input].as_ref());
        let first = guards.next().map(Cow::Borrowed);
        let guard = first
            .map(|first| guards.fold(first, |all, next| Cow::Owned(all.into_owned().and(next))));
        Sentry { watch: self, guard }
    }

    /// For text that belongs to no input, such as the parameters of a call.
    pub(crate) fn over_all(&self) -> Sentry<'_> {
        Sentry { watch: self, guard: Some(Cow::Borrowed(&self.strictest)) }
    }

    /// `diagnostic` without anything that the call would mask.
    pub(crate) fn redact(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.strictest.redact(diagnostic)
    }
}

/// Screens the texts of one input, or passes them if that is trusted.
#[derive(Clone)]
pub(crate) struct Sentry<'a> {
    watch: &'a Watch<'a>,
    guard: Option<Cow<'a, Guard>>,
}

impl Sentry<'_> {
    fn with_screen(&self) -> Option<Sanitizer<'_>> {
        let Watch { scans, masks, locale, .. } = self.watch;
        Some(Sanitizer { guard: self.guard.as_ref()?, scans, masks, removed: locale.removed() })
    }

    /// `subject` as it may be sent. What is found is added to `marks`, as lying in `field` of its piece.
    pub(crate) fn screen<'t>(
        &self,
        subject: &ScanInput<'t>,
        field: Option<&str>,
        marks: &mut Marks,
    ) -> Cow<'t, str> {
        let Some(screen) = self.with_screen() else {
            return subject.text[subject.shown.clone()].into();
        };
        let screened = screen.screen(subject);
        marks.is_suspect |= screened.is_suspect();
        marks.add(screened.findings, field);
        screened.text
    }

    pub(crate) fn has_patterns(&self) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.has_patterns())
    }

    /// `subject` with only its sensitive data masked.
    pub(crate) fn redact<'t>(&self, subject: &ScanInput<'t>) -> Cow<'t, str> {
        self.with_screen()
            .map_or(subject.text[subject.shown.clone()].into(), |screen| screen.redact(subject))
    }

    /// Screens `fields` that cuecard forwards without knowing what they mean. A provider's signatures and
    /// encrypted data stay as they are, since any change would make them invalid.
    pub(crate) fn screen_fields(
        &self,
        fields: &Map<String, Value>,
        marks: &mut Marks,
    ) -> Map<String, Value> {
        let mut screened = Map::new();
        for (key, value) in fields {
            let key =
                self.screen(&ScanInput::new(key, Channel::Document), None, marks).into_owned();
            let value = self.screen_value(&key, value, marks);
            screened.insert(key, value);
        }
        screened
    }

    fn screen_value(&self, key: &str, value: &Value, marks: &mut Marks) -> Value {
        let mut screen = |text: &str| {
            let subject = ScanInput {
                names: [key, ""],
                is_old: true,
                ..ScanInput::new(text, Channel::Document)
            };
            let screened = self.screen(&subject, Some(key), marks);
            if screened == text { value.clone() } else { screened.into() }
        };
        match value {
            Value::String(text) if is_opaque(key, text) => value.clone(),
            Value::String(text) => screen(text),
            Value::Number(number) if key != "seed" => screen(&number.to_string()),
            Value::Array(items) => {
                items.iter().map(|item| self.screen_value(key, item, marks)).collect()
            }
            Value::Object(fields) if !is_signed_reasoning(fields) => {
                self.screen_fields(fields, marks).into()
            }
            _ => value.clone(),
        }
    }

    /// The like of [`Self::screen`] for JSON that must stay JSON. A suspect text is fenced inside its string.
    pub(crate) fn screen_json(
        &self,
        json: &str,
        channel: Channel,
        kind: &str,
        marks: &mut Marks,
    ) -> String {
        let mut scalar = |key: &str, value: &str| {
            let (subject, mut own) = (
                ScanInput { names: [key, ""], is_old: true, ..ScanInput::new(value, channel) },
                Marks::default(),
            );
            let text =
                self.screen(&subject, Some(&self.redact(&ScanInput::new(key, channel))), &mut own);
            let text = match own.is_suspect {
                true => Some(Fence::suspect(kind, key, &text, self.watch.locale)),
                false => (text != value).then(|| text.into_owned()),
            };
            marks.absorb(own);
            text
        };
        map_scalars(json, &mut scalar)
            .or_else(|| scalar("", json))
            .unwrap_or_else(|| json.to_owned())
    }
}
