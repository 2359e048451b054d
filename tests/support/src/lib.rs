//! What wink's own tests need from the machine: other programs, a Redis server and a Gitea.

#[cfg(unix)]
mod gitea;
mod program;
mod redis;

#[cfg(unix)]
pub use gitea::GiteaServer;
pub use program::require_program;
pub use redis::RedisServer;
