//! What a write changes that neither it nor its receipt tells. Each mask takes that from the read, and nothing else.

use std::sync::Arc;

use slackwater_plan::model::*;
use slackwater_plan::value::Id;
use slackwater_plan::write::*;

use super::trial::is_resizing;

pub fn apply(
    write: &Write,
    receipt: &Receipt,
    before: &Inventory,
    expected: &mut Inventory,
    actual: &mut Inventory,
) {
    let created = write.created(receipt);
    let new = || created.clone().unwrap();
    // Only a read tells a load balancer's zone, and a target's health comes in its own time.
    for read in actual.balancers.iter() {
        expected.balancers.update(&read.id, |balancer| {
            balancer.dns_zone = read.dns_zone.clone()
        });
    }
    for read in actual.targets.iter() {
        expected
            .targets
            .update(&read.id, |target| target.health = read.health.clone());
    }
    match write {
        Write::Eks(eks) => super::eks_masks::apply(eks, &write.target(), before, expected, actual),
        Write::Ec2(Ec2Write::CreateVpc { .. }) => new_vpc(&new().id.typed(), expected, actual),
        Write::Ec2(Ec2Write::CreateNat(_)) => {
            // AWS says when it was made, and may list its IP address before it is ready.
            let id = new().id.typed();
            let read = actual.nat_gateways.get(&id).unwrap();
            let nat = expected.nat_gateways.get_mut(&id).unwrap();
            nat.created = read.created;
            nat.ip = read.ip;
        }
        Write::Ec2(Ec2Write::Launch(_)) => new_instance(&new().id.typed(), expected, actual),
        Write::Ec2(Ec2Write::AssociateAddress { instance, .. }) => {
            public_ip(instance, expected, actual)
        }
        Write::Ec2(Ec2Write::Delete(Ec2Deletion::Instance(id))) => {
            ending_instance(id, expected, actual)
        }
        Write::Ec2(Ec2Write::Delete(Ec2Deletion::Gateway(kind, id))) => {
            blackholes(&RouteTarget::Gateway(*kind, id.clone()), actual);
        }
        Write::Ec2(Ec2Write::Delete(Ec2Deletion::NatGateway(id))) => {
            blackholes(&RouteTarget::Nat(id.clone()), actual);
        }
        Write::Ec2(Ec2Write::Delete(Ec2Deletion::Endpoint(id))) => {
            // It may be gone by the time of the read, and has then left its route tables.
            let Some(read) = actual.endpoints.get(id) else {
                return expected.remove(&id.handle());
            };
            let endpoint = expected.endpoints.get_mut(id).unwrap();
            if (endpoint.phase, read.phase) == (Phase::Deleting, Phase::Deleted) {
                endpoint.phase = Phase::Deleted;
                endpoint.route_tables.clear();
            }
        }
        Write::Ec2(Ec2Write::ChangeEndpoint { endpoint, .. }) => {
            // It may be pending again for a while.
            let phase = actual.endpoints.get(endpoint).unwrap().phase;
            expected
                .endpoints
                .update(endpoint, |endpoint| endpoint.phase = phase);
        }
        Write::Route53(DnsWrite::Associate { vpc, .. }) => {
            // The zone's first VPC is read only from now on.
            actual
                .zone_associations
                .retain(|association| association.vpc == *vpc);
        }
        Write::Elb(ElbWrite::CreateBalancer(_)) => {
            // It has many attributes that we never set.
            let known = &expected.attributes[&new()];
            let read = Arc::make_mut(actual.attributes.get_mut(&new()).unwrap());
            read.retain(|key, _| known.contains_key(key));
        }
        Write::Elb(ElbWrite::DeleteBalancer(id)) => {
            // Its addresses are freed some time later, when its interfaces have gone.
            for address in before.balancers.get(id).unwrap().addresses.values() {
                let is_in_use = actual.addresses.get(address).unwrap().in_use;
                expected.addresses.get_mut(address).unwrap().in_use = is_in_use;
            }
        }
        Write::ClassicElb(ClassicWrite::CreateBalancer(_)) => {
            // AWS picks a first health check, which the same plan replaces.
            actual
                .balancers
                .get_mut(&new().id.typed())
                .unwrap()
                .classic_check = None;
        }
        Write::S3(S3Write::CreateBucket(id)) => {
            // We may not be allowed to read its tags and policy, so they stay unknown until we set or read them.
            actual.attributes.remove(&id.handle());
        }
        Write::S3(S3Write::PutObject { .. } | S3Write::DeleteObject { .. }) => {
            // An inventory does not hold a bucket's objects, so only a read tells whether there are any.
            let is_empty = actual.buckets.iter().all(|bucket| bucket.empty);
            expected
                .buckets
                .update_where(|_| true, |bucket| bucket.empty = is_empty);
        }
        Write::AutoScaling(ScalingWrite::Create(new)) => {
            // AWS gives it an ARN, and its reply is empty.
            let arn = actual
                .scaling_groups
                .get(&new.group)
                .and_then(|read| read.arn.clone());
            expected
                .scaling_groups
                .update(&new.group, |group| group.arn = arn);
        }
        Write::AutoScaling(ScalingWrite::CancelRefresh { refresh, .. }) => {
            // AWS words the reason anew for each state.
            let reason = actual.refreshes.get(refresh).unwrap().reason.clone();
            expected.refreshes.get_mut(refresh).unwrap().reason = reason;
        }
        _ => {}
    }
}

/// AWS gives it a default group, a main route table and DHCP options, and picks an IPv6 block unless one was given.
fn new_vpc(id: &Id<Vpc>, expected: &mut Inventory, actual: &mut Inventory) {
    actual
        .groups
        .retain(|group| !(group.vpc == *id && group.is_default()));
    actual
        .route_tables
        .retain(|table| !(table.vpc == *id && table.main));
    let read = actual.vpcs.get(id).unwrap();
    let vpc = expected.vpcs.get_mut(id).unwrap();
    vpc.dhcp_options = read.dhcp_options.clone();
    for (block, read) in vpc.ipv6.iter_mut().zip(&read.ipv6) {
        if block.cidr.is_none() {
            *block = read.clone();
        }
    }
}

/// AWS makes its interfaces and volumes, and has defaults for the attributes that were not given.
fn new_instance(id: &Id<Instance>, expected: &mut Inventory, actual: &mut Inventory) {
    let read = actual.instances.get_mut(id).unwrap();
    let instance = expected.instances.get(id).unwrap();
    // The token travels beside the write.
    assert!(
        read.client_token.take().is_some(),
        "an instance does not show its token"
    );
    read.attributes
        .retain(|key, _| instance.attributes.contains_key(key));
    let interfaces = std::mem::take(&mut read.interfaces);
    let volumes = std::mem::take(&mut read.volumes);
    for interface in interfaces {
        actual.remove(&interface.id.handle());
    }
    for (_, volume) in volumes {
        actual.remove(&volume.handle());
    }
}

/// The address shows on the instance's first interface too, with a DNS name that AWS makes from it.
fn public_ip(id: &Id<Instance>, expected: &mut Inventory, actual: &Inventory) {
    let read = &actual.instances.get(id).unwrap().interfaces[0];
    let attached = &mut expected.instances.get_mut(id).unwrap().interfaces[0];
    attached.public_ip = read.public_ip.clone();
    attached.public_dns = read.public_dns.clone();
    expected.interfaces.get_mut(&read.id).unwrap().has_public_ip = true;
}

/// AWS words the reason, and removes its interfaces and volumes at some time while it shuts down.
fn ending_instance(id: &Id<Instance>, expected: &mut Inventory, actual: &mut Inventory) {
    let read = actual.instances.get(id).unwrap().clone();
    let instance = expected.instances.get_mut(id).unwrap();
    instance.reason = read.reason;
    let interfaces = std::mem::replace(&mut instance.interfaces, read.interfaces);
    let volumes = std::mem::replace(&mut instance.volumes, read.volumes);
    let interfaces = interfaces.iter().map(|interface| interface.id.handle());
    for part in interfaces.chain(volumes.iter().map(|(_, volume)| volume.handle())) {
        expected.remove(&part);
        actual.remove(&part);
    }
}

/// The routes to a deleted gateway stay, and AWS marks them as leading nowhere once it has gone.
fn blackholes(target: &RouteTarget, actual: &mut Inventory) {
    actual.route_tables.update_where(
        |_| true,
        |table| {
            for route in table.routes.values_mut() {
                if route.target == *target {
                    route.blackhole = false;
                }
            }
        },
    );
}

/// Outside the sandbox, what was pending may be ready by the first read that shows it.
pub fn passing_time(expected: &mut Inventory, actual: &Inventory) {
    for read in actual.instances.iter() {
        expected.instances.update(&read.id, |instance| {
            if (instance.state, read.state) == (InstanceState::Pending, InstanceState::Running) {
                instance.state = read.state;
            }
        });
    }
    // So may a deleted load balancer have let go of its addresses.
    let holds_some = |balancer: &LoadBalancer| !balancer.addresses.is_empty();
    let has_holder =
        expected.balancers.iter().any(holds_some) || expected.nat_gateways.iter().next().is_some();
    for read in actual
        .addresses
        .iter()
        .filter(|read| !read.in_use && !has_holder)
    {
        expected.addresses.update(&read.id, |address| {
            address.in_use = address.instance.is_some();
        });
    }
    for read in actual.balancers.iter() {
        expected.balancers.update(&read.id, |balancer| {
            if (balancer.phase, read.phase) == (Phase::Pending, Phase::Ready) {
                balancer.phase = read.phase;
            }
        });
    }
    for read in actual.endpoints.iter() {
        expected.endpoints.update(&read.id, |endpoint| {
            if (endpoint.phase, read.phase) == (Phase::Pending, Phase::Ready) {
                endpoint.phase = read.phase;
            }
        });
    }
    passing_time_in_pools(expected, actual);
}

fn passing_time_in_pools(expected: &mut Inventory, actual: &Inventory) {
    // A group launches and terminates by itself. A member that a hook holds moves only when we let it go.
    let is_held = |member: &Member| member.state == MemberState::AwaitingTermination;
    for read in actual.scaling_groups.iter() {
        expected.scaling_groups.update(&read.id, |group| {
            let is_leaving = |member: &Member| member.state == MemberState::Leaving;
            let is_still_held =
                group.members.iter().any(is_leaving) && read.members.iter().any(is_held);
            if is_resizing(group) && !is_still_held {
                group.members = read.members.clone();
            }
        });
    }
    // AWS starts a refresh, words its progress and completes its cancellation in its own time.
    for read in actual.refreshes.iter() {
        expected.refreshes.update(&read.id, |refresh| {
            refresh.started = read.started;
            refresh.reason = read.reason.clone();
            if (refresh.state, read.state) == (RefreshState::Stopping, RefreshState::Cancelled) {
                refresh.state = read.state;
            }
        });
    }
}
