//! What a vendor guarantees, and refusing a run that needs more.

use std::fmt;

use wink_runtime::SessionConfig;

use crate::own::Kind;
use crate::vendor::Settings;

/// The longest name of a tool that providers take.
const MAX_NAME_BYTES: usize = 64;

/// A guarantee that only some vendors give. Tools, transactions, policies, approvals, completion
/// checks, typed output, step limits and deadlines work on all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Capability {
    /// It reports tokens as it goes, so that a limit on tokens or cost can stop it in mid-turn.
    Budgets,
    /// It asks before its own tools read a file, so that a policy can refuse.
    GatedReads,
    /// Its own commands can run in a sandbox that limits their writes and their network.
    Sandbox,
    /// That sandbox can let through some hosts and no others.
    Domains,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Budgets => "budgets",
            Self::GatedReads => "gated-reads",
            Self::Sandbox => "sandbox",
            Self::Domains => "domains",
        })
    }
}

pub(crate) fn check(vendor: &Settings, config: &SessionConfig<'_>) -> Result<(), String> {
    let (limits, commands) = (config.limits, &vendor.commands);
    let prefix = vendor.program.tool_prefix.unwrap_or_default();
    let is_unfit = |name: &&str| {
        vendor.program.reserved.contains(name) || prefix.len() + name.len() > MAX_NAME_BYTES
    };
    if let Some(name) = config.tools.iter().map(|(spec, _)| spec.name()).find(is_unfit) {
        let fault = "its name is one of the program's own, or too long with the program's prefix";
        return Err(format!("`{}` cannot offer `{name}`, as {fault}: rename it", vendor.name));
    }
    let budgets = [
        ("max_input_tokens", limits.max_input_tokens.is_some()),
        ("max_output_tokens", limits.max_output_tokens.is_some()),
        ("max_total_tokens", limits.max_total_tokens.is_some()),
        ("max_cost_usd", limits.max_cost_usd.is_some()),
    ];
    let mut needs = Vec::new();
    if let Some((limit, _)) = budgets.into_iter().find(|(_, is_set)| *is_set) {
        needs.push((Capability::Budgets, limit, "use `max_steps` or `deadline_seconds` instead"));
    }
    if config.guarded.contains(&Kind::Read.tool()) {
        let remedy = "drop the policy on it, or use the suite `files:read` instead";
        needs.push((Capability::GatedReads, Kind::Read.tool(), remedy));
    }
    if Kind::all_in(config).contains(&Kind::Execute) {
        if !commands.is_unconfined {
            let remedy = "use the `shell` suite instead, or make the sandbox `unconfined`";
            needs.push((Capability::Sandbox, Kind::Execute.tool(), remedy));
        }
        if !commands.domains.is_empty() {
            if commands.is_unconfined {
                return Err("`domains` cannot hold for unconfined commands: remove one".to_owned());
            }
            needs.push((Capability::Domains, "domains", "allow the whole network, or none"));
        }
    }
    needs.retain(|(needed, ..)| !vendor.program.capabilities.contains(needed));
    let faults = needs.iter().map(|(needed, by, remedy)| {
        format!("`{}` lacks the capability `{needed}`, which `{by}` needs: {remedy}", vendor.name)
    });
    if needs.is_empty() { Ok(()) } else { Err(faults.collect::<Vec<_>>().join("\n")) }
}
