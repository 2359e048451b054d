//! The Chat Completions protocol, as OpenAI defines it and as other servers bend it.

mod calls;
mod chunk;
mod decode;
mod encode;

pub(crate) use decode::ChatDecoder;
pub(crate) use encode::encode;

pub(crate) const PATH: &str = "chat/completions";

/// The settings that the kept part of a request body depends on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HeadSettings {
    /// The server's name for the model.
    pub(crate) model: String,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) head: HeadSettings,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) honours_tool_choice: bool,
    /// Whether the server is OpenAI's own.
    pub(crate) openai: bool,
}
