//! A compiler for LLM requests. It takes a prompt and the inputs for one call, and produces a request that fits the
//! model's context window, together with a manifest of what was included.
//!
//! [`Engine::compile`] builds the request. [`Engine::run`] also sends it and checks the response.
//! [`Engine::publish`] releases a prompt version, [`Engine::serve`] picks the version for a given user, and
//! [`Engine::report`] shows the results of an A/B test.
//!
//! This crate is the public API. Compiling and running prompts needs only the items at its root, and each module
//! covers one further topic. Load a prompt file with [`Engine::load`], or build a prompt in code:
//!
//! ```
//! use cuecard::manifest::Status;
//! use cuecard::{Attachment, Engine, InputType, Inputs, Options, PromptBuilder, Section};
//!
//! let prompt = PromptBuilder::new("orders")
//!     .model("openai/gpt-5.4-mini")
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
//! assert!(compiled.manifest.pieces.iter().any(|item| item.status == Status::Dropped));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Cargo features
//!
//! All but the last row are on by default. Turn them off to build only what compiling prompts needs.
//!
//! | Feature | Adds |
//! |---|---|
//! | `pdf`, `office`, `html`, `images`, `email`, `epub` | Reading those file formats. Without one, such a file gives `unsupported-media` |
//! | `pdf-images` | Sending the scanned pages of a PDF as images |
//! | `hf-tokenizers` | Exact token counts for open-weight models |
//! | `local-embeddings` | Embedding models that run in this process. It is not a default feature |
//! | `providers` | Calling models with [`Engine::run`], remote embeddings, and downloading tokenizers |
//! | `registry` | The store on SQLite, with versions, A/B tests, call records, evals and the optimiser |
//! | `postgres` | The store on PostgreSQL |
//! | `aws`, `azure`, `gcp` | Credentials from that cloud vendor's library, for Bedrock, Azure OpenAI and Vertex AI |

#[cfg(feature = "registry")]
pub mod batch;
#[cfg(feature = "registry")]
pub mod calls;
pub mod embed;
mod engine;
#[cfg(feature = "registry")]
pub mod eval;
#[cfg(feature = "registry")]
pub mod experiment;
pub mod files;
pub mod guard;
pub mod inputs;
#[cfg(feature = "registry")]
pub mod keys;
pub mod manifest;
pub mod models;
#[cfg(feature = "registry")]
pub mod optimize;
pub mod prompt;
#[cfg(feature = "registry")]
pub mod registry;
#[cfg(feature = "providers")]
pub mod reply;
#[cfg(feature = "registry")]
pub mod store;
pub mod tokens;
#[cfg(feature = "providers")]
pub mod tools;

pub use cuecard_compiler::{
    Attachment, Compiled, Input, InputType, Inputs, Manifest, Prompt, PromptBuilder, Request,
    Section,
};
pub use cuecard_core::{
    Audience, ChatMessage as Message, Class, Code, Diagnostic, Error, ErrorKind, Role, Severity,
    SourceLocation, conversation,
};
#[cfg(feature = "providers")]
pub use cuecard_providers::block_on;
#[cfg(feature = "providers")]
#[doc(hidden)]
pub use cuecard_providers::{poll_blocking, use_current_runtime};
#[doc(hidden)]
pub use cuecard_runtime::fork;
pub use cuecard_runtime::{BoundPrompt, Options, Progress, Result, Settings, WarningListener};
#[cfg(feature = "providers")]
pub use cuecard_runtime::{Reply, RunError, RunResult};
pub use tokio_util::sync::CancellationToken;

pub use self::engine::Engine;
