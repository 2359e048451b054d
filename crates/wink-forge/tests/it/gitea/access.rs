//! Who may write, and who labelled.

use serde_json::{Value, json};
use wink_forge::{Subject, User};

use super::Site;

pub(super) async fn only_writers_can_write(site: &Site) {
    let repository = site.repository("access");
    repository.as_ada("PUT", "/collaborators/eve", json!({"permission": "read"}));
    let mut users = Vec::new();
    for token in [&site.ada, &site.wink, &site.eve] {
        users.push(site.forge("ada/access", token).user().await.unwrap());
    }
    assert_eq!((users[1].login.as_str(), users[1].is_bot), ("wink", false));
    users.push(User::new(999, "nobody"));
    let verdicts = async |name: &str, token: &str| {
        let mut verdicts = Vec::new();
        for user in &users {
            verdicts.push(site.forge(name, token).can_write(user).await.unwrap());
        }
        verdicts
    };
    for token in [&site.ada, &site.wink] {
        assert_eq!(verdicts("ada/access", token).await, [true, true, false, false]);
    }

    let api = |method, path: &str, body| site.server.api(&site.ada, method, path, body);
    api("POST", "/orgs", json!({"username": "acme"}));
    api("POST", "/orgs/acme/repos", json!({"name": "shop", "auto_init": true}));
    for (member, access) in [("wink", "write"), ("eve", "read")] {
        let team = json!({
            "name": access, "permission": access, "includes_all_repositories": true,
            "units_map": {"repo.code": access, "repo.issues": "write", "repo.pulls": access},
        });
        let id = &api("POST", "/orgs/acme/teams", team)["id"];
        api("PUT", &format!("/teams/{id}/members/{member}"), Value::Null);
    }
    assert_eq!(verdicts("acme/shop", &site.ada).await, [true, true, false, false]);
    // A writer sees its own team, but not who else has access.
    let forge = site.open("acme/shop").forge;
    assert!(forge.can_write(&users[1]).await.unwrap());
    let error = forge.can_write(&users[2]).await.unwrap_err();
    assert!(error.to_string().contains("make its user an administrator"), "{error}");
    assert!(error.is_unknown_access() && !error.is_transient());
    for name in ["wink", "eve"] {
        api(
            "PUT",
            &format!("/repos/acme/shop/collaborators/{name}"),
            json!({"permission": "admin"}),
        );
    }
    assert_eq!(verdicts("acme/shop", &site.wink).await, [true, true, true, false]);
    // This administrator cannot see into the writers' team.
    let error = site.forge("acme/shop", &site.eve).can_write(&users[3]).await.unwrap_err();
    assert!(error.is_unknown_access(), "{error}");
    for forge in [site.forge("acme/shop", &"0f".repeat(20)), site.open("acme/missing").forge] {
        let error = forge.can_write(&users[2]).await.unwrap_err();
        assert!(!error.is_unknown_access(), "{error}");
    }

    let error = site.forge("ada/access", &"0f".repeat(20)).user().await.unwrap_err();
    assert!(error.status() == Some(401) && !error.to_string().contains("0f0f"), "{error}");
    let error = site.open("ada/missing").forge.branch_commit("main").await.unwrap_err();
    assert_eq!(error.status(), Some(404));
}

pub(super) async fn the_latest_labelling_is_found_past_the_first_page(site: &Site) {
    let repository = site.repository("labels");
    let forge = &repository.forge;
    let label = repository.label("wink");
    let number = repository.issue();
    let labels = format!("/issues/{number}/labels");
    assert_eq!(forge.labelling(number, "wink").await.unwrap(), None);
    repository.as_ada("POST", &labels, json!({"labels": [label]}));
    let first = forge.labelling(number, "wink").await.unwrap().unwrap();
    assert_eq!(first.actor.login, "ada");

    let mut posted = Vec::new();
    for count in 0..55 {
        posted.push(forge.comment(Subject::Issue(number), &format!("No. {count}")).await.unwrap());
    }
    assert_eq!(forge.comments(Subject::Issue(number)).await.unwrap(), posted);
    repository.as_ada("DELETE", &format!("{labels}/{label}"), Value::Null);
    assert_eq!(forge.labelling(number, "wink").await.unwrap(), None);
    repository.api(&site.wink, "POST", &labels, json!({"labels": [label]}));
    let second = forge.labelling(number, "wink").await.unwrap().unwrap();
    assert!(second.actor.login == "wink" && second.id != first.id, "{second:?}");

    let issue = forge.issue(number).await.unwrap();
    assert_eq!((issue.is_open, &*issue.title, &*issue.author.login), (true, "Bug", "ada"));
    assert_eq!(issue.url, format!("{}/issues/{number}", forge.url()));
}
