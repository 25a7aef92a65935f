//! The endpoints through which an owned VPC reaches AWS's services: those that the spec lists, and S3's for a bucket.

mod gateway;
mod interface;

use std::collections::BTreeSet;

pub(super) use interface::reads;

use super::{ClusterIntent, Layout, NatMode};
use crate::draft::Draft;
use crate::model::*;
use crate::names::{self, role};
use crate::ownership::{Owned, Owner};
use crate::value::{Cidr, Ownership, StepId, Tags};
use crate::write::Milestone;
use crate::{Area, Problem};

const S3: &str = "s3";

pub(super) fn plan(
    draft: &mut Draft,
    intent: &ClusterIntent,
    layout: &Layout,
) -> Result<(), Problem> {
    if layout.ownership != Ownership::Owned {
        return Ok(());
    }
    draft.area = Area::Endpoints;
    for service in by_gateway(intent) {
        gateway::ensure(draft, intent, layout, service);
    }
    for service in intent.network.endpoints.by_interface() {
        interface::ensure(draft, intent, layout, service)?;
    }
    if intent.network.nat == NatMode::None {
        name_what_machines_lack(draft, intent, layout);
    }
    Ok(())
}

fn by_gateway(intent: &ClusterIntent) -> BTreeSet<&str> {
    let mut services: BTreeSet<_> = intent.network.endpoints.by_gateway().collect();
    if intent.bucket.is_some() {
        services.insert(S3);
    }
    services
}

fn service_name(intent: &ClusterIntent, service: &str) -> String {
    format!(
        "com.amazonaws.{}.{service}",
        intent.network.endpoints.region
    )
}

fn tags(owner: &Owner, intent: &ClusterIntent, service: &str) -> Tags {
    intent.tags_for(
        owner,
        &format!("{}-{service}", intent.name),
        role::VPC_ENDPOINTS,
    )
}

/// In China, the names of some services have `cn.` before them.
fn serves(intent: &ClusterIntent, endpoint: &Endpoint, service: &str) -> bool {
    endpoint.service.ends_with(&service_name(intent, service))
}

/// The VPC's endpoint of one type for a service: ours if it is in use or there is no other, else anyone's.
fn find<'a>(
    draft: &Draft<'a>,
    intent: &ClusterIntent,
    layout: &Layout,
    service: &str,
    has_interfaces: bool,
) -> Option<&'a Endpoint> {
    let draws_traffic = |endpoint: &Endpoint| {
        endpoint
            .interfaces
            .as_ref()
            .is_none_or(|interfaces| interfaces.private_dns)
    };
    let is_ours = |endpoint: &Endpoint| is_ours(draft, intent, endpoint);
    draft
        .snapshot
        .inventory
        .endpoints
        .under(&layout.vpc)
        .filter(|endpoint| serves(intent, endpoint, service) && endpoint.phase.is_live())
        .filter(|endpoint| endpoint.interfaces.is_some() == has_interfaces)
        .filter(|endpoint| draws_traffic(endpoint) || is_ours(endpoint))
        .min_by_key(|endpoint| (!draws_traffic(endpoint), !is_ours(endpoint)))
}

/// Others may give theirs the cluster's owner tag, so that they go with it. Only S3's is CAPA's too, and lacks our role.
fn is_ours(draft: &Draft, intent: &ClusterIntent, endpoint: &Endpoint) -> bool {
    let is_s3_gateway = serves(intent, endpoint, S3) && endpoint.interfaces.is_none();
    draft.owner.owned(endpoint).is_some()
        && (is_s3_gateway || names::has(&endpoint.tags, names::ROLE, role::VPC_ENDPOINTS))
}

fn name_what_machines_lack(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    let has_another_way_out = |table: &RouteTable| {
        let route = table.routes.get(&Cidr::ANY_V4);
        route.is_some_and(|route| matches!(route.target, RouteTarget::Other(_)))
    };
    let mut private = layout.regular_subnets(false);
    if private.all(|subnet| {
        draft
            .world
            .route_table_of(&subnet.id)
            .is_some_and(has_another_way_out)
    }) {
        return;
    }
    let is_within_reach = |endpoint: &Endpoint| match &endpoint.interfaces {
        Some(interfaces) => interfaces.private_dns,
        None => layout
            .regular_subnets(false)
            .filter_map(|subnet| draft.world.route_table_of(&subnet.id))
            .all(|table| endpoint.route_tables.contains(&table.id)),
    };
    let has = |service: &str| {
        let is_others = |endpoint: &Endpoint| {
            serves(intent, endpoint, service)
                && endpoint.phase.is_live()
                && !is_ours(draft, intent, endpoint)
                && is_within_reach(endpoint)
        };
        intent.network.endpoints.services.contains(service)
            || by_gateway(intent).contains(service)
            || draft.world.endpoints.under(&layout.vpc).any(is_others)
    };
    let needed: &[(&str, &str)] = match intent.eks {
        Some(_) => &[
            ("ec2", "the CNI"),
            ("ecr.api", "images"),
            ("ecr.dkr", "images"),
            (S3, "images"),
        ],
        // With the other, it is there for Session Manager, and says nothing of where bootstrap data lies.
        None if has("ssm") && !has("ssmmessages") => &[("ec2", "the cloud provider")],
        None => &[
            ("ec2", "the cloud provider"),
            ("secretsmanager", "bootstrap data"),
        ],
    };
    let lacking: Vec<_> = needed
        .iter()
        .filter(|(service, _)| !has(service))
        .map(|(service, purpose)| format!("{service} (for {purpose})"))
        .collect();
    if !lacking.is_empty() {
        draft.warn(format!(
            "without NAT gateways, machines in private subnets cannot boot unless slackwater/vpc-endpoints also lists {}",
            lacking.join(", ")
        ));
    }
}

/// Deletes those of ours that no service needs, once the routes that take their traffic are there, and then their group.
pub(super) fn remove_dropped(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    draft.area = Area::Endpoints;
    let seen = &draft.snapshot.inventory;
    let gateways = by_gateway(intent)
        .into_iter()
        .map(|service| (service, false));
    let interfaces = intent
        .network
        .endpoints
        .by_interface()
        .map(|service| (service, true));
    let wanted: Vec<_> = gateways.chain(interfaces).collect();
    let is_wanted = |endpoint: &Endpoint| {
        wanted.iter().any(|&(service, has_interfaces)| {
            match find(draft, intent, layout, service, has_interfaces) {
                // Each gateway endpoint may serve other tables.
                Some(chosen) => {
                    chosen.id == endpoint.id || !has_interfaces && serves(intent, endpoint, service)
                }
                None => false,
            }
        })
    };
    let dropped: Vec<_> = seen
        .endpoints
        .under(&layout.vpc)
        .filter(|endpoint| is_ours(draft, intent, endpoint) && !is_wanted(endpoint))
        .filter_map(|endpoint| draft.owner.owned(endpoint))
        .collect();

    let routed = draft.steps_in(Area::RouteTables);
    let mut gone = Vec::new();
    for endpoint in dropped {
        if endpoint.interfaces.is_some() {
            gone.extend(remove(draft, endpoint, &routed));
        } else if endpoint.phase.is_live() {
            draft.delete(endpoint, routed.clone());
        }
    }
    interface::remove_group_if_dropped(draft, intent, layout, gone);
}

/// Returns the step after which it is gone, unless it is already.
pub(super) fn remove(
    draft: &mut Draft,
    endpoint: Owned<Endpoint>,
    after: &[StepId],
) -> Option<StepId> {
    let deletion = match endpoint.phase {
        Phase::Deleted => return None,
        Phase::Deleting => None,
        Phase::Pending | Phase::Ready | Phase::Failed => {
            Some(draft.delete(endpoint, after.to_vec()))
        }
    };
    Some(draft.wait(Milestone::Gone(endpoint.handle()), deletion))
}
