//! The viewer: a page that shows runs, and an inbox for approvals.
//!
//! A [`Viewer`] gives two axum routers. The [page](Viewer::page) is static and holds no secret. The
//! [API](Viewer::api) shows everything in the store and checks nobody, so put your own check around it.
//! To rebuild the state and files after a step without the page, use `wink_runtime::Rewind`.
//!
//! ```
//! use axum::extract::Request;
//! use axum::http::StatusCode;
//! use axum::{Router, middleware};
//! use wink_launch::Launcher;
//! use wink_mailbox::Backend;
//! use wink_view::Viewer;
//!
//! # fn is_staff(_: &Request) -> bool { false }
//! async fn staff_only(request: Request) -> Result<Request, StatusCode> {
//!     if is_staff(&request) { Ok(request) } else { Err(StatusCode::UNAUTHORIZED) }
//! }
//!
//! let viewer = Viewer::new(Launcher::new(Backend::in_memory()));
//! let api = viewer.api().route_layer(middleware::map_request(staff_only));
//! let service: Router = Router::new().nest("/wink/", viewer.page().merge(api));
//! ```

mod api;
mod headers;
mod page;
mod viewer;

pub use api::Route;
pub use viewer::Viewer;
