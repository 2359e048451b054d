//! The thread that talks to one server for any number of runs.
//!
//! A call is sent once. When a session is lost its calls fail, and the next one opens another.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use rmcp::ServiceError;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ListToolsRequest};
use rmcp::model::{PaginatedRequestParams, ServerResult};
use rmcp::service::PeerRequestOptions;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::subscriber::NoSubscriber;
use wink_internal::process::GRACE;
use wink_prompt::Context;

use super::session::Session;
use super::{Address, McpClient, fault};

const MAX_PAGES: usize = 100;
const MAX_TOOLS: usize = 1000;
const MAX_ROUNDS: usize = 100;
const STOPPED: &str = "cannot be reached, as the thread of its connection has stopped";

/// Dropping the receiver cancels the call.
type Reply = oneshot::Sender<Result<Value, CallError>>;
type Call = (CallToolRequestParams, Caller, Reply);

/// Why a call has no result, in words for a model.
enum CallError {
    Failed(String),
    /// The server may have acted on it.
    InDoubt(String),
}

/// A resource that lives for as long as a run is at work.
#[derive(Default)]
pub(super) struct ActiveRun(Arc<()>);

/// The tree of runs that makes a call.
struct Caller {
    tree: String,
    active_run: Weak<()>,
}

pub(super) struct Connection {
    /// Dropped first, which tells the thread to end.
    calls: mpsc::UnboundedSender<Call>,
    _thread: JoinOnDrop,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        _ = self.0.take().map(JoinHandle::join);
    }
}

impl Connection {
    /// Also gives the entries of the server's list of tools. The error continues "the server …".
    pub(super) fn open(client: &McpClient) -> Result<(Self, Vec<Value>), String> {
        let link = Arc::new(Link { client: Arc::new(client.clone()), session: Mutex::new(None) });
        let (calls, queue) = mpsc::unbounded_channel();
        let (report, listed) = std::sync::mpsc::channel();
        let thread = thread::Builder::new().name("wink-mcp".to_owned()).spawn(move || {
            // rmcp logs whole messages and URLs, secrets and all.
            let _quiet = tracing::subscriber::set_default(NoSubscriber::new());
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    _ = report.send(runtime.block_on(link.list()));
                    runtime.block_on(link.serve(queue));
                    runtime.shutdown_background();
                }
                Err(cause) => _ = report.send(Err(format!("cannot be given a runtime: {cause}"))),
            }
        });
        let thread = thread.map_err(|cause| format!("cannot be given a thread: {cause}"))?;
        let connection = Self { calls, _thread: JoinOnDrop(Some(thread)) };
        Ok((connection, listed.recv().map_err(|_| STOPPED)??))
    }

    /// The result, or what to tell the model. Dropping the future cancels the call.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Value, String> {
        let mut params = CallToolRequestParams::new(tool.to_owned());
        params.arguments = serde_json::from_value(arguments).ok();
        let (reply, answer) = oneshot::channel();
        let active_run = context.resource::<ActiveRun>().map(|it| Arc::downgrade(&it.0));
        let caller =
            Caller { tree: context.tree().to_owned(), active_run: active_run.unwrap_or_default() };
        _ = self.calls.send((params, caller, reply));
        let stopped = |_| Err(CallError::InDoubt(format!("The server {STOPPED}.")));
        answer.await.unwrap_or_else(stopped).map_err(|error| match error {
            CallError::Failed(message) => message,
            CallError::InDoubt(message) => {
                context.report_doubt();
                message
            }
        })
    }
}

struct Link {
    client: Arc<McpClient>,
    session: Mutex<Option<Arc<Session>>>,
}

impl Link {
    /// Makes calls until the queue is closed. Each tree of runs has a session of its own, and the
    /// first takes this one. An idle tree keeps its session until another needs one, so that a
    /// conversation has the same from turn to turn.
    async fn serve(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Call>) {
        let client = Arc::clone(&self.client);
        let mut unused = Some(self);
        let mut links = HashMap::<String, (Arc<Self>, Vec<Weak<()>>)>::new();
        let (mut calls, mut closing) = (JoinSet::new(), JoinSet::new());
        while let Some((params, Caller { tree, active_run }, mut reply)) = queue.recv().await {
            while calls.try_join_next().or_else(|| closing.try_join_next()).is_some() {}
            let is_at_work = |run: &Weak<()>| run.strong_count() > 0;
            if !links.contains_key(&tree) {
                let idle = links.extract_if(|_, (_, runs)| !runs.iter().any(is_at_work));
                for (_, (link, _)) in idle {
                    closing.spawn(link.close());
                }
            }
            let new = || Arc::new(Self { client: Arc::clone(&client), session: Mutex::new(None) });
            let (link, runs) = links
                .entry(tree)
                .or_insert_with(|| (unused.take().unwrap_or_else(new), Vec::new()));
            runs.retain(|run| is_at_work(run) && !run.ptr_eq(&active_run));
            runs.push(active_run);
            let link = Arc::clone(link);
            calls.spawn(async move {
                if let Some(answer) = Box::pin(link.complete(params, &mut reply)).await {
                    _ = reply.send(answer);
                }
            });
        }
        _ = timeout(GRACE, calls.join_all()).await;
        for link in links.into_values().map(|(link, _)| link).chain(unused) {
            closing.spawn(link.close());
        }
        closing.join_all().await;
    }

    async fn close(self: Arc<Self>) {
        let ending = self.session.lock().await.take().map(|session| session.ending());
        if let Some(ending) = ending {
            ending.report().await;
        }
    }

    async fn session(&self) -> Result<Arc<Session>, String> {
        let mut current = self.session.lock().await;
        match current.as_ref().filter(|session| !session.peer.is_transport_closed()) {
            Some(session) => Ok(Arc::clone(session)),
            None => Ok(Arc::clone(current.insert(Arc::new(Session::open(&self.client).await?)))),
        }
    }

    /// Gives `session` no more calls. It ends with the last that it has.
    async fn retire(&self, session: Arc<Session>) {
        self.session.lock().await.take_if(|current| Arc::ptr_eq(current, &session));
    }

    async fn list(&self) -> Result<Vec<Value>, String> {
        let session = self.session().await?;
        let limit = self.client.start_timeout;
        let problem = match timeout(limit, self.pages(&session)).await {
            Ok(Ok(tools)) => return Ok(tools),
            Ok(Err(problem)) => self.client.secrets.quote_tail(&problem),
            Err(_) => format!("it gave no answer in {limit:?}"),
        };
        let ending = session.ending();
        self.retire(session).await;
        Err(format!("did not list its tools: {problem}{}", ending.report().await))
    }

    async fn pages(&self, session: &Session) -> Result<Vec<Value>, String> {
        let mut tools = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
            let page = session.peer.send_request(request).await;
            let page = untyped(page.map_err(|error| fault::in_request(&error))?);
            let listed = page["tools"].as_array().ok_or("its answer has no `tools`")?;
            if tools.len() + listed.len() > MAX_TOOLS {
                return Err(format!("it has more than {MAX_TOOLS}"));
            }
            tools.extend(listed.iter().map(|tool| self.client.secrets.redact_json(tool.clone())));
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(format!("its list has more than {MAX_PAGES} pages"))
    }

    /// Makes a call, again for as long as the server hands back its state and asks for nothing else.
    async fn complete(
        &self,
        mut params: CallToolRequestParams,
        reply: &mut Reply,
    ) -> Option<Result<Value, CallError>> {
        for _ in 0..MAX_ROUNDS {
            let result = match Box::pin(self.call(params.clone(), reply)).await? {
                Ok(result) if result["resultType"].as_str().is_some_and(|it| it != "complete") => {
                    result
                }
                answer => return Some(answer),
            };
            let asks = result["inputRequests"].as_object().is_some_and(|asked| !asked.is_empty());
            match result["requestState"].as_str().filter(|_| !asks) {
                Some(state) => params.request_state = Some(state.to_owned()),
                None => break,
            }
        }
        let name = &self.client.name;
        Some(Err(CallError::Failed(format!(
            "The server `{name}` did not finish the call: it needs input that cannot be given here."
        ))))
    }

    /// `None` if the caller has gone.
    async fn call(
        &self,
        params: CallToolRequestParams,
        reply: &mut Reply,
    ) -> Option<Result<Value, CallError>> {
        let name = &self.client.name;
        // This goes on without the caller, or a short timeout would never let a server start.
        let session = match (!reply.is_closed()).then(|| self.session())?.await {
            Ok(_) if reply.is_closed() => return None,
            Ok(session) => session,
            Err(why) => {
                let message = format!("The call was not sent: the server `{name}` {why}");
                return Some(Err(CallError::Failed(message)));
            }
        };
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options = PeerRequestOptions::no_options();
        let answer = match session.peer.send_cancellable_request(request, options).await {
            Ok(mut sent) => tokio::select! {
                answer = &mut sent.rx => answer.unwrap_or(Err(ServiceError::TransportClosed)),
                () = reply.closed() => {
                    let reason = "The call timed out, or its run was stopped.".to_owned();
                    _ = sent.cancel(Some(reason)).await;
                    return None;
                }
            },
            Err(error) => Err(error),
        };
        Some(match answer {
            Ok(result) => Ok(self.client.secrets.redact_json(untyped(result))),
            Err(error) => Err(self.failed(session, &error).await),
        })
    }

    /// Retires `session` if `error` shows it to be lost, and words the error for a model.
    async fn failed(&self, session: Arc<Session>, error: &ServiceError) -> CallError {
        let is_broken =
            matches!(error, ServiceError::TransportClosed | ServiceError::TransportSend(_));
        let ending = session.ending();
        let mut report = String::new();
        match self.client.address {
            Address::Program(_) if is_broken => {
                self.retire(session).await;
                report = ending.report().await;
            }
            // One request can fail alone, and not all servers say 404 of a forgotten session.
            Address::Url(_) if session.is_lost().await => self.retire(session).await,
            _ => {}
        }
        let name = &self.client.name;
        let cause = self.client.secrets.quote_tail(&fault::in_request(error));
        match error {
            ServiceError::McpError(_) => {
                CallError::Failed(format!("The server `{name}` failed the call: {cause}"))
            }
            _ if fault::is_undelivered(error) => {
                CallError::Failed(format!("The call did not reach the server `{name}`: {cause}."))
            }
            _ => CallError::InDoubt(format!(
                "No result came from the server `{name}`: {cause}. The call may or may not have \
                 taken effect, and was not sent again. Check before you repeat it.{report}"
            )),
        }
    }
}

/// rmcp's types take a result whole or not at all, and one odd entry must not cost us the rest.
fn untyped(result: ServerResult) -> Value {
    serde_json::to_value(result).unwrap_or_default()
}
