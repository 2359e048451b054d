//! What wink's own tests need from the machine: other programs, and servers of Redis, PostgreSQL and Gitea.

#[cfg(unix)]
mod gitea;
mod postgres;
mod program;
mod redis;
mod server;

#[cfg(unix)]
pub use gitea::GiteaServer;
pub use postgres::{Archiver, PostgresServer, Replication, require_postgres};
pub use program::require_program;
pub use redis::RedisServer;
