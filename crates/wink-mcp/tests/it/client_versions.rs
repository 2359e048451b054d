use serde_json::json;

use crate::client_rig::{Scripted, call, names, says, text};

#[tokio::test]
async fn a_server_without_initialize_is_used_over_either_transport() {
    let Some(server) = Scripted::new(&json!({"stateless": true})) else { return };
    let listening = server.http();
    for client in [server.stdio(), listening.client()] {
        let tools = client.connect().unwrap();
        assert_eq!(names(&tools), ["s_do"]);
        assert_eq!(text(&tools, "s_do", json!({"rounds": 2})).await, "done");
        let asking = json!({"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}});
        says(
            &call(&tools, "s_do", json!({"result": asking})).await.unwrap_err(),
            &["did not finish"],
        );
    }
    let calls = server.sent("tools/call");
    let headers = &calls.last().unwrap()["headers"];
    let routing = ["mcp-protocol-version", "mcp-method", "mcp-name"].map(|name| &headers[name]);
    assert_eq!((calls.len(), json!(routing)), (8, json!(["2026-07-28", "tools/call", "do"])));
}

#[tokio::test]
async fn half_a_character_does_not_lose_a_result() {
    for script in [json!({}), json!({"events": true})] {
        let Some(server) = Scripted::new(&script) else { return };
        let listening = server.http();
        for client in [server.stdio(), listening.client()] {
            let tools = client.connect().unwrap();
            assert_eq!(text(&tools, "s_do", json!({"cut": true})).await, "half \u{fffd}");
        }
    }
}
