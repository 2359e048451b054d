//! A scripted forge on loopback. Dropping it fails the test if a request was not expected, a reply
//! was not asked for, or either is not as the forge's API description says.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, Response, Uri};
use serde_json::Value;
use tokio::net::TcpListener;
use wink_forge::{Forge, ForgeKind};

use super::TOKEN;
use super::description::Description;

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) json: Option<Value>,
    /// Whether the JSON was written here, and not taken from the description.
    pub(crate) is_short: bool,
    text: String,
    headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self { status, json: Some(body), is_short: true, ..Self::default() }
    }

    pub(crate) fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    pub(crate) fn text(status: u16, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), ..Self::default() }
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

#[derive(Default)]
struct Script {
    replies: VecDeque<(String, Reply)>,
    done: Vec<(Seen, Reply)>,
    unexpected: Vec<String>,
}

pub(crate) struct Mock {
    pub(crate) forge: Forge,
    pub(crate) url: String,
    repository: &'static str,
    script: Arc<Mutex<Script>>,
    description: Option<&'static Description>,
}

impl Mock {
    /// A forge with the repository `acme/shop`, or on GitLab `acme/web/shop`.
    pub(crate) async fn start(kind: ForgeKind) -> Self {
        let mut mock = Self::undescribed(kind).await;
        mock.description = Description::of(kind);
        mock
    }

    /// A forge that may answer as no description allows, as a proxy or a broken server does.
    pub(crate) async fn undescribed(kind: ForgeKind) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::<Mutex<Script>>::default();
        let router = Router::new().fallback(answer).with_state(Arc::clone(&script));
        tokio::spawn(axum::serve(listener, router).into_future());
        let (forge, repository) = if kind == ForgeKind::GitLab {
            let forge = Forge::new(kind, &format!("{url}/acme/web/shop"), TOKEN);
            (forge, "/api/v4/projects/acme%2Fweb%2Fshop")
        } else {
            let forge = Forge::new(kind, &format!("{url}/acme/shop"), TOKEN);
            (forge.unwrap().with_api_url(&url), "/repos/acme/shop")
        };
        Self { forge: forge.unwrap(), url, repository, script, description: None }
    }

    /// Expects `request` next, such as `GET ~/pulls`, in which `~` is the repository.
    pub(crate) fn on(&self, request: &str, reply: Reply) -> &Self {
        let request = request.replace('~', self.repository);
        self.script.lock().unwrap().replies.push_back((request, reply));
        self
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.script.lock().unwrap().done.iter().map(|(seen, _)| seen.clone()).collect()
    }

    pub(crate) fn last(&self) -> Seen {
        self.seen().pop().unwrap()
    }

    /// The bodies of all requests that had one.
    pub(crate) fn written(&self) -> Vec<Value> {
        self.seen().into_iter().map(|seen| seen.body).filter(|body| !body.is_null()).collect()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let script = self.script.lock().unwrap();
        let mut faults = script.unexpected.clone();
        faults.extend(script.replies.iter().map(|(request, _)| format!("{request} never came")));
        for (seen, reply) in &script.done {
            let fault = self.description.and_then(|it| it.check(seen, reply).err());
            faults.extend(fault.map(|fault| format!("{} {}: {fault}", seen.method, seen.path)));
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let request = format!("{method} {}", uri.path());
    let mut script = script.lock().unwrap();
    let Some((_, reply)) = script.replies.pop_front_if(|(expected, _)| *expected == request) else {
        script.unexpected.push(format!("{request} was not expected"));
        return Response::builder().status(418).body(Body::empty()).unwrap();
    };
    let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let seen = Seen {
        method: method.to_string(),
        path: uri.path().to_owned(),
        query: query.into_owned().collect(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    script.done.push((seen, reply.clone()));
    let mut response = Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    response.body(reply.json.map_or(reply.text, |json| json.to_string()).into()).unwrap()
}
