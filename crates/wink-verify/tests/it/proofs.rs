//! Proofs, with real commands.

use std::time::Duration;

use insta::assert_snapshot;
use wink_fs::Workspace;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::CheckStatus::{Blocked, Fail, Pass};
use wink_verify::{Proof, Prover};

use crate::{Folder, checking};

fn prover(check: &str) -> Prover {
    Prover::new(&checking(check), Shell::new(Unconfined::new())).unwrap()
}

/// A text with `count` places, far apart, of which those in `edited` say `new`.
fn text(count: usize, edited: impl Fn(usize) -> bool) -> String {
    let place =
        |at| format!("{} {at};\n{}", if edited(at) { "new" } else { "old" }, ".\n".repeat(8));
    (0..count).map(place).collect()
}

async fn prove(prover: &Prover, before: &[(&str, &str)], after: &[(&str, &str)]) -> Proof {
    let files = Workspace::new();
    for (path, text) in before {
        files.write(path, *text).unwrap();
    }
    let edited = files.fork();
    for (path, text) in after {
        edited.write(path, *text).unwrap();
    }
    prover.prove(&files, &edited.changes()).await.unwrap()
}

/// Proves a change of all `count` places.
async fn prove_places(prover: &Prover, count: usize) -> Proof {
    prove(prover, &[("a", &text(count, |_| false))], &[("a", &text(count, |_| true))]).await
}

fn needed(proof: &Proof) -> Vec<Option<bool>> {
    proof.hunks.iter().map(|hunk| hunk.needed).collect()
}

#[tokio::test]
async fn a_proof_tells_a_needed_hunk_from_an_idle_one_and_from_a_test() {
    let (old, new) = (text(2, |_| false), text(2, |_| true));
    let before = [("a", old.as_str()), ("tests/a.sh", "true\n")];
    let after = [("a", new.as_str()), ("tests/a.sh", "grep -q 'new 1' a\n")];
    let proof = prove(&prover("sh tests/a.sh"), &before, &after).await;
    assert!(proof.is_proven());
    assert_snapshot!(proof);
}

#[tokio::test]
async fn a_test_that_passes_either_way_proves_nothing_even_if_the_checks_failed_without_it() {
    let after = [("a", "new\n"), ("tests/new.sh", "test -f a\n")];
    let proof = prove(&prover("sh tests/new.sh"), &[("a", "old\n")], &after).await;
    assert_eq!((proof.untouched, proof.before, proof.after), (Fail, Pass, Pass));
    assert_eq!(proof.verdict(), "not proven: the new or changed tests pass without a fix too");
    assert_eq!(needed(&proof)[0], Some(false));
}

#[tokio::test]
async fn tests_are_found_in_a_rust_module_or_by_the_globs_that_are_given() {
    let source = |value, test| {
        format!(
            "fn f() {{ {value} }}\n{}\n#[cfg(test)]\nmod tests {{\n    // {test}\n}}\n",
            "//\n".repeat(8)
        )
    };
    let (old, new) = (source(1, "any"), source(2, "two"));
    let check = prover("! grep -q two lib.rs || grep -q '{ 2 }' lib.rs");
    let proof = prove(&check, &[("lib.rs", &old)], &[("lib.rs", &new)]).await;
    assert_eq!((proof.untouched, proof.tests_only, proof.after), (Pass, Some(Fail), Pass));

    let check = prover("sh checks/a").with_tests(["checks/"]).unwrap();
    let proof =
        prove(&check, &[("checks/a", "true")], &[("checks/a", "test -f b"), ("b", "")]).await;
    assert_eq!((proof.untouched, proof.tests_only, proof.after), (Pass, Some(Fail), Pass));
}

#[tokio::test]
async fn many_hunks_are_left_out_in_groups_and_none_is_dropped_when_time_runs_out() {
    let check = prover("grep -q 'new 37;' a");
    let proof = prove_places(&check, 96).await;
    assert_eq!(needed(&proof), (0..96).map(|at| Some(at == 37)).collect::<Vec<_>>());
    assert!(proof.runs < 48, "{}", proof.runs);

    let hurried = prove_places(&check.with_max_time(Duration::ZERO), 96).await;
    assert_eq!((hurried.is_proven(), needed(&hurried)), (true, vec![None; 96]));
}

#[tokio::test]
async fn nothing_is_claimed_from_a_flaky_check_or_of_a_change_that_fails() {
    let folder = Folder::new();
    let count = folder.path("count").display().to_string();
    // It fails without the change, and one time in three with it.
    let check =
        format!("grep -q new a && echo >> {count} && test $(($(wc -l < {count}) % 3)) != 2");
    let proof = prove_places(&prover(&check).with_concurrency(1.try_into().unwrap()), 2).await;
    assert_eq!((proof.before, proof.after, needed(&proof)), (Blocked, Blocked, vec![None; 2]));
    assert_eq!(
        (proof.verdict(), &proof.flaky[..]),
        ("not proven: a check is flaky", &["unit".into()][..])
    );

    let proof = prove_places(&prover("false"), 2).await;
    assert_eq!((proof.after, needed(&proof)), (Fail, vec![None; 2]));
}

#[tokio::test]
async fn a_fix_is_never_left_out_in_one_group_with_its_test() {
    let (old, new) = (text(9, |_| false), text(9, |_| true));
    let after = [("a", new.as_str()), ("tests/a.sh", "grep -q 'new 8' a\n")];
    let check = prover("test ! -f tests/a.sh || sh tests/a.sh");
    let proof = prove(&check, &[("a", &old)], &after).await;
    assert_eq!(needed(&proof), (0..10).map(|at| Some(at == 8)).collect::<Vec<_>>());
}

#[tokio::test]
async fn rust_tests_stay_when_the_code_in_their_hunk_or_their_new_file_is_left_out() {
    let check = prover("rustc --test lib.rs -o \"$HOME/lib\" && \"$HOME/lib\"");
    let tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert_eq!(super::f(), 2);\n    }\n}\n";
    let (old, new) = ("pub fn f() -> u8 { 1 }\n", format!("pub fn f() -> u8 {{ 2 }}\n{tests}"));
    let proof = prove(&check, &[("lib.rs", old)], &[("lib.rs", &new)]).await;
    assert_eq!((proof.is_proven(), needed(&proof)), (true, vec![Some(true)]), "{proof:#?}");

    let after = [("lib.rs", "mod two;\npub use two::f;\n"), ("two.rs", &new)];
    let proof = prove(&check, &[("lib.rs", "\n")], &after).await;
    assert_eq!((proof.is_proven(), needed(&proof)), (true, vec![None, Some(true)]), "{proof:#?}");
}

#[tokio::test]
async fn only_a_command_can_show_that_new_tests_fail() {
    let contract = crate::contract(serde_json::json!({"verification": {
        "commands": [{"name": "unit", "command": "sh tests/a.sh"}],
        "manual_checks": [{"name": "log", "method": "file-exists", "target": "LOG"}],
    }}));
    let check = Prover::new(&contract, Shell::new(Unconfined::new())).unwrap();
    let proof =
        prove(&check, &[("tests/a.sh", "true")], &[("tests/a.sh", "true; true"), ("LOG", "")])
            .await;
    assert_eq!(proof.verdict(), "not proven: the new or changed tests pass without a fix too");
}

#[tokio::test]
async fn a_proof_says_what_it_cannot_show_of_tests() {
    let check = prover("for test in tests/*; do sh $test || exit; done");
    let failing = [("tests/old.sh", "test -f a")];
    let proof = prove(&check, &failing, &[("a", ""), ("tests/new.sh", "true")]).await;
    assert!(
        proof.is_proven() && proof.verdict().ends_with("tests are not shown to fail"),
        "{proof}"
    );

    let proof = prove(&check, &failing, &[("tests/old.sh", "true")]).await;
    assert_eq!(proof.verdict(), "not proven: only tests have changed");
    assert!(proof.to_string().contains("none was weakened):\n- tests/old.sh"), "{proof}");

    // A program that the change supplies is a failure without it.
    assert!(prove(&prover("test -f a || ./missing"), &[], &[("a", "")]).await.is_proven());
}

#[tokio::test]
async fn rust_tests_that_say_nothing_or_have_only_moved_prove_nothing() {
    let check = prover("rustc --test lib.rs -o \"$HOME/lib\" && \"$HOME/lib\"");
    let tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(true);\n    }\n}\n";
    let source = |sum| {
        format!(
            "pub struct A;\nimpl A {{\n    pub fn f(a: u8) -> u8 {{\n        {sum}\n    }}\n}}\n"
        )
    };
    let (old, new) = (source("a + 1"), source("1 + a") + tests);
    let proof = prove(&check, &[("lib.rs", &old)], &[("lib.rs", &new)]).await;
    assert_eq!((proof.before, needed(&proof)), (Pass, vec![Some(false)]), "{proof:#?}");

    // Only the module that has tests is declared.
    let after = [
        ("lib.rs", "mod util;\nmod x;\n"),
        ("util.rs", ""),
        ("x/mod.rs", "mod util;\n"),
        ("x/util.rs", &new),
    ];
    let proof = prove(&check, &[("lib.rs", "\n")], &after).await;
    assert_eq!(proof.tests_only, Some(Pass), "{proof:#?}");
    assert!(proof.checks_before[0].evidence.contains("x::util::tests::t ... ok"), "{proof:#?}");

    let files = Workspace::new();
    files.write("lib.rs", "mod a;\n").unwrap();
    files.write("a.rs", new.as_str()).unwrap();
    let moved = files.fork();
    moved.write("lib.rs", "mod b;\n").unwrap();
    moved.write("b.rs", new.as_str()).unwrap();
    moved.remove("a.rs").unwrap();
    let proof = check.prove(&files, &moved.changes()).await.unwrap();
    assert_eq!((proof.before, needed(&proof)), (Pass, vec![Some(false), Some(true), Some(true)]));
}
