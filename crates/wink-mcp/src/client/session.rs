//! One session with a server, from the handshake to its end.

use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::{env, io};

use rmcp::model::{ClientCapabilities, ClientConfig, ClientRequest, ErrorCode, Implementation};
use rmcp::model::{PingRequest, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::process::Command;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};
use wink_internal::process::{GRACE, Process, command_in};

use super::{Address, McpClient, fault, http};

type Service = RunningService<RoleClient, ClientConfig>;

/// Dropping it ends the session in the background.
pub(super) struct Session {
    pub(super) peer: Peer<RoleClient>,
    _held: oneshot::Sender<()>,
    ending: ExitReport,
}

/// How a session's process ended, once it has.
#[derive(Clone)]
pub(super) struct ExitReport(watch::Receiver<Option<String>>);

impl ExitReport {
    pub(super) async fn report(mut self) -> String {
        let report = self.0.wait_for(Option::is_some).await;
        report.ok().and_then(|report| report.clone()).unwrap_or_default()
    }
}

impl Session {
    /// The error continues "the server …".
    ///
    /// `initialize` is tried first, since many servers that have it end or hang on any other first request.
    pub(super) async fn open(client: &Arc<McpClient>) -> Result<Self, String> {
        let is_stateless = client.is_stateless.load(Ordering::Relaxed);
        let (service, process) = match connect(client, is_stateless).await {
            Err(first) if first.was_refused => {
                let connected = connect(client, !is_stateless).await.map_err(|_| first.problem)?;
                client.is_stateless.store(!is_stateless, Ordering::Relaxed);
                connected
            }
            connected => connected.map_err(|failure| failure.problem)?,
        };
        let ((held, dropped), (tell, report)) = (oneshot::channel(), watch::channel(None));
        let peer = service.peer().clone();
        let client = Arc::clone(client);
        tokio::spawn(async move {
            tell.send_replace(Some(supervise(service, process, dropped, &client).await));
        });
        Ok(Self { peer, _held: held, ending: ExitReport(report) })
    }

    pub(super) fn ending(&self) -> ExitReport {
        self.ending.clone()
    }

    /// Whether the server has gone, or has forgotten this session. One that is only slow has not.
    pub(super) async fn is_lost(&self) -> bool {
        let ping = self.peer.send_request(ClientRequest::PingRequest(PingRequest::default()));
        match timeout(GRACE, ping).await {
            Ok(Err(ServiceError::McpError(error))) => error.code != ErrorCode::METHOD_NOT_FOUND,
            answer => matches!(answer, Ok(Err(_))),
        }
    }
}

/// A handshake that failed.
struct Failure {
    problem: String,
    /// Whether the server answered with an error, so that it may speak another version.
    was_refused: bool,
}

impl From<String> for Failure {
    fn from(problem: String) -> Self {
        Self { problem, was_refused: false }
    }
}

/// Starts or reaches the server, in version 2026-07-28 if it `is_stateless`, and else in an earlier one.
async fn connect(
    client: &McpClient,
    is_stateless: bool,
) -> Result<(Service, Option<Process>), Failure> {
    match &client.address {
        Address::Url(url) => {
            match handshake(http::transport(url, client)?, client, is_stateless).await {
                Ok(service) => Ok((service, None)),
                Err(cause) => {
                    let problem =
                        format!("did not connect: {}; check its URL and headers", cause.problem);
                    Err(Failure { problem, ..cause })
                }
            }
        }
        Address::Program(program) => {
            let remedy = "check its command, and that it speaks MCP on stdio";
            let (process, pipes) =
                command(program, client).and_then(Process::start).map_err(|cause| {
                    format!("did not start: cannot run `{}`: {cause}; {remedy}", program.display())
                })?;
            match handshake((crate::digits::keeping(pipes.0), pipes.1), client, is_stateless).await
            {
                Ok(service) => Ok((service, Some(process))),
                Err(cause) => {
                    let ending = process.end(GRACE, &client.secrets).await;
                    let problem = format!("did not start: {}; {remedy}{ending}", cause.problem);
                    Err(Failure { problem, ..cause })
                }
            }
        }
    }
}

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    client: &McpClient,
    is_stateless: bool,
) -> Result<Service, Failure> {
    let wink = Implementation::new("wink", env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), wink)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let lifecycle = if is_stateless {
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
    } else {
        ClientLifecycleMode::Initialize
    };
    let served =
        timeout(client.start_timeout, config.serve_with_lifecycle(transport, lifecycle)).await;
    served.map_err(|_| format!("it gave no answer in {:?}", client.start_timeout))?.map_err(
        |error| Failure {
            problem: client.secrets.quote_tail(&fault::at_start(&error)),
            was_refused: fault::is_refusal(&error),
        },
    )
}

/// Waits for either side to end the session, then clears up.
async fn supervise(
    service: Service,
    mut process: Option<Process>,
    dropped: oneshot::Receiver<()>,
    client: &McpClient,
) -> String {
    let token = service.cancellation_token();
    let exited = async {
        match &mut process {
            Some(process) => process.exited().await,
            None => pending().await,
        }
    };
    let close = async {
        tokio::select! { _ = dropped => {}, () = exited => {} }
        token.cancel();
        sleep(GRACE).await;
    };
    tokio::select! { _ = service.waiting() => {}, () = close => {} }
    match process {
        Some(process) => process.end(GRACE, &client.secrets).await,
        None => String::new(),
    }
}

fn command(program: &Path, client: &McpClient) -> io::Result<Command> {
    let inherited = McpClient::INHERITED_ENV.iter();
    let inherited = inherited.filter_map(|name| Some((name, env::var_os(name)?)));
    let mut command = command_in(&client.cwd, program)?;
    command.args(&client.args).env_clear().envs(inherited).envs(&client.env);
    Ok(command)
}
