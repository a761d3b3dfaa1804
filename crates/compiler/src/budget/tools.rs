//! Packs a section of tools. Each tool is one item, and they are tried in the given order.

use std::borrow::Cow;

use cuecard_core::Tool;
use cuecard_guard::{Channel, ScanInput};
use cuecard_tokens::Counter;

use super::packer::{MAX_MISSES, ManifestBuilder, SectionPacker, TokenLimit};
use crate::emit::Draft;
use crate::guard::{InputScanner, ScanResult};
use crate::ir::{ContextItem, ControlTokenEscaper, Delimiting, Reason};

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
    /// The index of the next tool to try.
    next: usize,
    drop_reason: Reason,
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
            next: 0,
            drop_reason: Reason::Budget,
        }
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
    fn pin(&mut self) {
        self.pinned = self.included.len();
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let Some(tool) = self.tools.get(self.next) else { return false };
        if self.included.len() == self.limit {
            self.drop_reason = Reason::Limit;
            return false;
        }
        let (tool, scan_result) = self.sanitized(tool);
        let tokens = self.counter.tool(&tool);
        let (ceiling, reason) = token_limit.ceiling(Delimiting::None);
        if self.tokens().unwrap_or(self.counter.tools_overhead()) + tokens <= ceiling {
            self.included.push(Included { index: self.next, tool, tokens, scan_result });
        } else {
            self.drop_reason = reason;
        }
        self.next += 1;
        self.next - self.included.last().map_or(0, |included| included.index + 1) < MAX_MISSES
    }

    fn remove_last(&mut self) -> bool {
        self.included.len() > self.pinned && self.included.pop().is_some()
    }

    fn tokens(&self) -> Option<usize> {
        let tools: usize = self.included.iter().map(|included| included.tokens).sum();
        (!self.included.is_empty()).then(|| tools + self.counter.tools_overhead())
    }

    fn delimiting(&self) -> Delimiting {
        Delimiting::None
    }

    fn write(&self, draft: &mut Draft) {
        draft.tools.extend(self.included.iter().map(|included| Tool::clone(&included.tool)));
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        let mut included = self.included.iter().peekable();
        for (index, tool) in self.tools.iter().enumerate() {
            let item = self.item.at(format!("tool:{}", tool.name()));
            match included.next_if(|next| next.index == index) {
                Some(sent) => builder.push_sent(item.sent(sent.tokens, None), &sent.scan_result),
                None => builder.items.push(item.dropped(self.drop_reason, 1)),
            }
        }
    }
}
