//! What wink's own tests need from the machine: other programs, and a Redis server.

mod program;
mod redis;

pub use program::require_program;
pub use redis::RedisServer;
