//! Where notices go. A URL may be a secret, so no error shows one.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use sha2::Sha256;
use wink_internal::http::{client, root_cause};
use wink_internal::process::{command_in, find_program, run_watched};

use super::{Notice, slack};
use crate::config::{NoticeEvent, NoticeKind, NoticeTable, Secrets};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The shortest key that Standard Webhooks allows.
const MIN_KEY_BYTES: usize = 24;

pub(crate) struct Channel {
    receiver: Receiver,
    /// `None` for all.
    events: Option<Vec<NoticeEvent>>,
}

enum Receiver {
    Webhook(Endpoint, Hmac<Sha256>),
    Slack(Endpoint),
    Command { folder: PathBuf, program: PathBuf, arguments: Vec<String> },
}

struct Endpoint {
    client: Client,
    url: String,
}

impl Channel {
    /// The channel of `table`, whose command runs in `folder`.
    pub(crate) fn new(
        table: &NoticeTable,
        secrets: &Secrets,
        folder: &Path,
    ) -> Result<Self, String> {
        let NoticeTable { kind, url, url_env, secret_env, command, on } = table;
        let endpoint = || {
            let url = match (url, url_env) {
                (Some(url), None) => url.clone(),
                (None, Some(variable)) => secrets.get(variable)?,
                _ => return Err("give either `url` or `url_env`".to_owned()),
            };
            Ok(Endpoint { client: client("the URL", &url).map_err(|it| it.to_string())?, url })
        };
        let has_url = url.is_some() || url_env.is_some();
        let receiver = match (kind, secret_env, command.as_deref()) {
            (NoticeKind::Webhook, Some(secret), None) => {
                Receiver::Webhook(endpoint()?, signer(&secrets.get(secret)?)?)
            }
            (NoticeKind::Slack, None, None) => Receiver::Slack(endpoint()?),
            (NoticeKind::Command, None, Some([program, arguments @ ..])) if !has_url => {
                let is_bare = !program.contains('/');
                let path = if is_bare { program.into() } else { folder.join(program) };
                let program =
                    find_program(&path).map_err(|it| format!("cannot run {program}: {it}"))?;
                Receiver::Command {
                    folder: folder.to_owned(),
                    program,
                    arguments: arguments.to_vec(),
                }
            }
            (NoticeKind::Webhook, ..) => {
                Err("a webhook takes a URL and `secret_env`, and no `command`")?
            }
            (NoticeKind::Slack, ..) => Err("Slack takes a URL, and no `secret_env` or `command`")?,
            (NoticeKind::Command, ..) => {
                Err("a command takes only `command`, such as [\"./notify.sh\"]")?
            }
        };
        if on.as_ref().is_some_and(Vec::is_empty) {
            return Err("`on` is empty: name waiting, failed or completed, or leave it out".into());
        }
        Ok(Self { receiver, events: on.clone() })
    }

    pub(super) fn wants(&self, event: NoticeEvent) -> bool {
        self.events.as_ref().is_none_or(|events| events.contains(&event))
    }

    pub(super) async fn send(&self, notice: &Notice) -> Result<(), String> {
        let payload = notice.payload().to_string();
        match &self.receiver {
            Receiver::Webhook(endpoint, signer) => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
                let request = endpoint
                    .request()
                    .header("webhook-id", &notice.id)
                    .header("webhook-timestamp", now)
                    .header("webhook-signature", signature(signer, &notice.id, now, &payload));
                post(request.body(payload)).await
            }
            Receiver::Slack(endpoint) => {
                post(endpoint.request().body(slack::message(notice).to_string())).await
            }
            Receiver::Command { folder, program, arguments } => {
                let ran = async {
                    let mut command = command_in(folder, program)?;
                    command.args(arguments);
                    run_watched(command, (payload + "\n").as_bytes(), [0, 1000], TIMEOUT).await
                };
                let finished = ran.await.map_err(|cause| format!("cannot run it: {cause}"))?;
                match finished.status {
                    Some(status) if status.success() => Ok(()),
                    Some(status) => {
                        Err(format!("the command ended with {status}: {}", finished.stderr))
                    }
                    None => Err(format!("the command took over {TIMEOUT:?}")),
                }
            }
        }
    }
}

impl Endpoint {
    fn request(&self) -> RequestBuilder {
        self.client.post(&self.url).header(CONTENT_TYPE, "application/json").timeout(TIMEOUT)
    }
}

async fn post(request: RequestBuilder) -> Result<(), String> {
    let answer = request.send().await.map_err(|error| root_cause(&error.without_url()))?;
    let status = answer.status();
    if status.is_success() { Ok(()) } else { Err(format!("its receiver answered {status}")) }
}

fn signer(secret: &str) -> Result<Hmac<Sha256>, &'static str> {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
    let key = key.filter(|key| key.len() >= MIN_KEY_BYTES);
    key.and_then(|key| Hmac::new_from_slice(&key).ok()).ok_or(
        "the secret must be 24 bytes or more in base64: make one with \
         `echo whsec_$(openssl rand -base64 32)`",
    )
}

fn signature(signer: &Hmac<Sha256>, id: &str, seconds: u64, payload: &str) -> String {
    let mac = signer.clone().chain_update(format!("{id}.{seconds}.{payload}"));
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the libraries of Standard Webhooks share.
    #[test]
    fn a_signature_is_that_of_standard_webhooks() {
        let key = signer("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let (id, payload) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", r#"{"test": 2432232314}"#);
        let expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
        assert_eq!(signature(&key, id, 1_614_265_330, payload), expected);
        assert!(signer("whsec_c2hvcnQ=").is_err());
    }
}
