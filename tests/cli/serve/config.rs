//! `serve.toml`.

use test_support::require_program;

use crate::live::Live;
use crate::project::{Project, Ran, serve};
use crate::submitting::echo;

const REPOSITORY: &str =
    "[repositories.main]\nforge = \"gitea\"\nurl = \"URL/ada/shop\"\ntoken_env = \"TOKEN\"\n";

#[test]
fn a_mistake_is_named_before_anything_is_served() {
    let (project, scripted) = (Project::with_agent(""), serve(&echo()));
    let job = |keys: &str| format!("{REPOSITORY}[jobs.fix]\nagent = \"agent.toml\"\n{keys}");
    for (text, complaint) in [
        (job("lable = \"wink\""), "serve.toml:7: unknown key `lable`: did you mean `label`?"),
        (job("cron = \"daily\""), "serve.toml: jobs.fix: `cron`"),
        (job("cron = \"0 0 30 2 *\""), "never due"),
        (job("cron = \"0 3 * * *\"\ntime_zone = \"Mars/Base\""), "`time_zone` is unknown"),
        (job("label = \"wink\""), "needs a `repository`"),
        (job("repository = \"main\""), "needs a contract"),
        (job("repository = \"main\"\npull_requests = true"), "is no review"),
        (job("repository = \"other\"\ndeliver = \"none\""), "it has main"),
        (job("params.colour = \"red\""), "check the job's `params`"),
        (REPOSITORY.replace("TOKEN", "UNSET"), "UNSET is not set"),
        (REPOSITORY.replace("TOKEN", "ghp_pasted"), "serve.toml:4: give the name of a variable"),
        ("expire_after = \"soon\"".into(), "serve.toml:1: give a time"),
        ("[notices.a]\nkind = \"webhook\"\nurl = \"URL\"".into(), "notices.a: a webhook takes"),
    ] {
        project.write("serve.toml", text.replace("URL", scripted.url().trim_end_matches("/v1")));
        let mut command = project.on_model(&scripted, &["serve", "--port", "0"]);
        command.env("TOKEN", "t");
        assert!(!Live::piped(command).shows(complaint).exits(2).contains("ghp_pasted"));
    }
    assert!(scripted.requests().is_empty());
}

#[test]
fn init_writes_a_file_that_is_served_as_windows_saves_it() {
    let Some(project) = require_program("bwrap").then(Project::empty) else { return };
    project.write("Cargo.toml", "[package]\nname = \"a\"");
    project.wink(&["serve"]).exits(2).says("init --serve");
    assert!(project.wink(&["init", "--serve"]).exits(0).stdout.contains("Wrote serve.toml"));
    assert!(project.read("fixer.contract.json").contains("cargo test"));
    let scripted = serve(&echo());
    let text = project
        .read("serve.toml")
        .replace("https://github.com", scripted.url().trim_end_matches("/v1"));
    project.write("serve.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let mut command = project.on_model(&scripted, &["serve", "--port", "0", "--drain"]);
    Ran::from(command.env("FORGE_TOKEN", "t")).exits(0).says("serving local/fixer");
}
