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
    Flow(Arc<Stages>),
}

/// The engines of a flow file.
pub(crate) struct Stages {
    pub(super) usual: Engine,
    /// Whether that was chosen for all stages, over their own files.
    pub(super) is_forced: bool,
    /// In the order of the definition's stages.
    pub(super) each: Vec<Engine>,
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
            Self::Flow(stages) => stages.usual.name(),
        }
    }

    pub(crate) fn base_url(&self) -> Option<&str> {
        match self {
            Self::Model(model) => Some(model.base_url()),
            Self::Vendor { vendor, .. } => vendor.base_url(),
            Self::Flow(stages) => stages.usual.base_url(),
        }
    }

    pub(super) fn uses_login(&self) -> bool {
        match self {
            Self::Model(_) => false,
            Self::Vendor { uses_login, .. } => *uses_login,
            Self::Flow(stages) => stages.each.iter().any(Self::uses_login),
        }
    }

    pub(super) fn runner(self, store: Arc<dyn Store>) -> Runner {
        match self {
            Self::Model(model) => Runner::new(model, store),
            Self::Vendor { vendor, .. } => Runner::on_harness(vendor, store),
            Self::Flow(stages) => stages.usual.clone().runner(store),
        }
    }
}
