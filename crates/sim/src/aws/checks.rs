//! Why AWS refuses a write.

use slackwater_engine::Error;
use slackwater_plan::cluster::RULE_QUOTA;
use slackwater_plan::model::*;
use slackwater_plan::value::{Id, RawId, Rule, Source};
use slackwater_plan::write::Write;

use super::state::{State, referenced};

fn refuse_if(is_wrong: bool, code: &str) -> Result<(), Error> {
    if is_wrong {
        Err(Error::aws(code, "The simulated account refuses this."))
    } else {
        Ok(())
    }
}

fn holds(nat: &NatGateway) -> bool {
    nat.phase.is_live() || nat.phase == Phase::Deleting
}

impl State {
    pub(super) fn check(&self, write: &Write) -> Result<(), Error> {
        let world = &self.truth;
        let is_blind = matches!(
            write.target().0,
            Kind::Secret | Kind::Parameter | Kind::Object
        );
        for id in referenced(write) {
            assert!(
                id.known().is_some(),
                "{write:?} was sent with a pending reference"
            );
            refuse_if(!is_blind && world.find(&id).is_none(), "InvalidID.NotFound")?;
        }
        let has_gateway = |vpc: &Id<Vpc>| {
            world
                .gateways
                .under(vpc)
                .any(|gateway| gateway.kind == GatewayKind::Internet)
        };
        let rules = |group: &Id<SecurityGroup>| &world.groups.get(group).unwrap().ingress;
        let is_running = |id: &Id<Instance>| {
            world
                .instances
                .get(id)
                .is_some_and(|it| it.state == InstanceState::Running)
        };
        match write {
            Write::Delete(handle) if !is_blind => self.check_unused(handle),
            Write::CreateSubnet {
                vpc, cidr, ipv6, ..
            } => {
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
            Write::AddIpv4Range { vpc, cidr } => refuse_if(
                world.vpcs.get(vpc).unwrap().secondary_cidrs.contains(cidr),
                "CidrConflict",
            ),
            Write::AttachGateway { gateway, vpc } => refuse_if(
                has_gateway(vpc) || world.gateways.get(gateway).unwrap().vpc.is_some(),
                "Resource.AlreadyAssociated",
            ),
            Write::DetachGateway { gateway, vpc } => {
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
            Write::AllocateAddress { pool, .. } => {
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
            Write::AssociateAddress { address, instance } => {
                refuse_if(!is_running(instance), "IncorrectInstanceState")?;
                refuse_if(
                    world.addresses.get(address).unwrap().in_use,
                    "Resource.AlreadyAssociated",
                )
            }
            Write::AssociateRouteTable { table, subnet } => refuse_if(
                world
                    .route_table_of(subnet)
                    .is_some_and(|other| other.id != *table),
                "Resource.AlreadyAssociated",
            ),
            Write::SetRoute {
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
            Write::CreateGroup { vpc, name, .. } => refuse_if(
                world.groups.under(vpc).any(|it| it.name == *name),
                "InvalidGroup.Duplicate",
            ),
            Write::Grant { group, rules: new } => {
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
            Write::Revoke { group, rules: old } => refuse_if(
                old.iter().any(|it| !rules(group).contains_key(it)),
                "InvalidPermission.NotFound",
            ),
            Write::Redescribe { group, rules: old } => refuse_if(
                old.iter().any(|(it, _)| !rules(group).contains_key(it)),
                "InvalidPermission.NotFound",
            ),
            Write::CreateBalancer(new) => {
                refuse_if(!new.internal && !has_gateway(&new.vpc), "InvalidSubnet")
            }
            Write::CreateListener {
                balancer,
                target_group,
                ..
            } => refuse_if(
                world
                    .target_groups
                    .get(target_group)
                    .unwrap()
                    .balancers
                    .iter()
                    .any(|it| it != balancer),
                "TargetGroupAssociationLimit",
            ),
            Write::Register { registry, instance } => {
                refuse_if(world.find(&registry.id).is_none(), "TargetGroupNotFound")?;
                refuse_if(!is_running(instance), "InvalidTarget")
            }
            Write::CreateBucket(bucket) => refuse_if(
                world.buckets.get(bucket).is_some(),
                "BucketAlreadyOwnedByYou",
            ),
            _ => Ok(()),
        }
    }

    fn check_unused(&self, handle: &Handle) -> Result<(), Error> {
        let (world, id) = (&self.truth, &handle.id);
        let inside = |it: &dyn Resource| it.parent() == Some(id);
        let names_it =
            |rule: &Rule| matches!(&rule.source, Source::Group(source) if source.raw == *id);
        fn typed<T>(id: &RawId) -> Id<T> {
            Id::from_raw(id.clone())
        }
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
                        .any(|it| it.subnets.contains(&typed(id)))
            }
            Kind::SecurityGroup => {
                world
                    .groups
                    .iter()
                    .any(|it| it.id.raw != *id && it.ingress.keys().any(names_it))
                    || world
                        .interfaces
                        .iter()
                        .any(|it| it.groups.contains(&typed(id)))
                    || world
                        .balancers
                        .iter()
                        .any(|it| it.groups.contains(&typed(id)))
            }
            Kind::InternetGateway => world.find(id).unwrap().parent().is_some(),
            Kind::RouteTable => !world
                .route_tables
                .get(&typed(id))
                .unwrap()
                .subnets
                .is_empty(),
            Kind::Host => world
                .instances
                .iter()
                .any(|it| it.host == Some(typed(id)) && it.state != InstanceState::Terminated),
            Kind::Address => {
                return refuse_if(
                    world.addresses.get(&typed(id)).unwrap().in_use,
                    "InvalidIPAddress.InUse",
                );
            }
            Kind::TargetGroup => {
                return refuse_if(
                    !world
                        .target_groups
                        .get(&typed(id))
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
