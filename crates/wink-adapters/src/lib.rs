//! Models behind an HTTP API, as [`wink_core::Model`]s. Requests need a tokio runtime with I/O
//! and timers.
//!
//! | Model string | Server | Environment |
//! |---|---|---|
//! | `openai:MODEL` | OpenAI Responses | `OPENAI_API_KEY`, `OPENAI_BASE_URL` |
//! | `anthropic:MODEL` | Anthropic Messages | `ANTHROPIC_API_KEY`, `ANTHROPIC_BASE_URL` |
//! | `chat:MODEL` | any that speaks Chat Completions | `OPENAI_API_KEY`, `OPENAI_BASE_URL` |
//! | `ollama:MODEL` | Ollama | `OLLAMA_HOST` |
//!
//! ```no_run
//! use wink_core::{History, Message, Model, Request};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let model = wink_adapters::model("ollama:qwen3:8b")?;
//! let mut history = History::new("Answer in one line.");
//! history.push(Message::user("What is a monad?"));
//!
//! println!("{}", model.reply(Request::new(&history)).await?.text());
//! # Ok(())
//! # }
//! ```

// A protocol is one module, such as `chat`, with an encoder and an `exchange::Decoder`.
// Every other module serves all protocols.
mod assemble;
mod body;
mod builder;
mod chat;
mod config_error;
mod endpoint;
mod exchange;
mod fault;
#[doc(hidden)]
pub mod fuzzing;
mod limiter;
mod media;
mod messages;
mod model;
mod protocol;
mod provider;
mod reply;
mod responses;
mod retry;
mod schema;
mod secrets;
mod settings;
mod sse;
mod tools;
mod truncation;
mod watchdog;
mod wire;

pub use builder::HttpModelBuilder;
pub use config_error::ConfigError;
pub use limiter::Limiter;
pub use model::{HttpModel, model};
pub use retry::Retries;
pub use settings::ToolUse;

type Result<T, E = fault::RequestError> = std::result::Result<T, E>;
