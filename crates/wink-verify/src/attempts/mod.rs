//! Several attempts at one task, among which the contract chooses.

mod choice;
mod function;

use wink_core::Effect;
use wink_prompt::{GuardedTool, Tool};
use wink_runtime::{Agent, Runner};

use crate::Prover;
use crate::contract::Judge;

/// Has an agent's runs try their task several times. Each attempt is a child of the run, they share its
/// budget, and the run takes the output, files and deferred calls of one that passes the contract.
///
/// ```
/// use wink_verify::Attempts;
///
/// # async fn example(runner: wink_runtime::Runner, larger: wink_runtime::Runner, fixer: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// // All three at once. A proven patch wins, and then a smaller one.
/// let best_of_three = Attempts::new(3).apply(&fixer)?;
/// // One after another, until one passes: on the small model, then twice on the larger.
/// let escalating = Attempts::new(3).on([runner.clone(), larger]).apply(&fixer)?;
///
/// let outcome = runner.run(&best_of_three, ()).await?;
/// println!("{:?} won", outcome.summary().winner);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Attempts {
    count: u32,
    runners: Vec<Runner>,
}

/// Why an agent cannot make several attempts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttemptsError {
    /// The count is 0, or over [`Attempts::MAX`].
    #[error("give from 1 to {most} attempts, not {0}", most = Attempts::MAX)]
    Count(u32),
    /// Nothing could choose among the attempts.
    #[error(
        "attempts need a contract with a required check, which chooses among them: add `[verify]` \
         with such a contract"
    )]
    NoContract,
    /// The agent is a flow.
    #[error("a flow cannot make attempts: give them to the agent of a stage")]
    Flow,
    /// A tool acts on the outside world.
    #[error(
        "`{0}` acts outside the run, so attempts that lose would act too: give it the effect \
         `deferred`, and only the winner's calls are performed. If it runs commands in the sandbox, \
         take away their network instead"
    )]
    External(String),
}

impl Attempts {
    /// The most attempts that one run can make.
    pub const MAX: u32 = 64;

    /// `count` attempts at once, on the run's own model.
    pub fn new(count: u32) -> Self {
        Self { count, runners: Vec::new() }
    }

    /// Makes the attempts one after another, on the model or harness of each of `runners` in turn. The
    /// last one repeats. The first attempt that passes wins, and each is told what failed before.
    pub fn on(self, runners: impl IntoIterator<Item = Runner>) -> Self {
        Self { runners: runners.into_iter().collect(), ..self }
    }

    /// `agent`, whose runs now make these attempts.
    ///
    /// # Errors
    ///
    /// Fails if it has no [contract](crate::Contract::enforce), or has a tool that acts on the outside
    /// world and is not [deferred](Effect::Deferred).
    pub fn apply<O>(&self, agent: &Agent<O>) -> Result<Agent<O>, AttemptsError> {
        if !(1..=Self::MAX).contains(&self.count) {
            return Err(AttemptsError::Count(self.count));
        }
        if agent.is_flow() {
            return Err(AttemptsError::Flow);
        }
        let prompt = agent.prompt();
        let judge = prompt.completion().find::<Judge>();
        let prover = Prover::of(prompt)
            .filter(|_| judge.is_some_and(|it| it.contract.verification.has_required()))
            .ok_or(AttemptsError::NoContract)?;
        if let Some(tool) = prompt.tools().iter().map(GuardedTool::tool).find(|it| acts(*it)) {
            return Err(AttemptsError::External(tool.spec().name().to_owned()));
        }
        let function = function::Function { attempts: self.clone(), prover };
        Ok(agent.clone().with_attempts_function(function))
    }
}

fn acts(tool: &dyn Tool) -> bool {
    match tool.effect() {
        Effect::ReadOnly | Effect::Transactional | Effect::Delegating | Effect::Deferred => false,
        // It only proposes, and a person decides.
        Effect::Idempotent => tool.spec().name() != crate::memory::TOOL,
        _ => true,
    }
}
