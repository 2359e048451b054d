//! What a definition does, whichever loop runs it.

use serde_json::json;

use super::Verdict;
use super::lab::{KEY, Lab, Loop, lacks};
use super::script::{Step, call, page, say, usage};
use crate::mcp_peers::holds;

pub(super) fn tools(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"read_file\", \"notify\"]");
    lab.project.edit("Work.", "Mind the tides.");
    let long = (0..700).map(|line| format!("line {line} {}", "x".repeat(30))).collect::<Vec<_>>();
    lab.project.write("site/long.txt", long.join("\n"));
    let reads =
        ["a.txt", "long.txt", "absent"].map(|path| ("read_file", json!({"file_path": path})));
    let run = lab.run([Step::Calls(reads.into()), page("héllo"), say("All done.")]).exits(0).json();

    assert_eq!((&run["output"], lab.sent()), (&json!("All done."), vec!["héllo".to_owned()]));
    let requests = lab.script.model.requests();
    assert_eq!(requests.len(), 3);
    let mut tools = requests[0].tool_names();
    // Codex cannot be rid of its patch tool or its search for tools. A patch is refused.
    tools.retain(|name| on != Loop::Codex || !["apply_patch", ""].contains(name));
    tools.sort_unstable();
    assert_eq!(tools, ["notify", "read_file"].map(|name| on.tool(name)));
    assert_eq!(lab.heard().matches("Mind the tides.").count(), 1);
    holds(&lab.heard(), &["alpha", "line 0 ", "line 350 ", "line 600 ", "absent", "paged"]);

    let mut spent = usage();
    (0..2).for_each(|_| spent += usage());
    assert_eq!(run["usage"], json!(spent));
    let journal = lab.journal();
    lacks(&journal, &[KEY]);
    assert_eq!(journal.contains("\"opaque\""), on != Loop::Own);
    Verdict::Holds
}

pub(super) fn policies(on: Loop) -> Verdict {
    let rules = "requires = { notify = [\"read_file\"] }\nwrite_paths = { deny = [\"*.lock\"] }";
    let lab = Lab::new(on, &format!("tools = [\"files\", \"notify\"]\n[policies]\n{rules}"));
    let write = |path| call("write_file", json!({"file_path": path, "content": "new\n"}));
    let read = call("read_file", json!({"file_path": "a.txt"}));
    lab.run([page("early"), write("b.lock"), read, write("a.txt"), page("late"), say("Done.")])
        .exits(0);

    assert_eq!(lab.sent(), ["late"]);
    holds(&lab.heard(), &["Denied: `notify`", "`b.lock` may not be changed"]);
    holds(&lab.diff(), &["-alpha\n+new\n"]);
    lacks(&lab.diff(), &["b.lock"]);
    assert_eq!(lab.project.read("site/a.txt"), "alpha\n");
    Verdict::Holds
}

pub(super) fn approvals(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"notify\"]\n[policies]\napproval = [{ tool = \"notify\" }]");
    let waiting = lab.run([page("first"), say("Too soon.")]).exits(3).json();
    assert_eq!((&waiting["pending"][0]["tool"], lab.sent().len()), (&json!("notify"), 0));
    assert!(!lab.script.is_over());

    lab.project.wink(&["approve", "r1"]).exits(0);
    lab.resume([page("second")]).exits(3);
    holds(&lab.heard(), &["first", "paged"]);
    lab.project.wink(&["deny", "r1", "--reason", "Once is enough."]).exits(0);
    assert_eq!(lab.resume([say("Done.")]).exits(0).json()["output"], "Done.");
    holds(&lab.heard(), &["Once is enough."]);
    assert_eq!(lab.sent(), ["first"]);
    Verdict::Holds
}

pub(super) fn completion(on: Loop) -> Verdict {
    let schema =
        "{ type = \"object\", required = [\"count\"], properties.count.type = \"integer\" }";
    let rest = format!(
        "tools = [\"files\"]\n[completion]\nfiles = [\"report.md\"]\n[output]\nschema = {schema}"
    );
    let lab = Lab::new(on, &rest);
    let report = call("write_file", json!({"file_path": "report.md", "content": "Two."}));
    let steps =
        [say(r#"{"count": "two"}"#), say(r#"{"count": 1}"#), report, say(r#"{"count": 2}"#)];
    assert_eq!(lab.run(steps).exits(0).json()["output"], json!({"count": 2}));
    holds(&lab.heard(), &["That answer is not valid", "You are not done"]);
    Verdict::Holds
}

pub(super) fn sections(on: Loop) -> Verdict {
    let section = |key: &str, rest: &str| {
        format!(
            "[[sections]]\nkey = \"{key}\"\ntitle = \"T\"\ntemplate = \"Page gently.\"\n{rest}\n"
        )
    };
    let closed =
        section("paging", "summary = \"S\"\nvisibility = \"summary\"\ntools = [\"notify\"]");
    let off = section("off", "enabled = false\ntools = [\"glob\"]");
    let feedback = "[[feedback.reminders]]\ntext = \"Cite lines.\"\nevery_calls = 2";
    let lab = Lab::new(on, &format!("{closed}{off}{feedback}"));
    let open = call("open_sections", json!({"section_keys": ["paging"]}));
    lab.run([page("closed"), open, page("open"), say("Done.")]).exits(0);

    assert_eq!(lab.sent(), ["open"]);
    let first = lab.script.model.requests().remove(0);
    lacks(&format!("{first:?}"), &["Page gently."]);
    assert!(!first.tool_names().contains(&on.tool("glob").as_str()));
    holds(&lab.heard(), &["is in a summarised section", "Page gently.", "Cite lines."]);
    lacks(&lab.heard(), &["This conversation began earlier"]);
    Verdict::Holds
}

pub(super) fn conversation(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"notify\"]");
    lab.project.write("stdin", "Page Ada.\nAnd again.\n");
    let mut chat = lab.starting("chat", &[]);
    chat.stdin(std::fs::File::open(lab.project.path("stdin")).unwrap());
    let ran =
        lab.finish(&mut chat, [page("Ada"), say("Once."), page("Ada"), say("Twice.")]).exits(0);
    holds(&ran.stdout, &["Once.", "Twice."]);
    holds(&lab.heard(), &["Page Ada.", "Once.", "And again."]);
    assert_eq!(lab.sent(), ["Ada", "Ada"]);
    Verdict::Holds
}

pub(super) fn limits(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"notify\"]\n[limits]\nmax_steps = 2");
    let stopped = lab.run(["1", "2", "3", "4"].map(page)).exits(4).json();
    assert_eq!((&stopped["error"]["kind"], lab.sent().len()), (&json!("budget"), 2));
    assert_eq!(lab.script.model.requests().len(), 2);

    let lab = Lab::new(on, "[limits]\ndeadline_seconds = 15");
    assert_eq!(lab.run([Step::Hang]).exits(4).json()["error"]["kind"], "deadline");
    Verdict::Holds
}

pub(super) fn budgets(on: Loop) -> Verdict {
    let limit = usage().total() * 2;
    let lab = Lab::new(on, &format!("tools = [\"notify\"]\n[limits]\nmax_total_tokens = {limit}"));
    let ran = lab.run(["1", "2", "3", "4", "5", "6"].map(page));
    lab.refusal(&ran, "budgets").unwrap_or_else(|| {
        assert_eq!(ran.exits(4).json()["error"]["kind"], "budget");
        // Some report a request's tokens only after its calls, and so overshoot by one.
        assert!((2..=3).contains(&lab.sent().len()), "{:?}", lab.sent());
        Verdict::Holds
    })
}

pub(super) fn order(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"files\"]");
    let edit = |n: u32| {
        let (old, new) = (n.to_string(), (n + 1).to_string());
        ("edit_file", json!({"file_path": "n.txt", "old_string": old, "new_string": new}))
    };
    let write = ("write_file", json!({"file_path": "n.txt", "content": "0 lm-studio\n"}));
    let calls = Step::Calls([write].into_iter().chain((0..8).map(edit)).collect());
    // A key that is only a placeholder is an ordinary word too.
    let keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, "lm-studio"));
    lab.finish(lab.starting("run", &[]).envs(keys), [calls, say("Done.")]).exits(0);
    holds(&lab.diff(), &["+8 lm-studio\n"]);
    Verdict::Holds
}

pub(super) fn runaway(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"notify\"]\n[limits]\nmax_steps = 2");
    let stopped = lab.run((0..60).map(|n| call("absent", json!({"n": n})))).exits(4).json();
    assert_eq!(stopped["error"]["kind"], "budget");
    assert!(lab.script.model.requests().len() < 20);
    Verdict::Holds
}

pub(super) fn cut_off(on: Loop) -> Verdict {
    let lab = Lab::new(on, "");
    let run = lab.run([Step::Cut("One, "), say("One, two.")]).exits(0).json();
    // A program may ask for the rest, where wink asks for the whole.
    assert!(run["output"].as_str().unwrap().ends_with("One, two."), "{run}");
    Verdict::Holds
}

pub(super) fn delegation(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"task\", \"files\"]");
    let write = call("write_file", json!({"file_path": "b.txt", "content": "beta\n"}));
    let task = call("task", json!({"task": "Write b.txt.", "max_steps": 1}));
    let run = lab.run([task, write, say("I wrote it."), say("Done.")]).exits(0).json();
    holds(&lab.heard(), &["max_steps", "I wrote it."]);
    holds(&lab.diff(), &["+beta"]);
    assert_eq!(run["usage"]["output_tokens"], 4 * usage().output_tokens);
    Verdict::Holds
}
