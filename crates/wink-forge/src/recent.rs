//! Asking a forge for the events that its webhooks would have given.
//!
//! The time at which an issue was last updated only says where to look. Whether something gives an
//! event depends on the time at which it was itself created. All times are compared in whole seconds,
//! since GitHub and Gitea keep no more.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};

use crate::ForgeKind::{GitHub, GitLab, Gitea};
use crate::{Comment, Event, Forge, ForgeError, Issue, PullRequest, Subject, User};
use crate::{gitea, github, gitlab};

impl Forge {
    /// The events of open issues and pull requests from `since` on, oldest first. Use it to catch up,
    /// since a forge does not repeat a webhook that found no server.
    ///
    /// ```no_run
    /// use std::time::{Duration, SystemTime};
    ///
    /// # async fn catch_up(forge: wink_forge::Forge) -> Result<(), wink_forge::ForgeError> {
    /// for event in forge.events_since(SystemTime::now() - Duration::from_mins(5)).await? {
    ///     println!("{event:?}");
    /// }
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// `since` is rounded down to a whole second, and is compared with the forge's clock. So let
    /// successive calls overlap, and act once for each id.
    ///
    /// The events are those of [`read_webhook`](Self::read_webhook), with the same ids, but show the
    /// present state: a comment has its latest text, and a pull request its latest commit. Each
    /// [`Event::Labelled`] has one label, which was added since then and is still on the issue.
    ///
    /// If nothing has been updated, it makes one request, or two on GitLab.
    ///
    /// # Errors
    ///
    /// Fails if the forge cannot be reached, refuses, or gives an answer that is malformed or too
    /// large. It never gives only some of the events.
    pub async fn events_since(&self, since: SystemTime) -> Result<Vec<Event>, ForgeError> {
        let mut recent = Recent { since: since.into(), events: Vec::new() };
        match self.kind() {
            GitHub => github::recent::read(&self.api, &mut recent).await?,
            GitLab => gitlab::recent::read(&self.api, &mut recent).await?,
            Gitea => gitea::recent::read(&self.api, &mut recent).await?,
        }
        recent.events.sort_by_key(|(time, _)| *time);
        Ok(recent.events.into_iter().map(|(_, event)| event).collect())
    }
}

/// Whole seconds since 1970. It is read from RFC 3339, with any offset and any fraction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(i64);

impl Time {
    pub(crate) fn minus_seconds(self, seconds: i64) -> Self {
        Self(self.0.saturating_sub(seconds))
    }

    /// The value for a filter on "updated after", in UTC. It is one second early, so that it does not
    /// matter whether the forge includes the bound.
    pub(crate) fn as_filter(self) -> String {
        let time = Timestamp::from_second(self.minus_seconds(1).0.max(0));
        time.unwrap_or(Timestamp::MAX).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self(seconds.try_into().unwrap_or(i64::MAX))
    }
}

impl From<Time> for SystemTime {
    fn from(Time(seconds): Time) -> Self {
        UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let time: Timestamp =
            text.parse().map_err(|_| de::Error::custom(format!("{text:?} is not a time")))?;
        Ok(Self(time.as_second()))
    }
}

/// An item of a forge's list, with the time at which it was created.
#[derive(Deserialize)]
pub(crate) struct Dated<T> {
    pub(crate) created_at: Time,
    #[serde(flatten)]
    pub(crate) item: T,
}

/// The events found so far. Each `add` method ignores what is older than `since`.
pub(crate) struct Recent {
    pub(crate) since: Time,
    events: Vec<(Time, Event)>,
}

impl Recent {
    pub(crate) fn add(&mut self, time: Time, event: Event) {
        if time >= self.since {
            self.events.push((time, event));
        }
    }

    /// Also ignores a label that the issue no longer has.
    pub(crate) fn add_label(&mut self, time: Time, issue: &Issue, added: Option<(String, User)>) {
        if let Some((label, sender)) = added.filter(|(label, _)| issue.labels.contains(label)) {
            self.add(time, Event::Labelled { issue: issue.number, labels: vec![label], sender });
        }
    }

    pub(crate) fn add_opening(&mut self, time: Time, pull: PullRequest) {
        let PullRequest { number, head_commit, author: sender, .. } = pull;
        self.add(time, Event::PullRequestOpened { number, head_commit, sender });
    }

    pub(crate) fn add_comment(&mut self, time: Time, subject: Subject, comment: Comment) {
        self.add(time, Event::Commented { subject, comment });
    }
}

/// `items` in the order of their numbers, each once. A list that grows while its pages are read repeats
/// some of them.
pub(crate) fn distinct<T>(mut items: Vec<Dated<T>>, number: impl Fn(&T) -> u64) -> Vec<Dated<T>> {
    items.sort_by_key(|it| number(&it.item));
    items.dedup_by_key(|it| number(&it.item));
    items
}
