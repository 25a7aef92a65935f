//! An account without lag or faults, which numbers its resources in the order of their creation.

use std::collections::{BTreeMap, BTreeSet};

use slackwater_plan::model::*;
use slackwater_plan::value::{Id, RawId, StepId, Tags};
use slackwater_plan::write::{Milestone, Receipt, Reference, Write, WriteTarget};
use slackwater_plan::{Goal, Operation, Plan, Step};

use crate::{check, print};

/// No case needs more plans than this to settle.
const MOST_PLANS: usize = 4;

pub struct Account {
    pub world: Inventory,
    created: BTreeMap<&'static str, usize>,
}

impl Account {
    pub fn new() -> Self {
        let zone = |name| Zone {
            id: Id::new(name),
            tags: Tags::new(),
            kind: ZoneKind::Availability,
            parent: None,
            available: true,
        };
        let image = Image {
            id: Id::new("ami-1"),
            tags: Tags::new(),
            name: "image".into(),
            created: "2026-01-01".into(),
            architecture: "x86_64".into(),
            windows: false,
            root_device: "/dev/sda1".into(),
            root_size: Some(8),
        };
        let caller = slackwater_plan::model::Account {
            id: Id::new("123456789012"),
            tags: Tags::new(),
            caller: "arn:aws:iam::123456789012:user/admin".into(),
        };
        let mut world = Inventory::default();
        world.zones.add(zone("us-east-2a"));
        world.zones.add(zone("us-east-2b"));
        world.images.add(image);
        world.accounts.add(caller);
        Self {
            world,
            created: BTreeMap::new(),
        }
    }

    /// Only what `goal` asks for, so that a read which it forgets shows in its plan.
    pub fn snapshot(&self, goal: &dyn Goal) -> Snapshot {
        let mut snapshot = Snapshot::default();
        snapshot.inventory.stored = self.world.stored.clone();
        let mut asked = BTreeSet::new();
        loop {
            let mut queries = goal.reads(&snapshot.inventory);
            queries.retain(|query| asked.insert(query.clone()));
            if queries.is_empty() {
                return snapshot;
            }
            for query in queries {
                snapshot.inventory.merge(self.world.answer(&query));
            }
        }
    }

    /// Carries out plans until one is empty or refused, and returns them all as text.
    pub fn converge(&mut self, goal: &dyn Goal) -> String {
        let mut text = String::new();
        for number in 1..=MOST_PLANS {
            let plan = goal.plan(&self.snapshot(goal));
            check::plan(&plan, &self.world);
            text += &format!("== Plan {number}\n{}", print::plan(&plan));
            if plan.is_settled() || plan.problem.is_some() {
                return text;
            }
            self.carry_out(&plan);
        }
        panic!("it does not settle:\n{text}");
    }

    /// For setting a case up.
    pub fn settle(&mut self, goal: &dyn Goal) {
        let text = self.converge(goal);
        assert!(goal.plan(&self.snapshot(goal)).is_settled(), "{text}");
    }

    fn carry_out(&mut self, plan: &Plan) {
        let mut receipts = BTreeMap::new();
        for step in &plan.steps {
            let receipt = match resolve(step, &receipts) {
                Operation::Write(write) => self.write(&write),
                Operation::Await(milestone) => self.reach(&milestone),
            };
            receipts.insert(step.id, receipt);
        }
    }

    fn write(&mut self, write: &Write) -> Receipt {
        let mut receipt = Receipt::default();
        if let WriteTarget::New(kind) = write.target() {
            let count = self.created.entry(id_prefix(kind)).or_default();
            *count += 1;
            receipt = Receipt::of(&format!("{}-{count}", id_prefix(kind)));
            receipt.range = format!("203.0.113.{count}/32").parse().ok();
            receipt.dns_name = Some(format!("api-{count}.example.com"));
        }
        self.world.apply(write, &receipt);
        receipt
    }

    /// Does what AWS does while a plan waits.
    fn reach(&mut self, milestone: &Milestone) -> Receipt {
        let mut receipt = Receipt::default();
        match milestone {
            Milestone::SoleVpc { .. } => {}
            Milestone::Ipv6Assigned(vpc) => {
                receipt.range = "2001:db8::/56".parse().ok();
                self.world.vpcs.get_mut(vpc).unwrap().ipv6[0].cidr = receipt.range;
            }
            Milestone::Serving(_)
            | Milestone::Issuer(_)
            | Milestone::Runs(..)
            | Milestone::Updated(..) => unreachable!("these plans have no EKS cluster"),
            Milestone::Named(_)
            | Milestone::Resolved(_)
            | Milestone::Healthy { .. }
            | Milestone::Propagated { .. } => {
                unreachable!("these plans have no DNS record")
            }
            Milestone::Ready(handle) => self.make_ready(handle),
            Milestone::Gone(handle) => self.world.remove(handle),
            Milestone::Drained { instance, .. } => {
                self.world
                    .targets
                    .retain(|target| target.instance != *instance);
            }
        }
        receipt
    }

    fn make_ready(&mut self, handle: &Handle) {
        let world = &mut self.world;
        let id = handle.id.clone();
        match handle.kind {
            Kind::NatGateway => {
                let nat = world.nat_gateways.get_mut(&Id::from_raw(id)).unwrap();
                let address = world.addresses.get(nat.address.as_ref().unwrap());
                nat.phase = Phase::Ready;
                nat.ip = Some(address.unwrap().ip);
            }
            Kind::LoadBalancer => {
                world.balancers.get_mut(&Id::from_raw(id)).unwrap().phase = Phase::Ready;
            }
            Kind::Instance => {
                world.instances.get_mut(&Id::from_raw(id)).unwrap().state = InstanceState::Running;
            }
            kind => panic!("no plan waits for a {}", kind.noun()),
        }
    }
}

fn id_prefix(kind: Kind) -> &'static str {
    match kind {
        Kind::Vpc => "vpc",
        Kind::Subnet => "subnet",
        Kind::InternetGateway => "igw",
        Kind::EgressOnlyGateway => "eigw",
        Kind::Address => "eipalloc",
        Kind::NatGateway => "nat",
        Kind::RouteTable => "rtb",
        Kind::SecurityGroup => "sg",
        Kind::Instance => "i",
        Kind::LoadBalancer | Kind::ClassicBalancer => "lb",
        Kind::TargetGroup => "tg",
        Kind::Endpoint => "vpce",
        other => other.noun(),
    }
}

/// Fills in what earlier steps obtained.
fn resolve(step: &Step, receipts: &BTreeMap<StepId, Receipt>) -> Operation {
    let mut operation = step.operation.clone();
    for reference in operation.references() {
        match reference {
            Reference::Id(_, id) | Reference::Value(id) => {
                if let RawId::Pending(creator) = id {
                    *id = receipts[creator].id.clone().unwrap();
                }
            }
            Reference::Range(range) => {
                if let Some(creator) = range.pending_on() {
                    *range = range.within(receipts[&creator].range.unwrap()).unwrap();
                }
            }
        }
    }
    operation
}
