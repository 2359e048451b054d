//! A notice as the body of one of Slack's incoming webhooks.

use serde_json::{Value, json};

use super::Notice;

/// The text may quote a model, so it is a plain-text block, which cannot mention anybody or hide a link.
pub(super) fn message(notice: &Notice) -> Value {
    let text = escaped(&notice.text);
    let mut blocks =
        vec![json!({"type": "section", "text": {"type": "plain_text", "text": notice.text}})];
    blocks.extend(notice.url.iter().map(|url| {
        let link = format!("<{}|Open in wink>", escaped(url));
        json!({"type": "section", "text": {"type": "mrkdwn", "text": link}})
    }));
    // Other chats take only `text`, and some of them find mentions in it.
    let text = text.replace('@', "@\u{200b}");
    let text = notice.url.iter().fold(text, |text, url| format!("{text} <{}>", escaped(url)));
    json!({"text": text, "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
