//! Reading an HTTP request.

use std::io::{self, BufRead, Read};

use serde_json::Value;

const MAX_HEADERS: usize = 100;

/// A request that a [`ScriptedServer`](crate::ScriptedServer) received.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WireRequest {
    /// The path, with any query.
    pub path: String,
    /// The headers in order, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, or null if it is not JSON of a stated `content-length`.
    pub body: Value,
    /// The body as it was sent.
    pub raw_body: Vec<u8>,
    /// Which connection carried it, counting from 0.
    pub connection: usize,
}

impl WireRequest {
    /// The value of the first header called `name`, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub(super) fn read(reader: &mut impl BufRead, connection: usize) -> io::Result<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if reader.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let headers = parsed.headers.iter().map(|header| {
            (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        });
        let path = parsed.path.unwrap_or_default().to_owned();
        let headers = headers.collect();
        let mut request =
            Self { path, headers, body: Value::Null, raw_body: Vec::new(), connection };

        let length = request.header("content-length").map_or(Ok(0), str::parse);
        reader.take(length.map_err(io::Error::other)?).read_to_end(&mut request.raw_body)?;
        request.body = serde_json::from_slice(&request.raw_body).unwrap_or_default();
        Ok(request)
    }
}
