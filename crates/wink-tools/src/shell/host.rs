//! A command in the user's own folder, reported as a sandboxed one is.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use tokio::process::Command;
use wink_internal::process::{self, Finished};
use wink_internal::store_password;

use super::{Ending, Report, Result};
use crate::page::PAGE_BYTES;

/// The variables in which model providers' keys are usually kept, those of the store and
/// the telemetry collector, and the token of `wink mcp`.
pub(super) const PROVIDER_KEYS: [&str; 27] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "GROQ_API_KEY",
    "LITELLM_API_KEY",
    "MISTRAL_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_CUSTOM_HEADERS",
    "OPENROUTER_API_KEY",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "WINK_MCP_TOKEN",
    "WINK_STORE",
    "XAI_API_KEY",
];

/// These reach a model too, but have other uses, so an author may pass them into a sandbox.
const CLOUD_KEYS: [&str; 6] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_CLIENT_CERTIFICATE_PASSWORD",
    "AZURE_CLIENT_SECRET",
];

/// Has `/bin/sh` run `line` in `folder`, with this process's environment less providers' keys.
///
/// # Errors
///
/// Fails if it never began.
pub async fn run_on_host(line: &str, folder: &Path, timeout: Duration) -> Result<Report> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(folder);
    for key in PROVIDER_KEYS.into_iter().chain(CLOUD_KEYS).chain(store_password::variable()) {
        command.env_remove(key);
    }
    let Finished { status, stdout, stderr } =
        process::run_watched(command, &[], [PAGE_BYTES / 2; 2], timeout).await?;
    let ending = match status {
        None => Ending::TimedOut(timeout),
        Some(status) => {
            status.code().map_or(Ending::Killed(status.signal().unwrap_or(9)), Ending::Exited)
        }
    };
    Ok(Report::new(ending, &stdout.to_string(), &stderr.to_string()))
}
