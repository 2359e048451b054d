//! Servers that die, hang, shout or repeat secrets.

use std::time::Duration;

use serde_json::{Value, json};
use wink_mcp::McpClient;

use crate::client_rig::{Listening, Scripted, call, refusal, says, text, until};

const SECRET: &str = "hunter2-\"hunter2";

#[tokio::test]
async fn a_call_that_its_server_dies_in_is_in_doubt_and_the_next_reconnects() {
    let Some(server) = Scripted::new(&json!({"stubborn": true})) else { return };
    let tools = server.stdio().with_secret_env("KEY", SECRET).connect().unwrap();
    // The server's child still holds its stdout.
    let lost = call(&tools, "s_do", json!({"exit": format!("bad key {SECRET}")})).await;
    says(&lost.unwrap_err(), &["may or may not", "exit status: 3", "bad key [secret]"]);
    until(|| server.running() == 0).await;

    server.follow(&json!({"start": "exit"}));
    says(&call(&tools, "s_do", json!({})).await.unwrap_err(), &["was not sent"]);
    server.follow(&json!({}));
    assert_eq!(text(&tools, "s_do", json!({})).await, "done");
    assert_eq!(server.sent("tools/call").len(), 2);
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_and_the_session_goes_on() {
    for is_http in [false, true] {
        let Some(server) = Scripted::new(&json!({})) else { return };
        let listening = is_http.then(|| server.http());
        let client = listening.as_ref().map_or_else(|| server.stdio(), Listening::client);
        let tools = client.connect().unwrap();
        tokio::select! {
            result = call(&tools, "s_do", json!({"hang": true})) => panic!("{result:?}"),
            () = until(|| !server.sent("tools/call").is_empty()) => {}
        }
        until(|| !server.sent("notifications/cancelled").is_empty()).await;
        let cancelled = &server.sent("notifications/cancelled")[0]["params"]["requestId"];
        assert_eq!(*cancelled, server.sent("tools/call")[0]["id"]);
        assert_eq!(text(&tools, "s_do", json!({})).await, "done");
        assert_eq!(server.sent("initialize").len(), 1);
    }
}

#[tokio::test]
async fn a_huge_answer_fails_its_call_alone() {
    let Some(server) = Scripted::new(&json!({})) else { return };
    let listening = server.http();
    for client in [server.stdio(), listening.client()] {
        let tools = client.connect().unwrap();
        let huge = call(&tools, "s_do", json!({"bytes": 17 << 20})).await;
        says(&huge.map(drop).unwrap_err(), &["larger than 16 MiB", "may or may not"]);
        assert_eq!(text(&tools, "s_do", json!({"bytes": 1 << 20})).await.len(), 1 << 20);
    }
    assert_eq!(server.sent("initialize").len(), 2);
}

#[tokio::test]
async fn an_error_page_is_told_by_its_status_alone() {
    let Some(server) = Scripted::new(&json!({})) else { return };
    let listening = server.http();
    let tools = listening.client().connect().unwrap();
    for status in [400, 429, 502] {
        let told = call(&tools, "s_do", json!({"status": status})).await.map(drop).unwrap_err();
        assert!(told.contains(&format!("HTTP {status}")) && !told.contains("/mcp"), "{told}");
    }
}

#[tokio::test]
async fn a_huge_event_fails_its_call_alone() {
    let Some(server) = Scripted::new(&json!({"events": true})) else { return };
    let listening = server.http();
    let tools = listening.client().connect().unwrap();
    let huge = call(&tools, "s_do", json!({"bytes": 18 << 20})).await;
    says(&huge.map(drop).unwrap_err(), &["No result came", "may or may not"]);
    assert_eq!(text(&tools, "s_do", json!({"bytes": 1 << 20})).await.len(), 1 << 20);
}

#[tokio::test]
async fn a_long_number_keeps_its_digits_on_every_transport() {
    for events in [false, true] {
        let Some(server) = Scripted::new(&json!({"events": events})) else { return };
        let listening = server.http();
        for client in [server.stdio(), listening.client()] {
            let shown = text(&client.connect().unwrap(), "s_do", json!({"power": 40})).await;
            says(&shown, &[&7_u128.pow(40).to_string()]);
        }
    }
}

#[test]
fn a_server_that_does_not_start_is_reported_with_the_end_of_its_stderr() {
    let noise = format!("{}\x1b[2Jno database", "noise\n".repeat(100_000));
    let Some(server) = Scripted::new(&json!({"start": "exit", "stderr": noise})) else { return };
    let message = refusal(&server.stdio());
    says(&message, &["`s` did not start", "exit status: 3", "\u{fffd}[2Jno database"]);
    assert!(message.len() < 3000);

    server.follow(&json!({"start": "hang"}));
    let limit = Duration::from_millis(200);
    says(&refusal(&server.stdio().with_start_timeout(limit)), &["no answer in 200ms"]);
    assert_eq!(server.running(), 0);
    says(&refusal(&server.http().client().with_start_timeout(limit)), &["no answer in 200ms"]);
    says(&refusal(&McpClient::stdio("s", "./absent")), &["cannot run `./absent`"]);
    says(&refusal(&McpClient::stdio("a b", "true")), &["unusable name"]);
}

#[tokio::test]
async fn dropping_the_tools_ends_even_a_stubborn_server_and_its_children() {
    let Some(server) = Scripted::new(&json!({"stubborn": true})) else { return };
    let tools = server.stdio().connect().unwrap();
    assert_eq!(server.running(), 2);
    drop(tools);
    until(|| server.running() == 0).await;
}

#[tokio::test]
async fn a_server_gets_a_small_environment_and_cannot_repeat_a_secret() {
    let Some(server) = Scripted::new(&json!({})) else { return };
    let client = server.stdio().with_env("MODE", "a plain value").with_secret_env("KEY", SECRET);
    assert!(!format!("{client:?}").contains("hunter"));
    let env = text(&client.connect().unwrap(), "s_do", json!({"env": true})).await;
    let env: Value = env.parse().unwrap();
    assert_eq!((&env["MODE"], &env["KEY"]), (&json!("a plain value"), &json!("[secret]")));
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok() && env["CARGO_MANIFEST_DIR"].is_null());
    assert!(env["PATH"].is_string());
}

#[tokio::test]
async fn headers_go_to_the_server_alone_and_into_no_error() {
    let Some(server) = Scripted::new(&json!({"token": "right-token"})) else { return };
    let listening = server.http();
    let client =
        listening.client().with_header("X-Team", "blue").with_bearer_token("right-token\n");
    assert_eq!(text(&client.connect().unwrap(), "s_do", json!({})).await, "done");
    assert_eq!(server.sent("tools/call")[0]["headers"]["x-team"], "blue");
    let wrong = refusal(&listening.client().with_bearer_token("wrong-token"));
    says(&wrong, &["401", "[secret] is not valid"]);

    let (before, front) = (server.seen(), Scripted::new(&json!({"redirect": listening.url()})));
    let redirecting = front.as_ref().unwrap().http();
    says(&refusal(&redirecting.client().with_secret_header("x-key", SECRET)), &["307"]);
    assert_eq!(server.seen(), before);

    let keyed = McpClient::http("s", format!("{}?key=hunter2", listening.url()));
    drop(listening);
    for client in [keyed.clone(), keyed.with_secret_header("x-key", "hunter2\nhunter2")] {
        assert!(!refusal(&client).contains("hunter"));
    }
}
