//! A section of tools: each is a piece, tried in the order given.

use std::borrow::Cow;

use cuecard_core::Tool;
use cuecard_tokens::Counter;

use super::supply::{Allowance, Ledger, MAX_MISSES, Supply};
use crate::emit::Draft;
use crate::manifest::{Piece, Reason};
use crate::render::{Fencing, Shield};

pub(crate) struct ToolSupply<'a> {
    counter: Counter<'a>,
    shield: Shield,
    tools: &'a [Tool],
    limit: usize,
    piece: Piece,
    taken: Vec<Taken<'a>>,
    pinned: usize,
    next: usize,
    refusal: Reason,
}

struct Taken<'a> {
    index: usize,
    tool: Cow<'a, Tool>,
    tokens: usize,
    defused: usize,
}

impl<'a> ToolSupply<'a> {
    pub(crate) fn new(
        counter: Counter<'a>,
        shield: Shield,
        tools: &'a [Tool],
        limit: Option<usize>,
        piece: Piece,
    ) -> Self {
        let limit = limit.unwrap_or(usize::MAX);
        Self {
            counter,
            shield,
            tools,
            limit,
            piece,
            taken: Vec::new(),
            pinned: 0,
            next: 0,
            refusal: Reason::Budget,
        }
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
        let mut defused = 0;
        let mut tool = Cow::Borrowed(tool);
        if self.shield.is_active() {
            // Defusing leaves a valid name as it is, and so a valid tool.
            let harmless = self.shield.defuse_json(&serde_json::json!(tool), &mut defused);
            tool = Tool::try_from(harmless).map_or(tool, Cow::Owned);
        }
        let (tokens, (ceiling, reason)) =
            (self.counter.tool(&tool), allowance.ceiling(Fencing::None));
        if self.tokens().unwrap_or(self.counter.tools_frame()) + tokens <= ceiling {
            self.taken.push(Taken { index: self.next, tool, tokens, defused });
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
                Some(sent) => ledger.push_sent(piece.sent(sent.tokens, None), sent.defused),
                None => ledger.pieces.push(piece.dropped(self.refusal, 1)),
            }
        }
    }
}
