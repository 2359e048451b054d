//! The driver contract that the Rust drivers share: flags, the tool and the report.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tokio::task::JoinSet;

/// The key to send. The scripted model accepts any.
pub const API_KEY: &str = "dummy";
/// The system prompt.
pub const INSTRUCTIONS: &str = "Call lookup until you can answer.";
/// The user's message.
pub const PROMPT: &str = "Go.";
/// The description of the one tool, `lookup`.
pub const TOOL_DESCRIPTION: &str = "Look up a key.";
/// The flag that chooses the protocol.
pub const API: Choice = ("--api", &["responses", "chat"]);

const USAGE: &str = "--base-url URL --model NAME [--runs N] [--concurrency N] [--stream]";
const FILLER: &str = "lorem ipsum ";
const FILLER_REPEATS: usize = 85;

/// Why a run failed. Drivers only count and print these.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// A flag of one driver's own, and the values that it takes. The first is the default.
pub type Choice = (&'static str, &'static [&'static str]);

/// The flags that every driver takes.
#[derive(Clone, Debug)]
pub struct Options {
    /// The scripted model's URL, ending in `/v1`.
    pub base_url: String,
    /// The model's name, which holds its script.
    pub model: String,
    /// How many runs to make.
    pub runs: usize,
    /// How many of them at a time.
    pub concurrency: usize,
    /// Whether every request must ask for a stream.
    pub stream: bool,
}

impl Options {
    /// Reads the command line, or exits with status 2 and the usage.
    ///
    /// Also gives the value of each of the driver's own flags.
    ///
    /// ```no_run
    /// # use bench_contract::Options;
    /// let (options, [store]) = Options::from_args([("--store", &["memory", "sqlite"])]);
    /// ```
    pub fn from_args<const N: usize>(choices: [Choice; N]) -> (Self, [&'static str; N]) {
        Self::parse(std::env::args().skip(1), choices).unwrap_or_else(|error| {
            let own = choices.map(|(flag, values)| format!(" [{flag} {}]", values.join("|")));
            eprintln!("{error}; usage: {USAGE}{}", own.concat());
            std::process::exit(2)
        })
    }

    fn parse<const N: usize>(
        mut args: impl Iterator<Item = String>,
        choices: [Choice; N],
    ) -> Result<(Self, [&'static str; N]), Error> {
        let (mut base_url, mut model) = (None, None);
        let (mut runs, mut concurrency, mut stream) = (1, 1, false);
        let mut chosen = choices.map(|(_, values)| values.first().copied().unwrap_or_default());
        while let Some(flag) = args.next() {
            let mut value = || args.next().ok_or_else(|| format!("{flag} needs a value"));
            match flag.as_str() {
                "--base-url" => base_url = Some(value()?),
                "--model" => model = Some(value()?),
                "--runs" => runs = value()?.parse()?,
                "--concurrency" => concurrency = value()?.parse()?,
                "--stream" => stream = true,
                _ => {
                    let index = choices.iter().position(|(name, _)| *name == flag);
                    let index = index.ok_or_else(|| format!("unknown flag {flag}"))?;
                    let value = value()?;
                    let known = choices[index].1.iter().find(|known| **known == value);
                    chosen[index] = known.ok_or_else(|| format!("{flag} cannot be {value}"))?;
                }
            }
        }
        let base_url = base_url.ok_or("--base-url is required")?;
        let model = model.ok_or("--model is required")?;
        Ok((Self { base_url, model, runs, concurrency, stream }, chosen))
    }
}

/// The JSON Schema of the tool's arguments.
pub fn tool_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"key": {"type": "string"}},
        "required": ["key"],
        "additionalProperties": false,
    })
}

/// The tool's result: about 1 KB of text.
pub fn lookup(key: &str) -> String {
    format!("{key}: {}", FILLER.repeat(FILLER_REPEATS))
}

/// Makes `options.runs` runs, `options.concurrency` at a time, and prints the report.
///
/// `run` gives a run's final text, which must be `done`.
pub async fn drive<F, Run>(options: &Options, run: F) -> ExitCode
where
    F: Fn() -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<String, Error>> + Send,
{
    let runs = options.runs;
    let shared = Arc::new((run, AtomicUsize::new(0)));
    let mut workers = JoinSet::new();
    for _ in 0..options.concurrency.min(runs) {
        let shared = Arc::clone(&shared);
        workers.spawn(async move {
            let (run, started) = &*shared;
            let (mut ok, mut failures) = (0, Vec::new());
            while started.fetch_add(1, Ordering::Relaxed) < runs {
                match run().await {
                    Ok(answer) if answer == "done" => ok += 1,
                    Ok(answer) => failures.push(format!("wrong answer: {answer}")),
                    Err(error) => failures.push(error.to_string()),
                }
            }
            (ok, failures)
        });
    }

    let (mut ok, mut errors) = (0, BTreeMap::<String, usize>::new());
    for (passed, failures) in workers.join_all().await {
        ok += passed;
        for failure in failures {
            *errors.entry(failure).or_default() += 1;
        }
    }
    println!(r#"{{"ok":{ok},"errors":{}}}"#, json!(errors));
    ExitCode::from(u8::from(ok != runs))
}
