//! The pages that are built into the binary, in the order in which to read them.
//!
//! They are read through links in this crate's folder, which `cargo package` follows.

use serde::Serialize;

/// How the name of each spec begins, so that none hides a page of the manual.
pub(super) const SPEC_PREFIX: &str = "specs/";

macro_rules! pages {
    ($part:ident, $prefix:literal, $folder:literal, $extension:literal: $($name:literal)*) => {
        &[$(Page {
            name: concat!($prefix, $name),
            part: Part::$part,
            text: include_str!(concat!("../../../", $folder, "/", $name, $extension)),
        }),*]
    };
}

const PAGES: &[&[Page]] = &[
    pages!(Guides, "", "manual", ".md": "tutorial"),
    pages!(Guides, "", "manual/guides", ".md":
        "fix-a-bug" "review-in-ci" "nightly-agent" "first-eval" "first-flow" "embedding" "ollama"
        "untrusted-code" "deployment"
    ),
    pages!(Concepts, "", "manual/concepts", ".md":
        "prompts" "tools" "state" "guardrails" "approvals" "mcp" "flows" "runs" "durability" "workspace"
        "shell" "models" "harnesses" "spending" "security" "contracts" "proofs" "playbooks" "evals"
        "overrides" "optimizers" "viewer" "serve" "delivery" "workers" "stores"
    ),
    pages!(Reference, "", "manual", ".md": "troubleshooting" "glossary"),
    pages!(Reference, "", "manual/reference", ".md":
        "cli" "flags" "agent-file" "keys" "http-api" "journal" "telemetry" "log-events" "from-python"
    ),
    pages!(Project, "", "manual", ".md": "architecture" "performance" "compatibility" "development"),
    &[Page {
        name: "changelog",
        part: Part::Changelog,
        text: include_str!("../../../CHANGELOG.md"),
    }],
    pages!(Specs, "specs/", "specs", ".md":
        "adapters" "cli" "delivery" "disclosure" "durability" "evals" "evaluate" "flow" "forges"
        "guardrails" "harness" "journal" "macros" "mailbox" "mcp-client" "mcp-server" "overrides"
        "people" "postgres" "prompt" "proofs" "redis" "release" "resources" "runtime" "serve" "session"
        "shell" "skills" "spending" "stores" "telemetry" "tools" "verify" "viewer" "worker" "workspace"
    ),
    pages!(Specs, "specs/", "specs", "": "Mailbox.tla" "Mailbox.cfg" "Worker.tla" "Worker.cfg"),
];

/// A part of the documentation. Its name is its heading in the list of pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Guides,
    Concepts,
    Reference,
    Project,
    Changelog,
    Specs,
}

#[derive(Serialize)]
pub(super) struct Page {
    #[serde(rename = "page")]
    pub(super) name: &'static str,
    #[serde(skip)]
    pub(super) part: Part,
    pub(super) text: &'static str,
}

impl Page {
    pub(super) fn all() -> impl Iterator<Item = &'static Self> {
        PAGES.iter().copied().flatten()
    }

    pub(super) fn title(&self) -> &'static str {
        self.sections()[0].0
    }

    /// Each heading with the lines under it. The first is the page's title.
    pub(super) fn sections(&self) -> Vec<(&'static str, Vec<&'static str>)> {
        match self.name.rsplit_once('.') {
            Some((_, "tla")) => return vec![("A TLA+ model", self.text.lines().collect())],
            Some(_) => return vec![("Its constants and invariants", self.text.lines().collect())],
            None => {}
        }
        let mut sections = Vec::<(_, Vec<_>)>::new();
        let mut is_code = false;
        for line in self.text.lines() {
            is_code ^= line.starts_with("```");
            match sections.last_mut() {
                Some((_, lines)) if is_code || !line.starts_with('#') => lines.push(line),
                _ => sections.push((line.trim_start_matches(['#', ' ']), Vec::new())),
            }
        }
        sections
    }
}
