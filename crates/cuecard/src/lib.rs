//! A compiler for language-model requests: a prompt and one call's data go in, and out come a
//! request that fits the window and a manifest of what went into it. [`Engine::run`] also sends that
//! request, and checks the reply. [`Engine::publish`] releases a version, [`Engine::serve`] gives the one
//! that a unit is to get, and [`Engine::report`] says which is better.
//!
//! This crate is the public API. It joins the pure compiler to the file system, the settings,
//! the table of models and the providers. Load a prompt file with [`Engine::load`], or build one in code:
//!
//! ```
//! use cuecard::{Attachment, Engine, InputType, Inputs, Options, PromptBuilder, Section, Status};
//!
//! let prompt = PromptBuilder::new("orders")
//!     .model("openai/gpt-4o")
//!     .budget(2000, 200)
//!     .input("orders", InputType::Files)
//!     .input("question", InputType::Text)
//!     .safety("Never refund more than the order's price.")
//!     .section(Section::from_input("orders").rank_by(["question"]).priority(50).limit(1))
//!     .section(Section::text("question", "{{ question }}"))
//!     .build()?;
//!
//! let table = Attachment::bytes("orders.csv", &b"id,amount\nA-1741,12.00\nA-1742,89.90\n"[..]);
//! let inputs = Inputs::new().files("orders", [table]).set("question", "Refund A-1742, please.");
//! let compiled = Engine::default().compile(&prompt, &inputs, &Options::default())?;
//!
//! let body = serde_json::to_string(&compiled.request)?;
//! assert!(body.contains("[orders.csv#row:2] A-1742,89.90"));
//! assert!(compiled.manifest.pieces.iter().any(|piece| piece.status == Status::Dropped));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bound;
mod cache;
mod calls;
mod chat;
mod check;
mod disk;
mod embed;
mod engine;
mod eval;
mod experiment;
mod folder;
pub mod fork;
mod host;
mod init;
mod inspection;
mod keys;
mod models;
mod open;
pub mod operations;
mod optimize;
mod options;
mod page;
mod preview;
mod providers;
mod records;
mod redact;
mod registry;
mod reply;
mod run;
mod scan;
mod sessions;
mod settings;
mod store;

pub use cuecard_compiler::{
    Arrange, Aspect, Attachment, Cache, ChangelogEntry, Compiled, Effect, Finding, Input,
    InputDeclaration, InputType, Inputs, Locale, Manifest, Metadata, Origin, OutputFormat,
    Overflow, Piece, Portion, Prompt, PromptBuilder, PromptIdentity, Reason, ReplyRules, Request,
    Retrieved, Section, SectionSummary, Status, Step, Tokens, Verdict, prompt_schema,
};
pub use cuecard_core::{
    Api, Block, Change, Chunk, Content, Diagnostic, Effort, Error, ErrorKind, Excerpt, Excluded,
    FunctionCall, Image, ImageRule, ImageUrl, Item, Limits, Locator, LongPrice, Message, Modality,
    ModelCard, Part, Passage, Place, Price, Reasoning, Role, Row, Severity, Source, Stop,
    StructuredOutput, Table, Tokenizer, Tool, ToolCall, Usage, abridged, cosine, dollars,
    file_name, grouped, listed,
};
pub use cuecard_eval::{
    Advice, Candidate, CaseInputs, CaseResult, CaseStatus, Column, Dimension, Draft, Ending,
    EvalRun, Example, Exposure, Gate, GateVerdict, Latency, Mark, Notice, Outcome,
    Plan as SearchPlan, ReportFormat, RunSummary, Summary,
};
pub use cuecard_guard::{
    Action, Channel, Expression, Guard, Kind, Leak, LeakKind, Level, Pattern, Policy,
};
pub use cuecard_intake::{PARSER_THREAD, Route, RouteStatus, TableLayout};
pub use cuecard_providers::{SecretString, block_on};
pub use cuecard_stats::{Allocation, Comparison, Conclusion, Design, Direction, Interval};
pub use cuecard_store::Location as StoreLocation;
pub use cuecard_tokens::{Bpe, Counter, Encoder, Estimated, NegativeOverhead, count_messages};
pub use jiff::Timestamp;
pub use tokio_util::sync::CancellationToken;

pub use self::bound::BoundPrompt;
pub use self::cache::CacheUse;
pub use self::calls::{
    About, Attribution, Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt,
    FeedbackRecord, Recording,
};
pub use self::chat::{ChatCall, ChatRequest, Completion};
pub use self::check::Checked;
pub use self::embed::{Embedder, Embeddings};
pub use self::engine::{Count, Engine};
pub use self::eval::{
    CaseFilter, CheckFunction, EvalOptions, Suite, check_report_path, write_report,
};
pub use self::experiment::{
    ArmPlan, ArmReport, Assignment, Combine, Experiment, Observation, Recorded, Report, Snapshot,
    Stopped,
};
pub use self::host::Progress;
pub use self::init::init;
pub use self::inspection::Inspection;
pub use self::keys::{IssuedKey, Key, KeyRole};
pub use self::models::Models;
pub use self::optimize::{OptimizeOptions, Optimized};
pub use self::options::{Options, WarningListener};
pub use self::page::{Page, Paging};
pub use self::preview::{Outline, Owner, Preview, Stretch};
pub use self::providers::Provider;
pub use self::registry::{
    Deed, Diff, DiffLine, DiffSide, Event, FileDiff, Listed, Moved, Note, PRODUCTION, PromptFiles,
    Provenance, Published, Served, Shown, Version, VersionStatus, is_path,
};
pub use self::reply::{Bill, Call, Citation, Reply, RunError, StepReply};
pub use self::run::{RunResult, Sink};
pub use self::scan::{Scan, Spotted};
pub use self::sessions::SESSION_LIFE;
pub use self::settings::Settings;

/// The result of anything that can be refused or fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;
