//! The practical limit: a tool loop that does little more than send the bytes.
//!
//! A run keeps its request in one buffer and appends to it, so history is never serialised twice.
//! A reply is read whole, and only the events that are needed to go on are parsed.

mod chat;
mod responses;

use std::process::ExitCode;
use std::sync::Arc;

use bench_contract::{self as contract, Error, Options};
use bytes::{BufMut, Bytes, BytesMut};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url};
use serde::{Deserialize, Serialize};

/// Closes the history array and the request.
const TAIL: &[u8] = b"]}";

/// What differs between the protocols.
trait Api: 'static {
    const PATH: &str;

    /// The first request, without its `TAIL`.
    fn head(options: &Options) -> String;

    fn parse(reply: &[u8], stream: bool) -> Result<Turn<'_>, Error>;

    /// Appends a call and its result to the history.
    fn append(body: &mut BytesMut, call: &Call, result: &str) -> Result<(), Error>;
}

enum Turn<'a> {
    Call(Call<'a>),
    Answer(String),
}

struct Call<'a> {
    id: &'a str,
    name: &'a str,
    arguments: String,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    key: &'a str,
}

struct Floor {
    client: Client,
    url: Url,
    stream: bool,
    head: String,
}

impl Floor {
    async fn post(&self, body: Bytes) -> Result<Bytes, Error> {
        let request = self
            .client
            .post(self.url.clone())
            .bearer_auth(contract::API_KEY)
            .header(CONTENT_TYPE, "application/json")
            .body(body);
        Ok(request.send().await?.error_for_status()?.bytes().await?)
    }

    async fn run<A: Api>(self: Arc<Self>) -> Result<String, Error> {
        let mut body = BytesMut::from(self.head.as_str());
        loop {
            body.put_slice(TAIL);
            let sent = body.freeze();
            let reply = self.post(sent.clone()).await?;
            let call = match A::parse(&reply, self.stream)? {
                Turn::Call(call) => call,
                Turn::Answer(text) => return Ok(text),
            };

            // The client has dropped its handle by now, so this does not copy.
            body = BytesMut::from(sent);
            body.truncate(body.len() - TAIL.len());
            let Arguments { key } = serde_json::from_str(&call.arguments)?;
            A::append(&mut body, &call, &contract::lookup(key))?;
        }
    }
}

/// Appends one item to the open history array.
fn push(body: &mut BytesMut, item: &impl Serialize) -> Result<(), Error> {
    body.put_u8(b',');
    Ok(serde_json::to_writer(body.writer(), item)?)
}

async fn drive<A: Api>(options: &Options) -> Result<ExitCode, Error> {
    let floor = Arc::new(Floor {
        client: Client::builder().build()?,
        url: format!("{}/{}", options.base_url, A::PATH).parse()?,
        stream: options.stream,
        head: A::head(options),
    });
    Ok(contract::drive(options, move || Arc::clone(&floor).run::<A>()).await)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Error> {
    match Options::from_args([contract::API]) {
        (options, ["chat"]) => drive::<chat::Chat>(&options).await,
        (options, _) => drive::<responses::Responses>(&options).await,
    }
}
