//! Tool loops: let the model call your functions until it answers.
//!
//! ```
//! use cuecard::tools::Toolbox;
//! use cuecard::{Engine, Inputs, Options, Settings, block_on};
//! # use cuecard_mock::{Mock, ModelOutput, WireFormat::OpenAi};
//! # let call = ModelOutput { tool_call: Some(("track", serde_json::json!({"order": "A-17"}))), ..ModelOutput::default() };
//! # let server = Mock::start([OpenAi.response(&call), OpenAi.reply("It has shipped.")]);
//! # let settings = Settings::parse(&format!("model: gpt-5.4-mini\napi: chat\nproviders: {{openai: {{base_url: '{}'}}}}", server.url()))?;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Track {
//!     /// The order's ID.
//!     order: String,
//! }
//!
//! let tools = Toolbox::new().function("track", "Finds an order.", |Track { order }| async move {
//!     Ok::<_, std::io::Error>(format!("{order} has shipped"))
//! })?;
//! let engine = Engine::new(settings);
//! let prompt = engine.parse("support.yaml", "system_prompt: You help our customers.")?;
//! let options = Options { tools: Some(tools.max_steps(5)), ..Options::default() };
//! let reply = block_on(engine.run(&prompt, &Inputs::new().set("input", "Where is A-17?"), &options))?;
//! assert_eq!(reply.messages.len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use cuecard_core::ToolCall;
pub use cuecard_runtime::{Approval, ApprovalRequest, Toolbox};
