use std::path::Path;
use std::process::Command;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;
use tokio::time::Instant;
use wink_core::{Experiment, Limits};
use wink_mailbox::Mailbox;
use wink_mailbox::worker::{Request, Response, Source};
use wink_prompt::tool;
use wink_runtime::{Decision, ErrorKind, Status, StoredRun};
use wink_tools::policies::Approval;

use super::{Shop, agent, drain, id, sleep};

#[tokio::test(start_paused = true)]
async fn an_id_gives_one_run_and_each_sender_a_reply() {
    let shop = Shop::new(1);
    let replies = Mailbox::<Response>::new(shop.broker.clone(), "replies").unwrap();
    for _ in 0..2 {
        let sent = shop.client.submit(&Request::new(id("r"))).reply_to(&replies).await.unwrap();
        assert!(sent.is_new && !shop.submit("r").await);
        drain(shop.worker()).await;
        let reply = replies.receive(10, Duration::ZERO).await.unwrap().pop().unwrap();
        assert_eq!(reply.body().run.as_ref().unwrap().output, Some(json!("acted")));
        reply.ack().await.unwrap();
    }
    assert_eq!(shop.spent(), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_bounded() {
    let (shop, started) = (Shop::new(10), Instant::now());
    for n in 0..9 {
        shop.submit(&format!("r{n}")).await;
    }
    drain(shop.worker().concurrency(3)).await;
    assert_eq!((started.elapsed().as_secs(), shop.spent()), (30, (18, 9)));
}

#[tokio::test(start_paused = true)]
async fn a_request_has_its_own_budget_and_deadline() {
    let mut shop = Shop::new(10);
    let [mut of_agent, mut steps, mut time]: [Limits; 3] = Default::default();
    (of_agent.max_total_tokens, steps.max_steps) = (Some(1 << 20), Some(1));
    time.deadline = Some(Duration::from_secs(3));
    shop.agent = shop.agent.with_limits(of_agent);
    for (name, limits, kind) in [("a", steps, ErrorKind::Budget), ("b", time, ErrorKind::Deadline)]
    {
        let request = Request::new(id(name)).limits(limits);
        shop.client.submit(&request).await.unwrap();
        drain(shop.worker()).await;
        assert_eq!(shop.run(name).await.error.unwrap().kind, kind);
        let stored = StoredRun::load(shop.runner.store(), &id(name)).await.unwrap();
        assert_eq!(stored.limits().max_total_tokens, Some(1 << 20));
    }
}

#[tokio::test(start_paused = true)]
async fn an_experiment_reaches_tools_or_is_refused() {
    let mut shop = Shop::new(0);
    let act = tool("act", "Acts.", async |(), context| {
        Ok(context.resource::<Experiment>()?.flags["tone"].to_string())
    });
    shop.agent = agent("Work.", act);
    let terse = Experiment::new("terse").with_flag("tone", 1);
    for (name, experiment) in [("a", terse.clone()), ("b", terse.with_tag("v2"))] {
        shop.client.submit(&Request::new(id(name)).experiment(experiment)).await.unwrap();
    }
    drain(shop.worker()).await;
    assert_eq!(shop.run("a").await.output, Some(json!("1")));
    assert!(shop.dead_letter("b").await.contains("`Worker::prepare`"));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_frees_its_worker_and_a_decision_queues_it_again() {
    let shop = Shop::new(0);
    let worker = || {
        let (runner, agent) = (shop.runner.clone(), shop.agent.clone());
        shop.worker().concurrency(1).prepare(move |job| {
            let run = job.run(&runner, &agent);
            async { Ok(run?.policy(Approval::when("act", |_| true))) }
        })
    };
    shop.submit("a").await;
    shop.submit("b").await;
    drain(worker()).await;
    assert_eq!((shop.run("b").await.status, shop.spent()), (Status::Waiting, (2, 0)));

    shop.client.decide(&id("a"), None, Decision::Allow).await.unwrap();
    drain(worker()).await;
    assert_eq!((shop.run("a").await.status, shop.spent()), (Status::Completed, (3, 1)));

    // This records the decision, and knows of no queue.
    wink_runtime::decide(shop.runner.store(), &id("b"), None, Decision::Allow).await.unwrap();
    assert_eq!(shop.client.response(&id("b")).await.unwrap(), None);
    drain(worker()).await;
    assert_eq!(shop.run("b").await.status, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_cancelled_whether_it_is_queued_or_running() {
    let shop = Shop::new(100);
    shop.submit("running").await;
    shop.submit("queued").await;
    let cancel = async {
        sleep(5).await;
        shop.client.cancel(&id("queued")).await.unwrap();
        shop.client.cancel(&id("running")).await.unwrap();
    };
    tokio::join!(drain(shop.worker().concurrency(1)), cancel);
    for name in ["running", "queued"] {
        assert_eq!(shop.run(name).await.error.unwrap().kind, ErrorKind::Cancelled);
    }
    assert_eq!(shop.spent(), (1, 1));
    assert!(shop.client.cancel(&id("unknown")).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_at_work_has_no_response_yet() {
    let (shop, run) = (Shop::new(100), id("r"));
    let by_hand = shop.runner.run(&shop.agent, ()).id(run.clone());
    let (_, response) = tokio::join!(biased; by_hand, shop.client.wait(&run));
    assert_eq!(response.unwrap().run.unwrap().status, Status::Completed);
}

#[test]
fn a_request_has_a_stable_form() {
    let mut request = Request::new(id("r")).param("focus", "speed");
    request.experiment =
        Some(Experiment::new("b").with_tag("v2").with_model("m").with_flag("f", 1));
    request.workspace = Some(Source::git("ssh://git@example.com/a.git", &"A".repeat(40)).unwrap());
    assert_snapshot!(json!(request), @r#"{"id":"r","params":{"focus":"speed"},"experiment":{"name":"b","tag":"v2","model":"m","flags":{"f":1}},"workspace":{"kind":"git","url":"ssh://git@example.com/a.git","commit":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}}"#);
}

#[test]
fn a_git_source_needs_a_full_hash_and_no_login() {
    let hash = "a".repeat(40);
    for (url, commit) in [("https://secret@example.com/a", &*hash), ("-x", &hash), ("a", "main")] {
        assert!(!Source::git(url, commit).unwrap_err().to_string().contains("secret"));
    }
}

fn git(folder: &Path, args: &str) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' '));
    let output = git.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[tokio::test]
async fn a_workspace_is_a_folder_or_a_commit() {
    if !test_support::require_program("git") {
        return;
    }
    let [origin, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    git(origin.path(), "init");
    for text in ["old", "new"] {
        std::fs::write(origin.path().join("a"), text).unwrap();
        git(origin.path(), "add a");
        git(origin.path(), "commit -m a");
    }
    let (url, old) = (origin.path().to_str().unwrap(), git(origin.path(), "rev-parse HEAD^"));
    let mut shop = Shop::new(0);
    shop.agent = agent(
        "Work.",
        tool("act", "Acts.", async |(), context| Ok(context.workspace().read_text("a")?)),
    );
    let (commit, missing) = (Source::git(url, &old), Source::git(url, &"1".repeat(40)));
    for (name, source) in
        [("a", commit.clone()), ("b", commit), ("c", Source::folder(url)), ("d", missing)]
    {
        let mut request = Request::new(id(name));
        request.workspace = Some(source.unwrap());
        shop.client.submit(&request).await.unwrap();
    }
    drain(shop.worker().checkouts(cache.path()).max_attempts(1)).await;
    for (name, text) in [("a", "old"), ("b", "old"), ("c", "new")] {
        assert_eq!(shop.run(name).await.output, Some(json!(text)));
    }
    assert!(shop.dead_letter("d").await.contains("cannot check out"));
    assert_eq!(cache.path().read_dir().unwrap().count(), 1);
}
