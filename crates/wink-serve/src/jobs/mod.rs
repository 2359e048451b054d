//! Jobs: what starts a run, and what becomes of its result.

mod delivery;
mod event;
mod follow_up;
mod job;
mod label;
mod poll;
mod repository;
mod runs;
mod schedule;
mod start;
mod tick;
mod turn;
mod wording;

pub(crate) use self::delivery::{APPROVAL, Delivery};
pub(crate) use self::event::JobEvent;
pub(crate) use self::job::Job;
pub(crate) use self::label::JobLabel;
pub(crate) use self::poll::Poll;
pub(crate) use self::repository::Repository;
pub(crate) use self::runs::{MESSAGE_LABEL, latest_run};
pub(crate) use self::schedule::keep_schedules;
pub(crate) use self::start::start_by_hand;
pub use self::start::{Trigger, Triggered};
pub(crate) use self::tick::{LatestTick, tick};
pub(crate) use self::turn::next_turn;
pub(crate) use self::wording::shortened;
