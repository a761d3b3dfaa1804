//! Parsed files. A file is split into chunks, each with a locator that a response can cite.
//!
//! ```
//! use cuecard::{Attachment, Engine, Options};
//!
//! let file = Attachment::bytes("scores.csv", &b"name;score\nAda;9\n"[..]);
//! let source = Engine::default().inspect(&file, &Options::default())?.source.unwrap();
//! assert_eq!((source.item(0).locator().to_string(), &*source.item(0).text()), ("row:1".into(), "Ada,9"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use cuecard_core::{
    Chunk, Excerpt, Image, Item, Limits, Locator, Passage, Row, Source, SourceBlock, Table,
};
#[doc(hidden)]
pub use cuecard_intake::PARSER_THREAD;
pub use cuecard_intake::{Route, RouteStatus};
pub use cuecard_runtime::{CacheStats, Inspection};
