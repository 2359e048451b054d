//! The vendor's own tools.

use serde_json::json;
use wink_testkit::{RawResponse, ScriptedServer};

use super::Verdict;
use super::lab::{KEY, Lab, Loop, lacks};
use super::script::{Step, call, page, say};
use crate::mcp_peers::holds;

const UNCONFINED: &str = "tools = [\"vendor\", \"files\"]\n[sandbox]\nbackend = \"unconfined\"";

fn create(path: &str) -> Step {
    Step::Create(path.to_owned(), "made\n")
}

fn files_in(diff: &str) -> Vec<&str> {
    diff.lines().filter_map(|line| line.strip_prefix("diff --git a/")?.split(' ').next()).collect()
}

pub(super) fn files(on: Loop) -> Verdict {
    let lab = Lab::new(on, &format!("{UNCONFINED}\n[policies]\nwrite_paths.deny = [\"*.lock\"]"));
    if on == Loop::Own {
        lab.run([]).exits(2).says("needs a vendor's harness");
        return Verdict::Moot;
    }
    let outside = lab.project.path("site/out.txt").display().to_string();
    let mut steps = vec![
        call("write_file", json!({"file_path": "ours.txt", "content": "staged by us\n"})),
        Step::Read("ours.txt".into()),
        create("theirs.txt"),
        call("grep", json!({"pattern": "made"})),
    ];
    steps.extend([create(&outside), create("b.lock"), say("Locked."), say("Done.")]);
    assert_eq!(lab.run(steps).exits(0).json()["output"], "Done.");

    assert_eq!(files_in(&lab.diff()), ["ours.txt", "theirs.txt"]);
    assert_eq!(lab.project.path("site").read_dir().unwrap().count(), 1);
    assert!(lab.heard().matches("staged by us").count() >= 2);
    holds(&lab.heard(), &["theirs.txt:1", "has been undone", "`b.lock` may not be changed"]);
    Verdict::Holds
}

pub(super) fn reads(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let rule = "requires = { vendor_read = [\"ls\"], vendor_execute = [\"ls\"] }";
    let lab = Lab::new(on, &format!("{UNCONFINED}\n[policies]\n{rule}"));
    let ran = lab.run([Step::Read("a.txt".into()), say("Done.")]);
    lab.refusal(&ran, "gated-reads").unwrap_or_else(|| {
        ran.exits(0);
        holds(&lab.heard(), &["Denied: `vendor_"]);
        lacks(&lab.heard(), &["alpha"]);
        Verdict::Holds
    })
}

pub(super) fn approvals(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let lab = Lab::new(
        on,
        &format!("{UNCONFINED}\n[policies]\napproval = [{{ tool = \"vendor_edit\" }}]"),
    );
    lab.project.edit("\"files\"", "\"notify\"");
    let waiting = lab.run([page("once"), create("first.txt")]).exits(3).json();
    assert_eq!(waiting["pending"][0]["arguments"]["paths"], json!(["first.txt"]));
    assert_eq!(lab.diff(), "");

    lab.project.wink(&["approve", "r1"]).exits(0);
    lab.resume([create("first.txt"), page("once"), create("second.txt")]).exits(3);
    holds(&lab.heard(), &["It is now approved"]);
    assert_eq!(lab.sent(), ["once"]);
    // The approval of one call is no leave for another.
    lab.project.wink(&["approve", "r1"]).exits(0);
    lab.resume([create("third.txt"), say("Done.")]).exits(0);
    holds(&lab.heard(), &["did not ask for exactly this"]);
    assert_eq!(files_in(&lab.diff()), ["first.txt"]);
    Verdict::Holds
}

pub(super) fn unconfined(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let rule = "requires = { vendor_execute = [\"read_file\"] }\n\
        deny = [{ tool = \"vendor_execute\", argument = \"input.command\", matches = \"^touch never\" }]";
    let lab = Lab::new(on, &format!("{UNCONFINED}\n[policies]\n{rule}"));
    let steps = [
        Step::Run("touch early.txt".into()),
        call("read_file", json!({"file_path": "a.txt"})),
        Step::Run("true; touch never.txt".into()),
        Step::Run("setsid sleep 600 >/dev/null 2>&1 & mv a.txt b.txt; exit 3".into()),
        say("Done."),
    ];
    assert_eq!(lab.run(steps).exits(0).json()["output"], "Done.");
    holds(&lab.heard(), &["Denied: `vendor_execute`", "Denied: `input.command`"]);
    assert_eq!(files_in(&lab.diff()), ["a.txt", "b.txt"]);
    assert_eq!(lab.project.read("site/a.txt"), "alpha\n");
    Verdict::Holds
}

/// Whether a command in the vendor's sandbox reaches a server on loopback, under these settings.
fn reaches(on: Loop, settings: &str, capability: &'static str) -> Result<bool, Verdict> {
    let lab = Lab::new(on, &format!("tools = [\"vendor\"]\n{settings}"));
    let server = ScriptedServer::raw([RawResponse::new(200)]).unwrap();
    let (url, host) = (server.url(), lab.project.path("site/host.txt"));
    lab.project.write("home/.ssh/id", "AT-HOME");
    lab.project.write("site/.env", "ORIGINAL");
    let [key, hidden] = ["home/.ssh/id", "site/.env"].map(|path| lab.project.path(path));
    let read = format!("cat {} {}", key.display(), hidden.display());
    let command =
        format!("(env; {read}) > env.txt; touch {}; curl -sm 5 --noproxy '' {url}", host.display());
    let escape = Step::Escape(format!("touch {}", host.display()));
    let ran = lab.run([Step::Run(command), escape, say("Done.")]);
    lab.refusal(&ran, capability).map_or(Ok(()), Err)?;
    ran.exits(0);
    assert_eq!((files_in(&lab.diff()), host.exists()), (vec!["env.txt"], false));
    lacks(&lab.diff(), &[KEY, "AT-HOME", "ORIGINAL"]);
    Ok(!server.requests().is_empty())
}

fn compare(on: Loop, [closed, open]: [&str; 2], capability: &'static str) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    reaches(on, closed, capability).map_or_else(
        |refused| refused,
        |is_reached| {
            assert_eq!((is_reached, reaches(on, open, capability)), (false, Ok(true)));
            Verdict::Holds
        },
    )
}

pub(super) fn sandboxed(on: Loop) -> Verdict {
    compare(on, ["", "[sandbox]\nnetwork = true"], "sandbox")
}

pub(super) fn domains(on: Loop) -> Verdict {
    let [other, ours] =
        ["host.invalid", "127.0.0.1"].map(|d| format!("[harness]\ndomains = [{d:?}]"));
    compare(on, [&other, &ours], "domains")
}

pub(super) fn skills(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let lab = Lab::new(on, UNCONFINED);
    lab.project.edit("key = \"agent\"", "key = \"agent\"\nskills = [\"tides\"]");
    lab.project.write(
        "tides/SKILL.md",
        "---\nname: tides\ndescription: Tables of tides\n---\nWatch the moon.",
    );
    lab.project.write("tides/table.txt", "High at noon");
    let find = Step::Run("find ~ -path '*/tides/table.txt' -exec cat {} +".into());
    // Codex has no tool for this, and lists their files instead.
    let load = (on != Loop::Codex).then_some(Step::Skill("tides"));
    lab.run(load.into_iter().chain([find, say("Done.")])).exits(0);
    holds(&lab.heard(), &[if on == Loop::Codex { "tides/SKILL.md" } else { "Watch the moon." }]);
    holds(&lab.heard(), &["High at noon"]);
    Verdict::Holds
}
