//! The `[harness]` table, and what else of a file bears on a vendor's program.

use std::collections::BTreeMap;

use serde::Deserialize;
use wink_harness::VendorBuilder;

use super::FileError;
use super::format::{Document, Seconds};
use super::source::Source;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a `[harness]` table")]
pub(super) struct Harness {
    env: BTreeMap<String, String>,
    pass_env: Vec<String>,
    pub(super) domains: Vec<String>,
    idle_seconds: Option<Seconds>,
}

pub(super) fn apply(
    mut vendor: VendorBuilder,
    document: &Document,
    source: &Source,
) -> Result<VendorBuilder, FileError> {
    let table = &document.harness;
    if let Some(name) = document.settings.api_key_variable() {
        vendor = vendor.api_key_env(name);
    }
    vendor = table.pass_env.iter().fold(vendor, |vendor, name| vendor.pass_env(name));
    vendor = table.env.iter().fold(vendor, |vendor, (name, value)| vendor.env(name, value));
    if let Some(idle) = table.idle_seconds {
        vendor = vendor.idle_timeout(idle.0);
    }
    if let Some(skills) = super::outline::skills(document, source)? {
        vendor = vendor.skills(skills);
    }
    let sandbox = &document.sandbox;
    vendor = sandbox.shown_paths(source).fold(vendor, VendorBuilder::readable);
    Ok(vendor.network(sandbox.network).unconfined(sandbox.is_unconfined()).domains(&table.domains))
}
