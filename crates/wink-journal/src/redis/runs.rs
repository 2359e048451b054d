//! Finding a run's home, and calling `journal.lua` there.

use redis::{FromRedisValue, ToRedisArgs, Value};
use wink_core::RunId;

use super::link::{Link, Script};
use crate::{Listing, Result, StoreError};

static JOURNAL: Script = Script::new(include_str!("journal.lua"));

/// For an operation without arguments.
pub(super) const NOTHING: &Option<u8> = &None;

#[derive(Clone, Debug)]
pub(super) struct Runs(pub(super) Link);

/// `FAMILY BRANCH`: the id whose hash has a run, and its branch there. Empty if it is not known.
#[derive(Clone, Default)]
pub(super) struct RunLocation(pub(super) String);

impl RunLocation {
    pub(super) fn new(family: &str, branch: &str) -> Self {
        Self(format!("{family} {branch}"))
    }

    pub(super) fn family(&self) -> Option<&str> {
        Some(self.0.split_once(' ')?.0)
    }

    pub(super) fn branch(&self) -> &str {
        self.0.split_once(' ').map_or("", |(_, branch)| branch)
    }
}

/// What the script says.
pub(super) struct Answer {
    pub(super) status: String,
    /// Where the run is, or where it was if it is missing and its id has not been freed.
    pub(super) home: RunLocation,
    pub(super) value: Value,
}

impl Runs {
    /// Does `operation` on the hash of the id `on`.
    pub(super) async fn call(
        &self,
        on: &str,
        operation: &str,
        (run, home): (&RunId, &RunLocation),
        args: &(impl ToRedisArgs + Sync),
    ) -> Result<Answer> {
        let keys = [self.0.key(format_args!("run:{on}"))];
        let args = (operation, self.0.channel(), run.as_str(), &home.0, args);
        let answer = self.0.run(&JOURNAL, &keys, &args).await;
        let (status, home, value) = answer?;
        Ok(Answer { status, home: RunLocation(home), value })
    }

    /// Does `operation` on the run at `home`, or wherever it is if that is not known.
    pub(super) async fn visit(
        &self,
        operation: &str,
        (run, home): (&RunId, &RunLocation),
        args: &(impl ToRedisArgs + Sync),
    ) -> Result<Answer> {
        let family = home.family().unwrap_or(run.as_str());
        let answer = self.call(family, operation, (run, home), args).await?;
        match answer.home.family().filter(|_| answer.status == "elsewhere") {
            Some(family) => self.call(family, operation, (run, &answer.home), args).await,
            None => Ok(answer),
        }
    }

    /// The value of `operation` on `run`.
    pub(super) async fn ask<T: FromRedisValue>(
        &self,
        operation: &str,
        run: &RunId,
        args: &(impl ToRedisArgs + Sync),
    ) -> Result<T> {
        self.accept(run, self.visit(operation, (run, &RunLocation::default()), args).await?)
    }

    /// The value of an answer about `run`, or its refusal.
    pub(super) fn accept<T: FromRedisValue>(&self, run: &RunId, answer: Answer) -> Result<T> {
        let refuse = match answer.status.as_str() {
            "ok" => return self.0.parse(answer.value).map_err(StoreError::from),
            "exists" => StoreError::Exists,
            "missing" | "no parent" => StoreError::NotFound,
            "fenced" => StoreError::Fenced,
            "held" => StoreError::Held,
            "too short" => {
                let length = self.0.parse(answer.value)?;
                return Err(StoreError::TooShort(run.clone(), length));
            }
            _ => return Err(self.damaged(run, "its state")),
        };
        Err(refuse(run.clone()))
    }

    /// The home that the id `run` names, and the run if it is there.
    pub(super) async fn find(&self, run: &RunId) -> Result<(RunLocation, Option<Listing>)> {
        let answer = self.visit("show", (run, &RunLocation::default()), NOTHING).await?;
        let home = answer.home.clone();
        if answer.status == "missing" {
            return Ok((home, None));
        }
        let (summary, parent, is_held): (Option<String>, String, bool) =
            self.accept(run, answer)?;
        let summary = summary.and_then(|json| serde_json::value::RawValue::from_string(json).ok());
        let parent = parent.parse().ok();
        Ok((home, Some(Listing { run: run.clone(), summary, parent, is_held })))
    }

    pub(super) fn damaged(&self, run: &RunId, part: &str) -> StoreError {
        let problem = format!("run `{run}` is damaged: {part} is missing or altered");
        StoreError::Damaged(self.0.explain(problem))
    }
}
