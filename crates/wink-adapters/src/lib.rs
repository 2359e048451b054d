//! Models behind an HTTP API, as [`wink_core::Model`]s. Requests need a tokio runtime with I/O
//! and timers.
//!
//! | Model string | Server | Environment |
//! |---|---|---|
//! | `openai:MODEL` | OpenAI Responses | `OPENAI_API_KEY`, `OPENAI_BASE_URL` |
//! | `anthropic:MODEL` | Anthropic Messages | `ANTHROPIC_API_KEY`, `ANTHROPIC_BASE_URL` |
//! | `chat:MODEL` | any that speaks Chat Completions | `OPENAI_API_KEY`, `OPENAI_BASE_URL` |
//! | `ollama:MODEL` | Ollama | `OLLAMA_HOST` |
//! | `gemini:MODEL` | the Gemini API | `GEMINI_API_KEY` |
//! | `bedrock:MODEL` | Amazon Bedrock | `AWS_REGION`, and `AWS_BEARER_TOKEN_BEDROCK` or any AWS credentials |
//! | `vertex:MODEL` | Vertex AI | `GOOGLE_CLOUD_PROJECT`, and Application Default Credentials |
//! | `azure:DEPLOYMENT` | Azure OpenAI and Foundry | `AZURE_OPENAI_ENDPOINT`, and `AZURE_OPENAI_API_KEY` or Entra ID |
//!
//! The clouds' own credentials need the features `aws`, `google` and `azure`.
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
mod advice;
mod assemble;
mod attempts;
mod body;
mod builder;
pub mod catalogue;
mod chat;
mod config_error;
mod endpoint;
mod env;
mod estimate;
mod exchange;
mod fault;
#[doc(hidden)]
pub mod fuzzing;
mod identity;
mod limiter;
mod media;
mod messages;
mod model;
mod protocol;
mod provider;
mod refusals;
mod reply;
mod report;
mod responses;
mod retry;
mod route;
mod schema;
mod secrets;
mod settings;
mod sse;
mod substitute;
pub mod suggested;
mod tools;
mod truncation;
mod watchdog;
mod window;
mod wire;
mod workaround;

pub use builder::HttpModelBuilder;
pub use config_error::ConfigError;
pub use limiter::Limiter;
pub use model::{HttpModel, model};
pub use retry::Retries;
pub use settings::ToolUse;

type Result<T, E = fault::RequestError> = std::result::Result<T, E>;
