//! The playbooks and rules that wink ships.

pub(crate) const INDEX_PATH: &str = "rules/index.json";
pub(crate) const INDEX: &str = include_str!("../../stock/rules/index.json");

pub(crate) const PLAYBOOKS: [(&str, &str); 6] = [
    ("bug-fix", include_str!("../../stock/playbooks/bug-fix.md")),
    ("code-change", include_str!("../../stock/playbooks/code-change.md")),
    ("docs", include_str!("../../stock/playbooks/docs.md")),
    ("release", include_str!("../../stock/playbooks/release.md")),
    ("research", include_str!("../../stock/playbooks/research.md")),
    ("review", include_str!("../../stock/playbooks/review.md")),
];
