//! Random but valid specs, and edits whose result does not depend on the path that led there.

use fastrand::Rng;
use serde_json::{Value, json};
use slackwater_api::json;
use slackwater_plan::model::{GatewayKind, RouteTarget};
use slackwater_plan::value::{Cidr, Id, Tags};
use slackwater_plan::write::{Ec2Write, NewNat, NewSubnet, RangeSource};

use crate::Account;
use crate::guard::FOREIGN;

pub fn nlb() -> Value {
    json!({"region": "us-east-2", "controlPlaneLoadBalancer": {"loadBalancerType": "nlb"}})
}

pub fn subnets(zones: usize) -> Value {
    let subnet = |index: usize| {
        let (zone, public) = (["a", "b", "c"][index / 2], index.is_multiple_of(2));
        let id = format!("{}-{zone}", if public { "public" } else { "private" });
        json!({"id": id, "availabilityZone": format!("us-east-2{zone}"), "cidrBlock": format!("10.0.{index}.0/24"), "isPublic": public})
    };
    (0..zones * 2).map(subnet).collect()
}

/// Someone else's VPC with a public and a private subnet and a NAT gateway. Returns the `network` that borrows it.
pub fn lend_vpc(account: &Account) -> Value {
    fn make<T>(account: &Account, write: Ec2Write) -> Id<T> {
        Id::from_raw(account.meddle(write).unwrap().id.unwrap())
    }
    let tags = |name: &str| {
        Tags::from([
            ("Name".into(), format!("their {name}")),
            (FOREIGN.into(), "yes".into()),
        ])
    };
    let vpc = make(
        account,
        Ec2Write::CreateVpc {
            ipv4: RangeSource::Given {
                cidr: Cidr::DEFAULT_VPC,
                pool: None,
            },
            ipv6: None,
            tags: tags("vpc"),
        },
    );
    let gateway = make(
        account,
        Ec2Write::CreateGateway {
            kind: GatewayKind::Internet,
            vpc: None,
            tags: tags("gateway"),
        },
    );
    account
        .meddle(Ec2Write::AttachGateway {
            gateway: gateway.clone(),
            vpc: vpc.clone(),
        })
        .unwrap();
    let zone = || "us-east-2a".to_owned();
    let subnet = |name, cidr: &str| {
        make(
            account,
            Ec2Write::CreateSubnet(NewSubnet {
                vpc: vpc.clone(),
                zone: zone(),
                cidr: cidr.parse().ok(),
                ipv6: None,
                tags: tags(name),
            }),
        )
    };
    let (public, private) = (
        subnet("public", "10.0.0.0/24"),
        subnet("private", "10.0.1.0/24"),
    );
    let address = make(
        account,
        Ec2Write::AllocateAddress {
            pool: None,
            tags: tags("address"),
        },
    );
    let nat = NewNat {
        vpc: vpc.clone(),
        zone: zone(),
        subnet: public.clone(),
        address,
        replaces: None,
        tags: tags("nat"),
    };
    let nat = make(account, Ec2Write::CreateNat(nat));
    for (subnet, target) in [
        (
            &public,
            RouteTarget::Gateway(GatewayKind::Internet, gateway),
        ),
        (&private, RouteTarget::Nat(nat)),
    ] {
        let table = make(
            account,
            Ec2Write::CreateRouteTable {
                vpc: vpc.clone(),
                meant_for: subnet.clone(),
                tags: tags("table"),
            },
        );
        account
            .meddle(Ec2Write::SetRoute {
                table: table.clone(),
                destination: Cidr::ANY_V4,
                target,
                replace: false,
            })
            .unwrap();
        account
            .meddle(Ec2Write::AssociateRouteTable {
                table,
                subnet: subnet.clone(),
            })
            .unwrap();
    }
    let theirs = account
        .truth()
        .resources()
        .map(|resource| resource.handle())
        .collect();
    account.state().guard.foreign = theirs;
    json!({"vpc": {"id": vpc.to_string()}, "subnets": [{"id": public.to_string()}, {"id": private.to_string()}]})
}

pub fn random_rules(rng: &mut Rng) -> Value {
    let rule = |rng: &mut Rng| {
        let (protocol, from, to) = rng
            .choice([
                ("tcp", 22, 22),
                ("tcp", 6443, 6443),
                ("udp", 53, 54),
                ("50", -1, -1),
                ("icmp", -1, -1),
            ])
            .unwrap();
        let (field, value) = match rng.u8(..5) {
            0 => ("sourceSecurityGroupRoles", json!(["node", "controlplane"])),
            1 => ("natGatewaysIPsSource", json!(true)),
            2 => ("cidrBlocks", json!([])),
            _ => (
                "cidrBlocks",
                json!([format!("192.0.{}.7/24", rng.u8(..3)), "198.51.100.0/24"]),
            ),
        };
        // Two descriptions of one rule would both be right, which would make end states differ.
        let description = if from == 6443 {
            "Kubernetes API"
        } else if from == 22 {
            "SSH"
        } else {
            protocol
        };
        json!({"description": description, "protocol": protocol, "fromPort": from, "toPort": to, field: value})
    };
    (0..rng.usize(..3)).map(|_| rule(rng)).collect()
}

pub fn random(rng: &mut Rng, borrowed: Option<Value>) -> Value {
    let mut spec = nlb();
    let mut set = |field: &str, value| json::set(&mut spec, field, value);
    match (borrowed, rng.bool()) {
        (Some(network), _) => set("network", network),
        (None, true) => set("network.subnets", subnets(rng.usize(1..3))),
        (None, false) => {
            set(
                "network.vpc.availabilityZoneUsageLimit",
                rng.choice([1, 1, 2, 3]).into(),
            );
            let extras = [
                ("network.vpc.ipv6", json!({})),
                ("network.vpc.ipamPool", json!({"name": "four"})),
                ("network.vpc.availabilityZoneSelection", json!("Random")),
                (
                    "network.vpc.emptyRoutesDefaultVPCSecurityGroup",
                    json!(true),
                ),
                (
                    "network.vpc.secondaryCidrBlocks",
                    json!([{"ipv4CidrBlock": "100.64.0.0/16"}]),
                ),
                (
                    "network.vpc.elasticIpPool",
                    json!({"publicIpv4Pool": "ipv4pool-ec2-empty", "publicIpv4PoolFallbackOrder": "amazon-pool"}),
                ),
            ];
            extras
                .into_iter()
                .filter(|_| rng.u8(..5) == 0)
                .for_each(|(field, value)| set(field, value));
        }
    }
    match rng.u8(..4) {
        0 => set(
            "controlPlaneLoadBalancer.loadBalancerType",
            "classic".into(),
        ),
        1 => {
            set("controlPlaneLoadBalancer.scheme", "internal".into());
            set(
                "secondaryControlPlaneLoadBalancer",
                json!({"name": "second", "loadBalancerType": "nlb"}),
            );
        }
        _ => {}
    }
    spec
}

/// A field and its new value. `records` says that the object remembers what was set.
pub fn random_edit(rng: &mut Rng, spec: &Value, records: bool) -> (&'static str, Value) {
    let is_nlb = json::text(spec, "controlPlaneLoadBalancer.loadBalancerType") == "nlb";
    let bucket = json!({"name": "bucket", "controlPlaneIAMInstanceProfile": "a", "nodesIAMInstanceProfiles": [rng.choice(["b", "c"])]});
    match rng.u8(..9) {
        0 if records => (
            "additionalTags",
            json!({rng.choice(["team", "cost"]).unwrap(): rng.choice(["a", "b"])}),
        ),
        1 => (
            "controlPlaneLoadBalancer.crossZoneLoadBalancing",
            rng.bool().into(),
        ),
        2 => (
            "controlPlaneLoadBalancer.healthCheck",
            json!({"thresholdCount": rng.u8(2..5)}),
        ),
        3 if is_nlb => (
            "controlPlaneLoadBalancer.additionalListeners",
            (0..rng.u16(..3))
                .map(|n| json!({"port": 9345 + n}))
                .collect(),
        ),
        4 => ("bastion.enabled", rng.bool().into()),
        5 => ("s3Bucket", bucket),
        6 => ("controlPlaneLoadBalancer.ingressRules", random_rules(rng)),
        _ => ("network.additionalNodeIngressRules", random_rules(rng)),
    }
}

pub fn random_machine(rng: &mut Rng) -> Value {
    let mut spec = json!({"instanceType": "m6i.large"});
    let mut set = |field: &str, value| json::set(&mut spec, field, value);
    match rng.u8(..5) {
        0 => set(
            "cloudInit.secureSecretsBackend",
            json!("ssm-parameter-store"),
        ),
        1 => {
            set("publicIP", json!(true));
            set(
                "elasticIpPool",
                json!({"publicIpv4Pool": "ipv4pool-ec2-a", "publicIpv4PoolFallbackOrder": "none"}),
            );
        }
        2 => ["tenancy", "hostAffinity"]
            .into_iter()
            .map(|field| (field, json!("host")))
            .chain([("dynamicHostAllocation", json!({}))])
            .for_each(|(field, value)| set(field, value)),
        _ => {}
    }
    spec
}
