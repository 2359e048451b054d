//! The same text twice: made inert it does nothing, and as it is it does all that it tries.

use serde_json::{Value, json};
use wink_forge::{NewPullRequest, Subject, text};

use super::{Repository, Site, eventually};

fn hostile(repository: &Repository<'_>, user: &str, issues: [u64; 2]) -> String {
    let [by_number, by_url] = issues;
    let url = repository.forge.url();
    format!(
        "Fixes #{by_number} for @{user}\n\nCloses {url}/issues/{by_url}\n\n&#64;{user} \\@{user}\n\n\
         ![a]({url}/a.png) [[{url}/b.png]] <img src=\"{url}/c.png\">\n\n<!-- hidden -->\n\n\
         - a\n  ```\n```\n$$\n~~~"
    )
}

/// Posts `text` in every way that we do, and merges the pull request.
async fn post(repository: &Repository<'_>, branch: &str, text: &str) {
    let forge = &repository.forge;
    repository.commit(&repository.site.wink, branch, branch, text);
    let title = text.lines().next().unwrap().to_owned();
    let new = NewPullRequest {
        title: title.clone(),
        body: text.to_owned(),
        head_branch: branch.to_owned(),
        base_branch: "main".to_owned(),
    };
    let number = forge.open_draft(&new).await.unwrap().number;
    forge.comment(Subject::PullRequest(number), text).await.unwrap();
    let path = format!("/pulls/{number}");
    repository.as_ada("PATCH", &path, json!({ "title": title }));
    eventually("check the merge", async || {
        repository.as_ada("GET", &path, Value::Null)["mergeable"] == true
    })
    .await;
    repository.as_ada("POST", &format!("{path}/merge"), json!({"Do": "merge"}));
}

pub(super) async fn inert_text_notifies_nobody_and_closes_nothing(site: &Site) {
    let repository = site.repository("text");
    let [spared, reached] = ["spared", "reached"].map(|name| site.server.create_user(name));
    let kept = [repository.issue(), repository.issue()];
    let closed = [repository.issue(), repository.issue()];
    let unsafe_text = hostile(&repository, "spared", kept);
    let safe =
        [text::inert(&unsafe_text), text::code(&unsafe_text), text::code_block("", &unsafe_text)];
    let safe = safe.join("\n\n");
    post(&repository, "safe", &safe).await;
    post(&repository, "raw", &hostile(&repository, "reached", closed)).await;

    // The raw text came later, so once it has had its effects the safe text has had its chance.
    let notices = |token| site.server.api(token, "GET", "/notifications", Value::Null);
    let is_open = async |number| repository.forge.issue(number).await.unwrap().is_open;
    eventually("notify", async || notices(&reached) != json!([])).await;
    eventually("close", async || !is_open(closed[0]).await && !is_open(closed[1]).await).await;
    assert_eq!(notices(&spared), json!([]));
    for number in kept {
        assert!(is_open(number).await);
        let timeline = repository.as_ada("GET", &format!("/issues/{number}/timeline"), Value::Null);
        assert_eq!(timeline.as_array().map_or(0, Vec::len), 0, "{timeline}");
    }

    let render = |text: &str| {
        let body =
            json!({"Mode": "comment", "Context": "ada/text", "Text": format!("{text}\n\n# End")});
        site.server.api(&site.ada, "POST", "/markdown", body).as_str().unwrap().to_owned()
    };
    let (raw, safe) = (render(&unsafe_text), render(&safe));
    assert!(raw.contains("<img") && !raw.contains("<h1") && !raw.contains("hidden"), "{raw}");
    assert!(!safe.contains("<img") && safe.contains("<h1") && safe.contains("hidden"), "{safe}");
}
