//! Follows a run, and can say at any moment what each area is waiting for.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use slackwater_api::conditions::{Holdup, Holdups};
use slackwater_engine::{End, Event};
use slackwater_plan::value::StepId;
use slackwater_plan::{Area, Plan};

#[derive(Debug, Default)]
pub struct Progress {
    remaining: BTreeMap<StepId, Remaining>,
    failures: Holdups,
    stall: Option<String>,
}

#[derive(Debug)]
struct Remaining {
    area: Area,
    title: String,
    started: bool,
    delay: Option<String>,
}

/// The time, as conditions spell it.
pub fn now() -> String {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

impl Progress {
    pub fn of(plan: &Plan) -> Self {
        let mut progress = Self::default();
        progress.follow(&Event::Planned(plan));
        progress
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Planned(plan) => {
                // A step that is planned again is still held up for the same reason.
                let delays: BTreeMap<_, _> = std::mem::take(&mut self.remaining)
                    .into_values()
                    .map(|it| (it.title, it.delay))
                    .collect();
                for step in &plan.steps {
                    let (title, area) = (step.title(), step.area);
                    let delay = delays.get(&title).cloned().flatten();
                    self.remaining.insert(
                        step.id,
                        Remaining {
                            area,
                            title,
                            started: delay.is_some(),
                            delay,
                        },
                    );
                }
                self.failures = plan
                    .problem
                    .iter()
                    .map(|it| (it.area, Holdup::Failed(it.message.clone())))
                    .collect();
                self.stall = None;
            }
            Event::Started(step) => self.update(step.id, |it| it.started = true),
            Event::Finished(step) => drop(self.remaining.remove(&step.id)),
            Event::Delayed(step, reason) => {
                self.update(step.id, |it| it.delay = Some((*reason).to_owned()))
            }
            Event::Failed(step, failure) => drop(
                self.failures
                    .insert(step.area, Holdup::Failed(failure.to_string())),
            ),
            Event::Stalled(reason) => self.stall = Some((*reason).to_owned()),
        }
    }

    /// A failed read belongs to no step, and so to `fallback`.
    pub fn conclude(&mut self, end: &End, fallback: Area) {
        if let (End::Failed(failures), true) = (end, self.failures.is_empty()) {
            self.failures.extend(
                failures
                    .first()
                    .map(|failure| (fallback, Holdup::Failed(failure.to_string()))),
            );
        }
    }

    fn update(&mut self, id: StepId, update: impl FnOnce(&mut Remaining)) {
        self.remaining.get_mut(&id).map(update);
    }

    pub fn holdups(&self) -> Holdups {
        let mut by_urgency: Vec<_> = self.remaining.values().collect();
        by_urgency.sort_by_key(|it| (it.delay.is_none(), !it.started));
        let mut holdups = self.failures.clone();
        for remaining in by_urgency {
            holdups
                .entry(remaining.area)
                .or_insert_with(|| Holdup::Working(remaining.text()));
        }
        holdups
    }

    /// What was going on when the run was stopped.
    pub fn unfinished(&self) -> Vec<String> {
        self.remaining
            .values()
            .filter(|it| it.started)
            .map(Remaining::text)
            .chain(self.stall.clone())
            .collect()
    }
}

impl Remaining {
    fn text(&self) -> String {
        match (&self.delay, self.title.strip_prefix("wait ")) {
            (Some(delay), None) => format!("trying to {}: {delay}", self.title),
            (Some(delay), Some(until)) => format!("waiting {until}: {delay}"),
            (None, Some(until)) => format!("waiting {until}"),
            (None, None) => format!("yet to {}", self.title),
        }
    }
}
