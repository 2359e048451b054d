//! `wink serve`, `wink trigger` and `wink token`.

mod api;
mod config;
mod events;
mod flows;
mod forge;
mod kills;
mod notices;
mod proxy;
mod pull_requests;
mod refusals;
mod schedules;
mod server;
mod triggers;
mod turns;
