//! Carries out one step: a write with its token and retries, or a wait.

use std::sync::PoisonError;
use std::time::Duration;

use slackwater_plan::model::Kind;
use slackwater_plan::write::{Milestone, Progress, Receipt, Repeat, Write};
use slackwater_plan::{Line, Operation, Step, names};
use tokio::time::{Instant, sleep};

use crate::memory::identity;
use crate::round::{Round, Setback};
use crate::{Cause, Class, Error, Event, Failure};

/// How long a step keeps trying before the plan is checked against AWS again.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
const WAIT_PATIENCE: Duration = Duration::from_secs(180);

impl Round<'_> {
    pub async fn perform(
        &self,
        step: &Step,
        operation: Option<Operation>,
    ) -> Result<Receipt, Setback> {
        let operation = operation
            .filter(|_| !self.over.is_cancelled())
            .ok_or(Setback::LookAgain)?;
        (self.run.on_event)(Event::Started(step));
        match &operation {
            Operation::Write(write) => self.write(step, write).await,
            Operation::Await(milestone) => self
                .over
                .run_until_cancelled(self.wait(step, milestone))
                .await
                .unwrap_or(Err(Setback::LookAgain)),
        }
    }

    async fn write(&self, step: &Step, write: &Write) -> Result<Receipt, Setback> {
        let (memory, repeat) = (self.engine.memory, write.repeat());
        self.check_worth_trying(step, write)?;
        let token_after = |predecessor: Option<&str>| match &repeat {
            Repeat::Token { seed, replaces } => Some(token(
                seed,
                self.goal.uid(),
                predecessor.or(replaces.as_deref()),
            )),
            _ => None,
        };
        let (started, mut backoff, mut token) =
            (Instant::now(), memory.backoff(), token_after(None));
        loop {
            let error = match self.engine.cloud.write(write, token.as_deref()).await {
                Ok(receipt)
                    if token.is_some()
                        && self.is_spent(write, &receipt)
                        && started.elapsed() < WRITE_PATIENCE =>
                {
                    token = token_after(
                        receipt
                            .id
                            .as_ref()
                            .and_then(|id| id.known())
                            .or(token.as_deref()),
                    );
                    continue;
                }
                Ok(receipt) if receipt.dead => return Err(Setback::LookAgain),
                Ok(receipt) => {
                    memory.wrote(write, &receipt);
                    return Ok(receipt);
                }
                Err(error) => error,
            };
            match (error.class, write) {
                (Class::NotYet, Write::Delete(handle)) if error.is_not_found() => {
                    // Otherwise it may be too new to be found, and only a read can tell.
                    if !self.may_have_deleted(write)
                        && self.snapshot.inventory.find(&handle.id).is_some()
                    {
                        return Err(Setback::LookAgain);
                    }
                    memory.wrote(write, &Receipt::default());
                    return Ok(Receipt::default());
                }
                (Class::TokenMismatch, _)
                    if token
                        .as_deref()
                        .is_some_and(|token| memory.token_is_stale(token)) =>
                {
                    token = token_after(token.as_deref());
                    continue;
                }
                _ => self.judge(step, write, error)?,
            }
            let paused = self.over.run_until_cancelled(sleep(backoff.next())).await;
            if paused.is_none() || started.elapsed() > WRITE_PATIENCE {
                return Err(Setback::LookAgain);
            }
        }
    }

    /// Whether an attempt without an answer explains that a resource is not found. A duplicate VPC gets no such
    /// benefit: were it still there and in use, the cluster would be built twice.
    fn may_have_deleted(&self, write: &Write) -> bool {
        let is_duplicate_vpc =
            write.target().0 == Kind::Vpc && self.snapshot.inventory.vpcs.iter().count() > 1;
        self.engine.memory.doubts(write) && !is_duplicate_vpc
    }

    fn check_worth_trying(&self, step: &Step, write: &Write) -> Result<(), Setback> {
        let memory = self.engine.memory;
        if let Some(failure) = self
            .hopeless
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&identity(write))
        {
            return Err(Setback::Failed(failure.clone()));
        }
        if let Some((times, pause)) = memory.resting(write) {
            let lines = step.lines.iter().map(Line::to_string).collect();
            return Err(self.give_up(
                step,
                write,
                Cause::Flapping {
                    times,
                    lines,
                    pause,
                },
            ));
        }
        if write.repeat() == Repeat::Duplicates && memory.doubts(write) {
            self.delayed(
                step,
                "an earlier attempt got no answer; waiting to see whether it took effect",
            );
            return Err(Setback::LookAgain);
        }
        Ok(())
    }

    /// Whether a token has led back to a resource that cannot be the one wanted.
    fn is_spent(&self, write: &Write, receipt: &Receipt) -> bool {
        let is_known =
            |id| self.snapshot.inventory.find(id).is_some() || self.engine.memory.has_made(id);
        // A live instance is the machine's, whatever has become of its tags.
        receipt.dead
            || !matches!(write, Write::Launch(_)) && receipt.id.as_ref().is_some_and(is_known)
    }

    /// Returns `Ok` if the same call should be made again.
    fn judge(&self, step: &Step, write: &Write, error: Error) -> Result<(), Setback> {
        let memory = self.engine.memory;
        if let (Class::Denied | Class::Quota, Some(permission)) = (error.class, &step.optional) {
            memory.deny(permission);
            return Err(Setback::LookAgain);
        }
        let is_overdue =
            matches!(error.class, Class::NotYet | Class::Conflict) && memory.is_overdue(write);
        if error.class.needs_a_person() || is_overdue {
            return Err(self.give_up(step, write, Cause::Aws(error)));
        }
        if error.class == Class::Blocked && !step.blockers.is_empty() {
            self.delayed(step, &format!("blocked by {}", step.blockers.join(", ")));
        } else if error.class != Class::Throttled {
            self.delayed(step, &error.to_string());
        }
        if error.class == Class::Uncertain {
            memory.doubt(write);
        }
        match error.class {
            Class::Conflict | Class::TokenMismatch => Err(Setback::LookAgain),
            Class::Uncertain if write.repeat() == Repeat::Duplicates => Err(Setback::LookAgain),
            _ => Ok(()),
        }
    }

    fn give_up(&self, step: &Step, write: &Write, cause: Cause) -> Setback {
        let failure = Failure::of(step, cause);
        self.hopeless
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(identity(write), failure.clone());
        Setback::Failed(failure)
    }

    async fn wait(&self, step: &Step, milestone: &Milestone) -> Result<Receipt, Setback> {
        let (started, query) = (Instant::now(), milestone.query());
        while started.elapsed() < WAIT_PATIENCE {
            match self
                .engine
                .read(&query)
                .await
                .map(|seen| milestone.progress(&seen))
            {
                Ok(Progress::Reached(receipt)) => return Ok(receipt),
                Ok(Progress::NotYet)
                    if milestone
                        .limit()
                        .is_some_and(|limit| started.elapsed() >= limit) =>
                {
                    return Ok(Receipt::default());
                }
                Ok(Progress::NotYet) => {}
                Ok(Progress::Missed(reason)) => {
                    self.delayed(step, &reason);
                    break;
                }
                Err(error) if error.class.needs_a_person() => {
                    return Err(Setback::Failed(Failure::of(step, Cause::Aws(error))));
                }
                Err(error) => self.delayed(step, &error.to_string()),
            }
            let timing = self.engine.memory.timing();
            sleep(timing.until_next_beat(timing.poll)).await;
        }
        Err(Setback::LookAgain)
    }

    fn delayed(&self, step: &Step, reason: &str) {
        (self.run.on_event)(Event::Delayed(step, reason));
    }
}

/// Tokens outlive the process, so their derivation must never change.
fn token(seed: &str, uid: Option<&str>, predecessor: Option<&str>) -> String {
    let text = format!(
        "{seed}\n{}\n{}",
        uid.unwrap_or_default(),
        predecessor.unwrap_or_default()
    );
    format!("slackwater-{}", names::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_stable_and_fit_awss_limit() {
        assert_eq!(
            token("nat vpc-1 us-east-1a", None, None),
            "slackwater-0wufkmqq44jm45jsa6bzlg1ba85u"
        );
        assert_ne!(token("a", Some("b"), None), token("a", None, Some("b")));
    }
}
