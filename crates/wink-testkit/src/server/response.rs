//! Writing an HTTP response exactly as a test describes it.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use serde_json::Value;

/// A response for [`ScriptedServer::raw`](crate::ScriptedServer::raw).
///
/// ```
/// use serde_json::json;
/// use wink_testkit::RawResponse;
///
/// let busy = RawResponse::json(429, &json!({"error": "slow down"})).header("retry-after", "2");
/// let broken = RawResponse::events([json!({"choices": [{"delta": {"content": "He"}}]})]).cut();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RawResponse {
    status: u16,
    headers: Vec<(String, String)>,
    chunks: Vec<Vec<u8>>,
    ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    Complete,
    Cut,
    Hang,
}

impl RawResponse {
    /// A response with `status` and an empty body.
    pub fn new(status: u16) -> Self {
        Self { status, headers: Vec::new(), chunks: Vec::new(), ending: Ending::Complete }
    }

    /// A response with `status` and a JSON `body`.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status).header("content-type", "application/json").chunk(body.to_string())
    }

    /// A stream of server-sent events with status 200, each holding one item of `data`.
    pub fn events(data: impl IntoIterator<Item = impl Display>) -> Self {
        let response = Self::new(200).header("content-type", "text/event-stream");
        data.into_iter()
            .fold(response, |response, data| response.chunk(format!("data: {data}\n\n")))
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds `bytes` to the body, as an HTTP chunk of their own.
    pub fn chunk(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.chunks.push(bytes.into());
        self
    }

    /// Closes the connection after the chunks, without ending the body.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Goes silent after the chunks, until the client hangs up.
    pub fn hang(self) -> Self {
        Self { ending: Ending::Hang, ..self }
    }

    pub(super) fn write(&self, socket: impl Write) -> io::Result<Ending> {
        let mut out = BufWriter::new(socket);
        write!(out, "HTTP/1.1 {} \r\ntransfer-encoding: chunked\r\n", self.status)?;
        for (name, value) in &self.headers {
            write!(out, "{name}: {value}\r\n")?;
        }
        out.write_all(b"\r\n")?;
        // An empty chunk would end the body.
        for chunk in self.chunks.iter().filter(|chunk| !chunk.is_empty()) {
            write!(out, "{:x}\r\n", chunk.len())?;
            out.write_all(chunk)?;
            out.write_all(b"\r\n")?;
        }
        if self.ending == Ending::Complete {
            out.write_all(b"0\r\n\r\n")?;
        }
        out.flush()?;
        Ok(self.ending)
    }
}
