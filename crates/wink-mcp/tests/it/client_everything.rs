//! The client against the protocol's reference server.

use std::path::PathBuf;
use std::process::Command;

use futures_util::future::join_all;
use serde_json::{Value, json};
use test_support::require_program;
use wink_core::{Effect, Part};
use wink_mcp::McpClient;
use wink_prompt::Toolset;

use crate::client_rig::{Listening, call, fixture, names, says, text};

/// Keeps it on loopback, as it would listen on every interface, and prints the port.
const ON_LOOPBACK: &str = "data:text/javascript,import {Server} from 'node:net';\
    const listen = Server.prototype.listen; Server.prototype.listen = function () {\
    return listen.call(this, PORT, '127.0.0.1', () => console.log(`${this.address().port}`)) }";

fn program() -> Option<PathBuf> {
    let program = fixture("node_modules/.bin/mcp-server-everything");
    (require_program("node") && require_program(program.to_str().unwrap())).then_some(program)
}

fn listen(port: u16) -> Option<Listening> {
    let (mut node, preload) =
        (Command::new("node"), ON_LOOPBACK.replace("PORT", &port.to_string()));
    Some(Listening::start(node.args(["--import", &preload]).arg(program()?).arg("streamableHttp")))
}

async fn exercise(tools: &Toolset) {
    assert_eq!(names(tools).len(), 13, "{tools:?}");
    // The server says of several that they only read.
    assert!(tools.iter().all(|tool| tool.effect() == Effect::External));

    let echoes = (0..40).map(|n| text(tools, "s_echo", json!({"message": format!("é{n}")})));
    let expected: Vec<_> = (0..40).map(|n| format!("Echo: é{n}")).collect();
    assert_eq!(join_all(echoes).await, expected);

    let image = call(tools, "s_get-tiny-image", json!({})).await.unwrap();
    assert!(matches!(&image.parts()[1], Part::Image(image) if image.media_type == "image/png"));
    let weather = text(tools, "s_get-structured-content", json!({"location": "Chicago"})).await;
    assert!(weather.parse::<Value>().unwrap()["temperature"].is_number());
    says(&text(tools, "s_get-resource-links", json!({"count": 2})).await, &["[Link to demo://"]);
    for (kind, shown) in [("Text", "plaintext resource"), ("Blob", "as it is binary")] {
        let arguments = json!({"resourceType": kind, "resourceId": 1});
        says(&text(tools, "s_get-resource-reference", arguments).await, &["[Resource ", shown]);
    }
    let with_progress = json!({"duration": 0.02, "steps": 2});
    says(&text(tools, "s_trigger-long-running-operation", with_progress).await, &["completed"]);
    says(&call(tools, "s_get-sum", json!({"a": "x"})).await.unwrap_err(), &["Invalid arguments"]);
}

#[tokio::test]
async fn the_reference_server_works_over_stdio() {
    let Some(program) = program() else { return };
    exercise(&McpClient::stdio("s", program).with_args(["stdio"]).connect().unwrap()).await;
}

#[tokio::test]
async fn the_reference_server_works_over_http() {
    let Some(server) = listen(0) else { return };
    exercise(&server.client().connect().unwrap()).await;
}

#[tokio::test]
async fn an_http_server_that_dies_or_forgets_its_session_is_reconnected_to() {
    let Some(server) = listen(0) else { return };
    let (tools, port) = (server.client().connect().unwrap(), server.port);
    let echo = || call(&tools, "s_echo", json!({"message": "hi"}));
    let long = call(&tools, "s_trigger-long-running-operation", json!({"duration": 600}));
    let kill = async {
        // Two round trips, so that the long call is under way.
        echo().await.and(echo().await).unwrap();
        drop(server);
    };
    let (lost, ()) = tokio::join!(biased; long, kill);
    says(&lost.unwrap_err(), &["may or may not have taken effect"]);
    says(&echo().await.unwrap_err(), &["was not sent"]);

    let server = listen(port);
    echo().await.unwrap();
    drop(server);
    let _server = listen(port);
    // It answers 400 to a session that it does not know, where the protocol asks for 404.
    says(&echo().await.unwrap_err(), &["No valid session"]);
    echo().await.unwrap();
}
