//! Follows a run, and can say at any moment what each area is waiting for.

use std::collections::{BTreeMap, BTreeSet};

use slackwater_api::conditions::{AreaState, Unfinished};
use slackwater_engine::{End, Event};
use slackwater_plan::value::StepId;
use slackwater_plan::{Area, Obstacle, Plan};

#[derive(Debug, Default)]
pub(crate) struct StepTracker {
    remaining: BTreeMap<StepId, RemainingStep>,
    failures: BTreeMap<Area, String>,
    obstacles: Vec<Obstacle>,
    stall: Option<String>,
}

#[derive(Debug)]
struct RemainingStep {
    area: Area,
    title: String,
    started: bool,
    delay: Option<String>,
    is_held: bool,
}

impl StepTracker {
    pub fn of(plan: &Plan) -> Self {
        let mut tracker = Self::default();
        tracker.replan(plan);
        tracker
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Planned(plan) => self.replan(plan),
            Event::Started(step) => {
                if let Some(remaining) = self.remaining.get_mut(&step.id) {
                    remaining.started = true;
                }
            }
            Event::Delayed(step, reason) => {
                if let Some(remaining) = self.remaining.get_mut(&step.id) {
                    remaining.delay = Some((*reason).to_owned());
                }
            }
            Event::Finished(step) => {
                self.remaining.remove(&step.id);
            }
            Event::Failed(step, failure) => {
                self.failures.insert(step.area, failure.to_string());
            }
            Event::Stalled(reason) => self.stall = Some((*reason).to_owned()),
        }
    }

    /// These steps wait for approval. They are no news of an object that `is_in_service`.
    pub fn hold(&mut self, held: &BTreeSet<StepId>, is_in_service: bool) {
        self.remaining.retain(|id, step| {
            step.is_held = held.contains(id);
            !(step.is_held && is_in_service)
        });
    }

    /// A failed read belongs to no step, and so to `fallback`.
    pub fn conclude(&mut self, end: &End, fallback: Area) {
        if let End::Failed(failures) = end
            && let Some(failure) = failures.first()
            && self.failures.is_empty()
        {
            self.failures.insert(fallback, failure.to_string());
        }
    }

    /// For each area its failure, else a step that is delayed, else one that has started, else any.
    pub fn unfinished(&self) -> Unfinished {
        let mut unfinished = Unfinished::new();
        for (area, failure) in &self.failures {
            unfinished.insert(*area, AreaState::Failed(failure.clone()));
        }
        add_obstacles(&mut unfinished, &self.obstacles);
        let mut by_urgency: Vec<_> = self.remaining.values().collect();
        by_urgency.sort_by_key(|step| (step.delay.is_none(), !step.started));
        for step in by_urgency {
            unfinished
                .entry(step.area)
                .or_insert_with(|| AreaState::InProgress(step.text()));
        }
        unfinished
    }

    pub fn delayed(&self) -> Vec<String> {
        let delayed = self.remaining.values().filter(|step| step.delay.is_some());
        delayed.map(RemainingStep::text).collect()
    }

    pub fn under_way(&self) -> Vec<String> {
        let started = self.remaining.values().filter(|step| step.started);
        started
            .map(RemainingStep::text)
            .chain(self.stall.clone())
            .collect()
    }

    fn replan(&mut self, plan: &Plan) {
        // A step that is planned again is still delayed for the same reason.
        let earlier = std::mem::take(&mut self.remaining).into_values();
        let delays: BTreeMap<_, _> = earlier
            .filter_map(|step| Some((step.title, step.delay?)))
            .collect();
        for step in &plan.steps {
            let title = step.title();
            let delay = delays.get(&title).cloned();
            self.remaining.insert(
                step.id,
                RemainingStep {
                    area: step.area,
                    title,
                    started: delay.is_some(),
                    delay,
                    is_held: false,
                },
            );
        }
        self.failures.clear();
        if let Some(problem) = &plan.problem {
            self.failures.insert(problem.area, problem.message.clone());
        }
        self.obstacles.clone_from(&plan.obstacles);
        self.stall = None;
    }
}

/// An area that has failed keeps that failure.
pub(crate) fn add_obstacles(unfinished: &mut Unfinished, obstacles: &[Obstacle]) {
    for Obstacle { area, message } in obstacles {
        if !matches!(unfinished.get(area), Some(AreaState::Failed(_))) {
            unfinished.insert(*area, AreaState::Failed(message.clone()));
        }
    }
}

impl RemainingStep {
    fn text(&self) -> String {
        if self.is_held {
            return format!("waiting for approval to {}", self.title);
        }
        match (&self.delay, self.title.strip_prefix("wait ")) {
            (Some(delay), None) => format!("trying to {}: {delay}", self.title),
            (Some(delay), Some(until)) => format!("waiting {until}: {delay}"),
            (None, Some(until)) => format!("waiting {until}"),
            (None, None) => format!("yet to {}", self.title),
        }
    }
}
