//! The internet, egress-only and carrier gateways of an owned VPC.

use super::{ClusterIntent, Layout, PlacedSubnet, blockers};
use crate::Area;
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::value::{Id, Ownership, StepId};
use crate::write::Ec2Write;

pub(super) fn plan(draft: &mut Draft, intent: &ClusterIntent, layout: &mut Layout) {
    let mut kinds = Vec::new();
    if layout.subnets.iter().any(|subnet| subnet.public) {
        kinds.push(GatewayKind::Internet);
    }
    if layout.ipv6.is_some() {
        kinds.push(GatewayKind::EgressOnly);
    }
    let needs_carrier =
        |subnet: &PlacedSubnet| subnet.public && subnet.zone_kind == ZoneKind::Wavelength;
    if layout.subnets.iter().any(needs_carrier) {
        kinds.push(GatewayKind::Carrier);
    }
    for kind in kinds {
        draft.area = area_of(kind);
        let gateway = ensure(draft, intent, &layout.vpc, kind);
        layout.gateways.insert(kind, gateway);
    }
}

/// The internet gateway of a VPC whose spec has no public subnet left.
pub(super) fn remove_unwanted(draft: &mut Draft, intent: &ClusterIntent, layout: &Layout) {
    if layout.ownership != Ownership::Owned || layout.internet_gateway().is_some() {
        return;
    }
    draft.area = Area::InternetGateway;
    let gateways = draft.snapshot.inventory.gateways.iter();
    for gateway in gateways.filter(|gateway| gateway.kind == GatewayKind::Internet) {
        let Some(gateway) = draft.owner.owned(gateway) else {
            continue;
        };
        let handle = gateway.handle();
        let Some(vpc) = gateway.vpc.clone() else {
            draft.delete(gateway, []);
            continue;
        };
        let mut users = blockers::of(draft, &handle);
        users.extend(
            draft
                .world
                .tables_routing_to(&handle)
                .map(Resource::mention),
        );
        if !intent.prune {
            draft.keep(format!(
                "{}, which the spec no longer needs, until destroy or pruning",
                gateway.mention()
            ));
        } else if !users.is_empty() {
            draft.keep_in_use(&*gateway, &users);
        } else {
            let after = [Area::RouteTables, Area::NatGateways, Area::LoadBalancers]
                .map(|area| draft.steps_in(area))
                .concat();
            let detach = Ec2Write::DetachGateway {
                gateway: gateway.id.clone(),
                vpc,
            };
            let detached = draft.write(gateway, detach, after);
            draft.delete(gateway, [detached]);
        }
    }
}

pub(super) fn area_of(kind: GatewayKind) -> Area {
    match kind {
        GatewayKind::Internet => Area::InternetGateway,
        GatewayKind::EgressOnly => Area::EgressOnlyGateway,
        GatewayKind::Carrier => Area::CarrierGateway,
    }
}

/// The step that attaches the internet gateway, if the plan has one. What has a public address must wait for it.
pub(super) fn internet_attachment(draft: &Draft, layout: &Layout) -> Option<StepId> {
    let gateway = layout.internet_gateway()?;
    draft.gate_of(&Handle::new(Kind::InternetGateway, gateway))
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    vpc: &Id<Vpc>,
    kind: GatewayKind,
) -> Id<Gateway> {
    let seen = &draft.snapshot.inventory;
    let suffix = match kind {
        GatewayKind::Internet | GatewayKind::Carrier => "igw",
        GatewayKind::EgressOnly => "eigw",
    };
    let owner = draft.owner;
    let tags = intent.tags_for(owner, &format!("{}-{suffix}", intent.name), role::COMMON);
    // Only an internet gateway is created apart from its VPC. A crash before attaching it leaves it detached.
    let needs_attaching = kind == GatewayKind::Internet;
    let attached = seen
        .gateways
        .under(vpc)
        .find(|gateway| gateway.kind == kind);
    let mut detached = seen
        .gateways
        .iter()
        .filter(|gateway| gateway.kind == kind && gateway.vpc.is_none())
        .filter_map(|gateway| owner.owned(gateway));

    let existing = attached.map(|gateway| gateway.id.clone());
    let gateway = match existing.or_else(|| Some(detached.next()?.id.clone())) {
        Some(gateway) => gateway,
        None => {
            let after = draft.gate_of(&vpc.handle());
            let vpc = (!needs_attaching).then(|| vpc.clone());
            let tags = tags.clone();
            draft
                .create(Ec2Write::CreateGateway { kind, vpc, tags }, after)
                .id()
        }
    };
    let handle = Handle::new(kind.into(), &gateway);
    if let Some(owned) = owner.owned(&handle) {
        intent.retag(draft, owned, &tags);
        if needs_attaching && attached.is_none() {
            let attach = Ec2Write::AttachGateway {
                gateway: gateway.clone(),
                vpc: vpc.clone(),
            };
            let step = draft.write(owned, attach, []);
            draft.gate(handle.clone(), step);
        }
    }
    for surplus in detached {
        draft.delete(surplus, draft.gate_of(&handle));
    }
    gateway
}
