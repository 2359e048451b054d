//! Crashes, lost answers and races.

use serde_json::json;
use wink_delivery::{Delivered, DeliveryError};
use wink_forge::Subject;

use crate::agents::{Runs, mending, writing};
use crate::project::Project;
use crate::proxy::Proxy;
use crate::reviews::{proposal, run_reviewer};
use crate::{id, moved_to, pushed, target};

type Outcome = Result<Delivered, DeliveryError>;

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// The delivery does nothing more.
    Crash,
    /// It goes on, and sees a broken connection.
    LostAnswer,
}

/// Has `fault` strike `delivery` once the forge has done the write after the first `answered`.
async fn interrupt(
    proxy: &Proxy,
    answered: usize,
    fault: Fault,
    delivery: impl Future<Output = Outcome>,
) {
    let mut lost = proxy.lose_answer(answered);
    match fault {
        Fault::Crash => tokio::select! {
            biased;
            told = lost => told.unwrap(),
            ended = delivery => panic!("it ended before write {answered}: {ended:?}"),
        },
        Fault::LostAnswer => {
            let ended = delivery.await;
            assert!(ended.as_ref().err().is_none_or(DeliveryError::is_transient), "{ended:?}");
            lost.try_recv().unwrap();
        }
    }
}

#[tokio::test]
async fn an_interruption_after_any_write_leaves_one_pull_request_and_one_commit_a_turn() {
    let Some(project) = Project::new() else { return };
    let proxy = Proxy::to(project.host()).await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    let base = project.checkout("main");
    // A first turn pushes and opens. A second pushes and comments.
    for (fault, write) in
        [Fault::Crash, Fault::LostAnswer].into_iter().flat_map(|it| [0, 1].map(|n| (it, n)))
    {
        let name = format!("{fault:?}-{write}").to_lowercase();
        let (run, target) = (id(&name), target(&name));
        project.runs.pass(&name, base.path(), mending(), "First.").await;
        interrupt(&proxy, write, fault, deliverer.pull_request(&run, &target)).await;
        let (number, _) = pushed(deliverer.pull_request(&run, &target).await.unwrap());
        assert!(project.comments(number).is_empty(), "{name}");

        project.runs.pass(&name, base.path(), writing(&[("other", "two\n")]), "Second.").await;
        interrupt(&proxy, write, fault, deliverer.pull_request(&run, &target)).await;
        let (_, commit) = pushed(deliverer.pull_request(&run, &target).await.unwrap());
        let branch = project.checkout(&name);
        assert_eq!((branch.head(), branch.authors()), (commit, "wink wink Ada".into()), "{name}");
        assert_eq!((project.pulls(&name).len(), project.comments(number).len()), (1, 1), "{name}");
        assert_eq!(project.comments(number)[0].matches("Second.").count(), 1, "{name}");
    }
}

#[tokio::test]
async fn an_outage_from_any_request_on_leaves_one_pull_request_and_one_commit_a_turn() {
    let Some(project) = Project::new() else { return };
    let proxy = Proxy::to(project.host()).await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    let base = project.checkout("main");
    for request in 0.. {
        let name = format!("outage-{request}");
        let (run, target) = (id(&name), target(&name));
        let (mut was_struck, mut last) = (false, None);
        for (file, answer) in [("notes", "First."), ("other", "Second.")] {
            project.runs.pass(&name, base.path(), writing(&[(file, "good\n")]), answer).await;
            proxy.go_down(request);
            let ended = deliverer.pull_request(&run, &target).await;
            if proxy.recover() {
                assert!(
                    ended.as_ref().is_err_and(DeliveryError::is_transient),
                    "{name}: {ended:?}"
                );
                was_struck = true;
            }
            last = Some(pushed(deliverer.pull_request(&run, &target).await.unwrap()));
        }
        let (number, commit) = last.unwrap();
        let branch = project.checkout(&name);
        assert_eq!((branch.head(), branch.authors()), (commit, "wink wink Ada".into()), "{name}");
        assert_eq!((project.pulls(&name).len(), project.comments(number).len()), (1, 1), "{name}");
        assert_eq!(project.comments(number)[0].matches("Second.").count(), 1, "{name}");
        if !was_struck {
            assert!(request > 10, "a delivery took only {request} requests");
            break;
        }
    }
}

#[tokio::test]
async fn an_interrupted_review_or_comment_is_posted_once() {
    let Some(project) = Project::new() else { return };
    let proxy = Proxy::to(project.host()).await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    let (number, tree) = proposal(&project, "idea");
    let subject = Some(Subject::PullRequest(number));
    for (count, fault) in [(1, Fault::Crash), (2, Fault::LostAnswer)] {
        let (reviewer, idle) = (format!("reviewer-{count}"), format!("idle-{count}"));
        run_reviewer(&project, &reviewer, &tree).await;
        interrupt(&proxy, 0, fault, deliverer.review(&id(&reviewer), number)).await;
        deliverer.review(&id(&reviewer), number).await.unwrap();
        assert_eq!(project.list(&format!("pulls/{number}/reviews")).len(), count);

        run_reviewer(&project, &idle, &tree).await;
        interrupt(&proxy, 0, fault, deliverer.nothing(&id(&idle), subject, "it is late")).await;
        deliverer.nothing(&id(&idle), subject, "it is late").await.unwrap();
        assert_eq!(project.comments(number).len(), count);
    }
}

#[tokio::test]
async fn a_person_who_acts_in_the_middle_of_a_delivery_loses_nothing() {
    let Some(project) = Project::new().map(std::sync::Arc::new) else { return };
    let proxy = Proxy::to(project.host()).await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    let base = project.checkout("main");
    let deliver = async |name: &str| deliverer.pull_request(&id(name), &target(name)).await;
    for name in ["made", "on-top", "opened"] {
        project.runs.pass(name, base.path(), mending(), "Mended.").await;
    }

    // She makes the branch while git is sending the commit.
    let ada = project.checkout("main");
    proxy.before("/git-receive-pack", move || drop(ada.push("made", &[("other", "Ada's\n")])));
    let tip = moved_to(deliver("made").await.unwrap());
    let branch = project.checkout("made");
    assert_eq!((branch.head(), branch.authors()), (tip, "Ada Ada".into()));

    // She pushes on top, between a crash and the next try.
    interrupt(&proxy, 0, Fault::Crash, deliver("on-top")).await;
    let ada = project.checkout("on-top");
    let own = ada.head();
    let tip = ada.push("on-top", &[("notes", "bad\n")]);
    assert_eq!(pushed(deliver("on-top").await.unwrap()).1, own);
    assert_eq!(project.checkout("on-top").head(), tip);

    // She opens the pull request herself.
    let hers = json!({"title": "Mine", "body": "Ada's words.", "head": "opened", "base": "main"});
    let shared = std::sync::Arc::clone(&project);
    proxy.before("POST /api/", move || drop(shared.api("POST", "pulls", hers)));
    let (number, _) = pushed(deliver("opened").await.unwrap());
    assert_eq!(project.description(number), "Ada's words.");
    assert!(project.comments(number)[0].contains("### Checks"));
    assert_eq!(project.pulls("opened").len(), 1);
}

#[tokio::test]
async fn a_job_that_lost_its_store_after_the_push_still_opens_a_pull_request() {
    let Some(mut project) = Project::new() else { return };
    let proxy = Proxy::to(project.host()).await;
    let (run, branch) = (id("lost"), target("lost"));
    let first = writing(&[("notes", "good\n"), ("stray", "x\n")]);
    project.runs.pass("lost", project.checkout("main").path(), first, "First.").await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    interrupt(&proxy, 0, Fault::Crash, deliverer.pull_request(&run, &branch)).await;

    project.runs = Runs::default();
    let base = project.checkout("main");
    base.push("main", &[("other", "newer\n")]);
    project.runs.pass("lost", base.path(), mending(), "Again.").await;
    pushed(project.deliverer().pull_request(&run, &branch).await.unwrap());
    let tip = project.checkout("lost");
    assert_eq!(tip.git(&["diff", "--name-only", &format!("{}...", base.head())]), "notes");
    assert_eq!(project.pulls("lost").len(), 1);
}

#[tokio::test]
async fn deliveries_that_race_give_one_pull_request() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let base = project.checkout("main");
    for name in ["r", "one", "other"] {
        project.runs.pass(name, base.path(), mending(), "Mended.").await;
    }
    let deliver =
        async |name: &str, branch: &str| deliverer.pull_request(&id(name), &target(branch)).await;

    let (Ok(first), Err(second)) = tokio::join!(biased; deliver("r", "same"), deliver("r", "same"))
    else {
        panic!("the first should hold the run");
    };
    assert!(second.is_transient(), "{second}");
    assert_eq!(deliver("r", "same").await.unwrap(), first);

    let (one, other) = tokio::join!(deliver("one", "shared"), deliver("other", "shared"));
    let mut both = [one.unwrap(), other.unwrap()];
    both.sort_by_key(|it| matches!(it, Delivered::BranchMoved { .. }));
    let [winner, loser] = both;
    assert_eq!(pushed(winner).1, moved_to(loser));

    for branch in ["same", "shared"] {
        assert_eq!(project.pulls(branch).len(), 1);
        assert_eq!(project.checkout(branch).authors(), "wink Ada");
    }
}
