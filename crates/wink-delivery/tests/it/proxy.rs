//! A loopback proxy in front of the tests' Gitea, which can lose an answer, delay a request or go down.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

/// Its wait is too long for the client to sit out.
const UNAVAILABLE: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 60\r\n\
                             Content-Length: 0\r\nConnection: close\r\n\r\n";

type Action = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Plan {
    /// How many writes are answered before one is not, and who is told of that.
    loss: Option<(usize, oneshot::Sender<()>)>,
    /// What happens before the first request whose first line has this text.
    before: Option<(&'static str, Action)>,
    /// How many more requests of any kind reach Gitea. The last of them gets no answer.
    until_outage: Option<usize>,
}

pub(crate) struct Proxy {
    pub(crate) url: String,
    plan: Arc<Mutex<Plan>>,
}

impl Proxy {
    /// It ends with the test's runtime.
    pub(crate) async fn to(url: &str) -> Self {
        let port: u16 = url.strip_prefix("http://127.0.0.1:").unwrap().parse().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let plan = Arc::<Mutex<Plan>>::default();
        let shared = Arc::clone(&plan);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(forward(client, port, Arc::clone(&shared)));
            }
        });
        Self { url, plan }
    }

    /// Lets the write after the next `answered` take effect, but loses its answer. The receiver hears
    /// of that before the client does.
    pub(crate) fn lose_answer(&self, answered: usize) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        self.plan.lock().unwrap().loss = Some((answered, sender));
        receiver
    }

    /// Lets the request after the next `answered` take effect, loses its answer, and refuses all others.
    pub(crate) fn go_down(&self, answered: usize) {
        self.plan.lock().unwrap().until_outage = Some(answered + 1);
    }

    /// Ends or calls off the outage, and gives whether it had begun.
    pub(crate) fn recover(&self) -> bool {
        self.plan.lock().unwrap().until_outage.take() == Some(0)
    }

    pub(crate) fn before(&self, request: &'static str, action: impl FnOnce() + Send + 'static) {
        self.plan.lock().unwrap().before = Some((request, Box::new(action)));
    }
}

/// Forwards one request, and has both sides close the connection after it.
async fn forward(client: TcpStream, port: u16, plan: Arc<Mutex<Plan>>) -> std::io::Result<()> {
    let (from_client, mut to_client) = client.into_split();
    let mut from_client = BufReader::new(from_client);
    let mut line = String::new();
    if from_client.read_line(&mut line).await? == 0 {
        return Ok(());
    }
    let is_write = !line.starts_with("GET ") && !line.contains("git-upload-pack");
    let (loss, before, until_outage) = {
        let mut plan = plan.lock().unwrap();
        let loss = plan.loss.take_if(|(answered, _)| is_write && *answered == 0);
        if let Some((answered, _)) = plan.loss.as_mut().filter(|_| is_write) {
            *answered -= 1;
        }
        let until_outage = plan.until_outage;
        plan.until_outage = until_outage.map(|left| left.saturating_sub(1));
        (loss, plan.before.take_if(|(request, _)| line.contains(*request)), until_outage)
    };
    if until_outage == Some(0) {
        to_client.write_all(UNAVAILABLE).await?;
        return copy(&mut from_client, &mut sink()).await.map(drop);
    }
    if let Some((_, action)) = before {
        action();
    }
    let (mut from_server, mut to_server) =
        TcpStream::connect(("127.0.0.1", port)).await?.into_split();
    to_server.write_all(format!("{line}Connection: close\r\n").as_bytes()).await?;
    let sending = tokio::spawn(async move { copy(&mut from_client, &mut to_server).await });
    if let Some((_, sender)) = loss {
        copy(&mut from_server, &mut sink()).await?;
        _ = sender.send(());
    } else if until_outage == Some(1) {
        copy(&mut from_server, &mut sink()).await?;
    } else {
        copy(&mut from_server, &mut to_client).await?;
    }
    sending.abort();
    Ok(())
}
