//! Models behind an HTTP API, as [`wink_core::Model`]s. Requests need a tokio runtime with I/O
//! and timers.
//!
//! | Model string | Server | Environment |
//! |---|---|---|
//! | `chat:MODEL` | OpenAI, or any other that speaks Chat Completions | `OPENAI_API_KEY`, `OPENAI_BASE_URL` |
//! | `ollama:MODEL` | Ollama | `OLLAMA_HOST` |
//!
//! ```no_run
//! use futures_util::TryStreamExt;
//! use wink_core::{History, Message, Model, ModelEvent, Request};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let model = wink_adapters::model("ollama:qwen3:8b")?;
//! let mut history = History::new("Answer in one line.");
//! history.push(Message::user("What is a monad?"));
//!
//! let mut reply = model.stream(Request::new(&history));
//! while let Some(ModelEvent::Text(text)) = reply.try_next().await? {
//!     print!("{text}");
//! }
//! # Ok(())
//! # }
//! ```

// A protocol is one module, such as `chat`, with an encoder and an `exchange::Decoder`.
// Every other module serves all protocols.
mod body;
mod builder;
mod chat;
mod config_error;
mod endpoint;
mod exchange;
mod fault;
mod model;
mod provider;
mod secrets;
mod sse;
mod watchdog;

pub use builder::HttpModelBuilder;
pub use config_error::ConfigError;
pub use model::{HttpModel, model};
