//! The writes to a VPC and what is in it.

use std::net::{IpAddr, Ipv6Addr};

use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id, Rule, Source, Traffic};
use slackwater_plan::write::{Ec2Deletion, Ec2Write, NewNat, NewSubnet, RangeSource};

use super::trial::{Trial, tags};
use crate::ground::named;

fn cidr(text: &str) -> Cidr {
    text.parse().unwrap()
}

fn given(text: &str) -> RangeSource {
    RangeSource::Given {
        cidr: cidr(text),
        pool: None,
    }
}

impl Trial<'_> {
    pub async fn vpc(&mut self, ipv6: Option<RangeSource>) -> Id<Vpc> {
        let ipv4 = given("10.0.0.0/16");
        self.create(Ec2Write::CreateVpc {
            ipv4,
            ipv6,
            tags: named("vpc"),
        })
        .await
    }

    pub async fn subnet(&mut self, vpc: &Id<Vpc>, zone: usize, number: u8) -> Id<Subnet> {
        self.create(Ec2Write::CreateSubnet(NewSubnet {
            vpc: vpc.clone(),
            zone: self.ground.zone(zone).into(),
            cidr: Some(cidr(&format!("10.0.{number}.0/24"))),
            ipv6: None,
            tags: named("subnet"),
        }))
        .await
    }

    pub async fn group(&mut self, vpc: &Id<Vpc>, name: &str) -> Id<SecurityGroup> {
        self.create(Ec2Write::CreateGroup {
            vpc: vpc.clone(),
            name: name.into(),
            description: "A group".into(),
            tags: named(name),
        })
        .await
    }

    pub async fn address(&mut self, pool: Option<&str>) -> Id<Address> {
        let pool = pool.map(str::to_owned);
        self.create(Ec2Write::AllocateAddress {
            pool,
            tags: named("address"),
        })
        .await
    }

    pub async fn gateway(&mut self, vpc: &Id<Vpc>, kind: GatewayKind) -> Id<Gateway> {
        let tags = named("gateway");
        if kind != GatewayKind::Internet {
            let vpc = Some(vpc.clone());
            return self
                .create(Ec2Write::CreateGateway { kind, vpc, tags })
                .await;
        }
        let gateway = self
            .create(Ec2Write::CreateGateway {
                kind,
                vpc: None,
                tags,
            })
            .await;
        self.write(Ec2Write::AttachGateway {
            gateway: gateway.clone(),
            vpc: vpc.clone(),
        })
        .await;
        gateway
    }
}

async fn from_ipam(trial: &mut Trial<'_>) {
    let ipam = |pool: &str, length| RangeSource::Ipam {
        pool: pool.into(),
        length,
    };
    let create = Ec2Write::CreateVpc {
        ipv4: ipam("ipam-pool-4", 20),
        ipv6: Some(ipam("ipam-pool-6", 56)),
        tags: named("from-ipam"),
    };
    let vpc = trial.create(create).await;
    trial.write(Ec2Deletion::Vpc(vpc)).await;
}

/// The /64 with this number in the VPC's block.
fn ipv6_subnet(vpc: &Vpc, number: u128) -> Cidr {
    let IpAddr::V6(block) = vpc.ipv6[0].cidr.unwrap().known().unwrap().address() else {
        panic!("the block of {} is not IPv6", vpc.id);
    };
    cidr(&format!(
        "{}/64",
        Ipv6Addr::from_bits(block.to_bits() + (number << 64))
    ))
}

/// VPCs and subnets, with their ranges, attributes and tags.
pub async fn ranges(trial: &mut Trial<'_>) {
    let mut ipv6 = RangeSource::Amazon;
    if trial.is_in_sandbox() {
        from_ipam(trial).await;
        ipv6 = RangeSource::Given {
            cidr: cidr("2001:db8:1::/56"),
            pool: Some("ipv6pool-ec2-1".into()),
        };
    }
    let vpc = trial.vpc(Some(ipv6)).await;
    trial
        .write(Ec2Write::AddIpv4Range {
            vpc: vpc.clone(),
            cidr: cidr("100.64.0.0/16"),
        })
        .await;
    for (key, value) in [
        (attribute::DNS_HOSTNAMES, "true"),
        (attribute::DNS_SUPPORT, "false"),
    ] {
        trial
            .write(Ec2Write::SetVpcAttributes {
                vpc: vpc.clone(),
                attributes: tags(key, value),
            })
            .await;
    }
    for tags in [tags("team", "a"), tags("team", "")] {
        trial
            .write(Ec2Write::Tag {
                on: vpc.handle(),
                tags,
            })
            .await;
    }
    trial
        .write(Ec2Write::Untag {
            on: vpc.handle(),
            keys: ["team".into()].into(),
        })
        .await;

    let read = trial.seen.vpcs.get(&vpc).unwrap().clone();
    let zone = trial.ground.zone(0);
    let new_subnet = |ipv4: Option<&str>, number| {
        Ec2Write::CreateSubnet(NewSubnet {
            vpc: vpc.clone(),
            zone: zone.into(),
            cidr: ipv4.map(cidr),
            ipv6: Some(ipv6_subnet(&read, number)),
            tags: named("subnet"),
        })
    };
    let dual_stack: Id<Subnet> = trial.create(new_subnet(Some("10.0.0.0/24"), 0)).await;
    let ipv6_only = trial.create(new_subnet(None, 1)).await;
    let settings = [
        (attribute::PUBLIC_IP_ON_LAUNCH, "true"),
        (attribute::IPV6_ON_CREATION, "true"),
        (attribute::DNS64, "true"),
        (attribute::HOSTNAME_TYPE, "resource-name"),
    ];
    for (key, value) in settings {
        let subnet = dual_stack.clone();
        trial
            .write(Ec2Write::SetSubnetAttributes {
                subnet,
                attributes: tags(key, value),
            })
            .await;
    }
    trial.write(Ec2Deletion::Subnet(ipv6_only)).await;
}

/// Gateways, addresses, route tables and endpoints. Each is deleted while others still refer to it.
pub async fn routes(trial: &mut Trial<'_>) {
    let vpc = trial.vpc(Some(RangeSource::Amazon)).await;
    let subnet = trial.subnet(&vpc, 0, 0).await;
    let new_table = Ec2Write::CreateRouteTable {
        vpc: vpc.clone(),
        meant_for: subnet.clone(),
        tags: named("table"),
    };
    let table: Id<RouteTable> = trial.create(new_table).await;
    trial
        .write(Ec2Write::AssociateRouteTable {
            table: table.clone(),
            subnet: subnet.clone(),
        })
        .await;
    let route = |destination, target, replace| Ec2Write::SetRoute {
        table: table.clone(),
        destination,
        target,
        replace,
    };

    for (kind, destination) in [
        (GatewayKind::EgressOnly, Cidr::ANY_V6),
        (GatewayKind::Carrier, cidr("192.0.2.0/24")),
    ] {
        if kind == GatewayKind::Carrier && !trial.is_in_sandbox() {
            continue;
        }
        let gateway = trial.gateway(&vpc, kind).await;
        trial
            .write(route(
                destination,
                RouteTarget::Gateway(kind, gateway.clone()),
                false,
            ))
            .await;
        trial.write(Ec2Deletion::Gateway(kind, gateway)).await;
    }

    let kind = GatewayKind::Internet;
    let gateway = trial.gateway(&vpc, kind).await;
    let address = trial.address(None).await;
    let new_nat = NewNat {
        vpc: vpc.clone(),
        zone: trial.ground.zone(0).into(),
        subnet: subnet.clone(),
        address: address.clone(),
        replaces: None,
        tags: named("nat"),
    };
    let nat: Id<NatGateway> = trial.create(Ec2Write::CreateNat(new_nat)).await;
    trial.end_delay("nat").await;
    trial
        .write(route(Cidr::ANY_V4, RouteTarget::Nat(nat.clone()), false))
        .await;
    trial.write(Ec2Deletion::NatGateway(nat)).await;
    trial.end_delay("nat_deletion").await;
    trial.write(Ec2Deletion::Address(address)).await;
    trial
        .write(route(
            Cidr::ANY_V4,
            RouteTarget::Gateway(kind, gateway.clone()),
            true,
        ))
        .await;

    let detach = Ec2Write::DetachGateway {
        gateway: gateway.clone(),
        vpc: vpc.clone(),
    };
    trial.write(detach.clone()).await;
    trial
        .write(Ec2Write::AttachGateway {
            gateway: gateway.clone(),
            vpc: vpc.clone(),
        })
        .await;
    trial.write(detach).await;
    trial.write(Ec2Deletion::Gateway(kind, gateway)).await;

    for destination in [Cidr::ANY_V4, Cidr::ANY_V6] {
        trial
            .write(Ec2Write::DeleteRoute {
                table: table.clone(),
                destination,
            })
            .await;
    }

    let new_endpoint = Ec2Write::CreateEndpoint {
        vpc: vpc.clone(),
        service: format!("com.amazonaws.{}.s3", trial.ground.region),
        tags: named("endpoint"),
    };
    let endpoint: Id<Endpoint> = trial.create(new_endpoint).await;
    trial
        .write(Ec2Write::RouteToEndpoint {
            endpoint: endpoint.clone(),
            tables: vec![table.clone()],
        })
        .await;
    trial.write(Ec2Deletion::Endpoint(endpoint)).await;
    trial.end_delay("endpoint_deletion").await;
    trial.write(Ec2Deletion::Subnet(subnet)).await;
    trial.write(Ec2Deletion::RouteTable(table)).await;
    trial.write(Ec2Deletion::Vpc(vpc)).await;
}

/// Security groups, with each form of traffic and source.
pub async fn rules(trial: &mut Trial<'_>) {
    let vpc = trial.vpc(Some(RangeSource::Amazon)).await;
    let group = trial.group(&vpc, "one").await;
    let other = trial.group(&vpc, "other").await;
    let rule = |traffic, source| Rule { traffic, source };
    let rules = [
        rule(Traffic::tcp(22, 22), Source::Cidr(cidr("192.0.2.7/24"))),
        rule(Traffic::tcp(22, 22), Source::Cidr(cidr("2001:db8::/32"))),
        rule(
            Traffic::new("17", 53, 54).unwrap(),
            Source::Group(other.clone()),
        ),
        rule(
            Traffic::new("icmp", 8, -1).unwrap(),
            Source::Group(group.clone()),
        ),
        rule(
            Traffic::new("58", -1, -1).unwrap(),
            Source::Cidr(Cidr::ANY_V6),
        ),
        rule(Traffic::IP_IN_IP, Source::Group(other.clone())),
        rule(Traffic::ALL, Source::Cidr(Cidr::ANY_V4)),
    ];
    let described = |text: &str| {
        rules
            .iter()
            .map(|rule| (rule.clone(), text.to_owned()))
            .collect()
    };
    trial
        .write(Ec2Write::Grant {
            group: group.clone(),
            rules: described("first"),
        })
        .await;
    for text in ["second", ""] {
        trial
            .write(Ec2Write::Redescribe {
                group: group.clone(),
                rules: described(text),
            })
            .await;
    }
    for rules in rules.chunks(4) {
        trial
            .write(Ec2Write::Revoke {
                group: group.clone(),
                rules: rules.to_vec(),
            })
            .await;
    }
    let to_anywhere = vec![rule(Traffic::ALL, Source::Cidr(Cidr::ANY_V4))];
    trial
        .write(Ec2Write::RevokeEgress {
            group,
            rules: to_anywhere,
        })
        .await;
    trial.write(Ec2Deletion::SecurityGroup(other)).await;
}
