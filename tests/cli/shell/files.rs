//! What a command sees of the workspace, and what becomes of its changes.

use std::os::unix::fs::symlink;

use serde_json::json;
use wink_agents::Effect;
use wink_agents::tools::HostCommand;
use wink_agents::tools::shell::{Ending, Invocation, Site};

use super::lab::{Backend, Lab, sh};

#[test]
fn a_command_sees_what_the_file_tools_see() {
    for backend in Backend::all() {
        let files =
            [(".gitignore", ".env"), (".env", "key"), (".wink/runs.db", ""), ("a", "1"), ("b", "")];
        let lab = Lab::new(backend.shell(), &files);
        lab.workspace.write("sub/new", "2").unwrap();
        lab.workspace.remove("b").unwrap();
        assert_eq!(lab.out("ls -A | sort; cat a sub/new"), ".gitignore\na\nsub\n12");
        lab.workspace.write("a", "3").unwrap();
        assert_eq!(lab.out("cat a"), "3");
    }
}

#[test]
fn any_exit_code_commits_and_a_timeout_or_a_signal_rolls_back() {
    for backend in Backend::all() {
        let lab = Lab::new(backend.shell(), &[("a", "old"), ("b", "kept")]);
        let failed = lab.sh("printf new > a; echo out; echo err >&2; exit 3");
        assert_eq!(failed.unwrap(), "Exit code 3.\nstdout:\nout\nstderr:\nerr");

        let damage = "echo bad > a; rm b; touch c; echo so far";
        let mut slow = sh(&format!("{damage}; sleep 100"));
        slow["timeout_seconds"] = json!(3);
        let said = lab.call(slow).unwrap_err();
        let expected = "The command timed out after 3s. Its file changes were undone.";
        assert!(said.starts_with(&format!("{expected}\nstdout:\nso far")), "{said}");
        let said = lab.sh(&format!("{damage}; kill -TERM $$")).unwrap_err();
        assert!(said.starts_with("Killed by signal 15. Its file changes were undone."), "{said}");

        assert_eq!(lab.staged(), ["a"]);
        assert_eq!(lab.out("ls; cat a b"), "a\nb\nnewkept");
    }
}

#[test]
fn changes_that_the_workspace_refuses_fail_the_call_and_keep_the_output() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[]);
        let said = lab.sh("touch a; truncate -s 1G huge; echo made").unwrap_err();
        assert!(said.contains("huge") && said.ends_with("undone.\nstdout:\nmade"), "{said}");
        assert_eq!((lab.out("ls"), lab.staged()), (String::new(), vec![]));
    }
}

#[test]
fn build_output_and_caches_persist_unstaged_and_the_host_is_untouched() {
    for backend in Backend::both() {
        let files = [(".gitignore", "out\ndeps"), ("web/deps/lib", "host"), ("web/app", "")];
        let lab = Lab::new(backend.shell().with_cache("web/deps").with_cache("absent"), &files);
        lab.out("mkdir out absent; echo 1 | tee out/o absent/o ~/h; echo 1 >> web/deps/lib");
        lab.sh("echo 2 >> out/o; kill -9 $$").unwrap_err();
        assert_eq!(lab.out("cat out/o absent/o ~/h web/deps/lib"), "1\n2\n1\n1\nhost1");
        assert_eq!(lab.staged(), [""; 0]);
        assert_eq!(lab.host.read("web/deps/lib"), "host");
        assert!(!lab.host.path("out").exists());

        // A fork, like any other run, has a site of its own.
        let (site, look) = (Site::new(), Invocation::new(["sh", "-c", "ls; cat web/deps/lib"]));
        let report = lab.runtime.block_on(lab.shell.run(&site, &lab.workspace, look)).unwrap();
        assert_eq!((report.ending, &*report.stdout), (Ending::Exited(0), "web\nhost"));
    }
}

#[test]
fn a_cache_is_copied_through_no_link() {
    for backend in Backend::both() {
        let other = Lab::new(backend.shell(), &[("private/key", "secret")]);
        let lab = Lab::new(backend.shell().with_cache("target"), &[]);
        symlink(other.host.path("private"), lab.host.path("target")).unwrap();
        assert!(lab.sh("cat target/key").unwrap_err().contains("reached through a link"));

        let mut lab = Lab::new(backend.shell(), &[(".gitignore", "web"), ("web/deps/lib", "")]);
        lab.out(&format!("ln -s {} web", other.host.path("private").display()));
        lab.shell = lab.shell.clone().with_cache("web/deps");
        lab.out("true");
        assert!(!other.host.path("private/deps").exists());
    }
}

#[test]
fn a_command_tool_runs_the_same_way() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[("sub/a", "")]);
        let save = HostCommand::new("save", "Save.", "sh").with_env("NAME", "got").with_cwd("sub");
        let save = save.with_args(["-c", "cat > $NAME; pwd; exit 1"]);
        let call = |command| {
            let set = lab.shell.command(command);
            let said = lab.runtime.block_on(lab.calling(&set, json!({"n": "$1"}))).unwrap();
            assert_eq!(said, format!("Exit code 1.\nstdout:\n{}", lab.host.path("sub").display()));
            set.iter().next().unwrap().effect()
        };
        assert_eq!(call(save.clone().with_effect(Effect::ReadOnly)), Effect::ReadOnly);
        assert_eq!(lab.staged(), [""; 0]);
        assert_eq!(call(save), Effect::Transactional);
        assert_eq!(lab.workspace.read_text("sub/got").unwrap(), "{\"n\":\"$1\"}\n");
    }
}

#[test]
fn arguments_stay_text_and_bad_ones_are_explained() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[("sub/a", "")]);
        let echoed = lab.call(json!({"command": ["printf", "%s|", "$HOME; *", "", "é\n--rm"]}));
        assert_eq!(echoed.unwrap(), "Exit code 0.\nstdout:\n$HOME; *||é\n--rm|");
        let listed = lab.call(json!({"command": ["ls"], "cwd": "/workspace/sub"}));
        assert_eq!(listed.unwrap(), "Exit code 0.\nstdout:\na");
        assert!(lab.call(json!({"command": ["ls -l"]})).unwrap().starts_with("Exit code 127."));
        let bad = [
            (json!({"command": []}), "`command` is empty"),
            (json!({"command": ["l\0s"]}), "nul byte"),
            (json!({"command": ["ls"], "cwd": "sub/../.."}), "outside the workspace"),
            (json!({"command": ["ls"], "cwd": "absent"}), "no folder `absent`"),
            (json!({"command": ["ls"], "timeout_seconds": -1}), "above zero"),
        ];
        for (arguments, expected) in bad {
            let said = lab.call(arguments).unwrap_err();
            assert!(said.contains(expected), "{said}");
        }
    }
}
