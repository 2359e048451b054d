//! Files that commands move between what is ignored and what is not.

use test_support::require_program;

use super::lab::{Backend, Lab};

const FILES: [(&str, &str); 3] = [(".gitignore", "out\n*.bak\n"), ("a", "one"), ("d/b", "two")];

/// On an overlay, and on a copy.
fn labs() -> impl Iterator<Item = Lab> {
    let overlay = require_program("bwrap").then_some(Backend::Bubblewrap);
    overlay.into_iter().chain([Backend::Unconfined]).map(|it| Lab::new(it.shell(), &FILES))
}

#[test]
fn a_file_moved_into_an_ignored_folder_is_staged_there_and_not_lost() {
    for (script, staged, (path, text)) in [
        ("mv a out/a", "a out/a", ("out/a", "one")),
        ("mv a out/a; echo new > a", "a out/a", ("out/a", "one")),
        ("mv d out/d", "d/b out/d/b", ("out/d/b", "two")),
    ] {
        for lab in labs() {
            lab.out(&format!("mkdir out; echo built > out/log; {script}"));
            assert_eq!(lab.staged().join(" "), staged, "{script}");
            assert_eq!(lab.workspace.read_text(path).unwrap(), text);
            assert_eq!(lab.out(&format!("cat out/log {path}")), format!("built\n{text}"));
        }
    }
}

#[test]
fn an_ignored_backup_beside_its_file_is_not_staged() {
    for lab in labs() {
        lab.out("sed -i.bak s/one/three/ a");
        assert_eq!((lab.staged().join(" "), lab.out("cat a.bak")), ("a".into(), "one".into()));
    }
}

#[test]
fn output_is_staged_once_the_runs_own_rule_goes_but_the_hosts_rules_hold() {
    for lab in labs() {
        lab.out("mkdir out; echo log > d/.gitignore; echo built | tee out/log d/log");
        assert_eq!(lab.staged(), ["d/.gitignore"]);
        lab.out("rm .gitignore d/.gitignore");
        assert_eq!(lab.staged(), [".gitignore", "d/log"]);
    }
}

#[test]
fn a_folder_that_is_made_anew_loses_its_old_files() {
    for lab in labs() {
        lab.out("rm -r d; mkdir d; echo new > d/c");
        assert_eq!((lab.staged().join(" "), lab.out("ls d")), ("d/b d/c".into(), "c".into()));
    }
}
