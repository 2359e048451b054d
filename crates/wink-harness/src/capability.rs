//! What a vendor guarantees.

/// A guarantee that only some vendors give. Tools, transactions, policies, approvals, completion
/// checks, typed output, step limits and deadlines work on all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display(rename_all = "kebab-case")]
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
