//! An endpoint on HTTP, with no run behind it.

use futures_util::FutureExt;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use wink_core::{Effect, ToolCall, ToolResult, ToolSpec};
use wink_mcp::Endpoint;

use crate::client_rig::says;

async fn offering(schema: Value) -> (Endpoint, String) {
    let endpoint = Endpoint::http(0, Some("right")).await.unwrap();
    endpoint.offer("Work.", [(ToolSpec::new("do", "Does.", schema), Effect::External)]);
    let url = endpoint.url().unwrap();
    (endpoint, url)
}

fn post(url: &str, method: &str, params: &Value) -> RequestBuilder {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let client = wink_internal::http::client("the endpoint", url).unwrap();
    client.post(url).header("content-type", "application/json").body(message.to_string())
}

async fn ask(url: &str, method: &str, params: Value) -> Value {
    let response = post(url, method, &params).bearer_auth("right").send().await.unwrap();
    response.text().await.unwrap().parse().unwrap()
}

async fn call(url: &str) -> Value {
    ask(url, "tools/call", json!({"name": "do", "arguments": {"n": 1}})).await["result"].take()
}

#[tokio::test]
async fn an_endpoint_hands_over_each_call_and_accounts_for_one_that_is_dropped() {
    let (mut endpoint, url) = offering(json!({})).await;
    assert!(endpoint.next_call().now_or_never().is_none());
    let owner = async {
        let incoming = endpoint.next_call().await.unwrap();
        let ToolCall { id, name, arguments, .. } = incoming.call().clone();
        incoming.answer(ToolResult::ok("", format!("{name} {arguments}")));
        assert_ne!(endpoint.next_call().await.unwrap().call().id, id);
        endpoint.stop_accepting();
        assert!(endpoint.next_call().await.is_none());
    };
    let client = async { [call(&url).await, call(&url).await] };
    let ((), [answered, dropped]) = tokio::join!(owner, client);
    assert_eq!(answered["content"], json!([{"type": "text", "text": "do {\"n\":1}"}]));
    says(&dropped.to_string(), &["\"isError\":true", "before this call had a result"]);
    says(&call(&url).await.to_string(), &["\"isError\":true", "did not run"]);
    endpoint.close().await;
    // Refused, or reset if a process that another test is starting holds the socket for a moment.
    assert!(post(&url, "ping", &json!({})).send().await.is_err());
}

#[tokio::test]
async fn an_endpoint_sends_its_last_answer_before_it_closes() {
    let (mut endpoint, url) = offering(json!({})).await;
    let owner = async move {
        endpoint.next_call().await.unwrap().answer(ToolResult::ok("", "last"));
        endpoint.close().await;
    };
    let ((), result) = tokio::join!(owner, call(&url));
    assert_eq!(result["content"][0]["text"], "last");
}

#[tokio::test]
async fn an_endpoint_wants_its_token_its_own_host_and_a_bounded_body() {
    let (_endpoint, url) = offering(json!({})).await;
    let ping = || post(&url, "ping", &json!({}));
    let presented = || ping().bearer_auth("right");
    for (request, status) in [
        (presented(), 200),
        (ping().header("authorization", "bearer right"), 200),
        (ping(), 401),
        (ping().bearer_auth("wrong"), 401),
        (presented().header("host", "other.test"), 403),
        (presented().header("origin", "http://other.test"), 403),
        (presented().header("origin", "http://localhost:1"), 403),
        (presented().body(vec![b' '; (16 << 20) + 1]), 413),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert!(presented().body("nonsense").send().await.unwrap().status().is_client_error());
}

#[tokio::test]
async fn an_endpoint_lists_schemas_in_the_form_that_clients_accept() {
    let (_endpoint, url) = offering(json!({"properties": {"any": true, "none": false}})).await;
    let listed = ask(&url, "tools/list", json!({})).await;
    let mended = json!({"type": "object", "properties": {"any": {}, "none": {"not": {}}}});
    assert_eq!(listed["result"]["tools"][0]["inputSchema"], mended);
}
