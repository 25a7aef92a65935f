//! EC2's network resources in our types. One that lacks its ID cannot be acted on, and is left out.

use aws_sdk_ec2::types as sdk;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Tags, Traffic};

use super::tags_from;

fn cidr(text: Option<&str>) -> Option<Cidr> {
    text?.parse().ok()
}

pub(super) fn host(address: Option<&str>) -> Option<Cidr> {
    address?.parse().ok().map(Cidr::host)
}

fn is_held(state: Option<&str>) -> bool {
    matches!(state, Some("associated" | "associating"))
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
    let state = |state: Option<&sdk::VpcCidrBlockState>| {
        state
            .and_then(|it| it.state.as_ref())
            .map(|it| it.as_str().to_owned())
    };
    let ipv4 = vpc
        .cidr_block_association_set()
        .iter()
        .filter(|it| is_held(state(it.cidr_block_state()).as_deref()));
    let ipv6 = vpc
        .ipv6_cidr_block_association_set()
        .iter()
        .filter(|it| is_held(state(it.ipv6_cidr_block_state()).as_deref()));
    Some(Vpc {
        id: Id::new(vpc.vpc_id()?),
        cidr: primary,
        secondary_cidrs: ipv4
            .filter_map(|it| cidr(it.cidr_block()))
            .filter(|it| *it != primary)
            .collect(),
        ipv6: ipv6
            .map(|it| Ipv6Block {
                cidr: cidr(it.ipv6_cidr_block()),
                pool: it.ipv6_pool.clone(),
            })
            .collect(),
        dhcp_options: vpc
            .dhcp_options_id()
            .filter(|id| *id != "default")
            .map(Id::new),
        tags: tags_from(vpc.tags),
    })
}

pub(super) fn dhcp_options(options: sdk::DhcpOptions) -> Option<DhcpOptions> {
    let domains = options
        .dhcp_configurations()
        .iter()
        .filter(|it| it.key() == Some("domain-name"))
        .flat_map(|it| it.values());
    let domain = domains
        .filter_map(|it| it.value()?.split_whitespace().next())
        .next()
        .map(str::to_owned);
    Some(DhcpOptions {
        id: Id::new(options.dhcp_options_id()?),
        domain,
        tags: tags_from(options.tags),
    })
}

pub(super) fn subnet(subnet: sdk::Subnet) -> Option<Subnet> {
    let switches = [
        (
            attribute::PUBLIC_IP_ON_LAUNCH,
            subnet.map_public_ip_on_launch,
        ),
        (
            attribute::IPV6_ON_CREATION,
            subnet.assign_ipv6_address_on_creation,
        ),
        (attribute::DNS64, subnet.enable_dns64),
    ];
    let mut attributes: Attributes = switches
        .map(|(key, on)| (key.to_owned(), on.unwrap_or(false).to_string()))
        .into();
    let hostname_type = subnet
        .private_dns_name_options_on_launch()
        .and_then(|it| it.hostname_type());
    attributes.insert(
        attribute::HOSTNAME_TYPE.into(),
        hostname_type.map_or("ip-name", |it| it.as_str()).into(),
    );
    let is_live = |it: &&sdk::SubnetIpv6CidrBlockAssociation| {
        is_held(
            it.ipv6_cidr_block_state()
                .and_then(|it| it.state())
                .map(|it| it.as_str()),
        )
    };
    Some(Subnet {
        id: Id::new(subnet.subnet_id()?),
        vpc: Id::new(subnet.vpc_id()?),
        zone: subnet.availability_zone()?.to_owned(),
        cidr: cidr(subnet.cidr_block()),
        ipv6: subnet
            .ipv6_cidr_block_association_set()
            .iter()
            .filter(is_live)
            .find_map(|it| cidr(it.ipv6_cidr_block())),
        attributes,
        tags: tags_from(subnet.tags),
    })
}

fn attached_to(attachments: &[sdk::InternetGatewayAttachment]) -> Option<Id<Vpc>> {
    attachments
        .iter()
        .filter(|it| it.state() != Some(&sdk::AttachmentStatus::Detached))
        .find_map(|it| it.vpc_id())
        .map(Id::new)
}

pub(super) fn internet_gateway(gateway: sdk::InternetGateway) -> Option<Gateway> {
    let (id, vpc) = (
        Id::new(gateway.internet_gateway_id()?),
        attached_to(gateway.attachments()),
    );
    Some(Gateway {
        id,
        kind: GatewayKind::Internet,
        vpc,
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn egress_only_gateway(gateway: sdk::EgressOnlyInternetGateway) -> Option<Gateway> {
    let (id, vpc) = (
        Id::new(gateway.egress_only_internet_gateway_id()?),
        attached_to(gateway.attachments()),
    );
    Some(Gateway {
        id,
        kind: GatewayKind::EgressOnly,
        vpc,
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn carrier_gateway(gateway: sdk::CarrierGateway) -> Option<Gateway> {
    let is_gone = matches!(
        gateway.state(),
        Some(sdk::CarrierGatewayState::Deleted | sdk::CarrierGatewayState::Deleting)
    );
    let (id, vpc) = (
        Id::new(gateway.carrier_gateway_id().filter(|_| !is_gone)?),
        gateway.vpc_id().map(Id::new),
    );
    Some(Gateway {
        id,
        kind: GatewayKind::Carrier,
        vpc,
        tags: tags_from(gateway.tags),
    })
}

pub(super) fn address(address: sdk::Address) -> Option<Address> {
    Some(Address {
        id: Id::new(address.allocation_id()?),
        ip: host(address.public_ip().or(address.carrier_ip()))?,
        in_use: address.association_id().is_some_and(|id| !id.is_empty()),
        instance: address
            .instance_id()
            .filter(|id| !id.is_empty())
            .map(Id::new),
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
    endpoint
        .vpc_endpoint_type()
        .filter(|kind| **kind == sdk::VpcEndpointType::Gateway)?;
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
        tags: tags_from(endpoint.tags),
    })
}

pub(super) fn route_table(table: sdk::RouteTable) -> Option<RouteTable> {
    let is_current = |it: &&sdk::RouteTableAssociation| {
        it.association_state()
            .and_then(|it| it.state())
            .is_none_or(|state| is_held(Some(state.as_str())))
    };
    let associations = table.associations().iter().filter(is_current);
    Some(RouteTable {
        id: Id::new(table.route_table_id()?),
        vpc: Id::new(table.vpc_id()?),
        main: associations.clone().any(|it| it.main == Some(true)),
        subnets: associations
            .filter_map(|it| it.subnet_id())
            .map(Id::new)
            .collect(),
        routes: table.routes().iter().filter_map(route).collect(),
        tags: tags_from(table.tags),
    })
}

fn route(route: &sdk::Route) -> Option<(Cidr, Route)> {
    let destination = cidr(
        route
            .destination_cidr_block()
            .or(route.destination_ipv6_cidr_block()),
    )?;
    let gateway = |kind, id: Option<&str>| id.map(|id| RouteTarget::Gateway(kind, Id::new(id)));
    let others = [
        route.gateway_id(),
        route.transit_gateway_id(),
        route.vpc_peering_connection_id(),
        route.network_interface_id(),
        route.local_gateway_id(),
        route.core_network_arn(),
    ];
    let other = others
        .into_iter()
        .flatten()
        .next()
        .unwrap_or("another target");
    let target = (route
        .nat_gateway_id()
        .map(|id| RouteTarget::Nat(Id::new(id))))
    .or_else(|| {
        gateway(
            GatewayKind::Internet,
            route.gateway_id().filter(|id| id.starts_with("igw-")),
        )
    })
    .or_else(|| {
        gateway(
            GatewayKind::EgressOnly,
            route.egress_only_internet_gateway_id(),
        )
    })
    .or_else(|| gateway(GatewayKind::Carrier, route.carrier_gateway_id()))
    .or_else(|| (other != "local").then(|| RouteTarget::Other(other.to_owned())))?;
    Some((
        destination,
        Route {
            target,
            blackhole: route.state() == Some(&sdk::RouteState::Blackhole),
        },
    ))
}

pub(super) fn group(group: sdk::SecurityGroup) -> Option<SecurityGroup> {
    Some(SecurityGroup {
        id: Id::new(group.group_id()?),
        vpc: Id::new(group.vpc_id()?),
        name: group.group_name()?.to_owned(),
        ingress: group
            .ip_permissions()
            .iter()
            .filter_map(rules)
            .flatten()
            .collect(),
        egress: group
            .ip_permissions_egress()
            .iter()
            .filter_map(rules)
            .flatten()
            .map(|(rule, _)| rule)
            .collect(),
        tags: tags_from(group.tags),
    })
}

/// EC2 merges all sources of the same traffic into one permission.
fn rules(permission: &sdk::IpPermission) -> Option<Vec<(Rule, String)>> {
    let port = |port: Option<i32>| i64::from(port.unwrap_or(-1));
    let traffic = Traffic::new(
        permission.ip_protocol()?,
        port(permission.from_port),
        port(permission.to_port),
    )
    .ok()?;
    let ipv4 = permission
        .ip_ranges()
        .iter()
        .map(|it| (cidr(it.cidr_ip()).map(Source::Cidr), it.description()));
    let ipv6 = permission
        .ipv6_ranges()
        .iter()
        .map(|it| (cidr(it.cidr_ipv6()).map(Source::Cidr), it.description()));
    let groups = permission.user_id_group_pairs().iter().map(|it| {
        (
            it.group_id().map(Id::new).map(Source::Group),
            it.description(),
        )
    });
    let lists = permission.prefix_list_ids().iter().map(|it| {
        (
            it.prefix_list_id.clone().map(Source::PrefixList),
            it.description(),
        )
    });
    let rule = |(source, text): (Option<Source>, Option<&str>)| {
        Some((
            Rule {
                traffic,
                source: source?,
            },
            text.unwrap_or_default().to_owned(),
        ))
    };
    Some(
        ipv4.chain(ipv6)
            .chain(groups)
            .chain(lists)
            .filter_map(rule)
            .collect(),
    )
}

pub(super) fn permission(rule: &Rule, description: Option<&str>) -> sdk::IpPermission {
    let (ports, text) = (
        rule.traffic.ports(),
        description
            .filter(|text| !text.is_empty())
            .map(str::to_owned),
    );
    let permission = sdk::IpPermission::builder().ip_protocol(rule.traffic.protocol());
    let permission = permission
        .set_from_port(ports.map(|(from, _)| from))
        .set_to_port(ports.map(|(_, to)| to));
    let permission = match &rule.source {
        Source::Cidr(cidr) if cidr.is_ipv6() => permission.ipv6_ranges(
            sdk::Ipv6Range::builder()
                .cidr_ipv6(cidr.to_string())
                .set_description(text)
                .build(),
        ),
        Source::Cidr(cidr) => permission.ip_ranges(
            sdk::IpRange::builder()
                .cidr_ip(cidr.to_string())
                .set_description(text)
                .build(),
        ),
        Source::Group(id) => permission.user_id_group_pairs(
            sdk::UserIdGroupPair::builder()
                .group_id(id.to_string())
                .set_description(text)
                .build(),
        ),
        Source::PrefixList(id) => permission.prefix_list_ids(
            sdk::PrefixListId::builder()
                .prefix_list_id(id)
                .set_description(text)
                .build(),
        ),
    };
    permission.build()
}
