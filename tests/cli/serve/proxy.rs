//! A loopback proxy in front of Gitea's API, which also takes notices.

use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

/// The path that takes notices.
pub(super) const NOTICES: &str = "/notices";

/// Gives the proxy's URL. `before_answer` hears of each request once that has had its effect: the method
/// and the path, or the id of a notice.
pub(super) fn start(gitea: &str, before_answer: impl Fn(String) + Send + Sync + 'static) -> String {
    let port: u16 = gitea.strip_prefix("http://127.0.0.1:").unwrap().parse().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let before_answer = Arc::new(before_answer);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let before_answer = Arc::clone(&before_answer);
            thread::spawn(move || forward(&client, port, &*before_answer));
        }
    });
    url
}

fn forward(mut client: &TcpStream, port: u16, before_answer: &dyn Fn(String)) -> Result<()> {
    let mut reader = BufReader::new(client);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(line) = head.first().and_then(|it| it.strip_suffix(" HTTP/1.1")) else {
        return Ok(());
    };
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body)?;
    if line.ends_with(NOTICES) {
        before_answer(format!("notice {}", header("webhook-id: ").unwrap()));
        return client.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
    }
    let (mut gitea, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, Vec::new());
    write!(gitea, "{}\r\nconnection: close\r\n\r\n", head.join("\r\n"))?;
    gitea.write_all(&body)?;
    gitea.read_to_end(&mut answer)?;
    before_answer(line.to_owned());
    client.write_all(&answer)
}
