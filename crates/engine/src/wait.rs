//! Carries out a step that waits: polls AWS until a milestone is reached.

use std::time::Duration;

use slackwater_plan::Step;
use slackwater_plan::write::{Milestone, Progress, Receipt};
use tokio::time::{Instant, sleep};

use crate::round::{Round, Setback};
use crate::{Cause, Failure};

/// How long a step keeps polling before the plan is checked against AWS again.
const PATIENCE: Duration = Duration::from_secs(180);
/// What takes minutes is looked at only on every so many beats, once the first few have passed.
const SLOW_BEATS: u32 = 5;

impl Round<'_> {
    pub async fn wait(&self, step: &Step, milestone: &Milestone) -> Result<Receipt, Setback> {
        let mut started = Instant::now();
        let query = milestone.query();
        let timing = self.engine.memory.timing();
        let is_past_limit = |started: Instant| {
            milestone
                .limit()
                .is_some_and(|limit| started.elapsed() >= limit)
        };
        let mut dwell = milestone.dwell();
        while started.elapsed() < PATIENCE {
            let answer = self.engine.read(&query).await;
            match answer.map(|seen| milestone.progress(&seen)) {
                Ok(Progress::Reached(receipt)) => match dwell.take() {
                    // One more look afterwards shows that it has held.
                    Some(dwell) => {
                        sleep(dwell).await;
                        started += dwell;
                        continue;
                    }
                    None => return Ok(receipt),
                },
                Ok(Progress::NotYet) if is_past_limit(started) => return Ok(Receipt::default()),
                Ok(Progress::NotYet) => {}
                Ok(Progress::Missed(reason)) => {
                    self.report_delay(step, &reason);
                    return Err(Setback::Replan);
                }
                Err(error) if error.class.needs_a_person() => {
                    return Err(Setback::Failed(Failure::of(step, Cause::Aws(error))));
                }
                Err(error) => self.report_delay(step, &error.to_string()),
            }
            let is_patient = milestone.is_slow() && started.elapsed() >= timing.poll * SLOW_BEATS;
            let beat = if is_patient {
                timing.poll * SLOW_BEATS
            } else {
                timing.poll
            };
            sleep(timing.until_next_beat(beat)).await;
        }
        Err(Setback::Replan)
    }
}
