//! `POST /v1/runs`.

use std::path::Path;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};
use wink_core::{Digest, RunId};
use wink_launch::{LaunchError, Order, OrderWorkspace, RequestBuilder};
use wink_mailbox::worker::Request;
use wink_mailbox::{MailboxError, Source};
use wink_runtime::{ReadError, StoredRun};

use super::extract::Object;
use super::runs::describe;
use super::{Api, ApiError, Result};
use crate::ServeError;
use crate::context::{Context, ServedAgent};

/// The start of the ids and the labels that only wink may use.
const RESERVED: &str = "wink.";
/// The label that has a hash of the body, by which a repeat is known.
const BODY_LABEL: &str = "wink.submitted";

pub(super) async fn submit(
    State(Api { context, .. }): State<Api>,
    Object(mut body): Object,
) -> Result<(StatusCode, Json<Value>)> {
    let content = body.clone().into_iter().filter(|(name, value)| name != "id" && !value.is_null());
    let digest = json!(Digest::of_json(content.collect()));
    let Some(Value::String(name)) = body.remove("agent") else {
        return Err(ApiError::malformed("agent: give the agent's name, as `ns/key`").at("agent"));
    };
    let order: Order = Object(body).parse()?;
    let agent = context.agent(&name).map_err(|error| ApiError::unfit("agent", error))?;
    let request = request(&context, agent, order).await?.label(BODY_LABEL, digest.clone());
    let id = &request.id.clone();

    let mut is_new = false;
    if !is_repeat(&context, id, &digest).await? {
        is_new = match context.submit(&name, request)?.await {
            Err(MailboxError::Invalid(_)) => false,
            sent => sent?.is_new,
        };
        // Somebody else has just taken the id.
        if !is_new && !is_repeat(&context, id, &digest).await? {
            return Err(other_content(id));
        }
    }
    let mut object = describe(&context, id).await?;
    object["new"] = is_new.into();
    Ok((if is_new { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(object)))
}

async fn request(context: &Context, agent: &ServedAgent, mut order: Order) -> Result<Request> {
    if order.id.as_ref().is_some_and(|id| id.starts_with(RESERVED)) {
        return Err(ApiError::unfit(
            "id",
            format!("ids that begin with `{RESERVED}` are wink's own"),
        ));
    }
    if let Some(name) =
        order.labels.iter().flat_map(|it| it.keys()).find(|it| it.starts_with(RESERVED))
    {
        return Err(ApiError::unfit("labels", LaunchError::ReservedLabel(name.clone())));
    }
    let workspace = order.workspace.take();
    let mut builder = RequestBuilder::new(&agent.definition, Order::default())?;
    let mut request = builder.request(order, Path::new(""))?;
    if let Some(workspace) = workspace {
        request.workspace = Some(source(context, agent, workspace).await?);
    }
    Ok(request)
}

/// A caller may name a repository of the configuration, or a folder that the worker allows. Any other URL
/// would be fetched with the server's network and logins.
async fn source(
    context: &Context,
    agent: &ServedAgent,
    workspace: OrderWorkspace,
) -> Result<Source> {
    let unfit = |error: &dyn std::fmt::Display| ApiError::unfit("workspace", error);
    let allowed_folder = |path: &Path| {
        let source = Source::folder(path).map_err(|it| unfit(&it))?;
        agent.folders.check(&source).map_err(|it| unfit(&it))?;
        let missing = "the server has no such folder, and no such repository in its configuration";
        if path.is_dir() { Ok(source) } else { Err(unfit(&missing)) }
    };
    let (url, revision) = match workspace {
        OrderWorkspace::Folder(path) => return allowed_folder(&path),
        OrderWorkspace::Git { git, commit } => (git, commit),
    };
    let mut repositories = context.repositories.iter();
    let named = repositories
        .find(|(name, it)| [name, it.forge.url(), &it.forge.git_url()].contains(&&*url));
    if let Some((_, repository)) = named {
        let found = async {
            let is_hash = Source::git(repository.forge.git_url(), &revision).is_ok();
            let commit = if is_hash { revision.clone() } else { repository.tip(&revision).await? };
            repository.source(&commit).await
        };
        return found
            .await
            .map_err(|it: ServeError| if it.is_transient() { it.into() } else { unfit(&it) });
    }
    let path = Path::new(url.strip_prefix("file://").unwrap_or(&url));
    allowed_folder(path)?;
    let path = path.canonicalize()?.display().to_string();
    let pinned = tokio::task::spawn_blocking(move || Source::git_revision(&path, &revision)).await;
    pinned.map_err(std::io::Error::from)?.map_err(|it| unfit(&it))
}

/// Whether `id` has been submitted with this body. It fails if the id is taken by anything else.
async fn is_repeat(context: &Context, id: &RunId, digest: &Value) -> Result<bool> {
    let queued = context.launcher.queued(id, None).await?;
    let queued =
        queued.map(|it| serde_json::from_str::<Value>(&it.message.body).unwrap_or_default());
    let earlier = match (StoredRun::load(context.store(), id).await, queued) {
        (Err(error), None) if error.is_not_found() => return Ok(false),
        (Err(error), Some(queued)) if error.is_not_found() => queued["labels"][BODY_LABEL].clone(),
        (Err(ReadError::NotARun { .. }), _) => Value::Null,
        (run, _) => run?.labels().get(BODY_LABEL).cloned().unwrap_or_default(),
    };
    if earlier == *digest { Ok(true) } else { Err(other_content(id)) }
}

fn other_content(id: &RunId) -> ApiError {
    ApiError::conflict(format!("`{id}` was submitted with other content: give another id")).at("id")
}
