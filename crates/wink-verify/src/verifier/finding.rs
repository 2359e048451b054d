//! What one check found, and its status once it is known whether the check is required.

use crate::words::tail;
use wink_internal::redact::shapes::redact;

use crate::{CheckKind, CheckResult, CheckStatus, FailureType};

#[derive(Default)]
pub(super) struct Finding {
    evidence: String,
    /// Why it did not pass, and what to do about that.
    fault: Option<(FailureType, String)>,
    pub(super) exit_code: Option<i32>,
    pub(super) failed_setup: Option<String>,
    /// What its command wrote, without secrets.
    output: String,
}

impl Finding {
    pub(super) fn holds(evidence: impl Into<String>) -> Self {
        Self { evidence: evidence.into(), ..Self::default() }
    }

    pub(super) fn fault(
        why: FailureType,
        evidence: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { fault: Some((why, remedy.into())), ..Self::holds(evidence) }
    }

    /// Adds `notes` to the evidence of a fault.
    pub(super) fn noting(mut self, notes: &[String]) -> Self {
        for note in notes.iter().filter(|_| self.fault.is_some()) {
            self.evidence.extend([" ", note]);
        }
        self
    }

    /// Adds about the last `bytes` of `output`. Secrets go first, so that the cut splits none.
    pub(super) fn with_output(self, output: &str, bytes: usize) -> Self {
        Self { output: tail(redact(output).trim_end(), bytes), ..self }
    }

    /// `subject` is the check's command or target.
    pub(super) fn result(
        self,
        kind: CheckKind,
        name: &str,
        subject: Option<&str>,
        required: bool,
    ) -> CheckResult {
        let (failure_type, remedy) = self.fault.unzip();
        let status = match failure_type {
            None => CheckStatus::Pass,
            Some(FailureType::CommandFailed | FailureType::ManualFailed) => CheckStatus::Fail,
            Some(_) if required => CheckStatus::Blocked,
            Some(_) => CheckStatus::Skipped,
        };
        let subject = |of| subject.filter(|_| kind == of).map(redact);
        let mut evidence = redact(&self.evidence).replace(['\r', '\n'], " ");
        if !self.output.is_empty() {
            evidence.extend(["\n", &self.output]);
        }
        CheckResult {
            name: redact(name),
            kind,
            status,
            required,
            evidence,
            command: subject(CheckKind::Command),
            target: subject(CheckKind::Manual),
            exit_code: self.exit_code,
            failed_setup: self.failed_setup.as_deref().map(redact),
            failure_type,
            next_action: remedy.as_deref().map(redact),
        }
    }
}
