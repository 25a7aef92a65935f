//! Objects to the deletion of what may carry the traffic of a cluster that lives on.

use super::{Objection, Scene};
use crate::model::*;

pub(super) fn check(scene: Scene, world: &Inventory, deleted: &Handle) -> Result<(), Objection> {
    let access = scene.access;
    let id = &deleted.id;
    let is_api_host = |name: &str| {
        access
            .api_hosts
            .iter()
            .any(|host| host.eq_ignore_ascii_case(name))
    };
    let carries_traffic = match deleted.kind {
        Kind::Subnet => !access.prunes || access.subnets.contains(&id.typed()),
        Kind::LoadBalancer | Kind::ClassicBalancer => {
            let is_reached = world.balancers.get(&id.typed()).is_some_and(|balancer| {
                is_api_host(&balancer.dns_name)
                    || world
                        .dns_records
                        .iter()
                        .any(|record| record.points_at(balancer))
            });
            !access.prunes || is_reached || access.balancers.contains_key(&id.typed())
        }
        Kind::DnsRecord => world
            .dns_records
            .get(&id.typed())
            .is_some_and(|record| is_api_host(&record.name)),
        Kind::Vpc => world.subnets.iter().any(|subnet| subnet.vpc.raw == *id),
        Kind::NatGateway => world.is_routed_to(&id.typed()),
        _ => false,
    };
    if carries_traffic {
        return Err("the cluster lives on, and it may carry its traffic".into());
    }
    Ok(())
}
