//! Numbers the blocks of a stream consecutively and decides when each one ends, for the protocols that
//! announce the start and end of every block.

use std::collections::BTreeMap;

use cuecard_core::conversation::Block;
use serde::de::IgnoredAny;

use crate::builder::append;

/// The blocks of a response that is being encoded, in the order in which they started.
#[derive(Default)]
pub(crate) struct Sequence {
    pub(crate) blocks: Vec<Block>,
    /// The position in `blocks` of each block that has not ended, keyed by the index of its deltas.
    open: BTreeMap<usize, usize>,
}

/// What a fragment did to the [`Sequence`].
pub(crate) struct Step {
    /// The position of the block that the fragment belongs to.
    pub(crate) position: usize,
    /// Whether the fragment started that block.
    pub(crate) is_first: bool,
    /// The positions of the blocks that ended before it.
    pub(crate) ended: Vec<usize>,
}

impl Sequence {
    /// Adds a fragment. A new block ends the earlier ones, except for tool calls that may be incomplete,
    /// because the arguments of parallel calls may arrive interleaved.
    pub(crate) fn push(&mut self, index: usize, fragment: &Block) -> Step {
        if let Some(&position) = self.open.get(&index) {
            append(&mut self.blocks[position], fragment);
            return Step { position, is_first: false, ended: Vec::new() };
        }
        let is_complete = |_: &usize, position: &mut usize| {
            self.blocks[*position].as_tool_use().is_none_or(|call| {
                !call.is_custom && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok()
            })
        };
        let ended = self.open.extract_if(.., is_complete).map(|(_, position)| position).collect();
        let position = self.blocks.len();
        self.blocks.push(fragment.clone());
        self.open.insert(index, position);
        Step { position, is_first: true, ended }
    }

    /// Ends all blocks that are still open, and returns their positions in order.
    pub(crate) fn finish(&mut self) -> Vec<usize> {
        let mut positions: Vec<usize> = std::mem::take(&mut self.open).into_values().collect();
        positions.sort_unstable();
        positions
    }
}
