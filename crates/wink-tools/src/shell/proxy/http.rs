//! The proxy's protocol: `CONNECT` for a tunnel, or a plain request with a whole URL.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri, client, server, upgrade};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use wink_core::BoxError;

use super::Gate;
use crate::domains::Unreachable;

type Reply = Response<Either<Incoming, Full<Bytes>>>;

pub(super) async fn serve(gate: Arc<Gate>, client: TcpStream, permit: OwnedSemaphorePermit) {
    let permit = Arc::new(permit);
    let service = service_fn(move |request| {
        let (gate, permit) = (Arc::clone(&gate), Arc::clone(&permit));
        async move {
            let passed = pass_on(&gate, request, permit).await;
            Ok::<_, Infallible>(
                passed.unwrap_or_else(|cause| reply(StatusCode::BAD_GATEWAY, &cause)),
            )
        }
    });
    let connection =
        server::conn::http1::Builder::new().serve_connection(TokioIo::new(client), service);
    _ = connection.with_upgrades().await;
}

fn reply(status: StatusCode, text: &impl std::fmt::Display) -> Reply {
    let mut reply = Response::new(Either::Right(format!("{text}\n").into()));
    *reply.status_mut() = status;
    reply
}

async fn pass_on(
    gate: &Gate,
    mut request: Request<Incoming>,
    permit: Arc<OwnedSemaphorePermit>,
) -> Result<Reply, BoxError> {
    let is_tunnel = request.method() == Method::CONNECT;
    let uri = request.uri().clone();
    let Some(host) = uri.host().filter(|_| is_tunnel || uri.scheme_str() == Some("http")) else {
        return Ok(reply(
            StatusCode::BAD_REQUEST,
            &"This is a proxy: use CONNECT, or an http:// URL.",
        ));
    };
    let port = uri.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
    let scheme = if is_tunnel { "https" } else { "http" };
    let upstream = gate.upstream.intercept(&format!("{scheme}://{host}:{port}").parse()?);
    let (mut server, upstream) = match (gate.admit(host, port).await, upstream) {
        (Ok(addresses), None) => (TcpStream::connect(&*addresses).await?, None),
        (Ok(addresses), _) if addresses.iter().all(|it| it.ip().is_loopback()) => {
            (TcpStream::connect(&*addresses).await?, None)
        }
        // Behind a proxy, a machine may be unable to look up any outside name.
        (Ok(_) | Err(Unreachable::Unknown(..)), Some(proxy)) => {
            let host = proxy.uri().host().filter(|_| proxy.uri().scheme_str() == Some("http"));
            let host = host.ok_or("This machine's proxy is not an http:// one.")?;
            let address = format!("{host}:{}", proxy.uri().port_u16().unwrap_or(80));
            (TcpStream::connect(address).await?, Some(proxy))
        }
        (Err(unknown @ Unreachable::Unknown(..)), None) => return Err(unknown.into()),
        (Err(refusal), _) => return Ok(reply(StatusCode::FORBIDDEN, &refusal)),
    };
    if is_tunnel && upstream.is_none() {
        tokio::spawn(async move {
            let _permit = permit;
            let mut client = TokioIo::new(upgrade::on(request).await.ok()?);
            copy_bidirectional(&mut client, &mut server).await.ok()
        });
        return Ok(Response::new(Either::Right(Full::default())));
    }

    // One server may answer for many names, so it is asked for the one that was allowed.
    let authority = uri.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
    let headers = request.headers_mut();
    headers.insert(HOST, authority.parse()?);
    headers.remove("proxy-connection");
    headers.remove(PROXY_AUTHORIZATION);
    headers.extend(
        upstream.iter().filter_map(|it| Some((PROXY_AUTHORIZATION, it.basic_auth()?.clone()))),
    );
    if !is_tunnel {
        if upstream.is_none() {
            *request.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        }
        return Ok(send(server, request).await?.map(Either::Left));
    }
    let client = upgrade::on(&mut request);
    let answer = send(server, request.map(|_| Empty::<Bytes>::new())).await?;
    if !answer.status().is_success() {
        return Ok(reply(answer.status(), &"This machine's proxy refused."));
    }
    tokio::spawn(async move {
        let _permit = permit;
        let (client, server) = tokio::try_join!(client, upgrade::on(answer)).ok()?;
        copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await.ok()
    });
    Ok(Response::new(Either::Right(Full::default())))
}

async fn send<B>(server: TcpStream, request: Request<B>) -> hyper::Result<Response<Incoming>>
where
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(server)).await?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await
}
