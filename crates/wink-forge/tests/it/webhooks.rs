//! Signatures, and the deliveries of GitHub and GitLab. Gitea's come from a real server.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use wink_forge::ForgeKind::{GitHub, GitLab, Gitea};
use wink_forge::{Comment, Event, Subject, User, WebhookError};

use crate::support::description::Description;
use crate::support::{SECRET, deliver, headers, offline, sign};

fn ada() -> User {
    User::new(7, "ada")
}

#[test]
fn a_delivery_without_the_right_signature_is_unauthorized() {
    let body = b"{}";
    for (kind, name, prefix) in [
        (GitHub, "x-hub-signature-256", Some("sha256=")),
        (Gitea, "x-gitea-signature", Some("")),
        (GitLab, "x-gitlab-token", None),
    ] {
        let proof = |secret: &str, body: &[u8]| match prefix {
            Some(prefix) => format!("{prefix}{}", hex::encode(sign(secret.as_bytes(), body))),
            None => secret.to_owned(),
        };
        let read = |secret: &str, proof: &str| {
            let pairs = [(name, proof), ("x-github-event", "ping"), ("x-gitea-event", "push")];
            offline(kind).read_webhook(secret, headers(&pairs), body)
        };
        let right = proof(SECRET, body);
        assert_eq!(read(SECRET, &right), Ok(None));
        let mut wrong = vec![proof("other", body), right[..right.len() - 2].into(), "é".into()];
        wrong.push(prefix.unwrap_or_default().into());
        wrong.extend(prefix.map(|_| proof(SECRET, b"{ }")));
        for proof in wrong {
            assert!(read(SECRET, &proof).unwrap_err().is_unauthorized(), "{kind}: {proof}");
        }
        assert_eq!(read("", &proof("", body)), Err(WebhookError::NoSecret));
        assert!(offline(kind).read_webhook(SECRET, |_| None, body).unwrap_err().is_unauthorized());
    }
}

#[test]
fn gitlabs_signing_token_covers_the_id_the_time_and_the_body() {
    let key = [9; 32];
    let secret = format!("whsec_{}", STANDARD.encode(key));
    let list = format!("v1,AAAA v1,{}", STANDARD.encode(sign(&key, b"a.17.{}")));
    let read = |id, time, body: &[u8]| {
        let pairs =
            [("webhook-signature", &*list), ("webhook-id", id), ("webhook-timestamp", time)];
        offline(GitLab).read_webhook(&secret, headers(&pairs), body)
    };
    assert_eq!(read("a", "17", b"{}"), Ok(None));
    for (id, time, body) in [("b", "17", "{}"), ("a", "18", "{}"), ("a", "17", "{ }")] {
        assert!(read(id, time, body.as_bytes()).unwrap_err().is_unauthorized());
    }
}

#[test]
fn a_delivery_about_another_repository_or_a_malformed_one_is_refused() {
    let about = |name: &str| json!({"repository": {"full_name": name}, "project": {"path_with_namespace": name}});
    for kind in [GitHub, GitLab, Gitea] {
        assert_eq!(deliver(kind, "push", &about("Acme/Shop")), Ok(None));
        let error = deliver(kind, "push", &about("acme/other")).unwrap_err();
        assert!(matches!(error, WebhookError::OtherRepository { .. }) && !error.is_unauthorized());
        assert_eq!(deliver(kind, "issues", &json!([1])), Ok(None));
    }
    let nowhere = json!({"action": "labeled", "issue": {"number": 1}});
    assert!(matches!(
        deliver(GitHub, "issues", &nowhere),
        Err(WebhookError::OtherRepository { .. })
    ));
    let mut no_number = about("acme/shop");
    no_number["action"] = "labeled".into();
    let error = deliver(GitHub, "issues", &no_number).unwrap_err();
    assert!(error.to_string().contains("/issue/number"), "{error}");

    let pairs = [("x-gitlab-token", SECRET)];
    let form = offline(GitLab).read_webhook(SECRET, headers(&pairs), b"payload=%7B%7D");
    assert!(form.unwrap_err().to_string().contains("content type to JSON"));
}

#[test]
fn githubs_deliveries_give_their_events() {
    let description = Description::of_github_webhooks();
    let user = json!({"id": 7, "login": "ada", "type": "User"});
    let read = |name: &str, mut payload: Value| {
        payload["repository"] = json!({"full_name": "acme/shop"});
        payload["sender"] = user.clone();
        if let Some(description) = description {
            let key = format!("{name}-{}", payload["action"].as_str().unwrap()).replace('_', "-");
            let content = &description.0["webhooks"][key]["post"]["requestBody"]["content"];
            let schema = &content["application/json"]["schema"];
            description.schemas(true).check(schema, &payload, name).unwrap();
        }
        let event = deliver(GitHub, name, &payload).unwrap().unwrap();
        assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap(), event);
        event
    };
    assert_eq!(
        read(
            "issues",
            json!({"action": "labeled", "issue": {"number": 3}, "label": {"name": "a"}})
        ),
        Event::Labelled { issue: 3, labels: vec!["a".into()], sender: ada() }
    );
    let pull = json!({"number": 4, "head": {"sha": "abc"}});
    assert_eq!(
        read("pull_request", json!({"action": "opened", "pull_request": pull})),
        Event::PullRequestOpened { number: 4, head_commit: "abc".into(), sender: ada() }
    );
    let issue = json!({"number": 4, "title": "", "html_url": "", "pull_request": {"url": "a"}});
    let comment = json!({"id": 5, "body": "Hi", "user": user});
    assert_eq!(
        read("issue_comment", json!({"action": "created", "issue": issue, "comment": comment})),
        Event::Commented {
            subject: Subject::PullRequest(4),
            comment: Comment::new("5", ada(), "Hi")
        }
    );
    let review = json!({"id": 6, "state": "commented", "body": "Hi", "user": user});
    let submitted = json!({"action": "submitted", "pull_request": pull, "review": review});
    let review = Some(Comment::new("review-6", ada(), "Hi"));
    assert_eq!(
        read("pull_request_review", submitted),
        Event::Reviewed { number: 4, sender: ada(), review }
    );
}

fn from_gitlab(kind: &str, attributes: &Value, mut payload: Value) -> Option<Event> {
    payload["object_kind"] = kind.into();
    payload["object_attributes"] = attributes.clone();
    payload["user"] = json!({"id": 7, "username": "ada"});
    payload["project"] = json!({"path_with_namespace": "acme/shop"});
    deliver(GitLab, "A Hook", &payload).unwrap()
}

#[test]
fn gitlab_reports_only_labels_that_were_added() {
    let labelled = Some(Event::Labelled { issue: 3, labels: vec!["b".into()], sender: ada() });
    let both = json!([{"title": "a"}, {"title": "b"}]);
    let change = |previous: &Value, current: &Value| json!({"labels": current, "changes": {"labels": {"previous": previous, "current": current}}});
    let update = json!({"iid": 3, "action": "update"});
    assert_eq!(from_gitlab("issue", &update, change(&json!([{"title": "a"}]), &both)), labelled);
    assert_eq!(from_gitlab("issue", &update, change(&both, &json!([{"title": "a"}]))), None);
    assert_eq!(from_gitlab("issue", &update, json!({"labels": both, "changes": {}})), None);
    let open = json!({"iid": 3, "action": "open"});
    assert_eq!(from_gitlab("issue", &open, json!({"labels": [{"title": "b"}]})), labelled);
    let confidential = json!({"iid": 3, "action": "open", "confidential": true});
    assert_eq!(from_gitlab("issue", &confidential, json!({"labels": both})), None);
}

#[test]
fn gitlabs_merge_requests_and_new_public_notes_give_events() {
    let open = json!({"iid": 4, "action": "open", "last_commit": {"id": "abc"}});
    assert_eq!(
        from_gitlab("merge_request", &open, json!({})),
        Some(Event::PullRequestOpened { number: 4, head_commit: "abc".into(), sender: ada() })
    );
    let note = json!({
        "id": 5, "note": "Hi", "noteable_type": "MergeRequest", "action": "create", "system": false,
        "position": {"new_path": "cart.py", "old_path": "cart.py", "new_line": 2, "old_line": null},
    });
    let about = || json!({"merge_request": {"iid": 4}});
    let mut comment = Comment::new("5", ada(), "Hi");
    (comment.path, comment.line) = (Some("cart.py".into()), Some(2));
    let expected = Event::Commented { subject: Subject::PullRequest(4), comment };
    assert_eq!(from_gitlab("note", &note, about()), Some(expected));
    for (field, value) in [
        ("action", json!("update")),
        ("system", json!(true)),
        ("internal", json!(true)),
        ("noteable_type", json!("Commit")),
    ] {
        let mut other = note.clone();
        other[field] = value;
        assert_eq!(from_gitlab("note", &other, about()), None, "{field}");
    }
}
