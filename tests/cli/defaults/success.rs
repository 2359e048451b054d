//! A success must be true.

use serde_json::json;
use wink_agents::ToolChoice;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::{WORKSPACE, flow, project, write};
use crate::project::{AGENT, NOTIFY, Project, Ran, results, serve};

const UNCONFINED: &str = "[sandbox]\nbackend = \"unconfined\"\n";

fn under_contract(commands: &[&str], rest: &str) -> Project {
    let project = project(&format!(
        "tools = [\"files\"]\n[verify]\ncontract = \"c.json\"\n{UNCONFINED}{rest}"
    ));
    let checks: Vec<_> = commands.iter().map(|it| json!({"name": it, "command": it})).collect();
    project.write("c.json", json!({"verification": {"commands": checks}}).to_string());
    project
}

#[test]
fn only_the_latest_run_of_a_test_opens_a_gate() {
    let project = project(&format!(
        "tools = [\"files\", \"test\", \"notify\"]{NOTIFY}{UNCONFINED}\
         [tools.test]\ndescription = \"Tests.\"\ncommand = [\"test\", \"-e\", \"fix\"]\nsandbox = true\n\
         [policies]\nrequires = {{ notify = [\"test\"] }}\n[completion]\ntools = [\"test\"]\nmax_continuations = 0"
    ));
    let [test, notify] = ["test", "notify"].map(|tool| move || (tool, json!({})));
    let undo = ("rm", json!({"path": "fix"}));
    let calls = [test(), notify(), write("fix", ""), test(), notify(), undo, test(), notify()];
    project
        .run(&ScriptedModel::new().calls(calls).text("done"), &WORKSPACE)
        .exits(1)
        .says("not done");
    assert_eq!(project.read("sent"), "{}\n");
}

#[test]
fn an_edit_closes_a_gate_that_names_its_tool_and_a_report_does_not() {
    let tool = |name: &str, script: &str| {
        format!(
            "[tools.{name}]\ndescription = \"T.\"\ncommand = [\"sh\", \"-c\", \"{script}\"]\nsandbox = true\n"
        )
    };
    let tools = [
        tool("test", "echo >> x"),
        tool("lint", "echo >> y"),
        tool("format", "echo >> a.txt"),
        tool("make", "echo >> a.txt"),
    ]
    .concat();
    let [test, lint, format, make] =
        ["test", "lint", "format", "make"].map(|tool| move || (tool, json!({})));
    for (other, calls, code) in [
        ("write_file", vec![test(), write("b", "")], 1),
        ("format", vec![test(), format()], 1),
        ("format", vec![format(), make(), test(), format()], 1),
        ("format", vec![("rm", json!({"path": "a.txt"})), make(), test(), format()], 1),
        ("format", vec![format(), write("b", ""), test(), format()], 1),
        ("lint", vec![test(), lint(), write("b", ""), test(), lint()], 0),
        ("lint", vec![write("x", ""), write("y", ""), test(), lint(), test()], 0),
    ] {
        let project = project(&format!(
            "tools = [\"files\", \"test\", \"lint\", \"format\", \"make\"]\n{tools}{UNCONFINED}\
             [completion]\ntools = [\"test\", \"{other}\"]\nmax_continuations = 0"
        ));
        project.run(&ScriptedModel::new().calls(calls).text("done"), &WORKSPACE).exits(code);
    }
}

#[test]
fn a_safeguard_that_cannot_take_effect_is_refused() {
    let refuses =
        |project: &Project, why| project.run(&ScriptedModel::new(), &WORKSPACE).exits(2).says(why);
    let gated =
        format!("tools = [\"files\", \"notify\"]{NOTIFY}[completion]\ntools = [\"notify\"]");
    refuses(&project(&gated), "cannot see staged files");
    project(&gated.replace("[completion]", "sandbox = false\n[completion]"))
        .wink(&["render", "agent.toml"])
        .exits(0);
    refuses(&project("[harness]\ndomains = [\"example.com\"]"), "would be ignored");
    refuses(&flow(1, "[harness]\ndomains = [\"example.com\"]"), "would be ignored");

    let empty = project("");
    empty.edit("template = \"Work.\"", "template_file = \"task.md\"");
    empty.write("task.md", "\u{feff}\r\n");
    refuses(&empty, "is empty");

    let misspelt = under_contract(&[], "");
    misspelt.write("c.json", r#"{"forbidden_tools": ["shell", "write_fiel"], "verification": {}}"#);
    refuses(&misspelt, "did you mean `write_file`");
}

#[test]
fn a_path_rule_covers_a_folder_with_brackets_and_a_loose_skill_is_loaded() {
    let project =
        project("tools = [\"files\"]\n[policies]\nwrite_paths.deny = [\"app/[user-id]/*.[jt]s\"]");
    project.edit("ns =", "skills = [\"skills\"]\nns =");
    project.write("skills/README.md", "No skill.");
    project.write("skills/one/SKILL.md", "---\nname: one\ndescription: First.\n---\nGo.");
    project.write("skills/two.md", "---\nname: two\ndescription: Second.\n---\nGo.");
    let model = ScriptedModel::new().calls([write("app/[user-id]/page.ts", "")]).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    assert!(results(&model)[0].contains("may not be changed"));
    assert!(model.requests()[0].instructions.contains("Second."));
}

#[test]
fn a_contract_without_checks_proves_nothing_and_its_run_can_be_applied() {
    let project = under_contract(&[], "");
    assert_eq!(project.wink(&["verify", "c.json", "--json"]).exits(1).json()["result"], "blocked");
    let model = ScriptedModel::new().calls([write("b", "new")]).text("done");
    project.run(&model, &WORKSPACE).exits(0).says("unverified");
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("work/b"), "new");
}

#[test]
fn apply_needs_force_where_a_contract_was_never_judged() {
    let project = under_contract(&["true"], "[limits]\nmax_steps = 1");
    project.run(&ScriptedModel::new().calls([write("b", "new")]), &WORKSPACE).exits(4);
    project.wink(&["apply", "r1"]).exits(1).says("has not passed");
    assert!(!project.path("work/b").exists());
    project.wink(&["apply", "r1", "--force"]).exits(0);
}

#[test]
fn a_check_has_a_cache_only_while_the_staged_manifest_agrees_with_it() {
    for (package, code) in
        [(r#"{"dependencies": {"a": "1"}, "version": "2"}"#, 0), (r#"{"dependencies": {}}"#, 1)]
    {
        let rest = "caches = [\"node_modules\"]\n[completion]\nmax_continuations = 0";
        let project = under_contract(&["test -e node_modules/a"], rest);
        project.write("work/.gitignore", "node_modules");
        project.write("work/node_modules/a", "");
        project.write("work/package.json", r#"{"dependencies": {"a": "1"}}"#);
        let model = ScriptedModel::new().call("read_file", json!({"file_path": "package.json"}));
        let calls = [write("package.json", package)];
        project.run(&model.calls(calls).text("done"), &WORKSPACE).exits(code);
    }
}

#[test]
fn a_worker_and_its_submitter_report_the_verification_of_their_own_request() {
    let project = under_contract(&["true"], "");
    let (server, request) =
        (serve(&ScriptedModel::new().text("done")), ["--id", "r1", "--workspace", "work"]);
    project.submit(&request).exits(0);
    project.submit(&["--id", "r1", "--workspace", "."]).exits(2).says("another workspace");
    assert!(project.drain(&server, &[]).contains("verified: pass"));
    let waited = project.submit(&[&request[..], &["--wait", "--json"]].concat()).exits(0);
    assert_eq!(waited.json()["verification"]["result"], "pass");
    project.submit(&["--id", "r1", "--wait"]).exits(2).says("another workspace");
}

#[test]
fn a_call_written_as_text_is_no_answer_but_one_that_is_quoted_is() {
    let quoted = "Models write `<function=ls>` when they garble a call.";
    let garbled = [
        "Look.\n<function=ls>\n</function>",
        r#"{"name": "ls", "arguments": {}}"#,
        "I will look.\n```json\n{\n\"tool\": \"ls\", \"args\": {}\n}\n```",
        "{\"name\": \"ls\", \"input\": {}} Done.",
        "[ls(path=\"a\")]",
        r#"{"name": "write_file", "parameters": {"content": "print("hi")""#,
        r#"I will look. {"name": "grep", "arguments": {"pattern": "\d+"}}"#,
        "<ls>\n<path>a</path>\n</ls>",
        "Action: ls\nAction Input: {}",
        "<tools>\n{\"name\": \"ls\", \"arguments\": {}}\n</tools>",
        "[TOOL_REQUEST]\n{\"name\": \"ls\"}\n[END_TOOL_REQUEST]",
        r#"functools[{"name": "ls"}]"#,
        r#"{"tool_name": "ls", "parameters": {}}"#,
        r#"{"action": "ls", "action_input": {}}"#,
        "functions.ls({})",
        r#"grep(pattern="Don't call f(x) twice (ever)")"#,
        r#"grep(pattern="print(\"Name (optional) here\")", path="a")"#,
        r#"ls(path="a") ls(path="b")"#,
        r#"[grep(pattern="f(x) y"), ls(path="a")]"#,
        "I will look:\nls(path=\"a\")",
        "```xml\n<tool_call>look</tool_call>\n```",
    ];
    for text in garbled {
        let model = ScriptedModel::new().text(text).text(quoted);
        assert_eq!(project("tools = [\"files\"]").run(&model, &[]).exits(0).stdout.trim(), quoted);
    }
    for answer in [
        "ls(parser): sort names (#42)",
        "Use this:\n```python\nglob(\"*.py\", recursive=True)\n```",
        r#"{"name": "ls", "args": ["-l"]}"#,
        r#"Send `{"name": "ls", "arguments": {}}`"#,
        "<ls>Three files.</ls>",
        "Searches:\ngrep(pattern=\"TODO\") found nothing (0 matches)",
        r#"grep(pattern="TODO"): nothing (0 matches)"#,
        "It wrote\nAction: ls\nAction Input: a\nand stopped.",
    ] {
        project("tools = [\"files\"]").run(&ScriptedModel::new().text(answer), &[]).exits(0);
    }
    let stubborn = ScriptedModel::from_fn(move |_| Ok(text_reply(garbled[0])));
    project("tools = [\"files\"]").run(&stubborn, &[]).exits(1).says("written as text");
}

#[test]
fn a_loop_with_noisy_output_ends_in_an_answer_that_its_flow_marks_as_forced() {
    let project = flow(
        1,
        "tools = [\"test\"]\n[tools.test]\ndescription = \"Tests.\"\n\
        command = [\"sh\", \"-c\", \"echo failed in 0.$(date +%N)s, pid $$, $(mktemp -u)\"]",
    );
    let model = ScriptedModel::from_fn(|request| {
        let is_forced = request.tool_choice == ToolChoice::None || request.tools.is_empty();
        Ok(if is_forced { text_reply("done") } else { calls_reply([("test", json!({}))]) })
    });
    let run = project.run(&model, &["--json"]).exits(0).says("forced").json();
    assert_eq!((&run["cut_short"], &run["child_steps"]), (&json!("stalled"), &json!(12)));
}

#[test]
fn a_stage_whose_agent_has_changed_is_kept_only_on_request() {
    let project = flow(2, "");
    project.run(&ScriptedModel::new().text("one"), &["--max-steps", "1"]).exits(4);
    project.write("step.toml", AGENT.replace("Work.", "Rest."));
    let server = serve(&ScriptedModel::new().text("two"));
    let resume =
        ["resume", "r1", "--max-steps", "9", "--base-url", server.url(), "--accept-changes"];
    project.wink(&resume[..6]).exits(1).says("--accept-changes");
    assert!(server.requests().is_empty());
    project.wink(&resume).exits(0);
}

#[test]
fn an_eval_runs_again_when_a_tools_script_changes() {
    let project =
        project("tools = [\"t\"]\n[tools.t]\ndescription = \"T.\"\ncommand = [\"sh\", \"t.sh\"]");
    let server = serve(&ScriptedModel::from_fn(|request| {
        let said = request.tool_results().last().map(|it| text_reply(it.content.text()));
        Ok(said.unwrap_or_else(|| calls_reply([("t", json!({}))])))
    }));
    let eval = || {
        project.wink(&[
            "eval",
            "agent.toml",
            "d.jsonl",
            "--threshold",
            "1",
            "--model",
            "chat:m",
            "--base-url",
            server.url(),
        ])
    };
    project.write("d.jsonl", r#"{"input": {}, "expected": "right"}"#);
    for (script, code) in [("echo right", 0), ("echo wrong", 1)] {
        project.write("t.sh", script);
        eval().exits(code);
    }
}

#[test]
fn a_gate_closes_when_the_files_change_or_a_helpers_test_fails() {
    let [test, notify] = ["test", "notify"].map(|tool| move || (tool, json!({})));
    let task = || ("task", json!({"task": "Go."}));
    let cases = [
        (ScriptedModel::new().calls([test(), write("other", "")]), false),
        (
            ScriptedModel::new()
                .calls([test(), task()])
                .calls([write("bug", ""), test()])
                .text("ok"),
            false,
        ),
        (ScriptedModel::new().calls([task()]).calls([write("other", ""), test()]).text("ok"), true),
    ];
    for (model, is_open) in cases {
        let project = project(&format!(
            "tools = [\"files\", \"task\", \"test\", \"notify\"]{NOTIFY}{UNCONFINED}\
             [tools.test]\ndescription = \"Tests.\"\ncommand = [\"test\", \"!\", \"-e\", \"bug\"]\nsandbox = true\n\
             [policies]\nrequires = {{ notify = [\"test\"] }}"
        ));
        project.run(&model.calls([notify()]).text("done"), &WORKSPACE).exits(0);
        assert_eq!(project.path("sent").exists(), is_open);
    }
}

#[test]
fn a_flows_contract_binds_its_stages_tools_and_their_changes() {
    let project = flow(1, &format!("tools = [\"files\", \"notify\"]{NOTIFY}"));
    project.write(
        "agent.toml",
        format!("{}[verify]\ncontract = \"c.json\"\n{UNCONFINED}", project.read("agent.toml")),
    );
    let contract = |tool| json!({"forbidden_tools": [tool], "verification": {"commands": [{"name": "t", "command": "false"}]}});
    project.write("c.json", contract("notfy").to_string());
    project.run(&ScriptedModel::new(), &WORKSPACE).exits(2).says("did you mean `notify`");
    project.write("c.json", contract("notify").to_string());
    project.run(&ScriptedModel::new().calls([write("b", "")]).text("done"), &WORKSPACE).exits(1);
    project.wink(&["apply", &project.ids(&["--parent", "r1"])[0]]).exits(1).says("has not passed");
}

#[test]
fn a_stage_whose_script_has_changed_is_not_reused_unasked() {
    let project = flow(
        2,
        "tools = [\"t\"]\n[tools.t]\ndescription = \"T.\"\ncommand = [\"sh\", \"t.sh\", \"ledger\"]",
    );
    let server = serve(&ScriptedModel::new().text("one").text("two"));
    project.write("t.sh", "echo old");
    project.run_on(&server, &["--max-steps", "1"]).exits(4);
    project.write("ledger", "data, and no script");
    project.wink(&["resume", "r1"]).exits(4);
    project.write("t.sh", "echo new");
    project.wink(&["resume", "r1", "--max-steps", "9"]).exits(1).says("has changed");
    project.wink(&["resume", "r1", "--accept-changes"]).exits(0);
}

#[test]
fn a_long_number_keeps_its_digits_on_its_way_in_over_mcp() {
    let project =
        project(&format!("tools = [\"notify\"]{}", NOTIFY.replace("type = \"string\"", "")));
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"},
    }});
    let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "notify", "arguments": {"text": 100000000000000000001}}}"#;
    project.pipe(format!("{hello}\n{call}\n"), &["mcp", "agent.toml"]).exits(0);
    assert!(project.read("sent").contains("100000000000000000001"));
}

#[test]
fn git_refuses_a_patch_whose_files_lie_in_two_repositories() {
    let project = project("tools = [\"files\"]\n[[mounts]]\npath = \"other\"\nat = \"lib\"");
    project.write("other/a.txt", "old\n");
    for folder in ["work", "other"] {
        Ran::from(project.command("git").args(["init", folder])).exits(0);
    }
    let model = ScriptedModel::new().calls([write("b", "1"), write("lib/c", "2")]).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    project.write("patch", project.wink(&["diff", "r1"]).exits(0).stdout);
    let git = Ran::from(project.command("git").args(["-C", "work", "apply", "../patch"]));
    git.exits(128).says("use `wink apply`");
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("other/c"), "2");
}

#[test]
fn an_eval_counts_the_calls_of_stages_and_says_which_answers_were_forced() {
    let project = flow(1, &format!("tools = [\"notify\"]{NOTIFY}"));
    project.write("d.jsonl", r#"{"input": {}, "expected": "ok"}"#);
    let server = serve(&ScriptedModel::from_fn(|request| {
        let must_answer = request.tools.is_empty() || request.tool_choice == ToolChoice::None;
        Ok(if must_answer { text_reply("ok") } else { calls_reply([("notify", json!({}))]) })
    }));
    let eval = ["eval", "agent.toml", "d.jsonl", "--model", "chat:m", "--base-url", server.url()];
    let report = project
        .wink(&[&eval[..], &["--scorer", "contains", "--tool-not-called", "notify"]].concat())
        .exits(0)
        .stdout;
    assert!(
        report.contains("`notify` was called") && report.contains("forced answers"),
        "{report}"
    );
}

#[test]
fn a_stage_is_not_reused_unasked_once_a_file_that_it_read_has_changed() {
    let project = flow(2, "tools = [\"files\"]");
    let model = ScriptedModel::new().call("read_file", json!({"file_path": "a.txt"}));
    let server = serve(&model.text("one").text("two"));
    project.run_on(&server, &[&WORKSPACE[..], &["--max-steps", "2"]].concat()).exits(4);
    project.write("work/unread", "");
    project.wink(&["resume", "r1"]).exits(4);
    project.write("work/a.txt", "new");
    for _ in 0..2 {
        project.wink(&["resume", "r1", "--max-steps", "9"]).exits(1).says("`a.txt` has changed");
    }
    project.wink(&["resume", "r1", "--accept-changes"]).exits(0);
}

#[test]
fn a_path_rule_that_is_spelt_as_on_the_host_is_refused() {
    let project = project("tools = [\"files\"]\n[policies]\nwrite_paths = { deny = [\"RULE\"] }");
    let (whole, mut last) = (project.path("work/a.txt"), "RULE");
    for rule in [whole.to_str().unwrap(), "./work/a.txt"] {
        project.edit(std::mem::replace(&mut last, rule), rule);
        project.run(&ScriptedModel::new(), &WORKSPACE).exits(2).says("write `/a.txt`");
    }
    project.edit(last, "/not/yet/*.txt");
    project.run(&ScriptedModel::new().text("done"), &WORKSPACE).exits(0);
}

#[test]
fn a_patch_is_the_same_after_its_repository_has_moved() {
    let project = project("tools = [\"files\"]");
    project.write("work/sub/a", "");
    Ran::from(project.command("git").args(["init", "work"])).exits(0);
    let model = ScriptedModel::new().calls([write("b", "1")]).text("done");
    project.run(&model, &["--workspace", "work/sub"]).exits(0);
    std::fs::rename(project.path("work"), project.path("moved")).unwrap();
    assert!(project.wink(&["diff", "r1"]).exits(0).stdout.contains("+++ b/sub/b"));
}

#[test]
fn a_check_that_would_be_passed_over_is_refused() {
    let project = project("");
    let checks = |command| json!([{"name": "a", "command": command}]);
    let exists =
        json!([{"name": "a", "method": "file-exists", "target": "c.json", "contains": "z"}]);
    for (verification, why) in [
        (json!({"commands": checks("true"), "checks": checks("false")}), "no list of checks"),
        (json!({"manual_checks": exists}), "doc-contains"),
    ] {
        project.write("c.json", json!({"verification": verification}).to_string());
        project.wink(&["verify", "c.json"]).exits(2).says(why);
    }
}

#[test]
fn an_eval_gives_no_second_chance_at_the_default_limit_and_heeds_a_stages_limits() {
    let project = flow(1, "tools = [\"files\"]");
    project.write("d.jsonl", r#"{"input": {}, "expected": "ok"}"#);
    let server = serve(&ScriptedModel::from_fn(|request| {
        let step = request.tool_results().len();
        Ok(if step < 205 { calls_reply([write(&step.to_string(), "")]) } else { text_reply("ok") })
    }));
    let eval = |agent| {
        let flags = ["--scorer", "contains", "--threshold", "1", "--model", "chat:m", "--base-url"];
        project.wink(&[&["eval", agent, "d.jsonl"], &flags[..], &[server.url()]].concat())
    };
    for agent in ["step.toml", "step.toml", "agent.toml", "agent.toml"] {
        eval(agent).exits(1);
    }
    assert_eq!(server.requests().len(), 400);
    let step = project.read("step.toml");
    for (steps, code) in [(300, 0), (2, 1)] {
        project.write("step.toml", format!("{step}\n[limits]\nmax_steps = {steps}"));
        eval("agent.toml").exits(code);
    }
}

#[test]
fn a_scorer_tells_long_numbers_apart() {
    let project = project("");
    project.write("d.jsonl", r#"{"input": {}, "expected": "{\"n\": 12345678901234567890124}"}"#);
    project.write("e.jsonl", r#"{"input": {}, "expected": {"n": "12345678901234567890124"}}"#);
    for (last, code) in [(3, 1), (4, 0)] {
        let answer = format!("{{\"n\": 1234567890123456789012{last}}}");
        let (server, model) =
            (serve(&ScriptedModel::new().text(&answer).text(&answer)), format!("chat:m{last}"));
        for (dataset, scorer) in [("d.jsonl", "fields"), ("e.jsonl", "exact")] {
            let eval = ["eval", "agent.toml", dataset, "--scorer", scorer, "--threshold", "1"];
            let flags = ["--model", &model, "--base-url", server.url()];
            project.wink(&[&eval[..], &flags].concat()).exits(code);
        }
    }
}

#[test]
fn a_scorer_knows_a_large_float_that_is_written_in_full() {
    let project = project("");
    project.write("d.jsonl", r#"{"input": {}, "expected": 6.022e23}"#);
    for (last, code) in [(1, 1), (0, 0)] {
        let server = serve(&ScriptedModel::new().text(format!("60220000000000000000000{last}")));
        let eval = ["eval", "agent.toml", "d.jsonl", "--scorer", "exact", "--threshold", "1"];
        let flags = ["--model", &format!("chat:m{last}"), "--base-url", server.url()];
        project.wink(&[&eval[..], &flags].concat()).exits(code);
    }
}
