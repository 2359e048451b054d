//! Opens all that [`write`](super::write) stored, in another folder, and takes it on.

use serde_json::json;
use wink_agents::session::{Reducers, Snapshot};
use wink_agents::tools::Plan;

use super::Stage;

const MOVED: &str = "--workspace work --overrides .wink/overrides";

pub(super) fn reducers() -> Reducers {
    Plan::reducers()
}

pub(super) fn files(stage: &Stage) {
    let prompt = stage.wink("render agent.toml").exits(0).stdout;
    assert!(prompt.contains("Greet.\n") && prompt.contains("(lesson) Greet first."), "{prompt}");
    stage.wink("overrides check agent.toml").exits(0);

    let snapshot = stage.project.read("snapshot.json").parse().unwrap();
    let snapshot = Snapshot::from_json(&snapshot, &reducers()).unwrap();
    assert_eq!(snapshot.latest::<Plan>().unwrap().steps()[0].title(), "Write");

    let doubted = &stage.wink("show killed --json").json()["in_doubt"];
    assert_eq!(doubted, &json!({"name": "notify", "arguments": {}}));
    let killed = stage.drive(&format!("resume killed --agent fatal.toml --json {MOVED}"));
    assert_eq!(killed.exits(0).json()["output"], "done");
    assert_eq!(stage.wink("show killed --json").json()["calls"][3]["ok"], false);

    stage.wink("import export.jsonl --id imported").exits(0);
    finish(stage, "imported", "agent.toml");
}

pub(super) fn store(stage: &Stage) {
    let run = stage.wink("show completed --json").exits(0).json();
    assert_eq!(
        [&run["status"], &run["output"], &run["verification"]["result"]],
        ["completed", "done", "pass"]
    );
    assert_eq!(run["calls"].as_array().unwrap().len(), 4);
    stage.wink("evidence completed --out evidence").exits(0);
    assert!(stage.project.read("evidence/plan.md").contains("[ ] Write"));

    finish(stage, "waiting", "agent.toml");
    finish(stage, "flow", "flow.toml");
    for id in ["stopped", "forked"] {
        stage.drive(&format!("resume {id} --agent agent.toml --max-steps 9 {MOVED}")).exits(3);
        finish(stage, id, "agent.toml");
    }

    assert_eq!(stage.wink("show flowed --json").json()["status"], "completed");
    assert!(stage.wink("diff flowed").stdout.contains("+héllo"));
    assert_eq!(stage.wink("show dead --json").json()["status"], "dead");

    let more = stage.drive("resume compacted --agent short.toml --message more --json");
    assert_eq!(more.exits(0).json()["steps"], 4);

    let evals = stage.wink("runs --evals --json").exits(0).json();
    let report =
        stage.wink(&format!("show {} --json", evals[0]["id"].as_str().unwrap())).exits(0).json();
    assert_eq!([&report["experiments"][0]["total"], &report["experiments"][0]["passed"]], [2, 1]);

    stage.wink("approve parked").exits(0);
    stage.drive("worker agent.toml short.toml --drain").exits(0);
    assert_eq!(stage.wink("show parked --json").json()["output"], "done");
    assert_eq!(stage.wink("show pending --json").json()["params"], json!({"topic": "birds"}));
    assert_eq!(stage.project.read("sent").lines().count(), 5);

    stage.wink("apply completed --workspace work").exits(0);
    assert_eq!(stage.project.read("work/out"), "héllo\n");
}

/// Approves the call that `id` waits for, and has it complete with its staged file.
fn finish(stage: &Stage, id: &str, agent: &str) {
    stage.wink(&format!("approve {id}")).exits(0);
    stage.drive(&format!("resume {id} --agent {agent} {MOVED}")).exits(0);
    assert!(stage.wink(&format!("diff {id}")).stdout.contains("+héllo"));
}
