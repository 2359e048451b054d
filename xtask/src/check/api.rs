//! No public item shows a type of another crate, which could break wink's users by changing.

use anyhow::{Context, Result};
use regex::Regex;

use crate::cargo::{EVERYTHING, Workspace};
use crate::process;

/// The crates, beside wink's own, whose types may show.
const STABLE: [&str; 8] =
    ["alloc", "core", "std", "futures_core", "schemars", "serde", "serde_core", "serde_json"];

/// It makes no promises, so it may show anything, and no other crate may show it.
const INTERNAL: &str = "wink_internal";

/// An exception: its whole purpose is to fit into an application's own `tracing` subscriber.
const TRACING_LAYER: &str = "wink_agents::otlp::Otlp::layer";

/// The other exception: these crates give routers to mount in an application's own axum service.
const WITH_ROUTERS: [&str; 2] = ["wink_view::", "wink_serve::"];
const ROUTER: &str = "axum::routing::Router";

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    let mut cargo = workspace.cargo(&["doc", "--no-deps", "--lib", "--quiet"]);
    process::run(cargo.args(EVERYTHING).env("RUSTDOC", workspace.path("xtask/rustdoc-json.sh")))?;
    let docs = workspace.metadata()?.target_directory.join("doc");
    let mut items = Vec::new();
    let names = workspace.published()?.into_iter().map(|package| package.name.replace('-', "_"));
    for name in names.filter(|name| name != INTERNAL) {
        let api = public_api::Builder::from_rustdoc_json(docs.join(format!("{name}.json")));
        let api = api.omit_blanket_impls(true).build();
        let api = api.context("cannot read rustdoc's JSON: use the Rust of `rust-version`")?;
        items.extend(api.items().map(ToString::to_string));
    }
    super::none_of(&problems(&items)?)
}

fn problems(items: &[String]) -> Result<Vec<String>> {
    let path = Regex::new(r"\b([a-z][a-z0-9_]*)(?:::\w+)+")?;
    let is_foreign =
        |name: &&str| *name == INTERNAL || !(name.starts_with("wink_") || STABLE.contains(name));
    let problems = items.iter().filter(|item| !item.contains(TRACING_LAYER)).filter_map(|item| {
        let paths = || path.captures_iter(item).map(|it| it.extract::<1>());
        // An item's own path is the first of wink's in it.
        let own = paths().map(|(path, _)| path).find(|path| path.starts_with("wink_"));
        let may_route = own.is_some_and(|own| WITH_ROUTERS.iter().any(|it| own.starts_with(it)));
        let shown = paths().filter(|(path, _)| !(may_route && *path == ROUTER));
        let name = shown.map(|(_, [name])| name).find(is_foreign)?;
        Some(format!("`{item}` shows the crate {name}: keep it private"))
    });
    Ok(problems.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_or_internal_type_is_refused() {
        let is_refused = |item: &str| !problems(&[item.to_owned()]).unwrap().is_empty();
        assert!(!is_refused("pub fn wink_a::Rule::new(&wink_b::Id) -> core::option::Option<u8>"));
        assert!(is_refused("pub fn wink_a::open() -> rusqlite::Connection"));
        assert!(is_refused("pub fn wink_a::mask() -> wink_internal::redact::Redactor"));
    }

    #[test]
    fn only_the_viewer_and_the_server_may_show_a_router() {
        let is_refused = |item: &str| !problems(&[item.to_owned()]).unwrap().is_empty();
        assert!(!is_refused("pub fn wink_view::Viewer::api(&self) -> axum::routing::Router"));
        assert!(!is_refused("pub fn wink_serve::Server::router(&self) -> axum::routing::Router"));
        assert!(is_refused("pub fn wink_a::mount(wink_view::Viewer) -> axum::routing::Router"));
        assert!(is_refused("pub fn wink_view::Viewer::get() -> axum::routing::MethodRouter"));
    }
}
