//! A model on loopback that speaks Chat Completions, and gives scripted replies in turn.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::Result;
use serde_json::{Value, json};

pub(super) fn text(text: &str) -> Value {
    json!({"delta": {"content": text}, "finish_reason": "stop"})
}

pub(super) fn call(tool: &str, arguments: &Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": tool, "type": "function", "function": function});
    json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"})
}

/// Starts the model, and gives its URL. It stops after the last reply.
pub(super) fn serve(replies: Vec<Value>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || replies.iter().try_for_each(|it| answer(listener.accept()?.0, it)));
    Ok(url)
}

fn answer(stream: TcpStream, reply: &Value) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths =
        head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
    let mut body = vec![0; lengths.sum()];
    stream.read_exact(&mut body)?;
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
    let event = json!({"choices": [reply]});
    Ok(write!(stream.get_mut(), "{head}\r\n\r\ndata: {event}\n\ndata: [DONE]\n\n")?)
}
