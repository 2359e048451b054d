//! Runs the conformance cases on real models, which their providers bill for.
//!
//! `cargo xtask providers hosted [MODEL]...` starts it. With no model it takes the one in `WINK_MODEL`, and
//! each suggested one whose key is set.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use wink_adapters::{HttpModel, suggested};
use wink_testkit::{LiveSetup, check_live_model};

const KEYED: [(&str, &str); 3] = [
    ("OPENAI_API_KEY", suggested::OPENAI),
    ("ANTHROPIC_API_KEY", suggested::ANTHROPIC),
    ("GEMINI_API_KEY", suggested::GEMINI),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let mut models: Vec<_> = env::args().skip(1).collect();
    if models.is_empty() {
        let keyed = KEYED.iter().filter(|(key, _)| variable(*key).is_some());
        models.extend(variable("WINK_MODEL").into_iter().chain(keyed.map(|it| it.1.to_owned())));
    }
    if models.is_empty() {
        eprintln!("error: name a model, or set WINK_MODEL or one of {:?}", KEYED.map(|it| it.0));
        return Ok(ExitCode::FAILURE);
    }
    let mut exit = ExitCode::SUCCESS;
    for name in models {
        let server = wink_adapters::model(&name)?.base_url().to_owned();
        println!("{name} at {server}");
        let connect = |setup| {
            let builder = match setup {
                LiveSetup::Usual => HttpModel::builder(&name),
                LiveSetup::Capped(tokens) => HttpModel::builder(&name).max_output_tokens(tokens),
                // A server without TLS is a local one, and seldom checks a key.
                LiveSetup::WrongKey if server.starts_with("https:") => {
                    HttpModel::builder(&name).api_key("wrong")
                }
                LiveSetup::UnknownModel => HttpModel::builder(format!("{name}-no-such-model")),
                _ => return None,
            };
            builder.build().ok()
        };
        let report =
            |case: &str, passed| println!("  {} {case}", if passed { "ok    " } else { "FAILED" });
        if let Err(failures) = check_live_model(connect, report).await {
            println!("{failures}");
            exit = ExitCode::FAILURE;
        }
    }
    Ok(exit)
}
