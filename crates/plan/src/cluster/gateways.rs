//! The internet, egress-only and carrier gateways of an owned VPC.

use super::{ClusterIntent, Layout};
use crate::Area;
use crate::draft::Draft;
use crate::model::*;
use crate::names::role;
use crate::value::{Id, Tags};
use crate::write::Ec2Write;

pub(super) fn plan(draft: &mut Draft, intent: &ClusterIntent, layout: &mut Layout) {
    let has_wavelength = layout
        .subnets
        .iter()
        .any(|subnet| subnet.public && subnet.zone_kind == ZoneKind::Wavelength);
    let gateways = [
        (GatewayKind::Internet, Area::InternetGateway, "igw", true),
        (
            GatewayKind::EgressOnly,
            Area::EgressOnlyGateway,
            "eigw",
            layout.ipv6.is_some(),
        ),
        (
            GatewayKind::Carrier,
            Area::CarrierGateway,
            "igw",
            has_wavelength,
        ),
    ];
    for (kind, area, suffix, _) in gateways.into_iter().filter(|(.., wanted)| *wanted) {
        draft.area = area;
        let tags = intent.tags_for(&format!("{}-{suffix}", intent.name), role::COMMON);
        let gateway = ensure(draft, intent, &layout.vpc, kind, &tags);
        layout.gateways.insert(kind, gateway);
    }
}

fn ensure(
    draft: &mut Draft,
    intent: &ClusterIntent,
    vpc: &Id<Vpc>,
    kind: GatewayKind,
    tags: &Tags,
) -> Id<Gateway> {
    let seen = &draft.snapshot.inventory;
    // Left by a crash between creating and attaching.
    let mut loose = seen
        .gateways
        .iter()
        .filter(|it| it.kind == kind && it.vpc.is_none() && intent.owns(*it));
    let existing = seen
        .gateways
        .under(vpc)
        .find(|it| it.kind == kind)
        .or_else(|| loose.next());
    let gateway = match existing {
        Some(gateway) => {
            if intent.owns_within_vpc(gateway) {
                intent.retag(draft, gateway, tags);
            }
            gateway.id.clone()
        }
        None => {
            let born_in = (kind != GatewayKind::Internet).then(|| vpc.clone());
            draft.create(
                Ec2Write::CreateGateway {
                    kind,
                    vpc: born_in,
                    tags: tags.clone(),
                },
                draft.gate_of(&vpc.handle()),
            )
        }
    };
    let handle = Handle::new(kind.into(), &gateway);
    if kind == GatewayKind::Internet && existing.is_none_or(|gateway| gateway.vpc.is_none()) {
        let attached = draft.write(
            Ec2Write::AttachGateway {
                gateway: gateway.clone(),
                vpc: vpc.clone(),
            },
            [],
        );
        draft.gate(handle.clone(), attached);
    }
    for surplus in loose {
        draft.delete(surplus, draft.gate_of(&handle));
    }
    gateway
}
