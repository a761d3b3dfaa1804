//! A section of tools: each is a piece, tried in the order given.

use std::borrow::Cow;

use cuecard_core::Tool;
use cuecard_guard::{Channel, ScanInput};
use cuecard_tokens::Counter;

use super::supply::{Allowance, Ledger, MAX_MISSES, Supply};
use crate::emit::Draft;
use crate::guard::{Marks, Sentry};
use crate::ir::{ContextItem, Fencing, Reason, Shield};

pub(crate) struct ToolSupply<'a> {
    counter: Counter<'a>,
    /// None for the prompt's own tools.
    defences: Option<(Shield<'a>, Sentry<'a>)>,
    tools: &'a [Tool],
    limit: usize,
    piece: ContextItem,
    taken: Vec<Taken<'a>>,
    pinned: usize,
    next: usize,
    refusal: Reason,
}

struct Taken<'a> {
    index: usize,
    tool: Cow<'a, Tool>,
    tokens: usize,
    marks: Marks,
}

impl<'a> ToolSupply<'a> {
    pub(crate) fn new(
        counter: Counter<'a>,
        defences: Option<(Shield<'a>, Sentry<'a>)>,
        tools: &'a [Tool],
        limit: Option<usize>,
        piece: ContextItem,
    ) -> Self {
        let limit = limit.unwrap_or(usize::MAX);
        Self {
            counter,
            defences,
            tools,
            limit,
            piece,
            taken: Vec::new(),
            pinned: 0,
            next: 0,
            refusal: Reason::Budget,
        }
    }

    fn screened(&self, tool: &'a Tool) -> (Cow<'a, Tool>, Marks) {
        let mut marks = Marks::default();
        let Some((shield, sentry)) = &self.defences else { return (Cow::Borrowed(tool), marks) };
        // Nearly every tool holds nothing, and one scan of all of it shows that.
        let (json, mut whole) = (serde_json::json!(tool).to_string(), Marks::default());
        sentry.screen(&ScanInput::new(&json, Channel::Document), None, &mut whole);
        if whole.is_empty() && !shield.is_active() {
            return (Cow::Borrowed(tool), marks);
        }
        let json = sentry.screen_json(&json, Channel::Document, "document", &mut marks);
        let mut harmless = shield
            .defuse_json(&serde_json::from_str(&json).unwrap_or_default(), &mut marks.defused);
        // A call must be able to name it.
        harmless["function"]["name"] = tool.name().into();
        (Tool::try_from(harmless).map_or(Cow::Borrowed(tool), Cow::Owned), marks)
    }
}

impl Supply for ToolSupply<'_> {
    fn pin(&mut self) {
        self.pinned = self.taken.len();
    }

    fn advance(&mut self, allowance: Allowance) -> bool {
        let Some(tool) = self.tools.get(self.next) else { return false };
        if self.taken.len() == self.limit {
            self.refusal = Reason::Limit;
            return false;
        }
        let (tool, marks) = self.screened(tool);
        let (tokens, (ceiling, reason)) =
            (self.counter.tool(&tool), allowance.ceiling(Fencing::None));
        if self.tokens().unwrap_or(self.counter.tools_frame()) + tokens <= ceiling {
            self.taken.push(Taken { index: self.next, tool, tokens, marks });
        } else {
            self.refusal = reason;
        }
        self.next += 1;
        self.next - self.taken.last().map_or(0, |taken| taken.index + 1) < MAX_MISSES
    }

    fn retreat(&mut self) -> bool {
        self.taken.len() > self.pinned && self.taken.pop().is_some()
    }

    fn tokens(&self) -> Option<usize> {
        let tools: usize = self.taken.iter().map(|taken| taken.tokens).sum();
        (!self.taken.is_empty()).then(|| tools + self.counter.tools_frame())
    }

    fn fencing(&self) -> Fencing {
        Fencing::None
    }

    fn write(&self, draft: &mut Draft) {
        draft.tools.extend(self.taken.iter().map(|taken| Tool::clone(&taken.tool)));
    }

    fn account(&self, ledger: &mut Ledger) {
        let mut taken = self.taken.iter().peekable();
        for (index, tool) in self.tools.iter().enumerate() {
            let piece = self.piece.at(format!("tool:{}", tool.name()));
            match taken.next_if(|next| next.index == index) {
                Some(sent) => ledger.push_sent(piece.sent(sent.tokens, None), &sent.marks),
                None => ledger.pieces.push(piece.dropped(self.refusal, 1)),
            }
        }
    }
}
