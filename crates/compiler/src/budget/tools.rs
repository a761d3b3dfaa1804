//! Packs a section of tools. Each tool is one item, and they are tried in the given order or by relevance. They are always
//! sent in the given order, so that the same tools make the same prefix for the provider's cache.

use std::borrow::Cow;

use cuecard_core::{Role, Tool};
use cuecard_guard::{Channel, ScanInput};
use cuecard_tokens::Counter;

use super::packer::{MAX_MISSES, ManifestBuilder, SectionPacker, TokenLimit};
use crate::emit::Draft;
use crate::guard::{InputScanner, ScanResult};
use crate::ir::{ContextItem, ControlTokenEscaper, Delimiting, KeptAs, Locale, Reason};

/// Adds tool definitions to the request until the budget or the section's `limit` is reached.
pub(crate) struct ToolPacker<'a> {
    counter: Counter<'a>,
    /// `None` for the tools that the prompt itself defines, which are trusted.
    sanitizers: Option<(ControlTokenEscaper<'a>, InputScanner<'a>)>,
    tools: &'a [Tool],
    limit: usize,
    /// The manifest entry from which each tool's entry is derived.
    item: ContextItem,
    included: Vec<Included<'a>>,
    /// The number of included tools that may not be removed.
    pinned: usize,
    order: ToolOrder,
    /// The position in `order` of the next tool to try.
    next: usize,
    /// The number of consecutive tools that did not fit.
    misses: usize,
    drop_reason: Reason,
    /// The note that no tool reaches `min_score`, with its tokens, if it is sent.
    note: Option<(&'static str, usize)>,
}

/// The order in which a section's tools are tried.
pub(crate) struct ToolOrder {
    /// The indices of the tools that may be sent, starting with the required ones.
    indices: Vec<usize>,
    /// Why each of the first tools is required.
    required: Vec<KeptAs>,
    is_ranked: bool,
    /// What to tell the model if no tool may be sent.
    empty_note: Option<&'static str>,
}

impl ToolOrder {
    fn given(count: usize) -> Self {
        Self {
            indices: (0..count).collect(),
            required: Vec::new(),
            is_ranked: false,
            empty_note: None,
        }
    }

    /// Orders `tools` by their `scores`. `required` says why a tool must be sent, if it must.
    pub(crate) fn ranked(
        tools: &[Tool],
        scores: &[Option<f32>],
        locale: Locale,
        required: impl Fn(&Tool) -> Option<KeptAs>,
    ) -> Self {
        let mut order = Self {
            indices: Vec::new(),
            required: Vec::new(),
            is_ranked: true,
            empty_note: Some(locale.no_relevant_tools()),
        };
        let mut ranked = Vec::new();
        for (index, (tool, score)) in tools.iter().zip(scores).enumerate() {
            match required(tool) {
                Some(reason) => {
                    order.indices.push(index);
                    order.required.push(reason);
                }
                None => ranked.extend(score.map(|score| (score, index))),
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        order.indices.extend(ranked.into_iter().map(|(_, index)| index));
        order
    }
}

/// A tool that has been added to the request.
struct Included<'a> {
    index: usize,
    tool: Cow<'a, Tool>,
    tokens: usize,
    scan_result: ScanResult,
}

impl<'a> ToolPacker<'a> {
    pub(crate) fn new(
        counter: Counter<'a>,
        sanitizers: Option<(ControlTokenEscaper<'a>, InputScanner<'a>)>,
        tools: &'a [Tool],
        limit: Option<usize>,
        item: ContextItem,
    ) -> Self {
        let limit = limit.unwrap_or(usize::MAX);
        Self {
            counter,
            sanitizers,
            tools,
            limit,
            item,
            included: Vec::new(),
            pinned: 0,
            order: ToolOrder::given(tools.len()),
            next: 0,
            misses: 0,
            drop_reason: Reason::Budget,
            note: None,
        }
    }

    pub(crate) fn with_order(self, order: ToolOrder) -> Self {
        Self { order, ..self }
    }

    /// Iterates over the included tools in their given order.
    fn sent(&self) -> impl Iterator<Item = &Included<'a>> {
        let mut sent: Vec<_> = self.included.iter().collect();
        sent.sort_by_key(|included| included.index);
        sent.into_iter()
    }

    fn sanitized(&self, tool: &'a Tool) -> (Cow<'a, Tool>, ScanResult) {
        let mut scan_result = ScanResult::default();
        let Some((escaper, scanner)) = &self.sanitizers else {
            return (Cow::Borrowed(tool), scan_result);
        };
        // Most tools have no findings, which a single scan of the whole JSON confirms.
        let json = serde_json::json!(tool).to_string();
        let mut whole = ScanResult::default();
        scanner.sanitize(&ScanInput::new(&json, Channel::Document), None, &mut whole);
        if whole.is_empty() && !escaper.is_active() {
            return (Cow::Borrowed(tool), scan_result);
        }
        let json = scanner.sanitize_json(&json, Channel::Document, "document", &mut scan_result);
        let mut escaped = escaper.escape_json(
            &serde_json::from_str(&json).unwrap_or_default(),
            &mut scan_result.escaped_tokens,
        );
        // Keep the original name, so that the model can still call the tool.
        escaped["function"]["name"] = tool.name().into();
        (Tool::try_from(escaped).map_or(Cow::Borrowed(tool), Cow::Owned), scan_result)
    }
}

impl SectionPacker for ToolPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        while self.next < self.order.required.len() {
            self.add_next(TokenLimit::from_max_tokens(usize::MAX));
        }
        while is_required && self.add_next(token_limit) {}
        self.pin();
    }

    fn pin(&mut self) {
        self.pinned = self.included.len();
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        if self.order.indices.is_empty() && !self.tools.is_empty() {
            // The note may need a system message of its own.
            let tokens = |note| self.counter.text(note) + self.counter.framing_tokens(Role::System);
            let note = self.order.empty_note.map(|note| (note, tokens(note)));
            self.note =
                note.filter(|(_, tokens)| *tokens <= token_limit.ceiling(Delimiting::None).0);
        }
        let Some(&index) = self.order.indices.get(self.next) else { return false };
        if self.included.len() >= self.limit.max(self.order.required.len()) {
            self.drop_reason = Reason::Limit;
            return false;
        }
        let (tool, scan_result) = self.sanitized(&self.tools[index]);
        let tokens = self.counter.tool(&tool);
        let (ceiling, reason) = token_limit.ceiling(Delimiting::None);
        if self.tokens().unwrap_or(self.counter.tools_overhead()) + tokens <= ceiling {
            self.included.push(Included { index, tool, tokens, scan_result });
            self.misses = 0;
        } else {
            self.drop_reason = reason;
            self.misses += 1;
        }
        self.next += 1;
        self.misses < MAX_MISSES
    }

    fn remove_last(&mut self) -> bool {
        self.note.take().is_some()
            || (self.included.len() > self.pinned && self.included.pop().is_some())
    }

    fn tokens(&self) -> Option<usize> {
        let tools: usize = self.included.iter().map(|included| included.tokens).sum();
        (!self.included.is_empty())
            .then(|| tools + self.counter.tools_overhead())
            .or(self.note.map(|(_, tokens)| tokens))
    }

    fn delimiting(&self) -> Delimiting {
        Delimiting::None
    }

    fn write(&self, draft: &mut Draft) {
        draft.tools.extend(self.sent().map(|included| Tool::clone(&included.tool)));
        draft.system_notes.extend(self.note.map(|(note, _)| note));
    }

    fn has_cacheable_end(&self) -> bool {
        !self.included.is_empty()
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        let ToolOrder { indices, required, is_ranked, .. } = &self.order;
        let mut positions = vec![None; self.tools.len()];
        for (position, &index) in indices.iter().enumerate() {
            positions[index] = Some(position);
        }
        let mut included = self.sent().peekable();
        for (index, (tool, position)) in self.tools.iter().zip(positions).enumerate() {
            let mut item = self.item.at(["tool:", tool.name()].concat());
            item.rank = position
                .filter(|_| *is_ranked)
                .and_then(|position| position.checked_sub(required.len()))
                .map(|before| before + 1);
            match (included.next_if(|next| next.index == index), position) {
                (Some(sent), Some(position)) => {
                    item.kept_as =
                        required.get(position).copied().or(is_ranked.then_some(KeptAs::Relevant));
                    builder.push_sent(item.sent(sent.tokens, None), &sent.scan_result);
                }
                (_, Some(_)) => builder.items.push(item.dropped(self.drop_reason, 1)),
                (_, None) => builder.items.push(item.dropped(Reason::MinScore, 1)),
            }
        }
        if let Some((_, tokens)) = self.note {
            let item = ContextItem { is_derived: true, ..self.item.at("notes") };
            builder.items.push(item.sent(tokens, None));
        }
    }
}
