//! What the command line, the server and the Python package share. It is no part of the public API, and changes freely.

pub use crate::chat::{ChatCall, ChatRequest, Completion};
pub use crate::preview::{Outline, Owner, Preview, Stretch};
pub use crate::run::Sink;
pub use crate::sessions::SESSION_LIFE;
pub use cuecard_core::{ByteCache, MemoryBudget, MemoryLimit, Reservation};
pub use cuecard_core::{abridged, dollars, file_name, grouped, listed};
pub use cuecard_intake::PARSER_THREAD;
