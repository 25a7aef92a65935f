//! Each part of the AWSCluster API, on the wire: it converges, holds still and deletes cleanly.

use serde_json::{Value, json};
use slackwater_api::json::set;
use slackwater_rig::facts::{assert_same, surplus};
use slackwater_rig::objects::{ours, small};
use slackwater_rig::{Account, eventually, manifest};

use crate::support::{Case, assert_has};

/// A small cluster, with these fields set.
fn cluster(fields: &[(&str, Value)]) -> [Value; 1] {
    let mut spec = small();
    for (field, value) in fields {
        set(&mut spec, field, value.clone());
    }
    [ours("AWSCluster", "c", spec)]
}

fn subnet(id: &str, zone: &str, number: u8, public: bool) -> Value {
    json!({
        "id": id,
        "availabilityZone": format!("us-east-2{zone}"),
        "cidrBlock": format!("10.0.{number}.0/24"),
        "isPublic": public,
    })
}

#[track_caller]
fn assert_none_starts_with(facts: &[String], start: &str) {
    let found: Vec<_> = facts
        .iter()
        .filter(|fact| fact.starts_with(start))
        .collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_classic_load_balancer_is_the_default_and_checks_by_tcp() {
    let case = Case::of(&[ours("AWSCluster", "c", json!({"region": "us-east-2"}))]);
    assert_has(
        &case.lifecycle(),
        &[
            "ClassicLoadBalancers(c-apiserver) HealthCheck HealthyThreshold=5 Interval=10 Target=TCP:6443",
            "IdleTimeout=600",
        ],
    );
    case.ok("apply --yes");
    let edited = json!({
        "region": "us-east-2",
        "controlPlaneLoadBalancer": {
            "subnets": ["c-subnet-public-us-east-2a"],
            "crossZoneLoadBalancing": true,
            "healthCheckProtocol": "HTTPS",
        },
    });
    case.rewrite(manifest(&[ours("AWSCluster", "c", edited)]));
    assert_eq!(case.writes("apply --yes").len(), 3);
    assert_eq!(case.writes("apply --yes"), [""; 0]);
}

#[test]
fn a_disabled_load_balancer_is_not_made() {
    let field = "controlPlaneLoadBalancer.loadBalancerType";
    let built = Case::of(&cluster(&[(field, json!("disabled"))])).lifecycle();
    assert_none_starts_with(&built, "LoadBalancers");
}

#[test]
fn an_alb_is_only_borrowed() {
    let case = Case::of_text("");
    let network = case.account.lend_vpc();
    let balancer = json!({"loadBalancerType": "alb", "name": "theirs"});
    case.rewrite(manifest(&cluster(&[
        ("network", network.clone()),
        ("controlPlaneLoadBalancer", balancer),
    ])));
    case.run("plan").fails_with(&["cannot pass TCP"]);

    let theirs = json!({
        "Name": "theirs",
        "Type": "application",
        "Scheme": "internet-facing",
        "Subnets": [network["subnets"][0]["id"]],
    });
    case.account.aws("elbv2:CreateLoadBalancer", theirs);
    case.rewrite(case.ok("apply --yes -o yaml"));
    let writes = case.writes("destroy --yes");
    assert!(!writes.is_empty());
    assert!(writes.iter().all(|action| action.starts_with("ec2:")));
}

#[test]
fn a_borrowed_vpc_gets_only_groups_a_load_balancer_and_shared_tags() {
    let case = Case::of_text("");
    case.rewrite(manifest(&cluster(&[
        ("network", case.account.lend_vpc()),
        ("additionalTags", json!({"team": "a"})),
    ])));
    let before = case.account.facts();
    case.rewrite(case.ok("apply --yes -o yaml"));
    let built = surplus(&case.account.facts(), &before);
    assert_has(
        &built,
        &[
            "Subnets(their-public) tag kubernetes.io/cluster/c=shared",
            "their-private) tag kubernetes.io/role/internal-elb=1",
            "6443 from an address of ours",
        ],
    );
    for kind in ["Vpcs", "NatGateways", "RouteTables"] {
        assert_none_starts_with(&built, kind);
    }
    assert_eq!(case.writes("apply --yes"), [""; 0]);
    case.ok("destroy --yes");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn a_tag_that_only_a_later_plan_sets_on_a_borrowed_subnet_goes_with_the_cluster() {
    let case = Case::of_text("");
    let account = &case.account;
    let network = account.lend_vpc();
    let tag = json!({
        "Resources": [network["subnets"][0]["id"]],
        "Tags": [{"Key": "team", "Value": "a"}],
    });
    case.rewrite(manifest(&cluster(&[
        ("network", network),
        ("additionalTags", json!({"team": "a"})),
    ])));
    let before = account.facts();
    account.aws("ec2:CreateTags", tag.clone());
    let throttling = json!({"on": "CreateLoadBalancer", "effect": "Throttling", "times": 1000});
    account.configure(json!({"faults": [throttling]}));
    std::thread::scope(|scope| {
        scope.spawn(|| case.rewrite(case.ok("apply --yes -o yaml")));
        eventually("the run is held up", || {
            account
                .calls(0)
                .into_iter()
                .find(|call| call["error"] == "Throttling")
        });
        account.aws("ec2:DeleteTags", tag);
        account.configure(json!({"faults": []}));
    });
    assert_has(&account.facts(), &["Subnets(their-public) tag team=a"]);
    case.ok("destroy --yes");
    assert_same(&account.facts(), &before);
}

#[test]
fn ipv6_only_subnets_ipam_and_secondary_ranges() {
    let vpc = json!({
        "ipamPool": {"name": "four"},
        "ipv6": {"ipamPool": {"id": "ipam-pool-6"}},
        "secondaryCidrBlocks": [{"ipv4CidrBlock": "10.0.0.0/16"}],
    });
    let mut public = subnet("public", "a", 0, true);
    public["isIpv6"] = true.into();
    let private = json!({"id": "six", "availabilityZone": "us-east-2a", "isIpv6": true});
    let network = json!({"vpc": vpc, "subnets": [public, private]});
    assert_has(
        &Case::of(&cluster(&[("network", network)])).lifecycle(),
        &[
            "Vpcs(c-vpc) CidrBlockAssociationSet.CidrBlock 10.128.0.0/16",
            "Subnets(six) EnableDns64 true",
            "DestinationIpv6CidrBlock=64:ff9b::/96 NatGatewayId=",
            "DestinationIpv6CidrBlock=::/0 EgressOnlyInternetGatewayId=",
            "IpAddressType dualstack",
            "IpAddressType ipv6",
        ],
    );
}

#[test]
fn edge_zones_route_through_their_parent_and_the_carrier() {
    let subnets = [
        subnet("public", "a", 0, true),
        subnet("private", "a", 1, false),
        subnet("local", "-lcl-1a", 2, false),
        subnet("wave", "-wl1-wlz-1", 3, true),
    ];
    let built = Case::of(&cluster(&[("network.subnets", json!(subnets))])).lifecycle();
    assert_has(
        &built,
        &[
            "RouteTables(c-rt-public-us-east-2-wl1-wlz-1) Routes CarrierGatewayId=",
            "RouteTables(c-rt-private-us-east-2-lcl-1a) Routes DestinationCidrBlock=0.0.0.0/0 NatGatewayId=NatGateways(c-nat in Subnets(public))",
        ],
    );
    // No load balancer goes into a Wavelength zone: neither a Service's nor ours.
    for fact in &built {
        assert!(!fact.contains("(wave) tag kubernetes.io/role"), "{fact}");
        if fact.starts_with("Load") {
            assert!(!fact.contains("SubnetId Subnets(wave)"), "{fact}");
        }
    }
}

#[test]
fn addresses_come_from_the_pool_and_fall_back_only_if_allowed() {
    let case = |order| {
        let pool = json!({
            "publicIpv4Pool": "ipv4pool-ec2-small",
            "publicIpv4PoolFallbackOrder": order,
        });
        Case::of(&cluster(&[("network.vpc.elasticIpPool", pool)]))
    };
    assert_has(
        &case("amazon-pool").lifecycle(),
        &[
            "PublicIpv4Pool ipv4pool-ec2-small",
            "PublicIpv4Pool amazon",
            "Addresses(c-eip-lb-apiserver) exists",
        ],
    );
    case("none")
        .run("apply --yes")
        .fails_with(&["InsufficientAddressCapacity"]);
}

#[test]
fn a_bastion_a_bucket_and_an_emptied_default_group() {
    let bucket = json!({
        "name": "features",
        "controlPlaneIAMInstanceProfile": "cp",
        "nodesIAMInstanceProfiles": ["n"],
    });
    let bastion = json!({"enabled": true, "ami": "ami-00000000000000005"});
    let case = Case::of(&cluster(&[
        ("bastion", bastion),
        ("s3Bucket", bucket),
        ("partition", json!("aws-cn")),
        (
            "network.vpc.emptyRoutesDefaultVPCSecurityGroup",
            json!(true),
        ),
    ]));
    let built = case.lifecycle();
    assert_has(
        &built,
        &[
            "Instances(c-bastion) InstanceType t3.micro",
            "tcp 22..22 from SecurityGroups(c-bastion)",
            "arn:aws-cn:s3:::features/control-plane/*",
        ],
    );
    assert_none_starts_with(&built, "SecurityGroups(default) -1");
}

/// Makes what the cloud provider would for the Service `default/web`.
fn expose_a_service(account: &Account) {
    let inventory = account.inventory();
    let nat = &inventory["NatGateways"][0];
    let tags = json!([
        {"Key": "kubernetes.io/cluster/c", "Value": "owned"},
        {"Key": "kubernetes.io/service-name", "Value": "default/web"},
    ]);
    let group = json!({
        "VpcId": nat["VpcId"],
        "GroupName": "k8s-elb",
        "Description": "d",
        "TagSpecifications": [{"ResourceType": "security-group", "Tags": tags}],
    });
    let group = account.aws("ec2:CreateSecurityGroup", group);
    let balancer = json!({
        "Name": "web",
        "Type": "network",
        "Subnets": [nat["SubnetId"]],
        "SecurityGroups": [group["GroupId"]],
        "Tags": tags,
    });
    account.aws("elbv2:CreateLoadBalancer", balancer);
    let target_group = json!({
        "Name": "web",
        "Protocol": "TCP",
        "Port": 80,
        "VpcId": nat["VpcId"],
        "Tags": tags,
    });
    account.aws("elbv2:CreateTargetGroup", target_group);
}

#[test]
fn what_services_left_behind_goes_with_the_cluster() {
    let case = Case::of(&cluster(&[]));
    let before = case.account.facts();
    case.ok("apply --yes");
    expose_a_service(&case.account);

    let mut opted_out = cluster(&[]);
    opted_out[0]["metadata"]["annotations"] =
        json!({"aws.cluster.x-k8s.io/external-resource-gc": "false"});
    case.rewrite(manifest(&opted_out));
    let plan = case.ok("plan --destroy");
    assert!(plan.contains("blocked by load balancer web of Service default/web"));
    case.rewrite(manifest(&cluster(&[])));
    case.ok("destroy --yes --timeout 60s");
    assert_same(&case.account.facts(), &before);
}
