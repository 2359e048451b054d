//! Model strings, variables and settings. Nothing here sends a request.

use wink_adapters::HttpModel;
use wink_core::Model;

#[test]
fn ollama_host_is_read_in_every_form_that_ollama_takes() {
    for (host, url) in [
        ("", "http://127.0.0.1:11434/v1"),
        ("box", "http://box:11434/v1"),
        ("box:80", "http://box/v1"),
        (" \"box:1234\" ", "http://box:1234/v1"),
        (":1234", "http://127.0.0.1:1234/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("http://0.0.0.0:1234/", "http://127.0.0.1:1234/v1"),
        ("http://box", "http://box/v1"),
        ("https://box/ollama/", "https://box/ollama/v1"),
        ("http://box:1234/v1/", "http://box:1234/v1"),
        ("me:secret@box/ollama?key=secret", "http://box:11434/ollama/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("[::]:1234", "http://[::1]:1234/v1"),
    ] {
        let builder = HttpModel::builder("ollama:qwen3:8b").env([("OLLAMA_HOST", host)]);
        let model = builder.clone().build().unwrap();
        assert_eq!((model.name(), model.base_url()), ("ollama:qwen3:8b", url), "{host}");
        assert_eq!(builder.base_url(url).build().unwrap().base_url(), url, "{host}");
    }
}

#[test]
fn a_base_url_comes_from_the_builder_then_the_environment_then_the_default() {
    let url =
        |builder: wink_adapters::HttpModelBuilder| builder.build().unwrap().base_url().to_owned();
    let default =
        HttpModel::builder("chat:m").env([("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", "")]);
    let from_env = HttpModel::builder("chat:m").env([("OPENAI_BASE_URL", "http://a.test/v1/")]);
    assert_eq!(url(default), "https://api.openai.com/v1");
    assert_eq!(url(from_env.clone()), "http://a.test/v1");
    assert_eq!(url(from_env.base_url("http://b.test/openai")), "http://b.test/openai");
}

#[test]
fn a_model_that_cannot_work_says_what_to_set() {
    let model = |name| HttpModel::builder(name).env([("OPENAI_API_KEY", " ")]);
    let errors = [
        model("gpt-5"),
        model("qwen3:8b"),
        model("chat:"),
        model("chat:m"),
        model("chat:m").env([("OPENAI_API_KEY", "sk-one\nsk-two")]),
        model("chat:m").env([("OPENAI_BASE_URL", "localhost:8000/v1?key=secret")]),
        model("ollama:m").base_url("box:port"),
        model("ollama:m").temperature(f64::NAN),
        model("ollama:m").max_output_tokens(0),
        model("anthropic:m"),
        model("ollama:m").api_key_env("MY_KEY"),
        model("ollama:m").body_field("messages", 1),
        model("ollama:m").header("x-key", "secret\r\nx-other: 1"),
        model("ollama:m").proxy("http://me:secret@box:port"),
        model("ollama:m").root_certificates("not PEM"),
    ];
    let errors = errors.map(|builder| builder.build().unwrap_err().to_string());
    insta::assert_snapshot!("config_errors", errors.join("\n"));
}
