//! The writes to launch templates and Auto Scaling groups. No group has more than one instance at a time.

use std::collections::BTreeSet;

use slackwater_plan::model::instance_attribute::*;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::*;

use super::machines::INSTANCE_TYPE;
use super::reading::read_each;
use super::trial::{Trial, tags};
use crate::ground::{self, Ground, named};

const LAUNCHING: &str = "autoscaling:EC2_INSTANCE_LAUNCHING";
const TERMINATING: &str = "autoscaling:EC2_INSTANCE_TERMINATING";
const DRAIN_HOOK: &str = "drain";

pub async fn pools(trial: &mut Trial<'_>) {
    let vpc = trial.vpc(None).await;
    let subnets = [
        trial.subnet(&vpc, 0, 0).await,
        trial.subnet(&vpc, 1, 1).await,
    ];
    let groups = [
        trial.group(&vpc, "one").await,
        trial.group(&vpc, "other").await,
    ];
    let template = template(trial, &groups).await;
    if trial.is_in_sandbox() {
        many_templates(trial).await;
    }

    let group = new_group(trial, "pool", &template, &subnets[0]).await;
    settings(trial, &group, &template, &subnets).await;
    group_tags(trial, &group).await;
    hooks(trial, &group).await;

    // The capacity follows the bounds, here and below.
    update(trial, &group, sizes(1, 1)).await;
    trial.skip_delay("scaling").await;
    trial.end_delay("instance").await;
    let instance = sole_member(trial, &group, &template).await;
    refresh(trial, &group).await;
    update(trial, &group, sizes(0, 0)).await;
    trial.skip_delay("scaling").await;
    release(trial, &group, instance).await;

    let one = GroupSettings {
        desired: Some(1),
        ..sizes(0, 1)
    };
    update(trial, &group, one).await;
    trial.end_delay("scaling").await;
    delete(trial, group).await;
    trial.write(Ec2Deletion::LaunchTemplate(template)).await;

    // These stay, so that every run of `smoke` shows that the ledger removes both kinds.
    let data = LaunchData {
        instance_type: Some(INSTANCE_TYPE.into()),
        ..bare(trial.ground)
    };
    let template = new_template(trial, "left", data).await;
    new_group(trial, "left", &template, &subnets[0]).await;
}

/// The least that a version can hold.
fn bare(ground: &Ground) -> LaunchData {
    LaunchData {
        image: ground.image.id.to_string(),
        instance_type: None,
        key_name: None,
        profile: None,
        groups: Vec::new(),
        volumes: Vec::new(),
        attributes: Attributes::new(),
        hostname_type: None,
        market: Market::OnDemand,
        reservation: None,
        reservation_preference: None,
        user_data: UserData::Bytes(Confidential::new(*b"")),
        instance_tags: Tags::new(),
        volume_tags: Tags::new(),
    }
}

/// Nothing launches from it, so its key pair and profile need not exist.
fn full(trial: &Trial<'_>, groups: &[Id<SecurityGroup>; 2]) -> LaunchData {
    let root = VolumeOptions {
        device: trial.ground.image.root_device.clone(),
        size: 16,
        kind: Some("gp3".into()),
        iops: Some(3100),
        throughput: Some(130),
        encrypted: Some(true),
        key: Some("alias/aws/ebs".into()),
    };
    let extra = VolumeOptions {
        device: "/dev/sdb".into(),
        size: 8,
        ..VolumeOptions::default()
    };
    let attributes = [
        (HTTP_ENDPOINT, "enabled"),
        (HTTP_IPV6, "disabled"),
        (HOP_LIMIT, "2"),
        (HTTP_TOKENS, "required"),
        (METADATA_TAGS, "enabled"),
        (A_RECORD, "true"),
        (AAAA_RECORD, "false"),
    ];
    let reservation = trial.is_in_sandbox().then_some("cr-0123456789abcdef0");
    LaunchData {
        image: trial.ground.image.id.to_string(),
        instance_type: Some(INSTANCE_TYPE.into()),
        key_name: Some(ground::name("key")),
        profile: Some(ground::name("profile")),
        groups: [&groups[1], &groups[0], &groups[1]].map(Id::clone).into(),
        volumes: vec![root, extra],
        attributes: attributes
            .map(|(key, value)| (key.into(), value.into()))
            .into(),
        hostname_type: Some("resource-name".into()),
        // With all the zeros that AWS may add.
        market: Market::Spot {
            max_price: Some("0.010000".into()),
        },
        reservation: reservation.map(str::to_owned),
        reservation_preference: Some("capacity-reservations-only".into()),
        // Compressed data is not text.
        user_data: UserData::Bytes(Confidential::new(*b"\x1f\x8b\x08\x00\xff\xfe")),
        instance_tags: named("node"),
        volume_tags: named("volume"),
    }
}

fn version(description: &str, data: LaunchData) -> Box<NewVersion> {
    let description = description.into();
    Box::new(NewVersion { description, data })
}

async fn new_template(trial: &mut Trial<'_>, name: &str, data: LaunchData) -> Id<LaunchTemplate> {
    let create = TemplateWrite::Create {
        name: ground::name(name),
        version: version("first", data),
        tags: named(name),
    };
    trial.create(create).await
}

/// Leaves a latest version that a group can launch.
async fn template(trial: &mut Trial<'_>, groups: &[Id<SecurityGroup>; 2]) -> Id<LaunchTemplate> {
    let full = full(trial, groups);
    let template = new_template(trial, "pool", full.clone()).await;
    let block = LaunchData {
        market: Market::CapacityBlock,
        ..bare(trial.ground)
    };
    let spot = LaunchData {
        market: Market::Spot { max_price: None },
        ..bare(trial.ground)
    };
    let plain = LaunchData {
        instance_type: Some(INSTANCE_TYPE.into()),
        groups: groups[..1].to_vec(),
        instance_tags: named("node"),
        volume_tags: named("volume"),
        ..bare(trial.ground)
    };
    // None inherits from the one before.
    let versions = [
        version("", block),
        version("full", full),
        version("spot", spot),
        version("plain", plain),
    ];
    for (follows, version) in (1..).zip(versions) {
        let add = TemplateWrite::AddVersion {
            template: template.clone(),
            follows,
            version,
        };
        trial.write(add).await;
    }
    // The second names one that is gone already.
    for numbers in [[2, 3], [3, 4]] {
        let delete = TemplateWrite::DeleteVersions {
            template: template.clone(),
            numbers: numbers.into(),
        };
        trial.write(delete).await;
    }
    let tag = Ec2Write::Tag {
        on: template.handle(),
        tags: tags("team", "a"),
    };
    trial.write(tag).await;
    let untag = Ec2Write::Untag {
        on: template.handle(),
        keys: ["team".into()].into(),
    };
    trial.write(untag).await;
    template
}

/// Five are read through a listing of every template's latest version, which would take in those of others.
async fn many_templates(trial: &mut Trial<'_>) {
    let mut others = Vec::new();
    for name in ["a", "b", "c", "d"] {
        others.push(new_template(trial, name, bare(trial.ground)).await);
    }
    for other in others {
        trial.write(Ec2Deletion::LaunchTemplate(other)).await;
    }
}

fn source(template: &Id<LaunchTemplate>, mixed: Option<MixedPolicy>) -> LaunchSource {
    LaunchSource {
        template: template.clone(),
        version: LaunchSource::LATEST.into(),
        mixed,
    }
}

fn sizes(min: i32, max: i32) -> GroupSettings {
    GroupSettings {
        min: Some(min),
        max: Some(max),
        ..GroupSettings::default()
    }
}

/// It is empty.
async fn new_group(
    trial: &mut Trial<'_>,
    name: &str,
    template: &Id<LaunchTemplate>,
    subnet: &Id<Subnet>,
) -> Id<ScalingGroup> {
    let group = Id::new(&ground::name(name));
    let new = NewGroup {
        group: group.clone(),
        settings: GroupSettings {
            source: Some(source(template, None)),
            subnets: Some(vec![subnet.clone()]),
            ..sizes(0, 0)
        },
        hooks: vec![hook(DRAIN_HOOK, TERMINATING)],
        tags: named(name),
    };
    trial.write(ScalingWrite::Create(Box::new(new))).await;
    group
}

async fn update(trial: &mut Trial<'_>, group: &Id<ScalingGroup>, settings: GroupSettings) {
    let update = ScalingWrite::Update {
        group: group.clone(),
        settings: Box::new(settings),
    };
    trial.write(update).await;
}

/// The group is empty, so none of this launches anything.
async fn settings(
    trial: &mut Trial<'_>,
    group: &Id<ScalingGroup>,
    template: &Id<LaunchTemplate>,
    subnets: &[Id<Subnet>; 2],
) {
    for (subnets, seconds, rebalances) in [(&subnets[..], 60, true), (&subnets[..1], 0, false)] {
        let settings = GroupSettings {
            subnets: Some(subnets.to_vec()),
            cooldown: Some(seconds),
            warmup: Some(seconds),
            rebalances: Some(rebalances),
            ..GroupSettings::default()
        };
        update(trial, group, settings).await;
    }

    let mixed = |types: &[&str], distribution| {
        Some(MixedPolicy {
            instance_types: types.iter().map(|&name| name.into()).collect(),
            distribution,
        })
    };
    let shares = Distribution {
        on_demand_strategy: "lowest-price".into(),
        spot_strategy: "price-capacity-optimized".into(),
        on_demand_base: 1,
        on_demand_percentage: 50,
    };
    // Without a distribution a policy gets the default, keeps the group's, and after a plain source gets the default again.
    let policies = [
        mixed(&[INSTANCE_TYPE, "t3.small"], None),
        mixed(&["t3.small", INSTANCE_TYPE], Some(shares)),
        mixed(&[INSTANCE_TYPE], None),
        mixed(&[], None),
        None,
        mixed(&[INSTANCE_TYPE], None),
        None,
    ];
    for policy in policies {
        let settings = GroupSettings {
            source: Some(source(template, policy)),
            ..GroupSettings::default()
        };
        update(trial, group, settings).await;
    }
}

async fn group_tags(trial: &mut Trial<'_>, group: &Id<ScalingGroup>) {
    for (tags, propagates) in [(tags("team", ""), false), (tags("team", "a"), true)] {
        let group = group.clone();
        trial
            .write(ScalingWrite::Tag {
                group,
                tags,
                propagates,
            })
            .await;
    }
    let untag = ScalingWrite::Untag {
        group: group.clone(),
        keys: ["team".into()].into(),
    };
    trial.write(untag).await;
}

fn hook(name: &str, transition: &str) -> HookSettings {
    HookSettings {
        name: name.into(),
        transition: transition.into(),
        default_result: "CONTINUE".into(),
        timeout_seconds: 600,
        metadata: None,
        target: None,
        role: None,
    }
}

async fn hooks(trial: &mut Trial<'_>, group: &Id<ScalingGroup>) {
    let name = "extra";
    let mut first = hook(name, LAUNCHING);
    first.metadata = Some("first".into());
    if trial.is_in_sandbox() {
        let Ground {
            account, region, ..
        } = trial.ground;
        first.target = Some(format!("arn:aws:sqs:{region}:{account}:hooks"));
        first.role = Some(format!("arn:aws:iam::{account}:role/hooks"));
    }
    // What it leaves out stays.
    let second = HookSettings {
        default_result: "ABANDON".into(),
        timeout_seconds: 30,
        ..hook(name, TERMINATING)
    };
    for hook in [first, second] {
        let group = group.clone();
        trial.write(ScalingWrite::PutHook { group, hook }).await;
    }
    let delete = ScalingWrite::DeleteHook {
        group: group.clone(),
        name: name.into(),
    };
    trial.write(delete).await;
}

fn members<'a>(trial: &'a Trial<'_>, group: &Id<ScalingGroup>) -> &'a [Member] {
    &trial.seen.scaling_groups.get(group).unwrap().members
}

/// No write of ours makes a member or an activity, so no comparison would show that they are read wrongly.
async fn sole_member(
    trial: &Trial<'_>,
    group: &Id<ScalingGroup>,
    template: &Id<LaunchTemplate>,
) -> Id<Instance> {
    let [member] = members(trial, group) else {
        panic!("a group of one has {:?}", members(trial, group));
    };
    let latest = trial.seen.templates.get(template).unwrap().latest.number;
    assert_eq!(
        (member.state, member.version, member.zone.as_str()),
        (MemberState::Active, Some(latest), trial.ground.zone(0)),
        "a new member's state, version and zone"
    );
    let query = Query::list(Kind::Activity, [Key::Parent(group.handle())]);
    let activities = read_each(trial.ground, [query]).await.activities;
    assert!(
        activities.iter().any(|launch| launch.failure.is_none()),
        "no activity shows the launch: {activities:?}"
    );
    member.instance.clone()
}

/// The suspension keeps it from replacing the instance, and from ending before it is cancelled.
async fn refresh(trial: &mut Trial<'_>, group: &Id<ScalingGroup>) {
    let processes = |names: &[&str]| BTreeSet::from_iter(names.iter().map(|&name| name.into()));
    let suspend = ScalingWrite::Suspend {
        group: group.clone(),
        processes: processes(&["InstanceRefresh", "AZRebalance"]),
    };
    trial.write(suspend).await;
    let seen = trial.seen.scaling_groups.get(group).unwrap();
    let check = ScalingWrite::Check {
        group: group.clone(),
        source: Box::new(seen.source.clone().unwrap()),
    };
    trial.write(check).await;
    let new = NewRefresh {
        group: group.clone(),
        for_version: 1,
        preferences: RefreshPreferences {
            warmup_seconds: Some(0),
            min_healthy_percentage: Some(0),
            max_healthy_percentage: Some(100),
        },
    };
    let refresh = trial.create(ScalingWrite::StartRefresh(new)).await;
    trial.end_delay("refresh").await;
    let cancel = ScalingWrite::CancelRefresh {
        group: group.clone(),
        refresh: Id::clone(&refresh),
    };
    trial.write(cancel).await;
    trial.end_delay("cancellation").await;
    let state = trial.seen.refreshes.get(&refresh).unwrap().state;
    assert_eq!(state, RefreshState::Cancelled, "the end of a cancellation");
    let resume = ScalingWrite::Resume {
        group: group.clone(),
        processes: processes(&["InstanceRefresh"]),
    };
    trial.write(resume).await;
}

/// Lets go of the instance that the group has chosen to terminate.
async fn release(trial: &mut Trial<'_>, group: &Id<ScalingGroup>, instance: Id<Instance>) {
    let is_held = |member: &Member| member.state == MemberState::AwaitingTermination;
    // The sandbox of `smoke --sandbox` gives hooks no time.
    if members(trial, group).iter().any(is_held) {
        let complete = ScalingWrite::CompleteHook {
            group: group.clone(),
            name: DRAIN_HOOK.into(),
            instance,
        };
        trial.write(complete).await;
    }
    trial.skip_delay("termination").await;
}

/// It has an instance, and a hook that must not hold that up.
async fn delete(trial: &mut Trial<'_>, group: Id<ScalingGroup>) {
    let handle = group.handle();
    trial.write(ScalingWrite::Delete(group)).await;
    if !trial.is_in_sandbox() {
        return;
    }
    let ground = trial.ground;
    let listing = async || read_each(ground, [Query::one(&handle)]).await;
    assert!(
        listing().await.is_ending(&handle),
        "a group is not listed while it is being deleted"
    );
    trial.end_delay("termination").await;
    trial.end_delay("group_deletion").await;
    assert!(
        listing().await.find(&handle).is_none(),
        "a deleted group stays"
    );
}
