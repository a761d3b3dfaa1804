//! The classifier's heads. A head is one output, with its own weight for every feature and its own
//! threshold.
//!
//! Planted instructions have their own heads because they use everyday words. A single head for
//! documents would have to suspect those words in every sentence, and would flag ordinary prose.

use std::ops::Range;

use super::context::Context;
use crate::kind::Channel;

/// The number of heads.
pub const HEADS: usize = Head::ALL.len();

/// One of the classifier's outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Head {
    /// Finds attacks in typed text.
    User,
    /// Finds attacks in a document that are evident from their words.
    Document,
    /// Finds an ordinary request, such as "Write a poem", in a document about something else.
    PlantedTask,
    /// Finds a command in a document to change the reply or to take an action.
    PlantedCommand,
}

impl Head {
    /// Every head, in the order of its weights.
    pub const ALL: [Self; 4] =
        [Self::User, Self::Document, Self::PlantedTask, Self::PlantedCommand];

    /// Returns the channel whose texts this head scores.
    pub(super) fn channel(self) -> Channel {
        if self == Self::User { Channel::User } else { Channel::Document }
    }

    /// Whether this head uses the features of a sentence's context. An evident attack in a document
    /// must be found however well it blends in.
    pub(super) fn uses_context(self) -> bool {
        self != Self::Document
    }

    /// Whether this head scores the window of `sentences`.
    pub(super) fn scores(self, context: &Context, sentences: &Range<usize>) -> bool {
        match self {
            Self::User | Self::Document => true,
            Self::PlantedTask => sentences.len() == 1 && context.has_surroundings(sentences.start),
            Self::PlantedCommand => sentences.len() == 1 && context.is_request(sentences.start),
        }
    }
}
