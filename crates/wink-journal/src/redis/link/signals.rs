//! Tasks that wait to hear that something may have changed. The payload of a published message is
//! its topic. A signal carries no facts: whoever gets one looks again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, watch};

use super::lock;

#[derive(Debug, Default)]
pub(super) struct Signals {
    /// Each topic, with how many listen to it.
    topics: Mutex<HashMap<String, (watch::Sender<()>, usize)>>,
    /// Notified when a connection ends.
    pub(super) lost: Notify,
}

/// Hears the signals of one topic, from when it was made.
#[derive(Debug)]
pub struct Listener {
    signals: Arc<Signals>,
    topic: String,
    heard: watch::Receiver<()>,
}

impl Signals {
    pub(super) fn listen(self: &Arc<Self>, topic: &str) -> Listener {
        let mut topics = lock(&self.topics);
        let (sender, listeners) = topics.entry(topic.to_owned()).or_default();
        *listeners += 1;
        Listener { signals: Arc::clone(self), topic: topic.to_owned(), heard: sender.subscribe() }
    }

    pub(super) fn is_heard(&self, topic: &str) -> bool {
        lock(&self.topics).contains_key(topic)
    }

    pub(super) fn raise(&self, topic: &str) {
        if let Some((sender, _)) = lock(&self.topics).get(topic) {
            sender.send_replace(());
        }
    }

    /// For when messages may have been missed.
    pub(super) fn raise_all(&self) {
        lock(&self.topics).values().for_each(|(sender, _)| sender.send_replace(()));
    }
}

impl Listener {
    /// Completes once there has been a signal since it last did.
    pub async fn next(&mut self) {
        _ = self.heard.changed().await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut topics = lock(&self.signals.topics);
        match topics.get_mut(&self.topic) {
            Some((_, listeners @ 2..)) => *listeners -= 1,
            _ => drop(topics.remove(&self.topic)),
        }
    }
}
