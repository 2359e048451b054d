//! Test doubles for wink agents: a [`ScriptedModel`], a [`ScriptedServer`] that serves one over
//! HTTP, and a [`FakeClock`]. For authors of adapters there is [`check_model`], for those of
//! stores [`check_store`] and [`check_spend_store`], and for those of brokers [`check_broker`].
//!
//! None of them needs an async runtime, an outside network or real time. Only [`check_live_model`] asks
//! a real model.

mod broker;
mod clock;
mod conformance;
mod model;
mod recorded;
mod reply;
mod seen;
mod server;
mod spend;
mod store;
mod verdict;

pub use broker::{check_broker, check_broker_sequences, check_fencing_sequences};
pub use clock::FakeClock;
pub use conformance::{LiveSetup, check_live_model, check_model};
pub use model::ScriptedModel;
pub use recorded::RecordedModel;
pub use reply::{calls_reply, text_reply};
pub use seen::SeenRequest;
pub use server::{RawResponse, ScriptedServer, WireRequest};
pub use spend::check_spend_store;
pub use store::check_store;
pub use verdict::ConformanceError;
