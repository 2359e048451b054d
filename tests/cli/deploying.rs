//! The unit, the container file and the alerts of the deployment page, which is their only source.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use test_support::require_program;

use crate::live::Live;
use crate::project::{Project, Ran, serve};
use crate::submitting::echo;

const PAGE: &str = include_str!("../../docs/guides/deployment.md");
const INSTALLED: &str = "/usr/local/bin/wink";

/// The page's only block in `language`, with its continued lines joined.
fn block(language: &str) -> String {
    let blocks: Vec<_> = PAGE.split(&format!("```{language}\n")).skip(1).collect();
    assert_eq!(blocks.len(), 1, "blocks of {language}");
    blocks[0].split_once("```").unwrap().0.replace("\\\n", "")
}

/// The rest of the line of `text` that begins with `start`.
fn line<'a>(text: &'a str, start: &str) -> &'a str {
    text.lines().find_map(|line| line.strip_prefix(start)).expect(start)
}

fn unit_args() -> Vec<String> {
    let unit = block("ini");
    line(&unit, &format!("ExecStart={INSTALLED}")).split_whitespace().map(Into::into).collect()
}

fn container_args() -> Vec<String> {
    serde_json::from_str(line(&block("dockerfile"), "CMD ")).unwrap()
}

fn value_of<'a>(args: &'a mut [String], flag: &str) -> &'a mut String {
    let at = args.iter().position(|arg| arg == flag).expect(flag);
    &mut args[at + 1]
}

/// Has `wink ARGS` complete a request, and gives its answer to a GET of `path`. Only the port and
/// the folder that it would take from this machine are replaced.
fn answer_after_a_request(mut args: Vec<String>, path: &str) -> String {
    let (project, server) = (Project::with_agent(""), serve(&echo()));
    *value_of(&mut args, "--health") = "127.0.0.1:0".into();
    *value_of(&mut args, "--checkouts") = "checkouts".into();
    let mut command = project.wink_command(&[]);
    command.args(args).env("WINK_MODEL", "chat:scripted").args(["--base-url", server.url()]);
    let mut worker = Live::piped(command);
    let rest = worker.shows("metrics are on http://127.0.0.1:").rest_of_line();
    let port: u16 = rest.split('"').next().unwrap().parse().unwrap();
    assert_eq!(project.submit(&["--wait"]).exits(0).stdout, "Work.\n");

    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    let said = worker.signal(Signal::TERM).exits(0);
    let line = said.lines().find(|line| line.contains("metrics are on")).unwrap();
    assert!(!line.starts_with('{') || line.contains("\"INFO\""), "{line}");
    answer
}

#[test]
fn systemd_accepts_the_unit() {
    if !require_program("systemd-analyze") {
        return;
    }
    let project = Project::empty();
    project.write("wink.service", block("ini").replace(INSTALLED, env!("CARGO_BIN_EXE_wink")));
    let mut verify = project.command("systemd-analyze");
    let said = Ran::from(verify.args(["verify", "./wink.service"])).exits(0).stderr;
    // An unknown key or a bad value is only a warning.
    assert!(!said.contains("wink.service"), "{said}");
}

#[test]
fn the_units_command_serves_a_request_and_has_every_metric_of_the_alerts() {
    let metrics = answer_after_a_request(unit_args(), "/metrics");
    let rules = block("yaml");
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    let names: Vec<_> = words.filter(|word| word.starts_with("wink_")).collect();
    assert!(names.contains(&"wink_runs_failed_total"), "{rules}");
    // `increase` misses a first failure unless the counter was there before it.
    for name in names {
        assert!(metrics.contains(&format!("\n{name}{{")), "no {name} in {metrics}");
    }
}

#[test]
fn the_containers_command_serves_a_request_and_passes_its_health_check() {
    let file = block("dockerfile");
    let check: Vec<String> = serde_json::from_str(line(&file, "HEALTHCHECK CMD ")).unwrap();
    let mut args = container_args();
    let address = value_of(&mut args, "--health").replace("0.0.0.0", "http://127.0.0.1");
    let path = check.last().unwrap().strip_prefix(&address).unwrap();
    assert!(answer_after_a_request(args, path).contains("200 OK"));
}

#[test]
fn no_supervisor_kills_a_worker_during_its_grace() {
    let seconds = |text: &str| text.split_whitespace().next().unwrap().parse::<u32>().unwrap();
    let grace = |mut args: Vec<String>| seconds(value_of(&mut args, "--grace-seconds"));
    assert!(seconds(line(&block("ini"), "TimeoutStopSec=")) >= grace(unit_args()) + 5);
    assert!(seconds(PAGE.split_once("--stop-timeout ").unwrap().1) >= grace(container_args()) + 5);
}
