//! Tests of the shared vocabulary.
#![cfg(test)]

use std::time::Duration;

use serde_json::json;
use wink_core::{Content, Digest, History, Image, Message, Part, RunId, Timestamp, Usage};

#[test]
fn a_digest_is_sha256_in_lowercase_hex() {
    let text = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(Digest::of("abc").to_string(), text);
    assert_eq!(text.parse(), Ok(Digest::of("abc")));
    assert!("ba78".parse::<Digest>().is_err());
}

#[test]
fn a_json_digest_ignores_key_order_at_any_depth() {
    let digest = Digest::of_json(json!({"b": [{"y": 1, "x": 2}], "a": null}));
    assert_eq!(digest, Digest::of(r#"{"a":null,"b":[{"x":2,"y":1}]}"#));
}

#[test]
fn run_ids_are_safe_as_file_names_and_shell_words() {
    for bad in ["", "-rf", "..", "a/b", "a b", "é", &"a".repeat(129)] {
        assert!(bad.parse::<RunId>().is_err(), "{bad}");
    }
    let id = RunId::random().unwrap();
    assert_eq!(id.as_str().parse(), Ok(id.clone()));
    assert_ne!(id, RunId::random().unwrap());
}

#[test]
fn sums_of_tokens_and_time_saturate() {
    let mut usage = Usage::new(u64::MAX, 1);
    usage += Usage::new(5, 2);
    assert_eq!((usage.output_tokens, usage.total()), (3, u64::MAX));
    assert_eq!((Timestamp::from_millis(7) + Duration::MAX).as_millis(), u64::MAX);
    assert_eq!(Timestamp::from_millis(1).since(Timestamp::from_millis(2)), Duration::ZERO);
}

#[test]
fn the_text_of_content_skips_images() {
    let image = Part::Image(Image::new("image/png", "AA=="));
    let content = Content::from_iter([Part::Text("a".into()), image, Part::Text("b".into())]);
    assert_eq!(content.text(), "a\n\nb");
}

#[test]
fn a_cloned_history_does_not_inherit_an_encoding() {
    let mut history = History::new("Be brief.");
    history.push(Message::user("Hello."));
    history.keep_encoded(Box::new(1_u8));
    assert_eq!(history.clone().take_encoded::<u8>(), None);
    assert_eq!(history.take_encoded::<u8>(), Some(Box::new(1)));
}
