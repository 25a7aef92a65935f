//! The check that every plan passes before it is shown or run. It knows what is wanted, and nothing of how a planner
//! gets there.
//!
//! Each step is judged in the worlds that it can find when it runs: after the steps that it waits for, with and without
//! the others that take access away. A step is withheld if it [`takes`] what is not ours, [`opens`] what the
//! user did not ask for, or [`cuts`] what works and is still wanted. The rest of the plan goes on.

mod access;
mod api_path;
mod cuts;
mod deletions;
mod dropped;
mod eks;
mod opens;
mod takes;
mod timeline;

use std::collections::BTreeSet;

pub(crate) use access::{Access, BalancerAccess, EndpointWish, GroupAccess, Want};
use timeline::Timeline;

use crate::model::{Inventory, Snapshot};
use crate::ownership::Owner;
use crate::value::{Rule, StepId};
use crate::write::{Ec2Write, Milestone, Write};
use crate::{Notice, Operation, Plan, Step, Withheld};

/// What a plan is for.
pub(crate) enum Purpose {
    /// Its cluster or machine stays in service, with this access.
    Service(Box<Access>),
    /// It goes, so no access is wanted any more.
    Removal,
}

/// Why a step, or one rule of it, is not safe. It completes "withheld, because …".
type Objection = String;

/// What all parts of the check look at.
#[derive(Clone, Copy)]
struct Scene<'a> {
    /// AWS before the first step.
    seen: &'a Inventory,
    owner: &'a Owner<'a>,
    access: &'a Access,
}

pub(crate) fn check(mut plan: Plan, snapshot: &Snapshot, owner: &Owner, purpose: &Purpose) -> Plan {
    let steps = std::mem::take(&mut plan.steps);
    let mut check = Check {
        seen: &snapshot.inventory,
        owner,
        purpose,
        timeline: Timeline::new(&snapshot.inventory),
        stopped: BTreeSet::new(),
        withheld_update: None,
        plan,
    };
    for step in steps {
        check.judge(step);
    }
    let mut steps = check.timeline.into_steps();
    drop_idle_dwells(&mut steps);
    Plan {
        steps,
        ..check.plan
    }
}

/// A wait that no read can end would be in every plan for as long as what it leads to is withheld.
fn drop_idle_dwells(steps: &mut Vec<Step>) {
    let dwells = |step: &Step| matches!(&step.operation, Operation::Await(milestone) if milestone.dwell().is_some());
    if !steps.iter().any(dwells) {
        return;
    }
    let awaited: BTreeSet<_> = steps.iter().flat_map(|step| step.after.clone()).collect();
    steps.retain(|step| !dwells(step) || awaited.contains(&step.id));
}

struct Check<'a> {
    seen: &'a Inventory,
    owner: &'a Owner<'a>,
    purpose: &'a Purpose,
    /// The steps that have passed.
    timeline: Timeline<'a>,
    /// Steps that will not run, and without which those that wait for them cannot.
    stopped: BTreeSet<StepId>,
    /// The update of an EKS cluster that was withheld last. The others only queue behind it, and go on without it.
    withheld_update: Option<StepId>,
    plan: Plan,
}

impl Check<'_> {
    fn judge(&mut self, mut step: Step) {
        if !step.after.is_disjoint(&self.stopped) {
            return self.stop(&step, "it depends on a change that is withheld".into());
        }
        let awaits_withheld = matches!(step.operation, Operation::Await(Milestone::Updated(..)))
            && self
                .withheld_update
                .is_some_and(|update| step.after.contains(&update));
        self.timeline.bridge_gaps(&mut step);
        if awaits_withheld {
            return self.timeline.skip(step);
        }
        let Operation::Write(write) = &step.operation else {
            return self.timeline.push(step);
        };
        if let Some(objection) = takes::objection(write, self.owner, self.purpose) {
            return self.stop(&step, objection);
        }
        let Purpose::Service(access) = self.purpose else {
            return self.timeline.push(step);
        };
        let scene = Scene {
            seen: self.seen,
            owner: self.owner,
            access,
        };
        match write {
            Write::Ec2(Ec2Write::Grant { .. } | Ec2Write::Revoke { .. }) => {
                self.judge_rules(scene, step);
            }
            Write::Eks(write) => {
                let verdict = eks::judge(scene, write);
                self.conclude_in_eks(step, verdict);
            }
            _ => self.judge_whole(scene, step),
        }
    }

    fn judge_whole(&mut self, scene: Scene, step: Step) {
        match self.verdict(scene, &step) {
            Ok(warnings) => {
                self.warn(warnings);
                self.timeline.push(step);
            }
            Err(objection) => self.stop(&step, objection),
        }
    }

    fn conclude_in_eks(&mut self, step: Step, verdict: Verdict) {
        match verdict {
            Ok(warnings) => {
                self.warn(warnings);
                self.timeline.push(step);
            }
            Err(objection) => {
                self.withhold(&step, step.title(), objection);
                self.withheld_update = Some(step.id);
                self.timeline.skip(step);
            }
        }
    }

    /// One call has many rules, and each is judged by itself. What waits for the call is then judged without them.
    fn judge_rules(&mut self, scene: Scene, mut step: Step) {
        let Operation::Write(Write::Ec2(whole)) = &step.operation else {
            return;
        };
        let verdicts = match whole {
            Ec2Write::Grant { group, rules } => {
                let world = self.timeline.certain_before(&step);
                let judge = |(rule, _): &(Rule, _)| opens::judge_grant(scene, &world, group, rule);
                rules.iter().map(judge).collect()
            }
            Ec2Write::Revoke { group, rules } => {
                let worlds = self.timeline.possible_before(&step);
                cuts::judge_revokes(scene, worlds, group, rules)
            }
            _ => Vec::new(),
        };

        let mut is_safe = Vec::new();
        for (line, verdict) in step.lines.iter().zip(verdicts) {
            is_safe.push(verdict.is_ok());
            match verdict {
                Ok(warnings) => self.warn(warnings),
                Err(objection) => {
                    let change = format!("update {}: {line}", step.subject);
                    self.withhold(&step, change, objection);
                }
            }
        }
        keep_where(&mut step.lines, &is_safe);
        match &mut step.operation {
            Operation::Write(Write::Ec2(Ec2Write::Grant { rules, .. })) => {
                keep_where(rules, &is_safe)
            }
            Operation::Write(Write::Ec2(Ec2Write::Revoke { rules, .. })) => {
                keep_where(rules, &is_safe)
            }
            _ => {}
        }
        if step.lines.is_empty() {
            self.timeline.skip(step);
        } else {
            self.timeline.push(step);
        }
    }

    fn verdict(&self, scene: Scene, step: &Step) -> Verdict {
        let Operation::Write(write) = &step.operation else {
            return Ok(Vec::new());
        };
        if cuts::may_cut(write) {
            for before in self.timeline.possible_before(step) {
                cuts::judge(scene, &before, step.id, write)?;
            }
        }
        if !opens::may_open(write) {
            return Ok(Vec::new());
        }
        opens::judge(scene, &self.timeline.certain_before(step), step.id, write)
    }

    fn warn(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            self.plan.add_notice(Notice::Warning(warning));
        }
    }

    fn stop(&mut self, step: &Step, objection: Objection) {
        self.stopped.insert(step.id);
        if let Operation::Write(_) = step.operation {
            self.withhold(step, step.title(), objection);
        }
    }

    fn withhold(&mut self, step: &Step, change: String, reason: Objection) {
        let withheld = Withheld {
            subject: step.subject.clone(),
            action: step.action(),
            change,
            reason,
        };
        self.plan.add_notice(Notice::Warning(withheld.to_string()));
        self.plan.withheld.push(withheld);
    }
}

/// A change that is safe may still draw warnings.
type Verdict = Result<Vec<String>, Objection>;

fn keep_where<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
