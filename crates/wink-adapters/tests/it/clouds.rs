//! The clouds' servers and credentials. `cargo xtask providers requests` holds them against the SDKs.

use serde_json::json;
use wink_adapters::{HttpModel, HttpModelBuilder, Retries};
use wink_core::{Model, Request};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::hello;

const ENV: [(&str, &str); 10] = [
    ("GEMINI_API_KEY", "gemini-key"),
    ("AWS_REGION", "eu-west-1"),
    ("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key"),
    ("GOOGLE_CLOUD_PROJECT", "shop"),
    ("CLOUD_ML_REGION", "us-east5"),
    ("GOOGLE_OAUTH_ACCESS_TOKEN", "vertex-key"),
    ("AZURE_OPENAI_ENDPOINT", "https://shop.openai.azure.com/"),
    ("AZURE_OPENAI_API_KEY", "azure-key"),
    ("ANTHROPIC_FOUNDRY_RESOURCE", "shop"),
    ("ANTHROPIC_FOUNDRY_API_KEY", "foundry-key"),
];
const MODELS: [&str; 10] = [
    "gemini:gemini-3.8-flash",
    "bedrock:anthropic.claude-sonnet-5-5",
    "bedrock:openai.gpt-6.2-sol",
    "bedrock:openai.gpt-oss-120b",
    "vertex:claude-haiku-4-5@20251001",
    "vertex:gemini-3.8-flash",
    "vertex:gpt-6.2-sol",
    "azure:claude-sonnet-5-5",
    "azure:my-deployment",
    "azure:deepseek-v4-pro",
];

/// A server that refuses every key, and repeats it.
fn refusing(secret: &str) -> ScriptedServer {
    let error = json!({"error": {"message": format!("{secret} is not valid")}});
    ScriptedServer::raw(vec![RawResponse::json(401, &error); 3]).unwrap()
}

fn model(builder: HttpModelBuilder, url: &str) -> HttpModel {
    builder.base_url(url).retries(Retries::none()).build().unwrap()
}

#[tokio::test]
async fn each_cloud_gets_its_own_path_key_and_name() {
    let mut lines = Vec::new();
    for name in MODELS {
        let usual = HttpModel::builder(name).env(ENV).build().unwrap();
        let again = model(HttpModel::builder(name).env(ENV), usual.base_url());
        assert_eq!(again.base_url(), usual.base_url(), "a stored URL must lead to the same server");

        let server = refusing("");
        let path = usual.base_url().splitn(4, '/').last().unwrap();
        let url = format!("{}{path}", server.url().trim_end_matches("v1"));
        let model = model(HttpModel::builder(name).env(ENV), &url);
        let error = model.reply(Request::new(&hello())).await.unwrap_err();
        let sent = server.requests().remove(0);
        let keys = sent
            .headers
            .iter()
            .filter(|(name, value)| value.ends_with("-key") || name.contains("version"));
        lines.extend([
            format!("{name}: {}\n  {}", usual.base_url(), sent.path),
            format!("  {:?}", keys.collect::<Vec<_>>()),
            format!("  {} {}", sent.body["model"], sent.body["anthropic_version"]),
            format!("  {:?}: {}", error.kind(), error.remedy().unwrap()),
        ]);
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_missing_address_or_credential_names_its_variable() {
    for (name, address, key) in [
        (MODELS[0], "", "GEMINI_API_KEY"),
        (MODELS[1], "AWS_REGION", "AWS_BEARER_TOKEN_BEDROCK"),
        (MODELS[4], "GOOGLE_CLOUD_PROJECT", "GOOGLE_OAUTH_ACCESS_TOKEN"),
        (MODELS[7], "ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_API_KEY"),
        (MODELS[8], "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    ] {
        for unset in [address, key].into_iter().filter(|it| !it.is_empty()) {
            let env = ENV.into_iter().filter(|(variable, _)| *variable != unset);
            let error = HttpModel::builder(name).env(env).build().unwrap_err();
            assert!(error.to_string().contains(unset) && error.remedy().contains(unset), "{error}");
        }
    }
    assert!(HttpModel::builder("vertex:../claude").env(ENV).build().is_err());
}

#[cfg(feature = "google")]
#[tokio::test]
async fn a_google_token_is_kept_until_it_nears_its_end_and_never_shown() {
    let token = |token, seconds| {
        RawResponse::json(
            200,
            &json!({"access_token": token, "expires_in": seconds, "token_type": "Bearer"}),
        )
    };
    let metadata =
        ScriptedServer::raw([token("first-token", 60), token("second-token", 3600)]).unwrap();
    let host = metadata.url().trim_start_matches("http://").trim_end_matches("/v1");
    let env = [("GOOGLE_CLOUD_PROJECT", "shop"), ("GCE_METADATA_HOST", host)];
    let server = refusing("first-token");
    let model = model(HttpModel::builder(MODELS[5]).env(env), server.url());
    for _ in 0..3 {
        let error = model.reply(Request::new(&hello())).await.unwrap_err();
        assert!(error.to_string().contains("[secret] is not valid"), "{error}");
    }
    let sent =
        [0, 1, 2].map(|at| server.requests()[at].header("authorization").unwrap().to_owned());
    assert_eq!(sent, ["Bearer first-token", "Bearer second-token", "Bearer second-token"]);

    // A sign-in that is down is an outage, and no fault of the credential.
    let model = self::model(HttpModel::builder(MODELS[5]).env(env), server.url());
    drop(metadata);
    let error = model.reply(Request::new(&hello())).await.unwrap_err();
    assert_eq!(error.kind(), wink_core::ModelErrorKind::Unavailable, "{error}");
}

#[cfg(feature = "aws")]
#[tokio::test]
async fn an_aws_profile_gives_the_region_and_signs_each_request() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".aws")).unwrap();
    let profile = "\u{feff}[default]\nregion = eu-north-1\naws_access_key_id = AKID\n\
                   aws_secret_access_key = secret\naws_session_token = session-token\n";
    std::fs::write(home.path().join(".aws/config"), profile).unwrap();
    let builder = || HttpModel::builder(MODELS[1]).env([("HOME", home.path().to_str().unwrap())]);
    assert_eq!(
        builder().build().unwrap().base_url(),
        "https://bedrock-mantle.eu-north-1.api.aws/anthropic"
    );

    let server = refusing("session-token");
    let error = model(builder(), server.url()).reply(Request::new(&hello())).await.unwrap_err();
    let signature = server.requests()[0].header("authorization").unwrap().to_owned();
    assert!(
        signature.contains("Credential=AKID/") && signature.contains("/eu-north-1/bedrock-mantle/")
    );
    assert_eq!(error.kind(), wink_core::ModelErrorKind::Auth);
    assert!(
        error.to_string().contains("[secret] is not valid. Check the profile in ~/.aws"),
        "{error}"
    );
}

#[cfg(feature = "aws")]
#[tokio::test]
async fn a_credential_service_that_fails_is_an_outage_and_one_that_refuses_is_not() {
    use wink_core::ModelErrorKind::{Auth, Unavailable};
    for (status, kind) in [(503, Unavailable), (429, Unavailable), (400, Unavailable), (403, Auth)]
    {
        let service =
            ScriptedServer::raw(vec![RawResponse::new(status).chunk("Throttling"); 9]).unwrap();
        let env =
            [("AWS_REGION", "eu-west-1"), ("AWS_CONTAINER_CREDENTIALS_FULL_URI", service.url())];
        let model = model(HttpModel::builder(MODELS[1]).env(env), service.url());
        assert_eq!(model.reply(Request::new(&hello())).await.unwrap_err().kind(), kind);
    }
}
