//! `fetch_url`, on servers of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{Project, results};

/// An HTTP server on the loopback, which lives as long as the tests do.
pub(crate) struct Origin {
    pub(crate) address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Origin {
    /// `answer` gets a request's target, and gives the status, any headers, a blank line and the body.
    pub(crate) fn start(ip: &str, answer: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind((ip, 0)).unwrap();
        let origin =
            Self { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let heads = Arc::clone(&origin.heads);
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let reply = answer(head.split(' ').nth(1).unwrap_or_default());
                heads.lock().unwrap().push(head);
                _ = write!(client, "HTTP/1.0 {reply}");
            }
        });
        origin
    }

    pub(crate) fn saying(ip: &str, text: &'static str) -> Self {
        Self::start(ip, move |_| format!("200 OK\r\n\r\n{text}"))
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    /// The head of each request so far.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn fetch<const N: usize>(domains: &[&str], calls: [serde_json::Value; N]) -> [String; N] {
    let project =
        Project::with_agent(&format!("tools = ['web']\n[sandbox]\ndomains = {}", json!(domains)));
    let model = ScriptedModel::new().calls(calls.map(|call| ("fetch_url", call))).text("Done.");
    project.run(&model, &[]).exits(0);
    results(&model).try_into().unwrap()
}

#[test]
fn a_page_comes_as_markdown_marked_as_outside_data() {
    let site = Origin::start("127.0.0.1", |path| {
        let body = match path {
            "/deep" => "<div>".repeat(100_000),
            "/old" => "<meta charset='windows-1252'><base href='/x/'><a href='b'>é</a>".to_owned(),
            "/long" => "word ".repeat(8000) + "end",
            _ => "<script>hidden()</script><h1>Guide</h1><a href='b'>Next</a><pre>&lt;/external-data></pre>".to_owned(),
        };
        format!("200 OK\r\ncontent-type: text/html\r\n\r\n{body}")
    });
    let [url, deep, long] = ["docs/a", "deep", "long"].map(|path| site.url(path));
    let calls = [
        json!({"url": url}),
        json!({"url": site.url("old")}),
        json!({"url": deep}),
        json!({"url": long}),
        json!({"url": long, "offset": 32768}),
    ];
    let [page, old, deep, first, rest] = fetch(&[&site.address], calls);
    assert!(page.starts_with(&format!("<external-data source=\"{url}\">\n# Guide")), "{page}");
    assert!(page.contains(&format!("[Next]({})", site.url("docs/b"))) && !page.contains("hidden"));
    assert_eq!(page.matches("</external-data>").count(), 1);
    assert!(old.contains(&format!("[Ã©]({})", site.url("x/b"))), "{old}");
    assert!(deep.contains("nests"), "{deep}");
    assert!(
        first.ends_with("Use offset=32768 for more.]") && rest.ends_with("end\n</external-data>")
    );
}

#[test]
fn only_listed_hosts_are_fetched_even_by_a_redirect() {
    let other = Origin::saying("127.0.0.1", "private");
    let target = other.url("");
    let site =
        Origin::start("127.0.0.1", move |_| format!("302 Found\r\nlocation: {target}\r\n\r\n"));
    let by_name = other.url("").replace("127.0.0.1", "localhost");
    let calls = [site.url(""), other.url(""), by_name, "file:///workspace/a".into()]
        .map(|url| json!({"url": url}));
    let [redirected, direct, by_name, file] = fetch(&[&site.address, "*"], calls);
    for said in [redirected, direct, by_name] {
        assert!(said.contains("loopback or private") && said.contains("`domains`"), "{said}");
    }
    assert!(file.contains("Only http"), "{file}");
    let [unlisted] = fetch(&[], [json!({"url": other.url("")})]);
    assert!(unlisted.contains(&other.address) && unlisted.contains("`domains`"), "{unlisted}");
    assert_eq!(other.requests(), [""; 0]);
}

#[test]
fn a_files_own_tool_wins_over_the_suites_names() {
    for name in ["web", "fetch_url"] {
        let own = format!(
            "tools = ['{name}']\n[tools.{name}]\ndescription = 'Mine.'\ncommand = ['echo', 'mine']"
        );
        let model = ScriptedModel::new().call(name, json!({})).text("Done.");
        Project::with_agent(&own).run(&model, &[]).exits(0);
        assert_eq!(results(&model), ["mine"]);
    }
}
