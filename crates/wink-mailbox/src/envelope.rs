//! What a broker tells of its messages.

use serde::Serialize;
use wink_core::Timestamp;

/// Where a message stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It can be received now. So can one whose lease, delay or parking has run out.
    Pending,
    /// It can be received once its delay has passed.
    Delayed,
    /// A receiver has a lease on it.
    InFlight,
    /// It waits to be [woken](crate::Mailbox::wake).
    Parked,
    /// It is a dead letter, and is kept until it is sent again or removed.
    Dead,
}

/// A stored message, with its body as JSON text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Envelope {
    /// Its id, which no other message in its queue has.
    pub id: String,
    /// Its body.
    pub body: String,
    /// The queue for replies to it.
    pub reply_to: Option<String>,
    /// When it was sent, by the broker's clock.
    pub sent_at: Timestamp,
    /// Where it stands.
    pub state: State,
    /// How often it has been delivered. This never falls.
    pub deliveries: u32,
    /// The deliveries that count against it. Each adds one, and some [actions](crate::Action) take
    /// them back.
    pub attempts: u32,
    /// What settles this delivery. Only [`receive`](crate::Broker::receive) gives one.
    #[serde(skip)]
    pub receipt: Option<String>,
    /// Why it last failed, if a receiver said.
    pub error: Option<String>,
    /// When it became a dead letter, if it is one.
    pub died_at: Option<Timestamp>,
}

impl Envelope {
    /// A pending message that has never been delivered.
    pub fn new(id: String, body: String, sent_at: Timestamp) -> Self {
        Self {
            id,
            body,
            reply_to: None,
            sent_at,
            state: State::Pending,
            deliveries: 0,
            attempts: 0,
            receipt: None,
            error: None,
            died_at: None,
        }
    }
}

/// How many messages of a queue are in each [`State`], at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Those that can be received now.
    pub pending: u64,
    /// Those that wait for a delay.
    pub delayed: u64,
    /// Those that are leased.
    pub in_flight: u64,
    /// Those that wait to be woken.
    pub parked: u64,
    /// The dead letters.
    pub dead: u64,
}

impl Counts {
    /// Whether nothing is pending, delayed or in flight.
    pub fn is_drained(&self) -> bool {
        self.pending + self.delayed + self.in_flight == 0
    }
}
