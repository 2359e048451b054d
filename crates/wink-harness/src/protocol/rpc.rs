//! The JSON-RPC that Codex and ACP share.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::rpc::Response;
use agent_client_protocol_schema::rpc::{JsonRpcMessage, Notification, Request, RequestId};
use agent_client_protocol_schema::v1::{Error, ErrorCode, Implementation};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Outbox, parse};
use crate::{Result, wording};

/// Our requests that have no response yet.
#[derive(Default)]
pub(super) struct Requests {
    sent: i64,
    open: HashMap<RequestId, &'static str>,
}

pub(super) enum Incoming {
    Request {
        id: RequestId,
        method: Arc<str>,
        params: Value,
    },
    Notification {
        method: Arc<str>,
        params: Value,
    },
    Response {
        method: &'static str,
        result: Value,
    },
    /// The message of an error, and its data.
    Error(String, Value),
    /// Not JSON-RPC, or an answer to nothing that we asked.
    Other,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Message {
    Request(Request<Value>),
    Notification(Notification<Value>),
    Response {
        id: RequestId,
        #[serde(default)]
        result: Value,
        error: Option<Value>,
    },
    Other {},
}

impl Requests {
    pub(super) fn send(&mut self, method: &'static str, params: impl Serialize, out: &mut Outbox) {
        self.sent += 1;
        let id = RequestId::Number(self.sent);
        self.open.insert(id.clone(), method);
        let request = Request { id, method: method.into(), params: Some(json!(params)) };
        out.send(json!(JsonRpcMessage::wrap(request)));
    }

    pub(super) fn read(&mut self, message: &Value) -> Result<Incoming> {
        Ok(match parse(message)? {
            Message::Request(Request { id, method, params }) => {
                Incoming::Request { id, method, params: params.unwrap_or_default() }
            }
            Message::Notification(Notification { method, params }) => {
                Incoming::Notification { method, params: params.unwrap_or_default() }
            }
            Message::Response { id, result, error } => match (self.open.remove(&id), error) {
                (None, _) => Incoming::Other,
                (Some(method), None) => Incoming::Response { method, result },
                // Any error ends the wait, whatever shape the program gives it.
                (Some(_), Some(error)) => {
                    let message =
                        error["message"].as_str().map_or_else(|| error.to_string(), Into::into);
                    Incoming::Error(message, error["data"].clone())
                }
            },
            Message::Other {} => Incoming::Other,
        })
    }
}

pub(super) fn response(id: RequestId, result: impl Serialize) -> Value {
    json!(JsonRpcMessage::wrap(Response::<_, Error>::Result { id, result: json!(result) }))
}

pub(super) fn unsupported(id: RequestId) -> Value {
    let error = Error::new(ErrorCode::MethodNotFound.into(), wording::NOT_OFFERED);
    json!(JsonRpcMessage::wrap(Response::<Value>::Error { id, error }))
}

pub(super) fn client_info() -> Implementation {
    Implementation::new("wink", env!("CARGO_PKG_VERSION"))
}
