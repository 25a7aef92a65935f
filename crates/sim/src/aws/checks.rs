//! Why AWS refuses a write.

use slackwater_engine::Error;
use slackwater_plan::cluster::RULE_QUOTA;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source};
use slackwater_plan::write::{
    ClassicWrite, Ec2Write, ElbWrite, NewSubnet, S3Write, Write, WriteTarget,
};

use super::state::{State, referenced};
use super::{endpoints, route53};

/// The code of AWS's error.
type Refusal = &'static str;

fn refuse_if(is_wrong: bool, code: Refusal) -> Result<(), Refusal> {
    if is_wrong { Err(code) } else { Ok(()) }
}

pub(super) fn has_internet_gateway(world: &Inventory, vpc: &Id<Vpc>) -> bool {
    let mut gateways = world.gateways.under(vpc);
    gateways.any(|gateway| gateway.kind == GatewayKind::Internet)
}

fn is_running(world: &Inventory, id: &Id<Instance>) -> bool {
    world
        .instances
        .get(id)
        .is_some_and(|instance| instance.state == InstanceState::Running)
}

/// A NAT gateway holds its address and subnet until it is deleted.
pub(super) fn holds_resources(nat: &NatGateway) -> bool {
    nat.phase.is_live() || nat.phase == Phase::Deleting
}

impl State {
    pub(super) fn check(&self, write: &Write) -> Result<(), Error> {
        let message = "The simulated account refuses this.";
        if let Write::Route53(write) = write {
            route53::check(&self.truth, write)?;
        }
        self.check_write(write).map_err(|code| match code {
            endpoints::NAME_IS_TAKEN => Error::aws(write.service(), "InvalidParameter", code),
            _ => Error::aws(write.service(), code, message),
        })
    }

    fn check_write(&self, write: &Write) -> Result<(), Refusal> {
        let world = &self.truth;
        for handle in referenced(write) {
            refuse_if(world.find(&handle).is_none(), "InvalidID.NotFound")?;
        }
        if let WriteTarget::Deleted(handle) = write.target() {
            let has_old_versions = handle.kind == Kind::Bucket && self.habits.versioning;
            refuse_if(has_old_versions, "BucketNotEmpty")?;
            return check_unused(world, &handle);
        }
        let check_gateway = |internal: bool, vpc| {
            refuse_if(
                !internal && !has_internet_gateway(world, vpc),
                "InvalidSubnet",
            )
        };
        match write {
            Write::Ec2(write) => self.check_ec2(write),
            Write::Elb(ElbWrite::CreateBalancer(new)) => check_gateway(new.internal, &new.vpc),
            Write::ClassicElb(ClassicWrite::CreateBalancer(new)) => {
                check_gateway(new.internal, &new.vpc)
            }
            Write::Elb(ElbWrite::CreateListener(new)) => {
                let group = world.target_groups.get(&new.target_group).unwrap();
                let serves_another = group.balancers.iter().any(|other| *other != new.balancer);
                refuse_if(serves_another, "TargetGroupAssociationLimit")
            }
            Write::Elb(ElbWrite::Register { group, instance }) => {
                world
                    .target_groups
                    .get(group)
                    .ok_or("TargetGroupNotFound")?;
                refuse_if(!is_running(world, instance), "InvalidTarget")
            }
            Write::ClassicElb(ClassicWrite::Register { balancer, instance }) => {
                world
                    .balancers
                    .get(balancer)
                    .ok_or("LoadBalancerNotFound")?;
                refuse_if(!is_running(world, instance), "InvalidInstance")
            }
            Write::S3(S3Write::CreateBucket(bucket)) => refuse_if(
                world.buckets.get(bucket).is_some(),
                "BucketAlreadyOwnedByYou",
            ),
            _ => Ok(()),
        }
    }

    fn check_ec2(&self, write: &Ec2Write) -> Result<(), Refusal> {
        let world = &self.truth;
        match write {
            Ec2Write::CreateSubnet(new) => check_new_subnet(world, new),
            Ec2Write::AddIpv4Range { vpc, cidr } => {
                let vpc = world.vpcs.get(vpc).unwrap();
                refuse_if(vpc.secondary_cidrs.contains(cidr), "CidrConflict")
            }
            Ec2Write::AttachGateway { gateway, vpc } => {
                let is_taken = has_internet_gateway(world, vpc) || vpc_of(world, gateway).is_some();
                refuse_if(is_taken, "Resource.AlreadyAssociated")
            }
            Ec2Write::DetachGateway { gateway, vpc } => {
                refuse_if(vpc_of(world, gateway) != Some(vpc), "Gateway.NotAttached")?;
                refuse_if(has_public_addresses(world, vpc), "DependencyViolation")
            }
            Ec2Write::AllocateAddress { pool, .. } => {
                let is_empty = pool.as_ref().is_some_and(|pool| pool.ends_with("empty"));
                refuse_if(is_empty, "InsufficientAddressCapacity")?;
                let count = world.addresses.iter().count();
                let is_at_quota = self.habits.address_quota.is_some_and(|most| count >= most);
                refuse_if(is_at_quota, "AddressLimitExceeded")
            }
            Ec2Write::AssociateAddress { address, instance } => {
                refuse_if(!is_running(world, instance), "IncorrectInstanceState")?;
                let address = world.addresses.get(address).unwrap();
                refuse_if(address.in_use, "Resource.AlreadyAssociated")
            }
            Ec2Write::AssociateRouteTable { table, subnet } => {
                let current = world.route_table_of(subnet);
                let has_another = current.is_some_and(|current| current.id != *table);
                refuse_if(has_another, "Resource.AlreadyAssociated")
            }
            Ec2Write::SetRoute {
                table,
                destination,
                replace,
                target,
            } => {
                let table = world.route_tables.get(table).unwrap();
                if let RouteTarget::Gateway(_, gateway) = target {
                    let is_attached = vpc_of(world, gateway) == Some(&table.vpc);
                    refuse_if(!is_attached, "InvalidParameterValue")?;
                }
                let exists = table.routes.contains_key(destination);
                if *replace {
                    refuse_if(!exists, "InvalidRoute.NotFound")
                } else {
                    refuse_if(exists, "RouteAlreadyExists")
                }
            }
            Ec2Write::DeleteRoute { table, destination } => {
                let table = world.route_tables.get(table).unwrap();
                refuse_if(
                    !table.routes.contains_key(destination),
                    "InvalidRoute.NotFound",
                )
            }
            Ec2Write::CreateInterfaceEndpoint(new) => endpoints::check_new(world, new),
            Ec2Write::ChangeEndpoint { endpoint, change } => {
                endpoints::check_change(world, endpoint, change)
            }
            Ec2Write::CreateGroup { vpc, name, .. } => {
                let is_taken = world.groups.under(vpc).any(|group| group.name == *name);
                refuse_if(is_taken, "InvalidGroup.Duplicate")
            }
            Ec2Write::Grant { group, rules } => {
                let quota = self.habits.rule_quota.unwrap_or(RULE_QUOTA);
                check_grant(world, group, rules, quota)
            }
            Ec2Write::Revoke { group, rules } => check_rules_exist(world, group, rules.iter()),
            Ec2Write::Redescribe { group, rules } => {
                check_rules_exist(world, group, rules.iter().map(|(rule, _)| rule))
            }
            _ => Ok(()),
        }
    }
}

fn vpc_of<'a>(world: &'a Inventory, gateway: &Id<Gateway>) -> Option<&'a Id<Vpc>> {
    world.gateways.get(gateway).unwrap().vpc.as_ref()
}

fn has_public_addresses(world: &Inventory, vpc: &Id<Vpc>) -> bool {
    let mut balancers = world.balancers.under(vpc);
    let mut interfaces = world.interfaces.under(vpc);
    world.nat_gateways.under(vpc).any(holds_resources)
        || balancers.any(|balancer| !balancer.internal)
        || interfaces.any(|interface| interface.has_public_ip)
}

fn check_new_subnet(world: &Inventory, new: &NewSubnet) -> Result<(), Refusal> {
    let vpc = world.vpcs.get(&new.vpc).unwrap();
    if let Some(cidr) = &new.cidr {
        let holds_it = |range: &Cidr| range.contains(cidr);
        let is_inside = holds_it(&vpc.cidr) || vpc.secondary_cidrs.iter().any(holds_it);
        refuse_if(!is_inside, "InvalidSubnet.Range")?;
    }
    for other in world.subnets.under(&new.vpc) {
        let ipv4_ranges = other.cidr.zip(new.cidr);
        let shares_ipv4 = ipv4_ranges.is_some_and(|(theirs, ours)| theirs.overlaps(&ours));
        let shares_ipv6 = new.ipv6.is_some() && other.ipv6 == new.ipv6;
        refuse_if(shares_ipv4 || shares_ipv6, "InvalidSubnet.Conflict")?;
    }
    Ok(())
}

fn check_grant(
    world: &Inventory,
    group: &Id<SecurityGroup>,
    rules: &[(Rule, String)],
    quota: usize,
) -> Result<(), Refusal> {
    let existing = &world.groups.get(group).unwrap().ingress;
    let new = rules.iter().map(|(rule, _)| rule);
    for rule in new.clone() {
        refuse_if(existing.contains_key(rule), "InvalidPermission.Duplicate")?;
    }
    let is_ipv6 = |rule: &Rule| matches!(rule.source, Source::Cidr(cidr) if cidr.is_ipv6());
    let all = existing.keys().chain(new);
    let count = all.filter(|rule| !is_ipv6(rule)).count();
    refuse_if(count > quota, "RulesPerSecurityGroupLimitExceeded")
}

fn check_rules_exist<'a>(
    world: &Inventory,
    group: &Id<SecurityGroup>,
    mut rules: impl Iterator<Item = &'a Rule>,
) -> Result<(), Refusal> {
    let existing = &world.groups.get(group).unwrap().ingress;
    let all_exist = rules.all(|rule| existing.contains_key(rule));
    refuse_if(!all_exist, "InvalidPermission.NotFound")
}

fn check_unused(world: &Inventory, handle: &Handle) -> Result<(), Refusal> {
    let id = &handle.id;
    let is_used = match handle.kind {
        Kind::Vpc => is_vpc_used(world, &id.typed()),
        Kind::Subnet => is_subnet_used(world, &id.typed()),
        Kind::SecurityGroup => is_group_used(world, &id.typed()),
        Kind::InternetGateway => vpc_of(world, &id.typed()).is_some(),
        Kind::RouteTable => {
            let table = world.route_tables.get(&id.typed()).unwrap();
            !table.subnets.is_empty()
        }
        Kind::Host => world.instances.iter().any(|instance| {
            instance.host == Some(id.typed()) && instance.state != InstanceState::Terminated
        }),
        Kind::Address => {
            let address = world.addresses.get(&id.typed()).unwrap();
            return refuse_if(address.in_use, "InvalidIPAddress.InUse");
        }
        Kind::Bucket => {
            let bucket = world.buckets.get(&id.typed()).unwrap();
            return refuse_if(!bucket.empty, "BucketNotEmpty");
        }
        Kind::Parameter => return refuse_if(world.find(handle).is_none(), "ParameterNotFound"),
        Kind::TargetGroup => {
            let group = world.target_groups.get(&id.typed()).unwrap();
            return refuse_if(!group.balancers.is_empty(), "ResourceInUse");
        }
        _ => false,
    };
    refuse_if(is_used, "DependencyViolation")
}

fn is_vpc_used(world: &Inventory, vpc: &Id<Vpc>) -> bool {
    let exists = |endpoint: &Endpoint| endpoint.phase != Phase::Deleted;
    world.subnets.under(vpc).next().is_some()
        || world.gateways.under(vpc).next().is_some()
        || world.groups.under(vpc).any(|group| !group.is_default())
        || world.route_tables.under(vpc).any(|table| !table.main)
        || world.endpoints.under(vpc).any(exists)
}

fn is_subnet_used(world: &Inventory, id: &Id<Subnet>) -> bool {
    let by_interface = |interface: &Interface| interface.subnet == *id;
    let by_nat = |nat: &NatGateway| nat.subnet == *id && holds_resources(nat);
    let by_balancer = |balancer: &LoadBalancer| balancer.subnets.contains(id);
    world.interfaces.iter().any(by_interface)
        || world.nat_gateways.iter().any(by_nat)
        || endpoints::any_has(world, |interfaces| interfaces.subnets.contains(id))
        || world.balancers.iter().any(by_balancer)
}

pub(super) fn is_group_used(world: &Inventory, id: &Id<SecurityGroup>) -> bool {
    let names_it = |rule: &Rule| matches!(&rule.source, Source::Group(source) if source == id);
    let by_group = |other: &SecurityGroup| other.id != *id && other.ingress.keys().any(names_it);
    let by_interface = |interface: &Interface| interface.groups.contains(id);
    let by_balancer = |balancer: &LoadBalancer| balancer.groups.contains(id);
    world.groups.iter().any(by_group)
        || endpoints::any_has(world, |interfaces| interfaces.groups.contains(id))
        || world.interfaces.iter().any(by_interface)
        || world.balancers.iter().any(by_balancer)
}
