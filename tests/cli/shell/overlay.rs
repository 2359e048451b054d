//! An overlay must behave as a copy does, and copy nothing.

use std::fs;

use test_support::require_program;
use wink_agents::fs::Workspace;

use super::lab::{Backend, Lab};

const PATHS: [&str; 9] = ["a", "b", "d", "d/a", "d/e", "d/e/a", "n", "n/a", "out/a"];
const SCRIPTS: [&str; 10] = [
    "mkdir -p $(dirname A) && echo N >> A",
    "rm -rf A",
    "mv -T A B",
    "rm -rf A; mkdir -p A && echo N > A/a",
    "rm -rf A; echo N > A",
    "cp -RT A B",
    "test -f A && chmod +x A",
    "ln -s nowhere A",
    "echo N > A; rm -rf B; kill -9 $$",
    "test -f A && sed -i s/$/N/ A",
];

/// A workspace's files, with their contents.
fn staged(workspace: &Workspace) -> String {
    String::from_utf8(workspace.staged().patch()).unwrap()
}

#[test]
fn any_commands_and_edits_stage_the_same_on_an_overlay_as_on_a_copy() {
    if !require_program("bwrap") {
        return;
    }
    let files =
        [(".gitignore", "out\n"), ("a", "a\n"), ("b", "b\n"), ("d/a", "da\n"), ("d/e/a", "dea\n")];
    let show = "find . -path ./out -prune -o ! -type d -printf '%p %y %s\\n' | sort";
    for seed in 0..6 {
        let labs =
            [Backend::Bubblewrap, Backend::Unconfined].map(|it| Lab::new(it.shell(), &files));
        let mut random = fastrand::Rng::with_seed(seed);
        let mut history = Vec::new();
        for step in 0..25 {
            let [a, b] = [0; 2].map(|_| random.choice(PATHS).unwrap());
            let script = random
                .choice(SCRIPTS)
                .unwrap()
                .replace('A', a)
                .replace('B', b)
                .replace('N', &step.to_string());
            let by_tool = random.u8(..8);
            history.push(format!("{by_tool} {a}: {script}"));
            let [overlay, copy] = labs.each_ref().map(|lab| {
                match by_tool {
                    0 => _ = lab.workspace.write(a, "by a tool\n"),
                    1 => _ = lab.workspace.remove(a),
                    // Empty folders are no part of a workspace, and each keeps those in its own way.
                    _ => {
                        _ = lab.sh(&format!("find . -mindepth 1 -type d -empty -delete; {script}"));
                    }
                }
                (staged(&lab.workspace), lab.out(show))
            });
            assert_eq!(overlay, copy, "seed {seed}: {history:#?}");
        }
    }
}

#[test]
fn dependencies_are_mounted_and_what_commands_do_to_them_stays_in_the_sandbox() {
    if !require_program("bwrap") {
        return;
    }
    let files = [
        (".gitignore", "node_modules\n.env\n"),
        ("node_modules/a/index.js", "a"),
        ("node_modules/b", "b"),
    ];
    let lab = Lab::new(Backend::Bubblewrap.shell(), &files);
    assert_eq!(
        lab.out("stat -fc %T .; echo more >> node_modules/b; rm -r node_modules/a"),
        "overlayfs"
    );
    assert_eq!(lab.out("ls node_modules; cat node_modules/b"), "b\nbmore");
    assert_eq!((lab.host.read("node_modules/b"), lab.staged()), ("b".to_owned(), vec![]));

    // The host's folder is shown live, so what appears in it must be judged before the next command.
    lab.host.write("sub/.env", "KEY=1");
    lab.host.write("sub/new", "");
    assert_eq!(lab.out("ls -A sub"), "new");
    assert!(fs::exists(lab.host.path("node_modules/a/index.js")).unwrap());
}

#[test]
fn what_an_overlay_cannot_do_is_done_on_a_copy() {
    if !["bwrap", "python3"].into_iter().all(require_program) {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap.shell(), &[("old/a", "")]);
    lab.out(r#"echo once >> log; python3 -c 'import os; os.rename("old", "new")'"#);
    assert_eq!(
        (lab.staged().join(" "), lab.out("cat log")),
        ("log new/a old/a".into(), "once".into())
    );

    let lab = Lab::new(Backend::Bubblewrap.shell(), &[("old/a", "")]);
    let piped = r#"python3 -c 'import os; os.rename("old", "new")' 2>&1 | cat"#;
    assert!(lab.sh(piped).unwrap().contains("do that again"));
    assert_eq!(lab.out(&format!("{piped}; ls")), "new");

    // Only root can make a file of another's.
    let lab = Lab::new(Backend::Bubblewrap.shell(), &[("theirs", "")]);
    if std::os::unix::fs::chown(lab.host.path("theirs"), Some(1000), Some(1000)).is_ok() {
        assert_eq!(lab.out("echo more >> theirs; cat theirs"), "more");
    }
}
