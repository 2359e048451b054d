//! Stores one of everything.

use serde_json::json;
use wink_agents::session::Session;
use wink_agents::tools::PlanEvent;

use super::{Stage, Storage};

const AGENT: &str = r#"ns = "golden"
key = "greeter"

[[sections]]
key = "task"
title = "Task"
template = "Work."
tools = ["files", "planning", "memory", "notify"]

[tools.notify]
description = "Page the owner."
command = ["sh", "-c", "echo paged >> sent"]
approval = true

[verify]
contract = "contract.json"
"#;

const SHORT: &str = r#"ns = "golden"
key = "short"

[params.topic]
default = "anything"

[[sections]]
key = "task"
title = "Task"
template = "Sum up ${topic}."
"#;

const FLOW: &str = r#"[[stages]]
name = "first"
agent = "short.toml"

[[stages]]
name = "second"
agent = "agent.toml"
needs = ["first"]
"#;

pub(super) fn all(stage: &Stage) {
    let project = &stage.project;
    let check = json!({"name": "made", "method": "file-exists", "target": "out"});
    let contract = json!({"version": 1, "verification": {"manual_checks": [check]}});
    project.write("contract.json", contract.to_string());
    project.write("agent.toml", AGENT);
    project.write("short.toml", SHORT);
    project.write("flow.toml", FLOW);
    project.write("work/old", "old\n");
    project.write("data.csv", "id,topic,expected\na,cats,short\nb,dogs,long\n");
    let overrides = ".wink/overrides/golden/greeter/latest.json";
    stage.wink("overrides seed agent.toml").exits(0);
    project.write(overrides, project.read(overrides).replace("Work.", "Greet."));

    stage.drive("run agent.toml --id completed --workspace work").exits(3);
    stage.wink("approve completed").exits(0);
    stage.drive("resume completed").exits(0);
    let lesson = stage.wink("memory list --json").json()[0]["id"].as_str().unwrap().to_owned();
    stage.wink(&format!("memory approve {lesson}")).exits(0);
    stage.drive("run agent.toml --id waiting --workspace work").exits(3);
    stage.drive("run agent.toml --id stopped --workspace work --max-steps 2").exits(4);
    stage.wink("fork completed --at 2 --id forked").exits(0);
    stage.drive("run flow.toml --id flow --workspace work").exits(3);
    let unasked = AGENT.replace("approval = true\n", "");
    project.write("unasked.toml", &unasked);
    project.write("brief.toml", FLOW.replace("agent.toml", "unasked.toml"));
    stage.drive("run brief.toml --id flowed --workspace work").exits(0);
    stage.drive("eval short.toml data.csv --scorer exact").exits(0);

    stage.drive("run short.toml --id compacted").exits(0);
    for _ in 0..2 {
        stage.drive(&format!("resume compacted --message {}", "long-".repeat(200))).exits(0);
    }
    assert!(stage.drive("compact compacted --json").exits(0).json()["compacted"].is_object());

    stage.wink("submit agent.toml --id parked").exits(0);
    stage.wink("submit agent.toml --id dead --workspace /nowhere").exits(0);
    stage.drive("worker agent.toml --drain --max-attempts 1").exits(0);
    stage.wink("submit short.toml --id pending --param topic=birds").exits(0);

    // Redis would keep the dead process's hold until it ran out.
    if !matches!(stage.storage, Storage::Redis(_)) {
        project.write("fatal.toml", unasked.replace("echo paged >> sent", "kill -9 $PPID"));
        let mut run = stage.command("run fatal.toml --id killed --workspace work --model chat:m");
        let ended = run.args(["--base-url", stage.server.url()]).output().unwrap();
        assert_eq!(ended.status.code(), None);
    }

    if let Storage::Postgres(server) = &stage.storage {
        super::postgres::write(stage, server);
    }

    project.write("export.jsonl", stage.wink("export waiting").exits(0).stdout);
    let mut session = Session::new(super::read::reducers());
    session.dispatch(PlanEvent::set_up("Greet", vec!["Write".into()])).unwrap();
    project.write("snapshot.json", format!("{:#}\n", session.snapshot().to_json().unwrap()));
    std::fs::remove_file(project.path("sent")).unwrap();
}
