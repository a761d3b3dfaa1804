//! Applies the guardrails: scans untrusted text for prompt injection and masks sensitive data. An
//! item is scanned only once it is known to fit in the request.

mod budget_context;
mod chunk;
mod context;
mod report;
mod text;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Diagnostic, Error};
use cuecard_guard::{
    Action, Channel, Guard, Masks, Sanitizer, ScanCache, ScanInput, map_escaped_strings,
    map_scalars, quote_masked_numbers,
};
use serde_json::{Map, Value};

pub(crate) use self::budget_context::BudgetContext;
pub(crate) use self::chunk::ChunkRef;
pub(crate) use self::report::ScanResult;
pub use self::report::{check_blocked, warnings};
pub(crate) use self::text::SanitizedText;
use crate::env::Context;
use crate::ir::{Delimiter, Locale};
use crate::load::{InputDeclaration, Prompt};

impl Prompt {
    /// Returns an error if the prompt weakens a policy that `settings` lock.
    pub fn check_guard(&self, settings: &Guard) -> Result<(), Error> {
        self.guards(settings, None).map(drop)
    }

    /// Applies the prompt's own policy to `settings`.
    pub(crate) fn shared_guard(&self, settings: &Guard) -> Result<Guard, Diagnostic> {
        match &self.guard {
            Some((policy, location)) => {
                settings.with_policy(policy).map_err(|locked| locked.at(location.clone()))
            }
            None => Ok(settings.clone()),
        }
    }

    /// Returns the policy of each untrusted input, and a policy that is as strict as all of them.
    fn guards(
        &self,
        settings: &Guard,
        minimum_guard: Option<&Guard>,
    ) -> Result<(Vec<Option<Guard>>, Guard), Error> {
        let shared = self.shared_guard(settings)?;
        let guard_for = |input: &InputDeclaration| {
            let guard = input_guard(input, &shared, minimum_guard)
                .map_err(|locked| locked.at(input.location.clone()))?;
            Ok::<_, Diagnostic>((!input.is_trusted()).then_some(guard))
        };
        let guards = Error::gather(self.inputs.iter().map(guard_for))?;
        let strictest = guards.iter().flatten().fold(shared, Guard::merge_strictest);
        Ok((guards, strictest))
    }

    /// Removes from `diagnostic` anything that a call to this prompt would mask under `settings`.
    pub fn redact(&self, settings: &Guard, diagnostic: Diagnostic) -> Diagnostic {
        self.guards(settings, None)
            .map_or_else(|_| settings.clone(), |(_, strictest)| strictest)
            .redact(diagnostic)
    }
}

/// Applies the guard options of `input` to the prompt's `shared` policy. The result is at least as
/// strict as `minimum`.
fn input_guard(
    input: &InputDeclaration,
    shared: &Guard,
    minimum: Option<&Guard>,
) -> Result<Guard, Diagnostic> {
    let mut guard = match &input.guard {
        Some(policy) => shared.with_policy(policy)?,
        None => shared.clone(),
    };
    if input.is_verbatim {
        guard = guard.verbatim()?;
    }
    if let Some(minimum) = minimum {
        guard = guard.merge_strictest(minimum);
    }
    Ok(guard)
}

/// Returns whether the field `key` holds a provider's signature or encrypted data rather than text.
fn is_opaque(key: &str, text: &str) -> bool {
    let is_encoded = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte);
    // The suffix matches both `signature` and `thoughtSignature`.
    let has_opaque_name = key.ends_with("ignature") || matches!(key, "data" | "encrypted_content");
    has_opaque_name && text.len() > 64 && text.bytes().all(is_encoded)
}

/// Returns whether `fields` are a reasoning block whose signature covers its text.
fn is_signed_reasoning(fields: &Map<String, Value>) -> bool {
    let text = |key: &str| fields.get(key).and_then(Value::as_str);
    text("signature").is_some()
        && text("type").is_some_and(|kind| kind == "thinking" || kind.starts_with("reasoning"))
}

/// The guard policies of one call, and the values that it has masked.
pub(crate) struct GuardContext<'a> {
    /// The policy of each input, or `None` if the input is trusted.
    guards: Vec<Option<Guard>>,
    /// The policy for text that may contain any input.
    strictest: Guard,
    scans: &'a ScanCache,
    pub(crate) masks: Arc<Masks>,
    locale: Locale,
}

impl<'a> GuardContext<'a> {
    pub(crate) fn new(prompt: &Prompt, context: &Context<'a>) -> Result<Self, Error> {
        let (mut guards, mut strictest) = prompt.guards(
            context.guard,
            context.inherited.and_then(|outer| outer.minimum_guard.as_ref()),
        )?;
        for guard in guards.iter_mut().flatten().chain([&mut strictest]) {
            guard.load_classifier(|name| context.environment.classifier(name))?;
        }
        let masks = Masks::new(context.mask_key);
        if let Some(inherited) = context.inherited {
            masks.inherit(&inherited.masks);
        }
        Ok(Self {
            guards,
            strictest,
            scans: context.scans,
            masks: Arc::new(masks),
            locale: prompt.locale,
        })
    }

    /// Returns a scanner for text derived from `inputs`, which combines their policies.
    pub(crate) fn scanner_for(&self, inputs: &[usize]) -> InputScanner<'_> {
        let mut guards = inputs.iter().filter_map(|&input| self.guards[input].as_ref());
        let first = guards.next().map(Cow::Borrowed);
        let guard = first.map(|first| {
            guards.fold(first, |all, next| Cow::Owned(all.into_owned().merge_strictest(next)))
        });
        InputScanner { guard_context: self, guard }
    }

    /// Returns a scanner for text that belongs to no input, such as the parameters of a call.
    pub(crate) fn strictest_scanner(&self) -> InputScanner<'_> {
        InputScanner { guard_context: self, guard: Some(Cow::Borrowed(&self.strictest)) }
    }

    /// Removes from `diagnostic` anything that the call would mask.
    pub(crate) fn redact(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.strictest.redact(diagnostic)
    }
}

/// Sanitizes text under the policy of its inputs. Trusted text passes through unchanged.
#[derive(Clone)]
pub(crate) struct InputScanner<'a> {
    guard_context: &'a GuardContext<'a>,
    guard: Option<Cow<'a, Guard>>,
}

impl InputScanner<'_> {
    fn sanitizer(&self) -> Option<Sanitizer<'_>> {
        let GuardContext { scans, masks, locale, .. } = self.guard_context;
        Some(Sanitizer {
            guard: self.guard.as_ref()?,
            scans,
            masks,
            removal_notice: locale.removed(),
        })
    }

    /// Returns the sanitized text of `scan_input`. Findings are added to `scan_result` and attributed
    /// to `field`.
    pub(crate) fn sanitize<'t>(
        &self,
        scan_input: &ScanInput<'t>,
        field: Option<&str>,
        scan_result: &mut ScanResult,
    ) -> Cow<'t, str> {
        let Some(sanitizer) = self.sanitizer() else {
            return scan_input.text[scan_input.shown.clone()].into();
        };
        let sanitized = sanitizer.sanitize(scan_input);
        scan_result.is_suspect |= sanitized.is_suspect();
        scan_result.add(sanitized.findings, field);
        sanitized.text
    }

    /// Adds the findings in `scan_input` to `scan_result` as flagged, for a text that is sent unchanged.
    pub(crate) fn report(
        &self,
        scan_input: &ScanInput<'_>,
        field: &str,
        scan_result: &mut ScanResult,
    ) {
        let Some(sanitizer) = self.sanitizer() else { return };
        let mut findings = sanitizer.sanitize(scan_input).findings;
        for finding in &mut findings {
            finding.action = Action::Flag;
        }
        scan_result.add(findings, Some(field));
    }

    /// Returns whether the text comes only from trusted inputs.
    pub(crate) fn is_trusted(&self) -> bool {
        self.guard.is_none()
    }

    /// Returns whether the policy has regular expressions that the user defined.
    pub(crate) fn has_patterns(&self) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.has_patterns())
    }

    /// Masks the sensitive data in `scan_input`, and changes nothing else.
    pub(crate) fn redact<'t>(&self, scan_input: &ScanInput<'t>) -> Cow<'t, str> {
        self.sanitizer().map_or(scan_input.text[scan_input.shown.clone()].into(), |sanitizer| {
            sanitizer.redact(scan_input)
        })
    }

    /// Sanitizes `fields` that cuecard forwards without interpreting them. Signatures and encrypted
    /// data are left unchanged, since any change would invalidate them.
    pub(crate) fn sanitize_fields(
        &self,
        fields: &Map<String, Value>,
        scan_result: &mut ScanResult,
    ) -> Map<String, Value> {
        let mut sanitized = Map::new();
        for (key, value) in fields {
            let key = self
                .sanitize(&ScanInput::new(key, Channel::Document), None, scan_result)
                .into_owned();
            let value = self.sanitize_value(&key, value, scan_result);
            sanitized.insert(key, value);
        }
        sanitized
    }

    fn sanitize_value(&self, key: &str, value: &Value, scan_result: &mut ScanResult) -> Value {
        let mut sanitize = |text: &str| {
            let scan_input = ScanInput {
                names: [key, ""],
                is_history: true,
                ..ScanInput::new(text, Channel::Document)
            };
            let sanitized = self.sanitize(&scan_input, Some(key), scan_result);
            if sanitized == text { value.clone() } else { sanitized.into() }
        };
        match value {
            Value::String(text) if is_opaque(key, text) => value.clone(),
            Value::String(text) => sanitize(text),
            Value::Number(number) if key != "seed" => sanitize(&number.to_string()),
            Value::Array(items) => {
                items.iter().map(|item| self.sanitize_value(key, item, scan_result)).collect()
            }
            Value::Object(fields) if !is_signed_reasoning(fields) => {
                self.sanitize_fields(fields, scan_result).into()
            }
            _ => value.clone(),
        }
    }

    /// Sanitizes the text of a tool result. If it is JSON or JSON Lines, each string that has escapes is also
    /// sanitized as it reads when decoded, since an escape can hide a character or a line break from the guard.
    pub(crate) fn sanitize_result(
        &self,
        scan_input: &ScanInput<'_>,
        scan_result: &mut ScanResult,
    ) -> String {
        let masked = self.sanitize(scan_input, None, scan_result);
        let text = if masked == scan_input.text {
            Cow::from(&*masked)
        } else {
            quote_masked_numbers(&masked)
        };
        let scalar = |key: &str, value: &str| {
            let decoded = ScanInput {
                names: [key, ""],
                is_history: scan_input.is_history,
                ..ScanInput::new(value, Channel::Document)
            };
            let mut value_result = ScanResult::default();
            let sanitized = self.sanitize(&decoded, None, &mut value_result);
            // Anything that was only flagged has been reported for the whole text.
            let is_new = sanitized != value || (value_result.is_suspect && !scan_result.is_suspect);
            if is_new {
                scan_result.merge(value_result);
            }
            (sanitized != value).then(|| sanitized.into_owned())
        };
        map_escaped_strings(&text, scalar).unwrap_or_else(|| text.into_owned())
    }

    /// Sanitizes `json` and keeps it valid. Suspect text is wrapped in delimiter tags inside its
    /// string.
    pub(crate) fn sanitize_json(
        &self,
        json: &str,
        channel: Channel,
        kind: &str,
        scan_result: &mut ScanResult,
    ) -> String {
        let mut scalar = |key: &str, value: &str| {
            let scan_input =
                ScanInput { names: [key, ""], is_history: true, ..ScanInput::new(value, channel) };
            let mut value_result = ScanResult::default();
            let text = self.sanitize(
                &scan_input,
                Some(&self.redact(&ScanInput::new(key, channel))),
                &mut value_result,
            );
            let text = if value_result.is_suspect {
                Some(Delimiter::suspect(kind, key, &text, self.guard_context.locale))
            } else {
                (text != value).then(|| text.into_owned())
            };
            scan_result.merge(value_result);
            text
        };
        map_scalars(json, &mut scalar)
            .or_else(|| scalar("", json))
            .unwrap_or_else(|| json.to_owned())
    }
}
