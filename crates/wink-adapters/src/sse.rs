//! Cuts a response body into server-sent events.
//!
//! Lines are split as bytes, so a chunk may end anywhere, even inside a character. Servers
//! mislabel their bodies, so the content type is not consulted: a body in which no event is
//! found is kept whole.

use std::mem;

use wink_internal::text::bytes_without_bom;

use crate::Result;
use crate::fault::RequestError;

const MAX_EVENT_MIB: usize = 16;
const MAX_STREAM_MIB: usize = 128;
const MAX_NESTING: usize = 100;

/// Takes the data of each event.
pub(crate) trait Sink: FnMut(&[u8]) -> Result<()> {}
impl<F: FnMut(&[u8]) -> Result<()>> Sink for F {}

#[derive(Default)]
pub(crate) struct Framer {
    received: usize,
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// Whether the last line ended with CR, so that an LF next belongs to it.
    after_cr: bool,
    /// The data lines of the current event, each followed by LF.
    data: Vec<u8>,
    is_error: bool,
    found_data: bool,
    /// The whole body, until a data line is found.
    unframed: Vec<u8>,
}

impl Framer {
    /// Passes each event that `chunk` completes to `sink`. An `error` event is a fault.
    pub(crate) fn push(&mut self, chunk: &[u8], sink: &mut impl Sink) -> Result<()> {
        self.received += chunk.len();
        within(self.received, MAX_STREAM_MIB, "the stream")?;
        let mut rest = chunk;
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest) {
            // Nearly every event is one line that arrives with its blank line, and needs no copy.
            if let Some(data) = rest[..end].strip_prefix(b"data:")
                && rest[end..].starts_with(b"\n\n")
                && self.partial.is_empty()
                && self.data.is_empty()
            {
                (self.found_data, self.after_cr) = (true, false);
                within(data.len(), MAX_EVENT_MIB, "one piece of it")?;
                deliver(data, mem::take(&mut self.is_error), sink)?;
                rest = &rest[end + 2..];
                continue;
            }
            let after_cr = mem::replace(&mut self.after_cr, rest[end] == b'\r');
            if !self.partial.is_empty() {
                let mut line = mem::take(&mut self.partial);
                line.extend_from_slice(&rest[..end]);
                self.line(&line, sink)?;
            } else if !(after_cr && rest[0] == b'\n') {
                self.line(&rest[..end], sink)?;
            }
            rest = &rest[end + 1..];
        }
        self.partial.extend_from_slice(rest);
        if !self.found_data {
            self.unframed.extend_from_slice(chunk);
        }
        within(self.partial.len().max(self.unframed.len()), MAX_EVENT_MIB, "one piece of it")
    }

    /// Passes on a last event that has no blank line after it.
    pub(crate) fn flush(&mut self, sink: &mut impl Sink) -> Result<()> {
        let line = mem::take(&mut self.partial);
        self.line(&line, sink)?;
        self.dispatch(sink)
    }

    /// The body, if it held no event.
    pub(crate) fn unframed(&self) -> Option<&[u8]> {
        let body = bytes_without_bom(&self.unframed);
        (!self.found_data).then_some(body.trim_ascii())
    }

    fn line(&mut self, line: &[u8], sink: &mut impl Sink) -> Result<()> {
        let line = bytes_without_bom(line);
        if line.is_empty() {
            return self.dispatch(sink);
        }
        if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if let Some(data) = line.strip_prefix(b"data:") {
            self.found_data = true;
            within(self.data.len() + data.len(), MAX_EVENT_MIB, "one piece of it")?;
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        }
        Ok(())
    }

    fn dispatch(&mut self, sink: &mut impl Sink) -> Result<()> {
        let result = deliver(&self.data, mem::take(&mut self.is_error), sink);
        self.data.clear();
        result
    }
}

/// Passes on the data of one whole event.
fn deliver(data: &[u8], is_error: bool, sink: &mut impl Sink) -> Result<()> {
    match data.trim_ascii() {
        data if is_error => Err(RequestError::reported(data)),
        [] => Ok(()),
        data => shallow(data).and_then(sink),
    }
}

/// Checks how deep `json` nests. The parser does so only for the parts that it keeps, and whatever
/// is kept must still parse inside a journal record.
pub(crate) fn shallow(json: &[u8]) -> Result<&[u8]> {
    // Deeper JSON would be longer than this, and could not be parsed if it were cut short.
    let count = |bracket| memchr::memchr_iter(bracket, json).count();
    if json.len() <= 2 * MAX_NESTING || count(b'{') + count(b'[') <= MAX_NESTING {
        return Ok(json);
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(RequestError::malformed(format!(
                "it nests over the limit of {MAX_NESTING} levels"
            )));
        }
    }
    Ok(json)
}

fn within(bytes: usize, max_mib: usize, what: &str) -> Result<()> {
    if bytes > max_mib << 20 {
        return Err(RequestError::malformed(format!("{what} is over the limit of {max_mib} MiB")));
    }
    Ok(())
}
