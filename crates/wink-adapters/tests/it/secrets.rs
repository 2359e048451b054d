//! Keys go to the server that they are for, and nowhere else.

use serde_json::json;
use wink_adapters::HttpModel;
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use crate::support::{MESSAGES, PROTOCOLS, RESPONSES, ask, chat, on, portless, server};

const KEY: &str = "sk-hunter2/hunter2";

#[tokio::test]
async fn the_openai_key_goes_to_chat_servers_and_never_to_ollama() {
    let server = ScriptedServer::start(ScriptedModel::new().text("1").text("2").text("3")).unwrap();
    for (model, key) in [("chat:m", KEY), ("chat:m", ""), ("ollama:qwen3:8b", KEY)] {
        let builder = HttpModel::builder(model).env([("OPENAI_API_KEY", key)]);
        ask(builder.base_url(server.url())).await.unwrap();
    }
    let requests = server.requests();
    let sent: Vec<_> = requests.iter().map(|request| request.header("authorization")).collect();
    assert_eq!(sent, [Some(format!("Bearer {KEY}").as_str()), None, None]);
    assert_eq!(requests[2].body["model"], "qwen3:8b");
}

#[tokio::test]
async fn a_key_that_the_server_echoes_is_redacted() {
    for response in [
        RawResponse::json(401, &json!({"error": {"message": format!("Bad key {KEY}")}})),
        RawResponse::new(400).chunk(r#"{"headers": ["sk-hunter2\/hunter2"]}"#),
        RawResponse::new(500).chunk(format!("{}{KEY}", "x".repeat(590))),
        RawResponse::new(200).chunk(KEY),
        RawResponse::events([json!({"error": KEY})]),
        RawResponse::events([json!({"choices": KEY})]),
    ] {
        let server = ScriptedServer::raw([response]).unwrap();
        let error = format!("{:?}", ask(chat(&server).api_key(KEY)).await.unwrap_err());
        assert!(error.contains("[secret]") && !error.contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn secrets_in_the_url_are_sent_but_never_shown() {
    let basic = "Basic bWU6aHVudGVyMkA=";
    let echo = format!("{basic} is hunter2@ at ?key=hunter%203, or hunter 3");
    let server = ScriptedServer::raw([RawResponse::new(401).chunk(echo)]).unwrap();
    let url = format!("{}/?key=hunter%203", server.url().replace("//", "//me:hunter2%40@"));
    let builder = HttpModel::builder("chat:m").env([("OPENAI_BASE_URL", &*url)]).api_key(KEY);
    let model = builder.clone().build().unwrap();
    assert_eq!(model.base_url(), server.url());
    assert!(!format!("{builder:?} {model:?}").contains("hunter"));

    assert_eq!(
        portless(ask(builder).await.unwrap_err(), &server),
        "URL answered 401: Basic [secret] is [secret] at ?key=[secret], or [secret]. \
         Check the login in OPENAI_BASE_URL."
    );
    let sent = &server.requests()[0];
    assert_eq!(sent.path, "/v1/chat/completions?key=hunter%203");
    assert_eq!(sent.header("authorization"), Some(basic));
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let other = ScriptedServer::raw([]).unwrap();
    let redirect = RawResponse::new(307).header("location", format!("{}?token=new", other.url()));
    let server = ScriptedServer::raw([redirect]).unwrap();
    let error = ask(chat(&server).api_key(KEY)).await.unwrap_err();

    let (from, to) = (server.url(), other.url());
    let said = format!("{from} answered 307: it redirects to {to}, which is not followed.");
    assert_eq!(error.to_string(), format!("{said} Check OPENAI_BASE_URL."));
    assert_eq!(other.requests(), []);
}

#[tokio::test]
async fn each_vendor_gets_its_own_key_in_its_own_header() {
    let server = server();
    for model in [RESPONSES, MESSAGES] {
        let env = [("OPENAI_API_KEY", "sk-open"), ("ANTHROPIC_API_KEY", "sk-ant")];
        ask(HttpModel::builder(model).env(env).base_url(server.url())).await.unwrap();
    }
    let (requests, names) =
        (server.requests(), ["authorization", "x-api-key", "anthropic-version"]);
    assert_eq!(names.map(|name| requests[0].header(name)), [Some("Bearer sk-open"), None, None]);
    assert_eq!(
        names.map(|name| requests[1].header(name)),
        [None, Some("sk-ant"), Some("2023-06-01")]
    );
}

#[tokio::test]
async fn keys_extra_headers_and_a_proxys_login_are_redacted_in_every_protocol() {
    let echo = format!("{KEY}, hunter3, id=hunter4; a=b, hunter5 or Basic bWU6aHVudGVyNQ==");
    for model in PROTOCOLS {
        let (target, proxy) =
            (server(), ScriptedServer::raw([RawResponse::new(407).chunk(&*echo)]).unwrap());
        let builder =
            on(model, &target).api_key(KEY).proxy(proxy.url().replace("//", "//me:hunter5@"));
        let builder = builder.header("api-key", "hunter3").header("cookie", "id=hunter4; a=b");
        assert!(!format!("{builder:?} {:?}", builder.clone().build()).contains("hunter"));
        let error = ask(builder).await.unwrap_err().to_string();
        assert_eq!(error.matches("[secret]").count(), 5, "{error}");
        assert_eq!(
            proxy.requests()[0].header("proxy-authorization"),
            Some("Basic bWU6aHVudGVyNQ==")
        );
    }
}
