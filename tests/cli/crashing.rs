//! Kills the binary at seeded moments, and checks that nothing recorded is done again.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use wink_agents::Message;
use wink_testkit::{ScriptedModel, SeenRequest, calls_reply, text_reply};

use crate::live::{Live, until};
use crate::project::{Project, results, serve};

const STEPS: usize = 10;
const SEEDS: u64 = 2;
const MAX_KILLS: usize = 60;

/// The commands linger after their effect, where a kill does the most harm.
const TOOLS: &str = r#"tools = ["files", "send", "put"]
[tools.send]
description = "Sends."
command = ["sh", "-c", "read -r n && echo \"$n\" >> sent; sleep 0.01; echo sent"]
schema = { properties = { n = {} } }
[tools.put]
description = "Puts."
command = ["sh", "-c", "read -r n && echo \"$n $WINK_IDEMPOTENCY_KEY\" >> put; sleep 0.01; echo put"]
schema = { properties = { n = {} } }
effect = "idempotent"
"#;

/// The replies that `request` already holds.
fn steps_in(request: &SeenRequest) -> usize {
    request.messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count()
}

/// Its answer counts the edits that succeeded, and an edit succeeds only on the one before it.
fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let n = steps_in(request);
        let (old, new) = (format!("at {n}"), format!("was {n}\nat {}", n + 1));
        let edit = json!({"file_path": "log", "old_string": old, "new_string": new});
        let edits = request.tool_results().into_iter().skip(2).step_by(4);
        Ok(match n {
            STEPS => text_reply(edits.map(|result| result.content.text()).collect::<String>()),
            _ => calls_reply([
                ("read_file", json!({"file_path": "log"})),
                ("send", json!({"n": n})),
                ("edit_file", edit),
                ("put", json!({"n": n})),
            ]),
        })
    })
}

fn project() -> Project {
    let project = Project::with_agent(TOOLS);
    project.write("work/log", "at 0\n");
    project
}

fn outcome(project: &Project) -> (Value, String) {
    let run = project.wink(&["show", "r1", "--json"]).exits(0).json();
    let kept = ["status", "output", "steps", "usage"].map(|field| run[field].clone());
    (json!(kept), project.wink(&["diff", "r1"]).exits(0).stdout)
}

#[test]
fn killed_at_random_moments_a_run_repeats_nothing_and_ends_the_same() {
    let undisturbed = project();
    undisturbed.run(&model(), &["--workspace", "work"]).exits(0);
    let expected = outcome(&undisturbed);
    assert!(expected.1.contains(&format!("+at {STEPS}")), "{expected:?}");

    let (mut kills, mut doubts) = (0, 0);
    for seed in 0..SEEDS {
        let (project, model) = (project(), model());
        kills += kill_until_done(&project, &model, fastrand::Rng::with_seed(seed));
        assert_eq!(outcome(&project), expected, "seed {seed}");
        doubts += check_effects(&project, &model);
        project.wink(&["replay", "r1"]).exits(0);
    }
    println!("{kills} kills left {doubts} calls in doubt");
    assert!(kills >= SEEDS, "only {kills} kills landed");
}

/// Returns how many kills landed.
fn kill_until_done(project: &Project, model: &ScriptedModel, mut random: fastrand::Rng) -> u64 {
    let (server, mut kills) = (serve(model), 0);
    for attempt in 0..=MAX_KILLS {
        let stored = project.wink(&["runs", "--json"]).exits(0).json();
        let (recorded, asked) = (stored[0]["steps"].as_u64(), model.requests().len());
        let mut command = match recorded {
            Some(_) => project.wink_command(&["resume", "r1"]),
            None => project.run_command(&server, &["--workspace", "work"]),
        };
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        if attempt < MAX_KILLS {
            // Counting from a request, or from the start, spreads the kills on any machine.
            let requests = asked + random.usize(0..2);
            until(|| model.requests().len() >= requests || child.try_wait().unwrap().is_some());
            let scale = random.choice([1_000, 10_000, 40_000]).unwrap();
            sleep(Duration::from_micros(random.u64(0..scale)));
            child.kill().unwrap();
        }
        let status = child.wait().unwrap();
        let steps: Vec<_> = model.requests()[asked..].iter().map(|r| steps_in(r) as u64).collect();
        assert!(
            steps.iter().all(|step| *step >= recorded.unwrap_or(0)),
            "{steps:?} after {recorded:?}"
        );
        match status.code() {
            None => kills += 1,
            Some(0) => break,
            Some(code) => panic!("it exited with {code}: {:?}", project.wink(&["resume", "r1"])),
        }
    }
    assert!(model.requests().len() as u64 <= STEPS as u64 + 1 + kills);
    kills
}

/// Returns how many calls were in doubt.
fn check_effects(project: &Project, model: &ScriptedModel) -> usize {
    let (sent, results) = (project.read("sent"), results(model));
    for n in 0..STEPS {
        let times = sent.matches(&json!({"n": n}).to_string()).count();
        let result = &results[4 * n + 1];
        let is_in_doubt = result.contains("in doubt");
        assert!(
            times == 1 && result == "sent" || times <= 1 && is_in_doubt,
            "{n}: {times}, {result}"
        );
        assert_eq!(results[4 * n + 3], "put");
    }
    let put = project.read("put");
    let mut keys: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (call, key) in put.lines().map(|line| line.split_once(' ').unwrap()) {
        keys.entry(call).or_default().insert(key);
    }
    let distinct: BTreeSet<_> = keys.values().flatten().collect();
    assert!(keys.values().all(|of_call| of_call.len() == 1), "{put}");
    assert_eq!((keys.len(), distinct.len()), (STEPS, STEPS), "{put}");
    results.iter().filter(|result| result.contains("in doubt")).count()
}

#[test]
fn a_host_command_and_all_that_it_started_die_with_wink() {
    let project = Project::with_agent(
        "tools = [\"slow\"]\n[tools.slow]\ndescription = \"Slow.\"\ncommand = [\"sh\", \"-c\", \
         \"setsid sleep 60 & echo $$ $! > part; mv part pids; wait\"]",
    );
    let server = serve(&ScriptedModel::new().call("slow", json!({})));
    let live = Live::piped(project.run_command(&server, &[]));
    until(|| project.path("pids").exists());
    let is_alive =
        |pid: &str| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| !it.is_empty());
    let pids = project.read("pids");
    assert!(pids.split_whitespace().any(is_alive));
    drop(live);
    until(|| !pids.split_whitespace().any(is_alive));
}
