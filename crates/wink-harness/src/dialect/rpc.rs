//! The JSON-RPC that Codex and ACP share.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Out, text};

/// Our requests that have no response yet.
#[derive(Default)]
pub(super) struct Requests {
    sent: u64,
    open: HashMap<u64, &'static str>,
}

pub(super) enum Incoming<'a> {
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notification { method: &'a str, params: &'a Value },
    Response { method: &'static str, result: Result<&'a Value, &'a Value> },
    Stray,
}

impl Requests {
    pub(super) fn send(&mut self, method: &'static str, params: &Value, out: &mut Out) {
        self.sent += 1;
        self.open.insert(self.sent, method);
        out.send(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    pub(super) fn read<'a>(&mut self, message: &'a Value) -> Incoming<'a> {
        let (method, params) = (text(&message["method"]), &message["params"]);
        match message.get("id") {
            None => Incoming::Notification { method, params },
            Some(id) if !method.is_empty() => Incoming::Request { id, method, params },
            Some(id) => match id.as_u64().and_then(|id| self.open.remove(&id)) {
                Some(method) => {
                    let result = message
                        .get("error")
                        .filter(|error| !error.is_null())
                        .map_or(Ok(&message["result"]), Err);
                    Incoming::Response { method, result }
                }
                None => Incoming::Stray,
            },
        }
    }
}

pub(super) fn response(id: &Value, result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub(super) fn unsupported(id: &Value) -> Value {
    let error = json!({"code": -32601, "message": crate::wording::NOT_OFFERED});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

pub(super) fn client_info() -> Value {
    json!({"name": "wink", "version": env!("CARGO_PKG_VERSION")})
}
