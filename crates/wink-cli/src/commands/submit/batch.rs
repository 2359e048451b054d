//! Reading a batch: JSON Lines, with an order on each.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use wink_agents::launch::{Order, RequestBuilder};
use wink_agents::mailbox::worker::Request;
use wink_internal::text::bytes_without_bom;

use crate::{Result, logging};

const MAX_BYTES: usize = 256 << 20;
/// Half of what a message may have, which leaves room for what flags add.
const MAX_LINE_BYTES: usize = 8 << 20;
const MAX_REQUESTS: usize = 1_000_000;

/// Every request in the file at `path`, each id once. It fails if any line is bad.
pub(super) fn read(path: &Path, builder: &mut RequestBuilder<'_>) -> Result<Vec<Request>> {
    let is_stdin = path == Path::new("-");
    let place = if is_stdin { "stdin".to_owned() } else { path.display().to_string() };
    let bytes = if is_stdin { limited(io::stdin()) } else { File::open(path).and_then(limited) };
    let bytes = bytes.map_err(|cause| format!("{place}: cannot read it: {cause}"))?;
    let base = path.parent().unwrap_or(Path::new(""));

    let mut requests = Vec::new();
    let mut first_lines = HashMap::new();
    for (number, line) in (1_usize..).zip(bytes.split(|byte| *byte == b'\n')) {
        // Files that were joined have a mark at the start of each.
        let line = bytes_without_bom(line).trim_ascii_end();
        if line.is_empty() {
            continue;
        }
        let request = parse(line).and_then(|order| Ok(builder.request(order, base)?));
        let request = request
            .map_err(|fault| format!("{place}:{number}: {}; nothing was sent", fault.message))?;
        let first = *first_lines.entry(request.id.clone()).or_insert(number);
        if first < number {
            let id = &request.id;
            logging::warning(format!(
                "{place}:{number}: left out, as line {first} has the id `{id}` too"
            ));
        } else if requests.len() == MAX_REQUESTS {
            return Err(format!("{place} has over {MAX_REQUESTS} requests: split it").into());
        } else {
            requests.push(request);
        }
    }
    if requests.is_empty() {
        logging::warning(format!("{place} has no requests"));
    }
    Ok(requests)
}

fn limited(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other("it is larger than 256 MiB, so split it"));
    }
    Ok(bytes)
}

fn parse(line: &[u8]) -> Result<Order> {
    const FORM: &str = "write one JSON object on each line, and save the file as UTF-8";
    if line.len() > MAX_LINE_BYTES {
        return Err("the line is longer than 8 MiB: put its data in the workspace".into());
    }
    // Serde would also take an array, as the fields in order.
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(format!("this is not an object: {FORM}").into());
    }
    wink_internal::numbers::check_numbers(&String::from_utf8_lossy(line))?;
    serde_json::from_slice(line).map_err(|cause| {
        let fault = cause.to_string().replace(" at line 1 column ", ", at column ");
        let whole = |text: String, kind| text.replace(kind, "a whole number from 1");
        let fault = ["a nonzero u32", "a nonzero u64"].into_iter().fold(fault, whole);
        if cause.is_data() { fault } else { format!("{fault}: {FORM}") }.into()
    })
}
