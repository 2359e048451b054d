//! One command, with all that it runs on.

use wink_fs::Workspace;

use crate::Domains;
use crate::shell::execute::IsUnwanted;
use crate::shell::output::Outputs;
use crate::shell::{Invocation, Shell};

pub(in crate::shell) struct Call<'a> {
    pub(in crate::shell) shell: &'a Shell,
    pub(in crate::shell) workspace: &'a Workspace,
    pub(in crate::shell) invocation: &'a Invocation,
    /// What it may reach through the proxy, if it has that.
    pub(in crate::shell) domains: Option<Domains>,
    pub(in crate::shell) outputs: &'a Outputs,
    pub(in crate::shell) is_unwanted: IsUnwanted<'a>,
}

impl Call<'_> {
    pub(super) fn is_online(&self) -> bool {
        self.domains.is_some() || self.shell.has_host_network()
    }
}
