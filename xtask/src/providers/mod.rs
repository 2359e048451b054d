//! The adapters against other people's software: real servers, and the official SDKs.

pub(crate) mod catalogue;
pub(crate) mod hosted;
mod litellm;
pub(crate) mod live;
pub(crate) mod requests;
