//! Makes "done" provable, and learning deliberate.
//!
//! A [`Contract`] says what a task may touch and which checks prove it done. [Enforced](Contract::enforce)
//! on a prompt, it lets a run complete only when those pass on its final files:
//!
//! ```no_run
//! use wink_prompt::{Prompt, Section};
//! use wink_tools::files;
//! use wink_tools::shell::{Bubblewrap, Shell};
//! use wink_verify::{Contract, Memory};
//!
//! let task = Section::new("task", "Task", "Make the tests pass.").tools(files());
//! let prompt = Prompt::builder("ci", "fixer").section(task).section(Memory::new(".wink").section());
//! let contract = Contract::load("contract.json")?;
//! let prompt = contract.enforce(prompt, Shell::new(Bubblewrap::new()))?.build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Prover`] then shows which parts of the change those checks need, and [`Attempts`] lets the
//! contract choose among several tries.
//!
//! What outlasts a run, [`Memory`] and [`Playbooks`], is plain files in a folder such as `.wink`. An
//! agent can only propose a change to them, which a person makes by committing a [`Save`].
//!
//! The formats are those of [Tink](https://github.com/dotoricode/tink-harness), whose "harness" is
//! a playbook here. It needs Unix.

mod applicable;
mod attempts;
mod cast;
mod commit;
mod context;
mod contract;
mod error;
mod evidence;
mod external;
mod files;
mod install;
mod memory;
mod playbooks;
mod proof;
mod save;
mod verification;
mod verifier;
mod words;

pub use applicable::check_applicable;
pub use attempts::{Attempts, AttemptsError};
pub use cast::{Alternative, Answer, Draft, ProjectCommands};
pub use commit::{commit_message, forbidden_paths};
pub use context::ContextEntry;
pub use contract::{CheckList, CommandCheck, Contract, ManualCheck, Platform, WantedEvidence};
pub use error::VerifyError;
pub use evidence::Evidence;
pub use external::{ContextPolicy, ExternalSource, Sensitivity};
pub use files::{read_json, write_file};
pub use install::{Installed, install};
pub use memory::{Memory, MemoryEntry, MemoryImport, MemoryProposal, MemoryStatus, NotImported};
pub use playbooks::{
    Advice, ContextCost, Playbook, PlaybookReview, PlaybookUsage, Playbooks, Recommendation,
    Selection,
};
pub use proof::{HunkProof, Proof, Prover};
pub use save::Save;
pub use verification::{
    Baseline, CheckKind, CheckResult, CheckStatus, FailureType, Report, Verification,
};
pub use verifier::{Person, Verifier};

type Result<T, E = VerifyError> = std::result::Result<T, E>;
