//! A loopback HTTP server that answers from a script, with one thread per connection.

mod chat;
mod messages;
mod protocol;
mod request;
mod response;
mod responses;

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
pub use request::WireRequest;
use response::Ending;
pub use response::RawResponse;

use crate::ScriptedModel;

/// Where an adapter asks a local server for its window. That is no request to the model, so it takes
/// nothing from the script and is not recorded.
const WINDOW_PATHS: [&str; 4] = ["/api/ps", "/api/v0/models", "/props", "/v1/models"];

/// A model server on a free port of `127.0.0.1`, for testing a program through real HTTP.
/// Dropping it closes every connection.
///
/// ```
/// use wink_testkit::{ScriptedModel, ScriptedServer};
///
/// let server = ScriptedServer::start(ScriptedModel::new().text("Hello."))?;
/// // Give this to the program under test, as the base URL of a model of any protocol.
/// assert!(server.url().ends_with("/v1"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct ScriptedServer {
    address: SocketAddr,
    url: String,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    script: Script,
    requests: Mutex<Vec<WireRequest>>,
    pages: Mutex<HashMap<String, RawResponse>>,
    stopping: AtomicBool,
    open: Mutex<HashMap<usize, Arc<TcpStream>>>,
}

#[derive(Debug)]
enum Script {
    Model(ScriptedModel),
    Raw(Mutex<VecDeque<RawResponse>>),
}

impl ScriptedServer {
    /// Serves `model` as streaming Chat Completions, Responses or Messages, whichever the
    /// request's path asks for. A scripted failure becomes the HTTP error of its kind.
    ///
    /// The model sees the text, images and calls of each request; opaque data travels in neither
    /// direction. Only Messages carries [`is_error`](wink_core::ToolResult::is_error) and a paused
    /// reply.
    ///
    /// # Errors
    /// If no port can be bound or no thread started.
    pub fn start(model: ScriptedModel) -> io::Result<Self> {
        Self::listen(Script::Model(model))
    }

    /// Serves `responses` in order, one per request whatever its path, and then status 400.
    ///
    /// # Errors
    /// If no port can be bound or no thread started.
    pub fn raw(responses: impl IntoIterator<Item = RawResponse>) -> io::Result<Self> {
        Self::listen(Script::Raw(Mutex::new(responses.into_iter().collect())))
    }

    /// Answers every request for `path` with `response`, apart from the script. A local server says how
    /// large its window is this way, as Ollama does at `/api/ps`. Such requests are not recorded.
    pub fn serve_at(&self, path: &str, response: RawResponse) {
        self.shared.pages.lock().insert(path.to_owned(), response);
    }

    /// The base URL, `http://127.0.0.1:PORT/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<WireRequest> {
        self.shared.requests.lock().clone()
    }

    fn listen(script: Script) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let requests = Mutex::default();
        let stopping = AtomicBool::new(false);
        let shared = Arc::new(Shared {
            script,
            requests,
            pages: Mutex::default(),
            stopping,
            open: Mutex::default(),
        });
        let accepting = Arc::clone(&shared);
        let acceptor = thread::Builder::new().spawn(move || accepting.accept(&listener))?;
        Ok(Self { address, url: format!("http://{address}/v1"), shared, acceptor: Some(acceptor) })
    }
}

impl Drop for ScriptedServer {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::SeqCst);
        // Only a connection wakes a thread that is blocked in `accept`.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            let _ = acceptor.join();
        }
        for socket in self.shared.open.lock().values() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Shared {
    fn accept(self: &Arc<Self>, listener: &TcpListener) {
        let sockets = listener.incoming().take_while(|_| !self.stopping.load(Ordering::SeqCst));
        for (connection, socket) in sockets.flatten().map(Arc::new).enumerate() {
            self.open.lock().insert(connection, Arc::clone(&socket));
            let shared = Arc::clone(self);
            thread::spawn(move || {
                // A failed assertion in `from_fn` must end the request, not leave it hanging.
                let _closing = Closing(&shared, connection);
                // An error means that the client hung up, which tests do on purpose.
                let _ = shared.serve(&socket, connection);
            });
        }
    }

    fn serve(&self, socket: &TcpStream, connection: usize) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut reader = BufReader::new(socket);
        loop {
            let request = WireRequest::read(&mut reader, connection)?;
            let page = self.pages.lock().get(&request.path).cloned();
            let asks_window = WINDOW_PATHS.iter().any(|path| request.path.ends_with(path));
            if let Some(page) = page.or_else(|| asks_window.then(|| RawResponse::new(404))) {
                page.write(socket)?;
                continue;
            }
            self.requests.lock().push(request.clone());
            let response = match &self.script {
                Script::Model(model) => protocol::answer(model, &request),
                Script::Raw(responses) => responses
                    .lock()
                    .pop_front()
                    .unwrap_or_else(|| protocol::bad_request("the script has no more responses")),
            };
            match response.write(socket)? {
                Ending::Complete => {}
                Ending::Cut => return Ok(()),
                Ending::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
            }
        }
    }
}

/// Releases the server's handle on a connection when its thread ends.
struct Closing<'a>(&'a Shared, usize);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.open.lock().remove(&self.1);
    }
}
