use std::future::ready;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_fs::Workspace;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::CheckStatus::{Blocked, Fail, Pass, Skipped};
use wink_verify::{CheckStatus, Person, Verification, Verifier};

use crate::{Folder, contract};

/// Verifies one check on the host and on a workspace, which must agree.
async fn both(list: &str, mut check: Value, answer: Option<bool>) -> CheckStatus {
    let folder = Folder::new();
    folder.write("api/notes.md", "\u{feff}one\r\ntwo\r\n");
    check["name"] = "it".into();
    let contract = contract(json!({"verification": {list: [check]}}));
    let files = Workspace::open(folder.path("")).unwrap();
    let mut found = Vec::new();
    for verifier in [
        Verifier::on_host(folder.path("")),
        Verifier::sandboxed(Shell::new(Unconfined::new()), files),
    ] {
        let verifier = verifier.with_person(Person::new(move |_| ready(answer)));
        found.push(verifier.verify(&contract).await.checks[0].status);
    }
    assert_eq!(found[0], found[1], "{contract:?}");
    found[0]
}

async fn verify(commands: Value) -> Verification {
    let (folder, contract) =
        (Folder::new(), contract(json!({"verification": {"commands": commands}})));
    Verifier::on_host(folder.path("")).verify(&contract).await
}

#[tokio::test]
async fn a_command_runs_only_as_its_terms_allow() {
    for (check, answer, expected) in [
        (json!({"command": "echo a | grep a && true"}), None, Pass),
        (json!({"command": "exit 3"}), None, Fail),
        (json!({"command": "kill -9 $$"}), None, Fail),
        (json!({"command": "no-such-program"}), None, Blocked),
        (json!({"command": "sleep 60", "timeout_ms": 50}), None, Fail),
        (json!({"command": "test -f notes.md", "cwd": ".\\api"}), None, Pass),
        (json!({"command": "true", "cwd": "absent"}), None, Blocked),
        (json!({"command": "true", "cwd": "api/../.."}), None, Blocked),
        (json!({"command": "true", "platforms": ["windows"]}), None, Blocked),
        (json!({"command": "true", "platforms": ["windows"], "required": false}), None, Skipped),
        (json!({"command": "true", "platforms": ["windows", "any"]}), None, Pass),
        (json!({"command": "true", "safe": false}), None, Blocked),
        (json!({"command": "true", "approval_required": true}), Some(false), Blocked),
        (json!({"command": "true", "approval_required": true}), Some(true), Pass),
    ] {
        assert_eq!(both("commands", check.clone(), answer).await, expected, "{check}");
    }
}

#[tokio::test]
async fn a_manual_check_is_inspected_or_put_to_a_person() {
    let doc =
        |target, text: &str| json!({"method": "doc-contains", "target": target, "contains": text});
    for (check, answer, expected) in [
        (json!({"method": "File_Exists", "target": "api/notes.md"}), None, Pass),
        (json!({"method": "file-exists", "target": "absent"}), Some(true), Fail),
        (json!({"method": "file-exists", "target": "/etc"}), None, Blocked),
        (doc("api/notes.md", "one\ntwo"), None, Pass),
        (doc("api/notes.md", "three"), None, Fail),
        (doc("absent", "one"), None, Fail),
        (doc("api/notes.md", ""), None, Blocked),
        (doc("docs:api#errors", "one"), None, Blocked),
        (json!({"method": "test-target", "target": "test_a", "required": false}), None, Skipped),
        (json!({"method": "human-review"}), Some(true), Pass),
        (json!({}), Some(false), Fail),
    ] {
        assert_eq!(both("manual_checks", check.clone(), answer).await, expected, "{check}");
    }
}

#[tokio::test]
async fn only_required_checks_decide_and_a_failure_outranks_a_block() {
    let pass = json!({"name": "lint", "command": "true"});
    let optional = json!({"name": "bench", "command": "false", "required": false});
    let skipped = json!({"name": "deploy", "command": "true", "safe": false, "required": false});
    let blocked = json!({"name": "installer", "command": "true", "platforms": ["windows"]});
    let fail = json!({"name": "tests", "command": "false"});
    assert_eq!(verify(json!([pass, optional, skipped])).await.result, Pass);
    assert_eq!(verify(json!([pass, optional, blocked])).await.result, Blocked);
    let all = verify(json!([pass, optional, skipped, blocked, fail])).await;
    assert_eq!(all.result, Fail);
    assert_snapshot!(all.to_string());
}

#[tokio::test]
async fn evidence_holds_the_output_and_no_secret() {
    let command = "API_KEY=abc123def sh -c 'echo raw$((6*7)) api_key=$API_KEY; false'";
    let verification = verify(json!([{"name": "tests", "command": command}])).await;
    let stored = verification.to_json();
    assert!(stored.contains("raw42") && !stored.contains("abc123"), "{stored}");
    assert_eq!(verification.checks[0].output_within(100).unwrap(), "raw42 api_key=[secret]");
}

#[tokio::test]
async fn evidence_keeps_the_end_of_a_long_output() {
    let verification = verify(json!([{"name": "tests", "command": "seq 1 200000; false"}])).await;
    let evidence = &verification.checks[0].evidence;
    assert!(evidence.starts_with("Exit code 1.\n") && evidence.ends_with("200000"));
    assert!((8 << 10..17 << 10).contains(&evidence.len()), "{}", evidence.len());
}

#[tokio::test]
async fn a_long_stream_does_not_push_out_the_later_words_of_the_other() {
    let command = "seq 1 200000 >&2; echo the cause; false";
    let verification = verify(json!([{"name": "tests", "command": command}])).await;
    assert!(verification.checks[0].evidence.ends_with("200000\nthe cause"));
}

#[tokio::test]
async fn a_secret_that_the_sandbox_is_given_stays_out_of_the_evidence() {
    let shell = Shell::new(Unconfined::new()).with_env("DEPLOY_TOKEN", "plainwords");
    let verifier = Verifier::sandboxed(shell, wink_fs::Workspace::new());
    let verification = verifier.verify(&crate::checking("echo $DEPLOY_TOKEN")).await;
    assert_eq!(verification.checks[0].evidence, "Exit code 0.\n[secret]");
}
