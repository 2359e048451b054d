//! One session with a server, from the handshake to its end.

use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::{env, io};

use rmcp::model::{ClientCapabilities, ClientConfig, ClientRequest, ErrorCode, Implementation};
use rmcp::model::{PingRequest, ProtocolVersion};
use rmcp::service::RunningService;
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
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
    pub(super) async fn open(client: &Arc<McpClient>) -> Result<Self, String> {
        let (service, process) = match &client.address {
            Address::Url(url) => {
                let initialized = initialize(http::transport(url, client)?, client).await;
                let remedy = "check its URL and headers";
                (initialized.map_err(|cause| format!("did not connect: {cause}; {remedy}"))?, None)
            }
            Address::Program(program) => {
                let remedy = "check its command, and that it speaks MCP on stdio";
                let (process, pipes) =
                    command(program, client).and_then(Process::start).map_err(|cause| {
                        let program = program.display();
                        format!("did not start: cannot run `{program}`: {cause}; {remedy}")
                    })?;
                match initialize((crate::digits::keeping(pipes.0), pipes.1), client).await {
                    Ok(service) => (service, Some(process)),
                    Err(cause) => {
                        let ending = process.end(GRACE, &client.secrets).await;
                        return Err(format!("did not start: {cause}; {remedy}{ending}"));
                    }
                }
            }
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

async fn initialize<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    client: &McpClient,
) -> Result<Service, String> {
    let wink = Implementation::new("wink", env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), wink)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    match timeout(client.start_timeout, config.serve(transport)).await {
        Ok(initialized) => {
            initialized.map_err(|error| client.secrets.quote_tail(&fault::at_start(&error)))
        }
        Err(_) => Err(format!("it gave no answer in {:?}", client.start_timeout)),
    }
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
