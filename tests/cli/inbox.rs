//! The viewer's sign-in and inbox on a phone, under a prefix, beside a small stand-in for `/v1`.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Extension, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::map_request_with_state;
use axum::routing::{get, post};
use axum::{Router, serve};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use wink_agents::journal::SqliteStore;
use wink_agents::launch::Launcher;
use wink_agents::runtime::{DecideError, Decision, StoredRun, decide_as};
use wink_agents::view::Viewer;
use wink_agents::{RunId, StoreLocation};
use wink_testkit::ScriptedModel;

use crate::attempting::{failing, guessing};
use crate::browsing::{browse, has_browser, script};
use crate::project::{self, NOTIFY, Project, Ran};

const HOSTILE: &str = "<img src=x onerror=alert(1)>\u{202e}";

type Refusal = (StatusCode, String);

#[derive(Clone)]
struct StandIn {
    store: Arc<SqliteStore>,
    /// The name and the role of each token.
    users: Arc<Mutex<HashMap<&'static str, User>>>,
}

#[derive(Clone, Copy)]
struct User(&'static str, &'static str);

fn refusal(status: StatusCode, message: &str) -> Refusal {
    (status, json!({"error": {"code": "refused", "message": message}}).to_string())
}

async fn admit(State(it): State<StandIn>, mut request: Request) -> Result<Request, Refusal> {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
    let token = given.and_then(|it| it.strip_prefix("Bearer ")).unwrap_or_default();
    let user = it.users.lock().get(token).copied();
    request.extensions_mut().insert(user.ok_or(refusal(StatusCode::UNAUTHORIZED, "no token"))?);
    Ok(request)
}

async fn decide(
    State(it): State<StandIn>,
    Extension(User(name, _)): Extension<User>,
    Path(id): Path<RunId>,
    body: String,
) -> Result<(), Refusal> {
    let body: Value = body.parse().unwrap();
    let decision = match (body["decision"].as_str().unwrap(), body.get("arguments")) {
        ("allow", Some(edited)) => Decision::AllowWith(edited.clone()),
        ("allow", None) if body["always"] == true => Decision::AllowTool,
        ("allow", None) => Decision::Allow,
        ("deny", _) if body["always"] == true => {
            Decision::DenyTool(body["reason"].as_str().unwrap().into())
        }
        ("deny", _) => Decision::Deny(body["reason"].as_str().unwrap().into()),
        _ => Decision::Answer(body["answer"].clone()),
    };
    match decide_as(&*it.store, &id, body["id"].as_str(), decision, Some(name)).await {
        Ok(_) => Ok(()),
        Err(DecideError::Unfit(fault)) => Err(refusal(StatusCode::BAD_REQUEST, &fault)),
        Err(error) => Err(refusal(StatusCode::CONFLICT, &error.to_string())),
    }
}

/// Serves the project's store under `prefix`, and gives the page's address.
async fn host(project: &Project, prefix: &str) -> String {
    let users = [("a+/=", User("ana", "approver")), ("o", User("olu", "operator"))];
    let users = users.into_iter().chain([("v", User("vic", "viewer"))]).collect();
    let it = StandIn { store: Arc::new(store(project)), users: Arc::new(Mutex::new(users)) };
    let me = async |Extension(User(name, role))| json!({"name": name, "role": role}).to_string();
    let revoke = async |State(it): State<StandIn>, Extension(User(name, _))| {
        it.users.lock().retain(|_, user| user.0 != name);
    };
    let v1 = Router::new()
        .route("/v1/me", get(me).delete(revoke))
        .route("/v1/runs/{id}/decisions", post(decide))
        .with_state(it.clone());
    let launcher = Launcher::new(StoreLocation::new(project.path(".wink/runs.db")));
    let viewer = Viewer::new(launcher).with_sign_in();
    let guarded = viewer.api().merge(v1).route_layer(map_request_with_state(it, admit));
    let site = Router::new().nest(prefix, viewer.page().merge(guarded));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}{prefix}", listener.local_addr().unwrap());
    tokio::spawn(serve(listener, site).into_future());
    url
}

fn store(project: &Project) -> SqliteStore {
    SqliteStore::open(project.path(".wink/runs.db")).unwrap()
}

async fn load(project: &Project, id: &str) -> StoredRun {
    StoredRun::load(&store(project), &id.parse().unwrap()).await.unwrap()
}

/// Who decided what for the run `id`.
async fn decided(project: &Project, id: &str) -> Value {
    load(project, id).await.decision_log().iter().map(|it| json!([it.by, it.decision])).collect()
}

/// Each of these runs waits for one call.
fn waiting() -> Project {
    let project =
        Project::with_agent(&format!("tools = [\"notify\", \"ask_user\"]{NOTIFY}approval = true"));
    let notify = |text: &str| ("notify", json!({"text": text}));
    let fields =
        json!([{"name": "size", "label": "Size", "options": ["S", "L"]}, {"name": "note"}]);
    for (id, (tool, arguments)) in [
        ("long", notify(&format!("{HOSTILE}{}{}END", "w".repeat(300), "\nline".repeat(30)))),
        ("edit", notify("a\u{200b}b")),
        ("deny", notify("deny me")),
        ("late", notify("too late")),
        ("gone", notify("gone")),
        ("always", notify("again")),
        ("never", ("notify", json!({}))),
        ("choose", ("ask_user", json!({"question": "Colour?", "options": ["red", HOSTILE]}))),
        ("form", ("ask_user", json!({"question": "Order?", "fields": fields}))),
    ] {
        if id == "never" {
            project.edit(
                "approval = true",
                "approval = true\n[policies]\nset_arguments.notify.text = \"set\"",
            );
        }
        let server = project::serve(&ScriptedModel::new().call(tool, arguments));
        let model = ["--model", "chat:scripted", "--base-url", server.url()];
        let run =
            project.wink(&[&["run", "agent.toml", "--id", id, "--json"][..], &model].concat());
        assert_eq!(run.json()["status"], "waiting");
    }
    project
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_signs_in_on_a_phone_and_approves_edits_denies_and_answers() {
    if !has_browser() {
        return;
    }
    let project = waiting();
    Ran::from(script(&project, "inbox.js").arg(host(&project, "/wink/").await)).exits(0);
    for (id, by, decision) in [
        ("long", "ana", json!("allow")),
        ("edit", "ana", json!({"allow_with": {"text": "a\u{200b}c"}})),
        ("deny", "ana", json!({"deny": "Not on a Friday."})),
        ("late", "olu", json!({"deny": ""})),
        ("gone", "olu", json!({"deny": ""})),
        ("always", "ana", json!("allow_tool")),
        ("never", "ana", json!({"deny_tool": ""})),
        ("choose", "ana", json!({"answer": HOSTILE})),
        ("form", "ana", json!({"answer": {"size": "L", "note": "Soon."}})),
    ] {
        assert_eq!(decided(&project, id).await, json!([[by, decision]]), "{id}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_delivery_is_approved_with_its_diff_checks_and_proof_in_view() {
    let Some(project) = failing("").filter(|_| has_browser()) else { return };
    project.run(&guessing(&[4]), &[]).exits(0);
    project.wink(&["prove", "r1"]).exits(0);
    let (run, store) = (load(&project, "r1").await, store(&project));
    let about = json!({"kind": "pull_request", "repository": "acme/calc", "base": "main"});
    assert_eq!(run.request_approval(&store, "wink.deliver", about.clone()).await.unwrap(), None);

    // A prefix without its slash works too.
    let url = host(&project, "/wink").await;
    let node = |name, args: &[&str]| Ran::from(script(&project, name).args(args));
    node("delivery.js", &[&url, "waits"]).exits(0);
    for args in [["", "o", "+sum=4"], [&url, "", "+sum=4"], [&url, "o", ""]] {
        node("approve.js", &args).exits(1).says("give ");
    }
    node("approve.js", &[&url, "o", "+sum=4"]).exits(0);
    assert_eq!(decided(&project, "r1").await, json!([["olu", "allow"]]));

    for (link, stage) in [("https://forge.test/7", "linked"), ("javascript:alert(1)", "unlinked")] {
        let delivery =
            json!({"turn": run.turns(), "kind": "pull_request", "url": link, "number": 7});
        run.annotate(&store, "delivery", delivery).await.unwrap();
        node("delivery.js", &[&url, stage]).exits(0);
    }
}

#[test]
fn the_inbox_of_wink_view_only_reads_and_follows_the_store() {
    if has_browser() {
        browse(&waiting(), "commands.js", &[]);
    }
}
