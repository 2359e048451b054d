//! Refusing a run that needs more than its vendor guarantees.

use wink_runtime::SessionConfig;

use crate::Capability;
use crate::kind::ToolKind;
use crate::programs::Settings;

/// The longest name of a tool that providers take.
const MAX_NAME_BYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PreflightError {
    #[error(
        "`{vendor}` cannot offer `{tool}`, as its name is one of the program's own, or too long \
         with the program's prefix: rename it"
    )]
    ToolName { vendor: String, tool: String },
    #[error("`domains` cannot hold for unconfined commands: remove one")]
    DomainsUnconfined,
    #[error("{}", describe(.vendor, .needs))]
    Capabilities { vendor: String, needs: Vec<Need> },
}

/// A capability that a run needs, the setting or tool that needs it, and how to do without.
#[derive(Debug)]
pub(crate) struct Need {
    capability: Capability,
    by: &'static str,
    remedy: &'static str,
}

fn describe(vendor: &str, needs: &[Need]) -> String {
    let lines = needs.iter().map(|Need { capability, by, remedy }| {
        format!("`{vendor}` lacks the capability `{capability}`, which `{by}` needs: {remedy}")
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn check(vendor: &Settings, config: &SessionConfig<'_>) -> Result<(), PreflightError> {
    let prefix = vendor.program.tool_prefix.unwrap_or_default();
    let is_unusable = |name: &&str| {
        vendor.program.reserved.contains(name) || prefix.len() + name.len() > MAX_NAME_BYTES
    };
    if let Some(tool) = config.tools.iter().map(|(spec, _)| spec.name()).find(is_unusable) {
        return Err(PreflightError::ToolName { vendor: vendor.name.clone(), tool: tool.into() });
    }

    let mut needs = Vec::new();
    let mut need = |capability, by, remedy| {
        if !vendor.program.capabilities.contains(&capability) {
            needs.push(Need { capability, by, remedy });
        }
    };
    let budgets = [
        ("max_input_tokens", config.limits.max_input_tokens.is_some()),
        ("max_output_tokens", config.limits.max_output_tokens.is_some()),
        ("max_total_tokens", config.limits.max_total_tokens.is_some()),
        ("max_cost_usd", config.limits.max_cost_usd.is_some()),
        ("max_cost_usd_per_day", config.limits.max_cost_usd_per_day.is_some()),
    ];
    if let Some((limit, _)) = budgets.into_iter().find(|(_, is_set)| *is_set) {
        need(Capability::Budgets, limit, "use `max_steps` or `deadline_seconds` instead");
    }
    if config.guarded.contains(&ToolKind::Read.tool()) {
        let remedy = "drop the policy on it, or use the suite `files:read` instead";
        need(Capability::GatedReads, ToolKind::Read.tool(), remedy);
    }
    if ToolKind::all_in(config).contains(&ToolKind::Execute) {
        let commands = &vendor.commands;
        if !commands.is_unconfined {
            let remedy = "use the `shell` suite instead, or make the sandbox `unconfined`";
            need(Capability::Sandbox, ToolKind::Execute.tool(), remedy);
        }
        if !commands.domains.is_empty() {
            if commands.is_unconfined {
                return Err(PreflightError::DomainsUnconfined);
            }
            need(Capability::Domains, "domains", "allow the whole network, or none");
        }
    }
    if needs.is_empty() {
        return Ok(());
    }
    Err(PreflightError::Capabilities { vendor: vendor.name.clone(), needs })
}
