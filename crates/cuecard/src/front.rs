//! Items shared by the command line, the server and the Python package. They are not part of the public API, and
//! may change at any time.

pub use cuecard_api::{ChatCall, ChatRequest};
pub use cuecard_core::{
    ByteCache, MemoryBudget, MemoryLimit, Reservation, file_name, format_cost, format_count,
    format_list, truncate_text,
};
pub use cuecard_intake::PARSER_THREAD;
pub use cuecard_registry::SESSION_TTL;
pub use cuecard_runtime::{Outline, Owner, Preview, Sink, TextSpan};
