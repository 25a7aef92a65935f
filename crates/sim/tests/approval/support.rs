//! A cluster in service, and what others do to it.

use fastrand::Rng;
use serde_json::{Value, json};
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Rule, Source, Tags, Traffic};
use slackwater_plan::write::{Deletable, Ec2Write, Write};
use slackwater_sim::meddling::{Meddling, add_spare_address};
use slackwater_sim::{Account, Front, Operator, specs};

pub fn plain_machine() -> Value {
    json!({"instanceType": "m6i.large"})
}

/// A cluster with a control-plane machine, and an edit of its tags that is yet to be applied.
pub async fn built_and_edited() -> Operator {
    let mut operator = Operator::new(&Account::new(1), "c", specs::nlb());
    operator.front = Front::CommandLine;
    operator.add_control_plane_machine("m", plain_machine());
    operator.settle().await;
    operator.edit("additionalTags", json!({"team": "a"}));
    operator
}

pub fn group(account: &Account, name: &str) -> SecurityGroup {
    let world = account.truth();
    let mut groups = world.groups.iter();
    groups.find(|group| group.name == name).unwrap().clone()
}

pub fn new_group(account: &Account, name: &str, tags: Tags) -> Id<SecurityGroup> {
    let create = Ec2Write::CreateGroup {
        vpc: group(account, "c-node").vpc,
        name: name.into(),
        description: name.into(),
        tags,
    };
    account.meddle(create).unwrap().id.unwrap().typed()
}

pub fn admit_port(account: &Account, port: u16) {
    let rule = Rule {
        traffic: Traffic::tcp(port, port),
        source: Source::Cidr("192.0.2.0/24".parse().unwrap()),
    };
    let grant = Ec2Write::Grant {
        group: group(account, "c-node").id,
        rules: vec![(rule, "by hand".into())],
    };
    account.meddle(grant).unwrap();
}

pub fn commit(meddling: Meddling, account: &Account) {
    meddling.commit(account, &mut Rng::with_seed(1)).unwrap();
}

pub fn take_groups_off_the_machine(account: &Account) {
    let world = account.truth();
    let mut instances = world.instances.iter();
    let instance = instances
        .find(|instance| instance.name() == Some("m"))
        .unwrap();
    let regroup = Ec2Write::SetInterfaceGroups {
        interface: instance.interfaces[0].id.clone(),
        groups: vec![group(account, "c-node").id],
    };
    account.meddle(regroup).unwrap();
}

pub fn add_group_to_the_balancer(account: &Account) {
    let theirs = new_group(account, "theirs", Tags::new());
    let world = account.truth();
    let balancer = world.balancers.iter().next().unwrap();
    let groups = balancer.groups.iter().cloned().chain([theirs]).collect();
    account.meddle(Write::set_groups(balancer, groups)).unwrap();
}

pub fn delete_the_balancer(account: &Account) {
    let deletion = account.truth().balancers.iter().next().unwrap().deletion();
    account.meddle(deletion).unwrap();
}

pub type Meddle = fn(&Account);

/// What someone does while the prompt waits, and the action that it would take to undo that.
pub const MEANWHILE: [(Meddle, &str); 8] = [
    (
        |account| admit_port(account, 23),
        "ec2:RevokeSecurityGroupIngress",
    ),
    (
        |account| commit(Meddling::RevokeRule, account),
        "ec2:AuthorizeSecurityGroupIngress",
    ),
    (
        |account| commit(Meddling::DeleteListener, account),
        "elasticloadbalancing:CreateListener",
    ),
    (add_spare_address, "ec2:ReleaseAddress"),
    (
        take_groups_off_the_machine,
        "ec2:ModifyNetworkInterfaceAttribute",
    ),
    (
        add_group_to_the_balancer,
        "elasticloadbalancing:SetSecurityGroups",
    ),
    (
        delete_the_balancer,
        "elasticloadbalancing:CreateLoadBalancer",
    ),
    (
        |account| {
            account.tamper(|world| {
                let stop = |instance: &mut Instance| instance.state = InstanceState::Stopped;
                world.instances.update_where(|_| true, stop);
            })
        },
        "elasticloadbalancing:DeregisterTargets",
    ),
];

pub async fn actions_during(account: &Account, work: impl Future) -> Vec<&'static str> {
    let before = account.writes().len();
    work.await;
    account.writes()[before..]
        .iter()
        .map(Write::action)
        .collect()
}
