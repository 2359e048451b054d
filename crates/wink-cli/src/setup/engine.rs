//! What moves a run: a model in wink's own loop, or a vendor's harness.

use std::sync::Arc;

use wink_agents::Model;
use wink_agents::adapters::HttpModel;
use wink_agents::harness::Vendor;
use wink_agents::journal::Store;
use wink_agents::runtime::{Harness, Runner};

use crate::exit::Failure;

#[derive(Clone)]
pub(crate) enum Engine {
    Model(HttpModel),
    Vendor { vendor: Vendor, uses_login: bool },
}

impl Engine {
    /// Checks only the name: keys, servers and programs are the business of whoever runs it.
    pub(crate) fn check_name(name: &str) -> Result<(), Failure> {
        if !Vendor::recognises(name) {
            HttpModel::builder(name).api_key("unused").build().map_err(super::model::unbuilt)?;
        }
        Ok(())
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Model(model) => model.name(),
            Self::Vendor { vendor, .. } => vendor.name(),
        }
    }

    pub(crate) fn base_url(&self) -> Option<&str> {
        match self {
            Self::Model(model) => Some(model.base_url()),
            Self::Vendor { vendor, .. } => vendor.base_url(),
        }
    }

    pub(super) fn uses_login(&self) -> bool {
        matches!(self, Self::Vendor { uses_login: true, .. })
    }

    pub(super) fn runner(self, store: Arc<dyn Store>) -> Runner {
        match self {
            Self::Model(model) => Runner::new(model, store),
            Self::Vendor { vendor, .. } => Runner::on_harness(vendor, store),
        }
    }
}
