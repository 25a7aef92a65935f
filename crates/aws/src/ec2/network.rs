//! EC2's network resources in our types. One that lacks its ID cannot be acted on, and is left out.

use std::collections::BTreeSet;

use aws_sdk_ec2::types as sdk;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Tags};

use super::{id_from, tags_from};

pub(super) fn cidr(text: Option<&str>) -> Option<Cidr> {
    text?.parse().ok()
}

pub(super) fn host(address: Option<&str>) -> Option<Cidr> {
    address?.parse().ok().map(Cidr::host)
}

fn is_associated(state: Option<impl AsRef<str>>) -> bool {
    state.is_some_and(|state| matches!(state.as_ref(), "associated" | "associating"))
}

pub(super) fn zone(zone: sdk::AvailabilityZone) -> Option<Zone> {
    let kind = match zone.zone_type() {
        Some("local-zone") => ZoneKind::Local,
        Some("wavelength-zone") => ZoneKind::Wavelength,
        _ => ZoneKind::Availability,
    };
    let available = zone.state() == Some(&sdk::AvailabilityZoneState::Available);
    Some(Zone {
        id: Id::new(zone.zone_name()?),
        tags: Tags::new(),
        kind,
        parent: zone.parent_zone_name,
        available,
    })
}

pub(super) fn ipam_pool(pool: sdk::IpamPool) -> Option<IpamPool> {
    Some(IpamPool {
        id: Id::new(pool.ipam_pool_id()?),
        tags: tags_from(pool.tags),
    })
}

pub(super) fn vpc(vpc: sdk::Vpc) -> Option<Vpc> {
    let primary = cidr(vpc.cidr_block())?;
    let is_held = |state: Option<&sdk::VpcCidrBlockState>| {
        is_associated(state.and_then(|state| state.state()))
    };
    let secondary_cidrs = vpc
        .cidr_block_association_set()
        .iter()
        .filter(|block| is_held(block.cidr_block_state()))
        .filter_map(|block| cidr(block.cidr_block()))
        .filter(|range| *range != primary)
        .collect();
    let ipv6 = vpc
        .ipv6_cidr_block_association_set()
        .iter()
        .filter(|block| is_held(block.ipv6_cidr_block_state()))
        .map(|block| Ipv6Block {
            cidr: cidr(block.ipv6_cidr_block()),
            pool: block.ipv6_pool.clone(),
        })
        .collect();
    let dhcp_options = vpc.dhcp_options_id().filter(|id| *id != "default");
    Some(Vpc {
        id: Id::new(vpc.vpc_id()?),
        cidr: primary,
        secondary_cidrs,
        ipv6,
        dhcp_options: dhcp_options.map(Id::new),
        tags: tags_from(vpc.tags),
    })
}

pub(super) fn dhcp_options(options: sdk::DhcpOptions) -> Option<DhcpOptions> {
    let domain = options
        .dhcp_configurations()
        .iter()
        .filter(|option| option.key() == Some("domain-name"))
        .flat_map(|option| option.values())
        .find_map(|domains| domains.value()?.split_whitespace().next());
    Some(DhcpOptions {
        id: Id::new(options.dhcp_options_id()?),
        domain: domain.map(str::to_owned),
        tags: tags_from(options.tags),
    })
}

pub(super) fn subnet(subnet: sdk::Subnet) -> Option<Subnet> {
    let ipv6 = subnet
        .ipv6_cidr_block_association_set()
        .iter()
        .filter(|block| {
            is_associated(
                block
                    .ipv6_cidr_block_state()
                    .and_then(|state| state.state()),
            )
        })
        .find_map(|block| cidr(block.ipv6_cidr_block()));
    Some(Subnet {
        id: Id::new(subnet.subnet_id()?),
        vpc: Id::new(subnet.vpc_id()?),
        zone: subnet.availability_zone()?.to_owned(),
        cidr: cidr(subnet.cidr_block()),
        ipv6,
        attributes: subnet_attributes(&subnet),
        tags: tags_from(subnet.tags),
    })
}

fn subnet_attributes(subnet: &sdk::Subnet) -> Attributes {
    use attribute::*;
    let switch = |is_on: Option<bool>| is_on.unwrap_or(false).to_string();
    let hostname_type = subnet
        .private_dns_name_options_on_launch()
        .and_then(|options| options.hostname_type())
        .map_or("ip-name", |hostname_type| hostname_type.as_str());
    let attributes = [
        (PUBLIC_IP_ON_LAUNCH, switch(subnet.map_public_ip_on_launch)),
        (
            IPV6_ON_CREATION,
            switch(subnet.assign_ipv6_address_on_creation),
        ),
        (DNS64, switch(subnet.enable_dns64)),
        (HOSTNAME_TYPE, hostname_type.to_owned()),
    ];
    attributes
        .map(|(key, value)| (key.to_owned(), value))
        .into()
}

fn attached_to(attachments: &[sdk::InternetGatewayAttachment]) -> Option<Id<Vpc>> {
    attachments
        .iter()
        .filter(|attachment| attachment.state() != Some(&sdk::AttachmentStatus::Detached))
        .find_map(|attachment| attachment.vpc_id())
        .map(Id::new)
}

pub(super) fn internet_gateway(gateway: sdk::InternetGateway) -> Option<Gateway> {
    Some(Gateway {
        id: Id::new(gateway.internet_gateway_id()?),
        kind: GatewayKind::Internet,
        vpc: attached_to(gateway.attachments()),
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn egress_only_gateway(gateway: sdk::EgressOnlyInternetGateway) -> Option<Gateway> {
    Some(Gateway {
        id: Id::new(gateway.egress_only_internet_gateway_id()?),
        kind: GatewayKind::EgressOnly,
        vpc: attached_to(gateway.attachments()),
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn carrier_gateway(gateway: sdk::CarrierGateway) -> Option<Gateway> {
    use sdk::CarrierGatewayState::{Deleted, Deleting};
    if let Some(Deleted | Deleting) = gateway.state() {
        return None;
    }
    Some(Gateway {
        id: Id::new(gateway.carrier_gateway_id()?),
        kind: GatewayKind::Carrier,
        vpc: gateway.vpc_id().map(Id::new),
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn address(address: sdk::Address) -> Option<Address> {
    Some(Address {
        id: Id::new(address.allocation_id()?),
        ip: host(address.public_ip().or(address.carrier_ip()))?,
        in_use: address.association_id().is_some_and(|id| !id.is_empty()),
        instance: id_from(address.instance_id()),
        tags: tags_from(address.tags),
    })
}

/// A state that we do not know counts as pending, which leads to waiting.
pub(super) fn phase(state: Option<&str>) -> Phase {
    match state.unwrap_or_default().to_ascii_lowercase().as_str() {
        "available" => Phase::Ready,
        "failed" | "rejected" | "expired" => Phase::Failed,
        "deleting" => Phase::Deleting,
        "deleted" => Phase::Deleted,
        _ => Phase::Pending,
    }
}

pub(super) fn nat_gateway(nat: sdk::NatGateway) -> Option<NatGateway> {
    let primary = nat
        .nat_gateway_addresses()
        .iter()
        .min_by_key(|address| address.is_primary == Some(false));
    Some(NatGateway {
        id: Id::new(nat.nat_gateway_id()?),
        vpc: Id::new(nat.vpc_id()?),
        subnet: Id::new(nat.subnet_id().unwrap_or_default()),
        phase: phase(nat.state().map(|state| state.as_str())),
        address: primary
            .and_then(|address| address.allocation_id())
            .map(Id::new),
        ip: primary.and_then(|address| host(address.public_ip())),
        created: nat.create_time.map_or(0, |time| time.secs()),
        failure: nat.failure_message,
        tags: tags_from(nat.tags),
    })
}

pub(super) fn endpoint(endpoint: sdk::VpcEndpoint) -> Option<Endpoint> {
    let interfaces = match endpoint.vpc_endpoint_type()?.as_str() {
        "Gateway" => None,
        "Interface" => Some(EndpointInterfaces {
            subnets: endpoint.subnet_ids().iter().map(|id| Id::new(id)).collect(),
            groups: endpoint
                .groups()
                .iter()
                .filter_map(|group| group.group_id())
                .map(Id::new)
                .collect(),
            private_dns: endpoint.private_dns_enabled == Some(true),
        }),
        _ => return None,
    };
    Some(Endpoint {
        id: Id::new(endpoint.vpc_endpoint_id()?),
        vpc: Id::new(endpoint.vpc_id()?),
        service: endpoint.service_name()?.to_owned(),
        phase: phase(endpoint.state().map(|state| state.as_str())),
        route_tables: endpoint
            .route_table_ids()
            .iter()
            .map(|id| Id::new(id))
            .collect(),
        interfaces,
        tags: tags_from(endpoint.tags),
    })
}

/// Absent unless it takes interface endpoints.
pub(super) fn endpoint_service(service: sdk::ServiceDetail) -> Option<EndpointService> {
    let mut types = service
        .service_type()
        .iter()
        .filter_map(|detail| detail.service_type());
    types.find(|kind| **kind == sdk::ServiceType::Interface)?;
    Some(EndpointService {
        id: Id::new(service.service_name()?),
        tags: Tags::new(),
        zones: service.availability_zones().iter().cloned().collect(),
        has_private_dns: service.private_dns_name().is_some()
            || !service.private_dns_names().is_empty(),
    })
}

pub(super) fn route_table(table: sdk::RouteTable) -> Option<RouteTable> {
    let mut main = false;
    let mut subnets = BTreeSet::new();
    for association in table.associations() {
        let state = association
            .association_state()
            .and_then(|state| state.state());
        if state.is_none() || is_associated(state) {
            main |= association.main == Some(true);
            subnets.extend(association.subnet_id().map(Id::new));
        }
    }
    Some(RouteTable {
        id: Id::new(table.route_table_id()?),
        vpc: Id::new(table.vpc_id()?),
        main,
        subnets,
        routes: table.routes().iter().filter_map(route).collect(),
        tags: tags_from(table.tags),
    })
}

fn route(route: &sdk::Route) -> Option<(Cidr, Route)> {
    let ipv4 = route.destination_cidr_block();
    let destination = cidr(ipv4.or(route.destination_ipv6_cidr_block()))?;
    let target = route_target(route)?;
    let blackhole = route.state() == Some(&sdk::RouteState::Blackhole);
    Some((destination, Route { target, blackhole }))
}

/// Absent for a VPC's local route.
fn route_target(route: &sdk::Route) -> Option<RouteTarget> {
    if let Some(id) = route.nat_gateway_id() {
        return Some(RouteTarget::Nat(Id::new(id)));
    }
    let internet_gateway = route.gateway_id().filter(|id| id.starts_with("igw-"));
    let gateways = [
        (GatewayKind::Internet, internet_gateway),
        (
            GatewayKind::EgressOnly,
            route.egress_only_internet_gateway_id(),
        ),
        (GatewayKind::Carrier, route.carrier_gateway_id()),
    ];
    for (kind, id) in gateways {
        if let Some(id) = id {
            return Some(RouteTarget::Gateway(kind, Id::new(id)));
        }
    }
    let other = route
        .gateway_id()
        .or(route.transit_gateway_id())
        .or(route.vpc_peering_connection_id())
        .or(route.network_interface_id())
        .or(route.local_gateway_id())
        .or(route.core_network_arn());
    match other.unwrap_or("another target") {
        "local" => None,
        id => Some(RouteTarget::Other(id.to_owned())),
    }
}
