//! Applies the guard to a request that is forwarded, and measures its text.
//!
//! An agent sends its whole conversation on every turn, so the result for each message is cached. A turn then costs
//! one pass over the body and a hash of each message, and only the new messages are scanned.

mod provenance;
mod strings;

use std::sync::Arc;

use cuecard_compiler::{Finding, Locale, check_blocked};
use cuecard_core::{Diagnostic, Error, Memo};
use cuecard_guard::{
    Action, Channel, Guard, MaskTable, Masks, ProvenancePolicy, RepeatMasker, Sanitizer, ScanInput,
};
use cuecard_runtime::{Options, Runtime, min_text_tokens};
use cuecard_tokens::{Bpe, Encoder as _};

pub(crate) use self::provenance::provenance;
use self::strings::{Author, Visited};
use crate::body::{Body, check_syntax};

/// What the guard found in a request, and how long the request is.
#[derive(Default)]
pub(crate) struct Inspection {
    pub(crate) findings: Vec<Finding>,
    /// The masked values, if there are any.
    pub(crate) masks: Option<MaskTable>,
    pub(crate) size: TextSize,
    /// Whether the provider has summarized the start of the conversation, and no longer reads it.
    pub(crate) has_compaction: bool,
    /// Whether the client kept provider data from a translated response.
    pub(crate) has_provider_data: bool,
    /// Whether the request has a document or a tool result.
    pub(crate) has_untrusted_text: bool,
}

/// The size of a request's text, without images or framing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TextSize {
    /// The tokens of all text, in OpenAI's `o200k_base` vocabulary.
    pub(crate) tokens: usize,
    /// The part of `tokens` that certainly counts towards the context window.
    pub(crate) content_tokens: usize,
    /// The fewest tokens that any known tokenizer gives for that part.
    pub(crate) min_tokens: f64,
}

impl TextSize {
    fn of(text: &str, is_content: bool) -> Self {
        let tokens = Bpe::o200k_base().count(text);
        if is_content {
            Self { tokens, content_tokens: tokens, min_tokens: min_text_tokens(text, tokens) }
        } else {
            Self { tokens, ..Self::default() }
        }
    }

    fn add(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.content_tokens += other.content_tokens;
        self.min_tokens += other.min_tokens;
    }
}

/// The result of scanning one item. It contains none of the item's text.
#[derive(Default)]
struct ItemScan {
    /// The first finding of each kind and rule, with the number of such findings.
    findings: Vec<(cuecard_guard::Finding, usize)>,
    size: TextSize,
    is_from_model: bool,
    has_compaction: bool,
    has_provider_data: bool,
    has_untrusted_text: bool,
}

/// Masks the requests of one server.
pub(crate) struct Masker {
    runtime: Runtime,
    /// The policy for text from users, tools and documents.
    untrusted: Guard,
    /// The policy for text from the application or the model, which may legitimately discuss prompt injection.
    trusted: Guard,
    /// The scans of the items that needed no change.
    unchanged_items: Memo<Arc<ItemScan>>,
    /// The pairs of an item and a set of masked values in which the item repeats none of the values.
    items_without_repeats: Memo<()>,
}

impl Masker {
    pub(crate) fn new(runtime: &Runtime) -> Result<Self, Diagnostic> {
        let settings = runtime.settings();
        let untrusted =
            settings.guard.with_policy(&settings.gateway.guard)?.with_gateway_defaults();
        let untrusted = runtime.with_classifier(untrusted, &Options::default())?;
        Ok(Self {
            runtime: runtime.clone(),
            trusted: untrusted.clone().sensitive_data_only(),
            untrusted,
            unchanged_items: Memo::default(),
            items_without_repeats: Memo::default(),
        })
    }

    /// Returns the policy for the tool calls and links in responses.
    pub(crate) fn provenance_policy(&self) -> &ProvenancePolicy {
        self.untrusted.provenance()
    }

    /// Masks `body` in place. Fails if its new messages contain something that the policy blocks.
    pub(crate) fn mask(&self, body: &mut Body<'_>) -> Result<Inspection, Error> {
        let masks = Masks::exact(self.runtime.mask_key());
        let mut inspection = Inspection::default();
        for (key, field) in &mut body.fields {
            let mut history_end = inspection.findings.len();
            let field_start = history_end;
            let source = Arc::<str>::from(key.as_str());
            for (index, item) in field.items.iter_mut().enumerate() {
                // Numbers, such as the token IDs of an embeddings request, have no text.
                if !item.starts_with(['{', '[', '"']) {
                    check_syntax(item)?;
                    continue;
                }
                let (scan, edited) = self.scan_item(key, item, &masks)?;
                if let Some(edited) = edited {
                    *item = edited.into();
                }
                inspection.add(&scan, &source, index);
                if scan.is_from_model {
                    history_end = inspection.findings.len();
                }
            }
            // Blocking an earlier turn would block the conversation for good, so it is masked instead.
            for finding in &mut inspection.findings[field_start..history_end] {
                finding.action = finding.action.min(Action::Mask);
            }
        }
        check_blocked(&inspection.findings).map_err(|blocked| {
            let hint =
                "remove it, or change the policy under `guard` or `gateway.guard` in cuecard.yaml";
            blocked.first().clone().hint(hint)
        })?;
        if let Some((table, repeats)) = masks.searchers() {
            self.mask_repeats(body, &repeats)?;
            inspection.masks = Some(table);
        }
        Ok(inspection)
    }

    /// Masks the values of `repeats` wherever else they appear. A response that had a value restored comes back in
    /// the next request, often without the label that the value was recognized by.
    fn mask_repeats(&self, body: &mut Body<'_>, repeats: &RepeatMasker) -> Result<(), Diagnostic> {
        let values_key = self.items_without_repeats.key(repeats);
        for (key, field) in &mut body.fields {
            for item in &mut field.items {
                let cache_key = self.items_without_repeats.key((values_key, key, &**item));
                if self.items_without_repeats.get(cache_key).is_some() {
                    continue;
                }
                let mask = |Visited { text, author, .. }: Visited<'_>| {
                    let masked = repeats.mask(text, author == Author::Model);
                    (masked != text).then(|| masked.into_owned())
                };
                let edited = if repeats.may_repeat_in(item) {
                    strings::visit(key, item, mask)?.edited
                } else {
                    None
                };
                match edited {
                    Some(edited) => *item = edited.into(),
                    None => self.items_without_repeats.put(cache_key, ()),
                }
            }
        }
        Ok(())
    }

    /// Scans one `item` of the field `key`. Also returns its new JSON, if it has to change.
    fn scan_item(
        &self,
        key: &str,
        item: &str,
        masks: &Masks,
    ) -> Result<(Arc<ItemScan>, Option<String>), Diagnostic> {
        let cache_key = self.unchanged_items.key((key, item));
        if let Some(scan) = self.unchanged_items.get(cache_key) {
            return Ok((scan, None));
        }
        check_syntax(item)?;
        let mut scan = ItemScan::default();
        let outcome =
            strings::visit(key, item, |visited| self.scan_text(&visited, masks, &mut scan))?;
        let scan = Arc::new(ItemScan {
            is_from_model: outcome.is_from_model,
            has_compaction: outcome.has_compaction,
            has_provider_data: outcome.has_provider_data,
            ..scan
        });
        if outcome.edited.is_none() {
            let heap_bytes = size_of::<ItemScan>() + size_of_val(&scan.findings[..]);
            self.unchanged_items.put_with_heap(cache_key, scan.clone(), heap_bytes);
        }
        Ok((scan, outcome.edited))
    }

    /// Adds the findings and the size of one text to `scan`. Returns the text's replacement, if it has to change.
    fn scan_text(
        &self,
        visited: &Visited<'_>,
        masks: &Masks,
        scan: &mut ItemScan,
    ) -> Option<String> {
        let (guard, channel) = match visited.author {
            Author::User => (&self.untrusted, Channel::User),
            Author::Tool => (&self.untrusted, Channel::Document),
            Author::Application | Author::Model => (&self.trusted, Channel::Document),
        };
        scan.has_untrusted_text |= visited.author == Author::Tool;
        let scans = &self.runtime.cache.scans;
        let sanitizer = Sanitizer { guard, scans, masks, removal_notice: Locale::En.removed() };
        let input =
            ScanInput { names: [visited.argument, ""], ..ScanInput::new(visited.text, channel) };
        let sanitized = sanitizer.sanitize(&input);
        if !visited.is_repeat {
            scan.size.add(TextSize::of(&sanitized.text, visited.is_content));
        }
        for finding in sanitized.findings {
            let is_same = |first: &cuecard_guard::Finding| {
                (&first.kind, first.rule, first.action)
                    == (&finding.kind, finding.rule, finding.action)
            };
            match scan.findings.iter_mut().find(|(first, _)| is_same(first)) {
                Some((_, count)) => *count += 1,
                None => scan.findings.push((finding, 1)),
            }
        }
        (sanitized.text != visited.text).then(|| sanitized.text.into_owned())
    }
}

fn item_locator(index: usize) -> String {
    format!("item:{}", index + 1)
}

impl Inspection {
    /// Adds the `scan` of the item at `index` of the field `source`.
    fn add(&mut self, scan: &ItemScan, source: &Arc<str>, index: usize) {
        self.size.add(scan.size);
        self.has_compaction |= scan.has_compaction;
        self.has_provider_data |= scan.has_provider_data;
        self.has_untrusted_text |= scan.has_untrusted_text;
        self.findings.extend(scan.findings.iter().map(|(finding, count)| Finding {
            kind: finding.kind.clone(),
            rule: finding.rule,
            level: finding.level,
            action: finding.action,
            section: source.clone(),
            source: source.clone(),
            locator: Some(item_locator(index)),
            field: None,
            start: Some(finding.start),
            end: Some(finding.end),
            count: *count,
        }));
    }
}
