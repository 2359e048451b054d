//! The models that wink suggests in its help, its errors, its starter and its demo.

/// OpenAI's model for agents.
pub const OPENAI: &str = "openai:gpt-6.2-sol";
/// Anthropic's model for agents.
pub const ANTHROPIC: &str = "anthropic:claude-sonnet-5-5";
/// Google's model for agents.
pub const GEMINI: &str = "gemini:gemini-3.8-flash";
/// A model that calls tools, and runs on a laptop.
pub const OLLAMA: &str = "ollama:qwen3";
