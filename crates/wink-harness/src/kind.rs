//! The kinds of a vendor's own tools, each of which policies see as one tool.

use wink_runtime::SessionConfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Read,
    Edit,
    Execute,
}

impl ToolKind {
    pub(crate) const ALL: [Self; 3] = [Self::Read, Self::Edit, Self::Execute];

    pub(crate) fn tool(self) -> &'static str {
        match self {
            Self::Read => "vendor_read",
            Self::Edit => "vendor_edit",
            Self::Execute => "vendor_execute",
        }
    }

    pub(crate) fn of(tool: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.tool() == tool)
    }

    pub(crate) fn all_in(config: &SessionConfig<'_>) -> Vec<Self> {
        config.tools.iter().filter_map(|(spec, _)| Self::of(spec.name())).collect()
    }
}
