//! Interface endpoints: which services there are, what AWS refuses, and the time that they take.

use std::collections::BTreeSet;

use slackwater_plan::model::*;
use slackwater_plan::value::{Id, Tags};
use slackwater_plan::write::{EndpointChange, NewInterfaceEndpoint};

use super::State;

const SERVICES: [&str; 9] = [
    "ec2",
    "ecr.api",
    "ecr.dkr",
    "eks",
    "secretsmanager",
    "ssm",
    "ssmmessages",
    "sts",
    ONLY_IN_ZONE_A,
];
/// A service that the other zones lack.
pub const ONLY_IN_ZONE_A: &str = "elasticfilesystem";

pub(super) fn services() -> Table<EndpointService> {
    let service = |name: &str| {
        let zones: &[&str] = if name == ONLY_IN_ZONE_A {
            &["a"]
        } else {
            &["a", "b", "c", "d", "e"]
        };
        EndpointService {
            id: Id::new(&format!("com.amazonaws.us-east-2.{name}")),
            tags: Tags::new(),
            zones: zones
                .iter()
                .map(|zone| format!("us-east-2{zone}"))
                .collect(),
            has_private_dns: true,
        }
    };
    SERVICES.into_iter().map(service).collect()
}

pub(super) fn check_new(world: &Inventory, new: &NewInterfaceEndpoint) -> Result<(), &'static str> {
    check_subnets(world, &new.service, new.subnets.iter())?;
    if new.private_dns {
        check_name_is_free(world, &new.vpc, &new.service)?;
    }
    Ok(())
}

pub(super) fn check_change(
    world: &Inventory,
    id: &Id<Endpoint>,
    change: &EndpointChange,
) -> Result<(), &'static str> {
    let endpoint = world.endpoints.get(id).unwrap();
    if endpoint.phase != Phase::Ready {
        return Err("OperationInProgress");
    }
    let interfaces = endpoint.interfaces.as_ref().unwrap();
    let staying = interfaces
        .subnets
        .iter()
        .filter(|subnet| !change.left.contains(subnet));
    check_subnets(world, &endpoint.service, staying.chain(&change.joined))?;
    if change.turns_on_private_dns && !interfaces.private_dns {
        check_name_is_free(world, &endpoint.vpc, &endpoint.service)?;
    }
    Ok(())
}

fn check_subnets<'a>(
    world: &Inventory,
    service: &str,
    subnets: impl Iterator<Item = &'a Id<Subnet>>,
) -> Result<(), &'static str> {
    let services = services();
    let offer = services
        .get(&Id::new(service))
        .ok_or("InvalidServiceName")?;
    let mut zones = BTreeSet::new();
    for subnet in subnets {
        let zone = &world.subnets.get(subnet).unwrap().zone;
        if !offer.zones.contains(zone) {
            return Err("InvalidParameter");
        }
        if !zones.insert(zone) {
            return Err("DuplicateSubnetsInSameZone");
        }
    }
    Ok(())
}

fn check_name_is_free(world: &Inventory, vpc: &Id<Vpc>, service: &str) -> Result<(), &'static str> {
    let has_it = |other: &Endpoint| {
        other.service == service
            && other
                .interfaces
                .as_ref()
                .is_some_and(|interfaces| interfaces.private_dns)
    };
    if world.endpoints.under(vpc).any(has_it) {
        return Err(NAME_IS_TAKEN);
    }
    Ok(())
}

/// Stands for `InvalidParameter` with the words that say so.
pub(super) const NAME_IS_TAKEN: &str = "there is already a conflicting DNS domain";

/// Whether any endpoint that is still there has such interfaces.
pub(super) fn any_has(world: &Inventory, applies: impl Fn(&EndpointInterfaces) -> bool) -> bool {
    world
        .endpoints
        .iter()
        .filter_map(|endpoint| endpoint.interfaces.as_ref())
        .any(applies)
}

impl State {
    /// After its creation, and after each change.
    pub(super) fn provision_endpoint(&mut self, id: Id<Endpoint>) {
        self.truth
            .endpoints
            .update(&id, |endpoint| endpoint.phase = Phase::Pending);
        self.later(40..100, move |state| {
            state.truth.endpoints.update(&id, |endpoint| {
                if endpoint.phase == Phase::Pending {
                    endpoint.phase = Phase::Ready;
                }
            });
        });
    }
}
