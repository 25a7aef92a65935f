//! The reads that a cluster can do without. CAPA never makes them for such a cluster, so a policy may deny them.

use super::{ClusterIntent, reads};
use crate::draft::Draft;
use crate::model::*;

pub(super) fn can_do_without(intent: &ClusterIntent, query: &Query, seen: &Inventory) -> bool {
    let network = &intent.network;
    let borrows = || {
        let is_owned = |vpc: &Vpc| reads::may_be_ours(intent, vpc);
        let named = network.vpc.as_ref();
        named.is_some_and(|id| !seen.vpcs.get(id).is_some_and(is_owned))
    };
    let is_dispensable = match query.kind() {
        Kind::Vpc => matches!(query, Query::Attributes(_)) && borrows(),
        Kind::InternetGateway => borrows(),
        Kind::Address => network.address_pool.is_none() && borrows(),
        Kind::Endpoint => {
            intent.bucket.is_none() && network.endpoints.services.is_empty() || borrows()
        }
        Kind::HostedZone | Kind::DnsRecord => intent.dns_name.is_none(),
        Kind::ZoneAssociation => {
            intent.dns_name.is_none()
                || intent
                    .balancers
                    .first()
                    .is_some_and(|primary| !primary.internal)
        }
        Kind::EgressOnlyGateway => network.ipv6.is_none() || borrows(),
        Kind::CarrierGateway => !reaches_into_wavelength(intent, seen) || borrows(),
        Kind::TargetGroup | Kind::Listener => !has_target_groups(intent, seen),
        Kind::Image => {
            let bastion = intent.bastion.as_ref();
            bastion.is_some_and(|bastion| bastion.image.given().is_some())
        }
        Kind::Interface | Kind::Volume | Kind::Host | Kind::ScalingGroup | Kind::LaunchTemplate => {
            true
        }
        Kind::LoadBalancer | Kind::ClassicBalancer => intent.eks.is_some(),
        Kind::AccessEntry | Kind::OidcProvider => {
            let eks = intent.eks.as_ref();
            eks.is_some_and(|eks| eks.can_do_without(query.kind()))
        }
        _ => false,
    };
    is_dispensable || query.is_optional()
}

fn reaches_into_wavelength(intent: &ClusterIntent, seen: &Inventory) -> bool {
    let wanted = intent
        .network
        .subnets
        .iter()
        .flat_map(|subnet| &subnet.zone);
    let mut zones = wanted.chain(seen.subnets.iter().map(|subnet| &subnet.zone));
    zones.any(|name| {
        let mut all = seen.zones.iter();
        all.any(|zone| zone.kind == ZoneKind::Wavelength && zone.id.known() == Some(name))
    })
}

/// A load balancer that the spec has dropped counts too: it still lets traffic in.
fn has_target_groups(intent: &ClusterIntent, seen: &Inventory) -> bool {
    let wanted = intent.balancers.iter().map(|balancer| balancer.kind);
    let all = seen.balancers.iter();
    let standing = all.filter(|balancer| reads::may_be_ours(intent, *balancer));
    let mut kinds = wanted.chain(standing.map(|balancer| balancer.kind));
    kinds.any(|kind| kind != BalancerKind::Classic)
}

pub(super) fn warn_in_service(draft: &mut Draft) {
    draft.warn_if_blind(Kind::Address, UNSEEN_ADDRESSES);
    draft.warn_if_blind(Kind::Volume, "tags do not reach the bastion's volume");
    draft.warn_if_blind(Kind::Interface, "tags do not reach the bastion's interface");
}

pub(super) fn warn_on_removal(draft: &mut Draft, owns_vpc: bool) {
    draft.warn_if_blind(Kind::Address, UNSEEN_ADDRESSES);
    draft.warn_if_blind(
        Kind::TargetGroup,
        "target groups that Services left would stay",
    );
    draft.warn_if_blind(
        Kind::Interface,
        "an interface that blocks a deletion is not named",
    );
    if owns_vpc {
        for kind in [
            Kind::Endpoint,
            Kind::EgressOnlyGateway,
            Kind::CarrierGateway,
        ] {
            let noun = kind.noun();
            draft.warn_if_blind(kind, &format!("any {noun} would block the VPC's deletion"));
        }
    }
}

const UNSEEN_ADDRESSES: &str = "Elastic IPs that an earlier elasticIpPool left would stay";
