//! The adapters against other people's software: real servers, and the official SDKs' types.

mod litellm;
pub(crate) mod live;
pub(crate) mod requests;
