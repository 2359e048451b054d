//! Tasks that wait to hear that something may have changed. The payload of a published message is
//! its topic. A signal carries no facts: whoever gets one looks again.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::watch;

#[derive(Debug, Default)]
pub(crate) struct Signals {
    topics: DashMap<String, watch::Sender<()>>,
    /// Notified when a connection ends.
    #[cfg(feature = "redis")]
    pub(crate) lost: tokio::sync::Notify,
}

/// Hears the signals of one topic, from when it was made.
#[derive(Debug)]
pub struct Listener {
    signals: Arc<Signals>,
    topic: String,
    /// Taken only as it is dropped.
    heard: Option<watch::Receiver<()>>,
}

impl Signals {
    pub(crate) fn listen(self: &Arc<Self>, topic: &str) -> Listener {
        let heard = Some(self.topics.entry(topic.to_owned()).or_default().subscribe());
        Listener { signals: Arc::clone(self), topic: topic.to_owned(), heard }
    }

    pub(crate) fn is_heard(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
    }

    pub(crate) fn raise(&self, topic: &str) {
        if let Some(sender) = self.topics.get(topic) {
            sender.send_replace(());
        }
    }

    /// For when messages may have been missed.
    pub(crate) fn raise_all(&self) {
        self.topics.iter().for_each(|sender| sender.send_replace(()));
    }
}

impl Listener {
    /// Completes once there has been a signal since it last did.
    pub async fn next(&mut self) {
        if let Some(heard) = &mut self.heard {
            _ = heard.changed().await;
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.heard = None;
        self.signals.topics.remove_if(&self.topic, |_, sender| sender.is_closed());
    }
}
