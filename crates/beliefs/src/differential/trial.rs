//! A run of writes, each of which is compared with its expected effect.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use slackwater_engine::Cloud;
use slackwater_plan::model::{Handle, Inventory, MemberState, Phase, Query, ScalingGroup};
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{Receipt, Repeat, SecretsWrite, SsmWrite, Write};
use slackwater_sim::contract::{LONGEST_TRANSITION, POLL, may_pass};
use tokio::time::{Instant, sleep};

use super::{Outcome, masks, reading};
use crate::ground::{Ground, RUN};

/// What takes time in the sandbox. Each lasts until a trial ends it, so that a read shows the write and nothing more.
const DELAYS: [&str; 14] = [
    "endpoint",
    "endpoint_deletion",
    "health",
    "nat",
    "nat_deletion",
    "balancer",
    "instance",
    "termination",
    "drain",
    "scaling",
    "group_deletion",
    "refresh",
    "cancellation",
    "hook",
];
const HOUR: u32 = 3600;

pub struct Trial<'a> {
    pub ground: &'a Ground,
    delays: BTreeMap<&'static str, u32>,
    /// The latest read of all that the trial has made.
    pub seen: Inventory,
    pub outcome: Outcome,
}

impl<'a> Trial<'a> {
    pub fn on(ground: &'a Ground) -> Self {
        let trial = Self {
            ground,
            delays: DELAYS.map(|delay| (delay, HOUR)).into(),
            seen: Inventory::default(),
            outcome: Outcome {
                writes: Vec::new(),
                differences: Vec::new(),
            },
        };
        trial.set_delays();
        trial
    }

    pub fn is_in_sandbox(&self) -> bool {
        self.ground.sandbox.is_some()
    }

    /// Lets all that waits for one of the [`DELAYS`] finish. Elsewhere each write has waited for that.
    pub async fn end_delay(&mut self, delay: &str) {
        self.delays.remove(delay).unwrap();
        self.set_delays();
        self.seen = reading::all(self.ground).await;
    }

    /// The same for what waits now. What comes later waits again.
    pub async fn skip_delay(&mut self, delay: &'static str) {
        self.end_delay(delay).await;
        self.delays.insert(delay, HOUR);
        self.set_delays();
    }

    fn set_delays(&self) {
        if let Some(sandbox) = &self.ground.sandbox {
            sandbox.configure(json!({"seconds": self.delays}));
        }
    }

    pub async fn create<T>(&mut self, write: impl Into<Write>) -> Id<T> {
        Id::from_raw(self.write(write).await.id.unwrap())
    }

    pub async fn write(&mut self, write: impl Into<Write>) -> Receipt {
        let write = write.into();
        let before = self.seen.clone();
        let receipt = self.send(&write).await;
        let deadline = Instant::now() + self.ground.patience();
        let difference = loop {
            self.seen = reading::all(self.ground).await;
            let difference = self.judge(&write, &receipt, &before);
            if difference.is_none() || Instant::now() >= deadline {
                break difference;
            }
            sleep(POLL).await;
        };
        self.outcome.differences.extend(difference);
        self.outcome.writes.push(write);
        if !self.is_in_sandbox() {
            self.let_time_pass().await;
        }
        receipt
    }

    async fn send(&self, write: &Write) -> Receipt {
        let token = format!("{}-{:016x}", *RUN, fastrand::u64(..));
        let deadline = Instant::now() + self.ground.patience();
        loop {
            let error = match self.ground.ledger.write(write, Some(&token)).await {
                Ok(receipt) => return receipt,
                Err(error) => error,
            };
            assert!(
                may_pass(&error) && Instant::now() < deadline,
                "{write:?}: {error}"
            );
            sleep(POLL).await;
        }
    }

    /// How the latest read differs from what `write` should have made of `before`.
    fn judge(&self, write: &Write, receipt: &Receipt, before: &Inventory) -> Option<String> {
        // AWS lists these for long after they are gone.
        let is_data_deletion = matches!(
            write,
            Write::SecretsManager(SecretsWrite::Delete { .. })
                | Write::Ssm(SsmWrite::Delete { .. })
        );
        if is_data_deletion && !self.is_in_sandbox() {
            return None;
        }
        let is_unseen = write
            .created(receipt)
            .is_some_and(|made| !made.kind.is_bootstrap_data() && self.seen.find(&made).is_none());
        let is_meant_to_show = !matches!(write.repeat(), Repeat::NoEffect);
        if is_unseen || (is_meant_to_show && self.seen == *before) {
            return Some(format!("{write:?}\n  no read shows it"));
        }
        let mut expected = before.clone();
        expected.apply(write, receipt);
        let mut actual = self.seen.clone();
        masks::apply(write, receipt, before, &mut expected, &mut actual);
        if !self.is_in_sandbox() {
            masks::passing_time(&mut expected, &actual);
        }
        // The engine replays a recent write over reads that may show it already.
        let mut replayed = self.seen.clone();
        replayed.apply(write, receipt);
        compare(&format!("{write:?}"), expected, &actual)
            .or_else(|| compare(&format!("A replay of {write:?}"), replayed, &self.seen))
    }

    /// Until nothing is on its way, so that the next write is all that changes.
    async fn let_time_pass(&mut self) {
        let deadline = Instant::now() + LONGEST_TRANSITION;
        while is_under_way(&self.seen) {
            assert!(
                Instant::now() < deadline,
                "something is still coming or going"
            );
            sleep(POLL * 2).await;
            self.seen = reading::all(self.ground).await;
        }
    }
}

pub fn tags(key: &str, value: &str) -> Tags {
    [(key.to_owned(), value.to_owned())].into()
}

fn is_under_way(seen: &Inventory) -> bool {
    let instances = seen.instances.iter().map(|instance| instance.state.phase());
    let nats = seen.nat_gateways.iter().map(|nat| nat.phase);
    let balancers = seen.balancers.iter().map(|balancer| balancer.phase);
    let endpoints = seen.endpoints.iter().map(|endpoint| endpoint.phase);
    let refreshes = seen.refreshes.iter().map(|refresh| refresh.state.phase());
    let mut phases = instances
        .chain(nats)
        .chain(balancers)
        .chain(endpoints)
        .chain(refreshes);
    let mut blocks = seen.vpcs.iter().flat_map(|vpc| &vpc.ipv6);
    phases.any(|phase| matches!(phase, Phase::Pending | Phase::Deleting))
        || blocks.any(|block| block.cidr.is_none())
        || seen.scaling_groups.iter().any(is_resizing)
}

/// Whether its members are about to change with no further write. One that a hook holds stays.
pub fn is_resizing(group: &ScalingGroup) -> bool {
    let mut members = group.members.iter();
    i32::try_from(group.active_members().count()) != Ok(group.desired)
        || members.any(|member| member.state == MemberState::Leaving)
}

fn compare(what: &str, mut expected: Inventory, actual: &Inventory) -> Option<String> {
    expected.stored.retain(|_, is_there| *is_there);
    (expected != *actual).then(|| format!("{what}\n{}", difference(&expected, actual)))
}

fn difference(expected: &Inventory, actual: &Inventory) -> String {
    let expected = facts(expected);
    let actual = facts(actual);
    let only_expected = expected
        .difference(&actual)
        .map(|fact| format!("  we expect  {fact}"));
    let only_actual = actual
        .difference(&expected)
        .map(|fact| format!("  it shows   {fact}"));
    only_expected
        .chain(only_actual)
        .collect::<Vec<_>>()
        .join("\n")
}

/// One line for each resource, set of attributes and piece of bootstrap data.
fn facts(inventory: &Inventory) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for resource in inventory.resources() {
        // A resource prints only as part of an inventory, whose empty tables are left out here.
        let alone = format!("{:#?}", inventory.answer(&Query::one(&resource.handle())));
        let row_lines = alone
            .lines()
            .filter(|line| line.starts_with("            "));
        facts.insert(row_lines.map(str::trim).collect::<Vec<_>>().join(" "));
    }
    facts.extend(
        inventory
            .attributes
            .iter()
            .map(|(handle, attributes)| format!("{handle}: {attributes:?}")),
    );
    facts.extend(inventory.stored.keys().map(Handle::to_string));
    facts
}
