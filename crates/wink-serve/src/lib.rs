//! Runs agents from webhooks, schedules and an HTTP API, and delivers what they make.
//!
//! A [`Server`] is a [router](Server::router), and the [work](Server::run) behind it. Every step from a
//! trigger to a pull request is a message in the store's queues, so a server may be killed at any
//! instant, and several may share one store.
//!
//! ```no_run
//! use wink_launch::Launcher;
//! use wink_mailbox::Backend;
//! use wink_serve::{Config, Role, Server, Tokens};
//!
//! # async fn example(backend: Backend) -> Result<(), Box<dyn std::error::Error>> {
//! let token = Tokens::new(backend.store.clone()).create("ops", Role::Operator).await?;
//! let server = Server::builder(Launcher::new(backend), Config::read("serve.toml")?).build()?;
//!
//! let app = axum::Router::new().nest("/wink/", server.router());
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! tokio::spawn(async { axum::serve(listener, app).await });
//! server.run(std::future::pending()).await?;
//! # Ok(())
//! # }
//! ```

mod api;
mod builder;
mod config;
mod context;
mod error;
mod jobs;
mod notices;
mod server;
mod tasks;
mod tokens;

pub use builder::ServerBuilder;
pub use config::Config;
pub use error::ServeError;
pub use jobs::{Trigger, Triggered};
pub use server::Server;
pub use tokens::{Role, Token, Tokens};

type Result<T, E = ServeError> = std::result::Result<T, E>;
