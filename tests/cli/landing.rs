//! From a task on a repository to a branch: `cast`, `init`, `apply --merge`, `apply --branch`, and workers.

use serde_json::json;
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, results, serve};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n";

fn editing(model: ScriptedModel, path: &str, old: &str, new: &str) -> ScriptedModel {
    model
        .call("read_file", json!({"file_path": path}))
        .call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// A repository, and the run `r1`, which is about to change the first line of its file `a`.
fn repository() -> Project {
    let project = Project::with_agent("tools = ['files']");
    project.commit(&[("a", LINES), ("b", "b\n"), ("gone", "")]);
    project
}

fn run(project: &Project) {
    project
        .run(
            &editing(ScriptedModel::new(), "a", "1", "one").text("Spelt it out."),
            &["--workspace", "work"],
        )
        .exits(0);
}

#[test]
fn a_conflict_names_merge_which_joins_edits_that_do_not_overlap() {
    let project = repository();
    run(&project);
    project.write("work/a", LINES.replace('1', "uno"));
    project.wink(&["apply", "r1"]).exits(1).says("`wink apply r1 --merge`");
    project.wink(&["apply", "r1", "--merge"]).exits(1).says("--branch NAME");
    assert_eq!(project.read("work/a"), LINES.replace('1', "uno"));

    project.write("work/a", LINES.replace('7', "seven"));
    for _ in 0..2 {
        project.wink(&["apply", "r1", "--merge"]).exits(0);
        assert_eq!(project.read("work/a"), "one\n2\n3\n4\n5\n6\nseven\n");
    }
}

#[test]
fn a_branch_has_what_the_run_saw_and_the_users_checkout_is_untouched() {
    let project = repository();
    project.write("work/b", "edited\n");
    project.write("work/new", "untracked\n");
    project.git(&["rm", "-q", "gone"]);
    run(&project);
    project.write("work/b", "edited again\n");
    let state = || {
        [project.git(&["status", "--porcelain", "--branch"]), project.git(&["rev-parse", "HEAD"])]
    };
    let before = state();

    let made = project.wink(&["apply", "r1", "--branch", "fix", "--json"]).exits(0).json();
    assert_eq!((state(), project.read("work/a")), (before.clone(), LINES.to_owned()));
    assert_eq!(
        [&made["base"], &made["commit"]],
        [&json!(before[1]), &json!(project.git(&["rev-parse", "fix"]))]
    );
    let log = project.git(&["log", "--format=%s", "--name-status", "main..fix"]);
    assert_eq!(log, "Spelt it out\n\nM\ta\nAdd uncommitted changes\n\nM\tb\nD\tgone\nA\tnew");
    assert_eq!(project.git(&["show", "fix:b"]), "edited");

    assert_eq!(project.wink(&["apply", "r1", "--branch", "fix", "--json"]).exits(0).json(), made);
    project
        .wink(&["apply", "r1", "--branch", "main"])
        .exits(1)
        .says("there is a branch `main` already");
    project.wink(&["apply", "r1", "--branch", "a..b"]).exits(1).says("no branch was made");
}

#[test]
fn a_second_merge_adds_no_line_twice() {
    let project = repository();
    project.write("work/a", "x\nx\ny\nm\nn\ne\n");
    let model = editing(ScriptedModel::new(), "a", "y", "x\ny").text("Done.");
    project.run(&model, &["--workspace", "work"]).exits(0);
    project.write("work/a", "top\nx\nx\ny\nm\nn\nE\n");
    for _ in 0..2 {
        project.wink(&["apply", "r1", "--merge"]).exits(0);
        assert_eq!(project.read("work/a"), "top\nx\nx\nx\ny\nm\nn\nE\n");
    }
}

#[test]
fn a_merge_keeps_the_change_in_code_that_the_user_has_moved() {
    let [f, g] = ["f\n1\n2\ndebug\n3\n4\n", "g\n5\n6\n7\n8\n9\n"];
    for [first, second] in [[f, g], [g, f]] {
        let project = repository();
        project.write("work/a", [first, second].concat());
        project
            .run(
                &editing(ScriptedModel::new(), "a", "debug\n", "").text("Done."),
                &["--workspace", "work"],
            )
            .exits(0);
        project.write("work/a", [second, first].concat());
        let is_merged =
            project.wink(&["apply", "r1", "--merge", "--json"]).json()["conflicts"] == json!([]);
        assert_eq!(project.read("work/a").contains("debug"), !is_merged);
    }
}

#[test]
fn a_new_file_that_a_stage_was_forbidden_stays_off_a_branch() {
    let project = repository();
    project
        .write("stage.toml", project.read("agent.toml") + "\n[verify]\ncontract = 'contract.json'");
    project.write("agent.toml", "[[stages]]\nname = 'one'\nagent = 'stage.toml'");
    let contract = json!({"task_type": "bug_fix", "forbidden_paths": ["private/"], "verification": {"commands": [{"name": "t", "command": "grep one a"}]}});
    project.write("contract.json", contract.to_string());
    project.write("work/private/notes", "x");
    if require_program("bwrap") {
        run(&project);
        project
            .wink(&["apply", "r1", "--branch", "fix"])
            .exits(0)
            .says("private/notes, which the agent could not see");
        assert_eq!(project.git(&["diff", "--name-only", "main", "fix"]), "a");
    }
}

#[test]
fn secrets_installs_and_other_repositories_stay_off_a_branch() {
    let [old, new] = ["a1B2c3D4e5", "f6G7h8I9j0"].map(|it| format!("ghp_{}abcdef\n", it.repeat(3)));
    let project = repository();
    project.commit(&[("fixture", &old)]);
    project.write("work/fixture", format!("{old}more\n"));
    for path in ["b", "token"] {
        project.write(&format!("work/{path}"), &new);
    }
    for path in
        ["venv/pyvenv.cfg", "venv/lib/x.py", "node_modules/x", "test/node_modules/x", "inner/file"]
    {
        project.write(&format!("work/{path}"), "");
    }
    project.write(
        "work/code",
        "connect(password=password)\ntoken = jwt_1.sign(p)\n'pg://user:pass@localhost'\n",
    );
    project.write("work/settings", "DB_PASSWORD=x7Kq92mz\r\n");
    project.write("work/login", "secret = 'x7Kq92mz'");
    project.write("work/url", "pg://user:x7Kq92mz@localhost");
    project.git(&["init", "-q", "inner"]);
    run(&project);
    let made = project.wink(&["apply", "r1", "--branch", "fix", "--json"]).exits(0);
    assert_eq!(
        made.json()["left_out"],
        json!({"b": "secret", "token": "secret", "settings": "secret", "login": "secret", "url": "secret", "inner": "repository"})
    );
    made.says("left out the uncommitted token, which seems to hold a secret");
    assert_eq!(
        project.git(&["diff", "--name-only", "main", "fix"]),
        "a\ncode\nfixture\ntest/node_modules/x"
    );
    assert!(project.git(&["log", "-1", "fix"]).contains("Wink-Run: r1\n    Left-Uncommitted: b\n"));
    let including = |path| project.wink(&["apply", "r1", "--branch", "more", "--include", path]);
    including("absent").exits(1).says("not among the uncommitted files");
    including("./login").exits(0);
    assert_eq!(project.git(&["diff", "--name-only", "fix", "more"]), "login");

    for (id, path, why) in
        [("r2", "token", "uncommitted secret"), ("r3", "inner/new", "one git repository")]
    {
        let model = ScriptedModel::new().call("read_file", json!({"file_path": path}));
        let model =
            model.call("write_file", json!({"file_path": path, "content": "x"})).text("Done.");
        let server = serve(&model);
        let run = ["run", "agent.toml", "--id", id, "--workspace", "work", "--model", "chat:m"];
        project.wink(&[&run[..], &["--base-url", server.url()]].concat()).exits(0);
        project.wink(&["apply", id, "--branch", id]).exits(1).says(why);
    }
}

#[test]
fn the_users_own_filter_runs_on_a_branchs_files_and_must_succeed() {
    let project = repository();
    project.commit(&[(".gitattributes", "a filter=hide\n"), ("hide.sh", "tr a-z A-Z\n")]);
    let model =
        editing(editing(ScriptedModel::new(), "a", "1", "one"), "hide.sh", "tr a-z A-Z", "cat");
    let model = editing(editing(model, ".gitattributes", "a f", "[ab] f"), "b", "b", "new");
    project.run(&model.text("Done."), &["--workspace", "work"]).exits(0);
    project.git(&["config", "filter.hide.clean", "false"]);
    project.wink(&["apply", "r1", "--branch", "fix"]).exits(1).says("filter");
    project.git(&["config", "filter.hide.clean", "sh hide.sh"]);
    project.wink(&["apply", "r1", "--branch", "fix"]).exits(0);
    assert!(project.git(&["show", "fix:a"]).starts_with("ONE\n2"));
    assert_eq!(project.git(&["show", "fix:b"]), "NEW");
}

#[test]
fn a_named_revision_is_pinned_and_a_workers_run_lands_in_the_users_repository() {
    let project = Project::with_agent("tools = ['files', 'shell']");
    project.commit(&[("a", "")]);
    project.commit(&[("a", LINES)]);
    project.git(&["tag", "-am", "The first", "v1"]);
    let submit = |id, name| {
        project.wink(&["submit", "agent.toml", "--id", id, "--git", "work", "--commit", name])
    };
    submit("r1", "main").exits(0);
    submit("r1", "v1").exits(0);
    submit("r2", "absent").exits(2).says("no branch or tag");
    let pinned = project.git(&["rev-parse", "HEAD"]);
    project.commit(&[("a", "later")]);
    if !require_program("bwrap") {
        return;
    }

    let model = editing(ScriptedModel::new(), "a", "1", "one");
    let model = model
        .call(
            "shell_execute",
            json!({"command": "git log --format=%s; git status -s; git remote -v"}),
        )
        .text("Done.");
    let server = serve(&model);
    project
        .wink(&["worker", "agent.toml", "--drain", "--model", "chat:m", "--base-url", server.url()])
        .exits(0);
    assert_eq!(results(&model)[2], "Exit code 0.\nstdout:\nEarlier work\nEarlier work\n M a");
    project.wink(&["apply", "r1", "--branch", "fix", "--workspace", "work"]).exits(0);
    assert_eq!(project.git(&["rev-parse", "fix^"]), pinned);
}

/// An npm project whose one dependency, in two versions, is a folder of its own.
fn npm_project() -> Option<Project> {
    ["bwrap", "npm"].into_iter().all(require_program).then(|| {
        let project = Project::empty();
        project.commit(&[
            (".gitignore", "node_modules\n"),
            (
                "package.json",
                r#"{"scripts": {"test": "node test.js"}, "dependencies": {"two": "file:v1"}}"#,
            ),
            ("v1/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
            ("v1/index.js", "module.exports = 2;"),
            ("v2/package.json", r#"{"name": "two", "version": "2.0.0"}"#),
            ("v2/index.js", "module.exports = {value: 2};"),
            ("double.js", "module.exports = (n) => n + require('two');\n"),
            ("test.js", "require('assert').equal(require('./double')(5), 10);\n"),
        ]);
        project
    })
}

fn in_work(project: &Project, args: &[&str]) -> Ran {
    let mut command = project.wink_command(args);
    command.current_dir(project.path("work")).env("XDG_CACHE_HOME", project.path("cache"));
    // So that npm asks no server about updates or advisories.
    project.write("work/.npmrc", "offline=true\naudit=false\nupdate-notifier=false\n");
    Ran::from(&mut command)
}

fn cast(project: &Project, task: &str, model: &ScriptedModel) -> Ran {
    let server = serve(model);
    in_work(
        project,
        &[
            "cast",
            task,
            "--yes",
            "--plain",
            "--id",
            "r1",
            "--model",
            "chat:m",
            "--base-url",
            server.url(),
        ],
    )
}

#[test]
fn a_cast_installs_fixes_verifies_and_lands_with_no_configuration() {
    let Some(project) = npm_project() else { return };
    let model = editing(ScriptedModel::new(), "double.js", "n +", "n *").text("It added.");
    cast(&project, "Fix the failing test.", &model)
        .exits(0)
        .says("`npm install --no-package-lock`");
    in_work(&project, &["apply", "r1", "--branch", "fix"]).exits(0);
    let message = "Fix the failing test\n\nIt added.\n\nVerification: pass\n- npm test: pass\nBefore the change: fail\n\nWink-Run: r1";
    assert_eq!(project.git(&["log", "-1", "--format=%B", "fix"]), message);
    assert_eq!(project.git(&["diff", "--name-only", "fix^", "fix"]), "double.js");
    assert!(!project.path("work/node_modules").exists());
}

#[test]
fn an_upgrade_that_breaks_the_tests_fails_its_contract_though_the_host_has_the_old_version() {
    let Some(project) = npm_project() else { return };
    project.commit(&[("double.js", "module.exports = (n) => n * require('two');\n")]);
    project.write("work/node_modules/two/index.js", "module.exports = 2;");
    let model = editing(ScriptedModel::new(), "package.json", "file:v1", "file:v2");
    let model = (0..4).fold(model, |model, _| model.text("Upgraded."));
    cast(&project, "Upgrade two", &model).exits(1).says("NaN");
    in_work(&project, &["apply", "r1", "--branch", "fix"]).exits(1).says("has not passed");
}

#[test]
fn init_writes_a_starter_with_the_projects_test_command_and_setup() {
    let Some(project) = npm_project() else { return };
    project.write("work/package-lock.json", "{}");
    in_work(&project, &["init"]).exits(0);
    let starter = project.read("work/agent.toml");
    for line in [
        r#"tools = ["files", "shell", "test"]"#,
        r#"command = ["npm", "test"]"#,
        r#"setup = ["npm ci"]"#,
    ] {
        assert!(starter.contains(line), "{starter}");
    }
    in_work(&project, &["render", "agent.toml"]).exits(0);

    let bare = Project::empty();
    Ran::from(bare.wink_command(&["init"]).env("PATH", "")).exits(0);
    assert!(bare.read("agent.toml").contains(r#"tools = ["files"]"#));
}
