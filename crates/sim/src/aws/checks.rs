//! Why AWS refuses a write.

use slackwater_engine::Error;
use slackwater_plan::cluster::RULE_QUOTA;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Rule, Source};
use slackwater_plan::write::{
    ClassicWrite, Ec2Write, ElbWrite, NewSubnet, S3Write, Write, WriteTarget,
};

use super::state::{State, referenced};

/// The code of AWS's error.
type Refusal = &'static str;

fn refuse_if(is_wrong: bool, code: Refusal) -> Result<(), Refusal> {
    if is_wrong { Err(code) } else { Ok(()) }
}

fn has_gateway(world: &Inventory, vpc: &Id<Vpc>) -> bool {
    world
        .gateways
        .under(vpc)
        .any(|gateway| gateway.kind == GatewayKind::Internet)
}

fn is_running(world: &Inventory, id: &Id<Instance>) -> bool {
    world
        .instances
        .get(id)
        .is_some_and(|instance| instance.state == InstanceState::Running)
}

fn holds(nat: &NatGateway) -> bool {
    nat.phase.is_live() || nat.phase == Phase::Deleting
}

impl State {
    pub(super) fn check(&self, write: &Write) -> Result<(), Error> {
        let message = "The simulated account refuses this.";
        self.check_write(write)
            .map_err(|code| Error::aws(write.service(), code, message))
    }

    fn check_write(&self, write: &Write) -> Result<(), Refusal> {
        let world = &self.truth;
        for handle in referenced(write) {
            refuse_if(world.find(&handle).is_none(), "InvalidID.NotFound")?;
        }
        if let WriteTarget::Deleted(handle) = write.target() {
            return self.check_unused(&handle);
        }
        let check_gateway =
            |internal: bool, vpc| refuse_if(!internal && !has_gateway(world, vpc), "InvalidSubnet");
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
                refuse_if(
                    world.target_groups.get(group).is_none(),
                    "TargetGroupNotFound",
                )?;
                refuse_if(!is_running(world, instance), "InvalidTarget")
            }
            Write::ClassicElb(ClassicWrite::Register { balancer, instance }) => {
                refuse_if(
                    world.balancers.get(balancer).is_none(),
                    "LoadBalancerNotFound",
                )?;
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
        let rules = |group: &Id<SecurityGroup>| &world.groups.get(group).unwrap().ingress;
        match write {
            Ec2Write::CreateSubnet(NewSubnet {
                vpc, cidr, ipv6, ..
            }) => {
                let network = world.vpcs.get(vpc).unwrap();
                let is_inside = |cidr| {
                    network.cidr.contains(cidr)
                        || network.secondary_cidrs.iter().any(|it| it.contains(cidr))
                };
                refuse_if(!cidr.as_ref().is_none_or(is_inside), "InvalidSubnet.Range")?;
                let clashes = |it: &Subnet| {
                    it.cidr.zip(*cidr).is_some_and(|(a, b)| a.overlaps(&b))
                        || ipv6.is_some() && it.ipv6 == *ipv6
                };
                refuse_if(
                    world.subnets.under(vpc).any(clashes),
                    "InvalidSubnet.Conflict",
                )
            }
            Ec2Write::AddIpv4Range { vpc, cidr } => refuse_if(
                world.vpcs.get(vpc).unwrap().secondary_cidrs.contains(cidr),
                "CidrConflict",
            ),
            Ec2Write::AttachGateway { gateway, vpc } => refuse_if(
                has_gateway(world, vpc) || world.gateways.get(gateway).unwrap().vpc.is_some(),
                "Resource.AlreadyAssociated",
            ),
            Ec2Write::DetachGateway { gateway, vpc } => {
                refuse_if(
                    world.gateways.get(gateway).unwrap().vpc.as_ref() != Some(vpc),
                    "Gateway.NotAttached",
                )?;
                let is_mapped = world.nat_gateways.under(vpc).any(holds)
                    || world
                        .balancers
                        .under(vpc)
                        .any(|balancer| !balancer.internal)
                    || world
                        .interfaces
                        .under(vpc)
                        .any(|interface| interface.has_public_ip);
                refuse_if(is_mapped, "DependencyViolation")
            }
            Ec2Write::AllocateAddress { pool, .. } => {
                refuse_if(
                    pool.as_ref().is_some_and(|pool| pool.ends_with("empty")),
                    "InsufficientAddressCapacity",
                )?;
                refuse_if(
                    self.habits
                        .address_quota
                        .is_some_and(|quota| world.addresses.iter().count() >= quota),
                    "AddressLimitExceeded",
                )
            }
            Ec2Write::AssociateAddress { address, instance } => {
                refuse_if(!is_running(world, instance), "IncorrectInstanceState")?;
                refuse_if(
                    world.addresses.get(address).unwrap().in_use,
                    "Resource.AlreadyAssociated",
                )
            }
            Ec2Write::AssociateRouteTable { table, subnet } => refuse_if(
                world
                    .route_table_of(subnet)
                    .is_some_and(|other| other.id != *table),
                "Resource.AlreadyAssociated",
            ),
            Ec2Write::SetRoute {
                table,
                destination,
                replace,
                target,
            } => {
                let table = world.route_tables.get(table).unwrap();
                if let RouteTarget::Gateway(_, gateway) = target {
                    refuse_if(
                        world.gateways.get(gateway).unwrap().vpc.as_ref() != Some(&table.vpc),
                        "InvalidParameterValue",
                    )?;
                }
                let exists = table.routes.contains_key(destination);
                refuse_if(
                    exists != *replace,
                    if exists {
                        "RouteAlreadyExists"
                    } else {
                        "InvalidRoute.NotFound"
                    },
                )
            }
            Ec2Write::CreateGroup { vpc, name, .. } => refuse_if(
                world.groups.under(vpc).any(|it| it.name == *name),
                "InvalidGroup.Duplicate",
            ),
            Ec2Write::Grant { group, rules: new } => {
                refuse_if(
                    new.iter().any(|(rule, _)| rules(group).contains_key(rule)),
                    "InvalidPermission.Duplicate",
                )?;
                let is_ipv4 =
                    |rule: &&Rule| !matches!(rule.source, Source::Cidr(cidr) if cidr.is_ipv6());
                let count = rules(group)
                    .keys()
                    .chain(new.iter().map(|(rule, _)| rule))
                    .filter(is_ipv4)
                    .count();
                refuse_if(count > RULE_QUOTA, "RulesPerSecurityGroupLimitExceeded")
            }
            Ec2Write::Revoke { group, rules: old } => refuse_if(
                old.iter().any(|it| !rules(group).contains_key(it)),
                "InvalidPermission.NotFound",
            ),
            Ec2Write::Redescribe { group, rules: old } => refuse_if(
                old.iter().any(|(it, _)| !rules(group).contains_key(it)),
                "InvalidPermission.NotFound",
            ),
            _ => Ok(()),
        }
    }

    fn check_unused(&self, handle: &Handle) -> Result<(), Refusal> {
        let (world, id) = (&self.truth, &handle.id);
        let inside = |it: &dyn Resource| it.parent().as_ref() == Some(handle);
        let names_it =
            |rule: &Rule| matches!(&rule.source, Source::Group(source) if source.raw == *id);

        let is_used = match handle.kind {
            Kind::Vpc => {
                world.subnets.iter().any(|it| inside(it))
                    || world.gateways.iter().any(|it| inside(it))
                    || world.groups.iter().any(|it| inside(it) && !it.is_default())
                    || world.route_tables.iter().any(|it| inside(it) && !it.main)
                    || world
                        .endpoints
                        .iter()
                        .any(|it| inside(it) && it.phase != Phase::Deleted)
            }
            Kind::Subnet => {
                world.interfaces.iter().any(|it| it.subnet.raw == *id)
                    || world
                        .nat_gateways
                        .iter()
                        .any(|it| it.subnet.raw == *id && holds(it))
                    || world
                        .balancers
                        .iter()
                        .any(|it| it.subnets.contains(&id.typed()))
            }
            Kind::SecurityGroup => {
                world
                    .groups
                    .iter()
                    .any(|it| it.id.raw != *id && it.ingress.keys().any(names_it))
                    || world
                        .interfaces
                        .iter()
                        .any(|it| it.groups.contains(&id.typed()))
                    || world
                        .balancers
                        .iter()
                        .any(|it| it.groups.contains(&id.typed()))
            }
            Kind::InternetGateway => world.find(handle).unwrap().parent().is_some(),
            Kind::RouteTable => !world
                .route_tables
                .get(&id.typed())
                .unwrap()
                .subnets
                .is_empty(),
            Kind::Host => world
                .instances
                .iter()
                .any(|it| it.host == Some(id.typed()) && it.state != InstanceState::Terminated),
            Kind::Address => {
                return refuse_if(
                    world.addresses.get(&id.typed()).unwrap().in_use,
                    "InvalidIPAddress.InUse",
                );
            }
            Kind::TargetGroup => {
                return refuse_if(
                    !world
                        .target_groups
                        .get(&id.typed())
                        .unwrap()
                        .balancers
                        .is_empty(),
                    "ResourceInUse",
                );
            }
            _ => false,
        };
        refuse_if(is_used, "DependencyViolation")
    }
}
