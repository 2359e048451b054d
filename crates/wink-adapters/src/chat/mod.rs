//! The Chat Completions protocol, as OpenAI defines it and as other servers bend it.

mod calls;
mod chunk;
mod decode;
mod encode;

pub(crate) use decode::ChatDecoder;
pub(crate) use encode::encode;

pub(crate) const PATH: &str = "chat/completions";

#[derive(Debug)]
pub(crate) struct Settings {
    /// The server's name for the model, without our prefix.
    pub(crate) model: String,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) honours_tool_choice: bool,
    /// Whether the server is OpenAI's own.
    pub(crate) openai: bool,
}
