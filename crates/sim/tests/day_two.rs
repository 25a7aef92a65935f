//! Every field of an AWSCluster's spec does something, and what others do is undone or kept.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_api::{Gates, Kind, admission, json, schema};
use slackwater_engine::End;
use slackwater_plan::model::{BalancerKind, Resource, RouteTarget};
use slackwater_plan::value::Cidr;
use slackwater_plan::write::Write;
use slackwater_sim::meddling::Meddling;
use slackwater_sim::{Account, Operator, assert_same, facts, run, specs};
use tokio::time::sleep;

const LAG: Duration = Duration::from_secs(300);

fn base() -> Value {
    let mut spec = specs::nlb();
    spec["network"] = json!({"subnets": specs::subnets(2)});
    spec["secondaryControlPlaneLoadBalancer"] =
        json!({"name": "second", "loadBalancerType": "nlb", "scheme": "internal"});
    spec
}

async fn settled(spec: Value) -> Operator {
    let mut operator = Operator::new(&Account::new(0), "c", spec);
    operator.settle().await;
    sleep(LAG).await;
    operator.settle().await;
    operator
}

/// The actions of the writes that bring AWS back to the spec, in alphabetical order.
async fn resync(operator: &mut Operator) -> String {
    let before = operator.account.writes().len();
    for _ in 0..2 {
        sleep(LAG).await;
        operator.settle().await;
    }
    let mut actions: Vec<_> =
        operator.account.writes()[before..].iter().map(|write| write.action().split(':').nth(1).unwrap()).collect();
    actions.sort_unstable();
    let runs = actions
        .chunk_by(|one, other| one == other)
        .map(|run| if run.len() == 1 { run[0].into() } else { format!("{}×{}", run[0], run.len()) });
    runs.collect::<Vec<_>>().join(" ")
}

/// A field, a new value, and exactly the writes that carry it to AWS. Changing it back must restore the start.
fn reversible_edits() -> Vec<(String, Value, &'static str)> {
    const GRANT: &str = "AuthorizeSecurityGroupIngress";
    const SWAP: &str = "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress";
    let rules =
        json!([{"description": "d", "protocol": "tcp", "fromPort": 1, "toPort": 2, "cidrBlocks": ["192.0.2.0/24"]}]);
    let mut edits: Vec<_> = [
        ("additionalTags", json!({"team": "a"}), "AddTags×6 CreateTags×18"),
        ("network.additionalControlPlaneIngressRules", rules.clone(), GRANT),
        ("network.additionalNodeIngressRules", rules.clone(), GRANT),
        ("network.nodePortIngressRuleCidrBlocks", json!(["10.0.0.0/8"]), SWAP),
        ("network.cni", json!({}), "RevokeSecurityGroupIngress×2"),
        ("bastion", json!({"enabled": true}), "AuthorizeSecurityGroupIngress×3 CreateSecurityGroup RunInstances"),
        (
            "s3Bucket",
            json!({"name": "bucket", "presignedURLDuration": "1h"}),
            "CreateBucket CreateVpcEndpoint ModifyVpcEndpoint PutBucketPolicy PutBucketTagging",
        ),
        ("controlPlaneLoadBalancer.subnets", json!(["public-a"]), "SetSubnets"),
        ("secondaryControlPlaneLoadBalancer.subnets", json!(["private-b"]), "SetSubnets"),
        (
            "controlPlaneLoadBalancer.preserveClientIP",
            json!(true),
            "AuthorizeSecurityGroupIngress ModifyTargetGroupAttributes RevokeSecurityGroupIngress",
        ),
        ("secondaryControlPlaneLoadBalancer.preserveClientIP", json!(true), "ModifyTargetGroupAttributes"),
    ]
    .map(|(field, value, writes)| (field.to_owned(), value, writes))
    .into();
    for balancer in ["controlPlaneLoadBalancer", "secondaryControlPlaneLoadBalancer"] {
        let of_balancer = [
            ("crossZoneLoadBalancing", json!(true), "ModifyLoadBalancerAttributes"),
            ("healthCheckProtocol", json!("HTTPS"), "ModifyTargetGroup"),
            ("healthCheck", json!({"intervalSeconds": 30}), "ModifyTargetGroup"),
            ("ingressRules", rules.clone(), SWAP),
            ("additionalSecurityGroups", json!(["<default group>"]), "SetSecurityGroups"),
            (
                "additionalListeners",
                json!([{"port": 9345}]),
                "AuthorizeSecurityGroupIngress CreateListener CreateTargetGroup ModifyTargetGroupAttributes",
            ),
        ];
        edits.extend(of_balancer.map(|(field, value, writes)| (format!("{balancer}.{field}"), value, writes)));
    }
    edits
}

/// The same, for edits that stay: no edit deletes a subnet, and nothing says who added a range or removed a rule.
fn lasting_edits() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("network.vpc.secondaryCidrBlocks", json!([{"ipv4CidrBlock": "100.64.0.0/16"}]), "AssociateVpcCidrBlock"),
        (
            "network.vpc.emptyRoutesDefaultVPCSecurityGroup",
            json!(true),
            "RevokeSecurityGroupEgress RevokeSecurityGroupIngress",
        ),
        ("network.vpc.privateDnsHostnameTypeOnLaunch", json!("resource-name"), "ModifySubnetAttribute×4"),
        (
            "network.subnets",
            specs::subnets(3),
            "AllocateAddress AssociateRouteTable×2 AuthorizeSecurityGroupIngress CreateNatGateway CreateRoute×2 CreateRouteTable×2 CreateSubnet×2 ModifySubnetAttribute SetSubnets×2",
        ),
    ]
}

/// Fields that count only when something is made: a value, and a fact that it leads to.
fn choices_at_creation() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("network.vpc.cidrBlock", json!("10.7.0.0/16"), "10.7.64.0/18"),
        ("network.vpc.ipamPool", json!({"name": "four", "netmaskLength": 20}), "10.128.4.0/22"),
        ("network.vpc.ipv6", json!({}), "routes ::/0 to egress-only gateway"),
        ("network.vpc.tags", json!({"only": "vpc"}), "VPC c-vpc: tag only=vpc"),
        ("network.vpc.availabilityZoneUsageLimit", json!(4), "subnet us-east-2d"),
        ("network.vpc.availabilityZoneSelection", json!("Random"), "subnet us-east-2d"),
        (
            "network.vpc.subnetSchema",
            json!("PreferPublic"),
            "c-rt-public-us-east-2a: serves subnet us-east-2a Some(\"10.0.64.0/18\")",
        ),
    ]
}

/// Fields whose change is refused.
fn fixed_fields() -> Vec<(String, Value)> {
    let own = [
        ("region", json!("us-west-2")),
        ("network.vpc.id", json!("vpc-2")),
        ("controlPlaneEndpoint", json!({"host": "h", "port": 1})),
    ];
    let of_balancer =
        [("name", json!("other")), ("loadBalancerType", json!("classic")), ("targetGroupIPType", json!("ipv4"))];
    let schemes = [("controlPlaneLoadBalancer", "internal"), ("secondaryControlPlaneLoadBalancer", "internet-facing")];
    let nested = schemes.into_iter().flat_map(|(balancer, scheme)| {
        of_balancer
            .clone()
            .into_iter()
            .chain([("scheme", json!(scheme))])
            .map(move |(field, value)| (format!("{balancer}.{field}"), value))
    });
    own.into_iter().map(|(field, value)| (field.to_owned(), value)).chain(nested).collect()
}

const WITHOUT_A_CASE: [(&str, &str); 13] = [
    ("identityRef", "chooses credentials; see the controller's tests"),
    ("partition", "goes into ARNs only; see the test of the bucket's policy"),
    ("sshKeyName", "for new instances only"),
    ("imageLookupFormat", "for new machines only"),
    ("imageLookupOrg", "for new machines only"),
    ("imageLookupBaseOS", "for new machines only"),
    ("network.securityGroupOverrides", "needs a borrowed VPC; see the test of overrides"),
    ("network.vpc.elasticIpPool", "for new addresses only; see the sandbox's tests"),
    ("network.vpc.internetGatewayId", "written back, never read"),
    ("network.vpc.carrierGatewayId", "written back, never read"),
    ("network.vpc.tags", "mirrors AWS once the VPC exists"),
    ("controlPlaneLoadBalancer.disableHostsRewrite", "no hosts file is ever rewritten"),
    ("secondaryControlPlaneLoadBalancer.disableHostsRewrite", "no hosts file is ever rewritten"),
];

#[test]
fn every_field_has_a_case_or_a_reason() {
    fn uncovered(schema: &Value, path: &str, covered: &[String]) -> Vec<String> {
        let inner = |(name, field): (&String, &Value)| {
            uncovered(field, format!("{path}.{name}").trim_start_matches('.'), covered)
        };
        match (covered.iter().any(|field| field == path), schema.get("properties")) {
            (true, _) => Vec::new(),
            (false, Some(_)) => schema::fields(schema).flat_map(inner).collect(),
            (false, None) => vec![path.to_owned()],
        }
    }
    let mut covered: Vec<_> =
        reversible_edits().into_iter().map(|it| it.0).chain(fixed_fields().into_iter().map(|it| it.0)).collect();
    covered.extend(
        lasting_edits()
            .iter()
            .chain(&choices_at_creation())
            .map(|it| it.0)
            .chain(WITHOUT_A_CASE.map(|it| it.0))
            .map(str::to_owned),
    );
    assert_eq!(uncovered(json::get(schema::of(Kind::Cluster), "properties.spec"), "", &covered), [""; 0]);
}

#[test]
fn an_edit_takes_the_fewest_writes_and_changing_it_back_restores_the_start() {
    for (field, mut value, writes) in reversible_edits() {
        run(async {
            let mut operator = settled(base()).await;
            let (world, old) = (operator.account.truth(), json::get(&operator.object["spec"], &field).clone());
            if value == json!(["<default group>"]) {
                value = json!([world.groups.iter().find(|group| group.is_default()).unwrap().id.to_string()]);
            }
            operator.edit(&field, value);
            assert_eq!(resync(&mut operator).await, writes, "{field}");
            operator.edit(&field, old);
            resync(&mut operator).await;
            assert_same(&facts(&operator.account.truth()), &facts(&world), &field);
        });
    }
}

#[test]
fn a_lasting_edit_takes_the_fewest_writes() {
    for (field, value, writes) in lasting_edits() {
        run(async {
            let mut operator = settled(base()).await;
            operator.edit(field, value);
            assert_eq!(resync(&mut operator).await, writes, "{field}");
        });
    }
}

#[test]
fn a_choice_at_creation_shows_in_aws() {
    let has = |spec, fact| {
        run(async { facts(&settled(spec).await.account.truth()).iter().any(|it: &String| it.contains(fact)) })
    };
    for (field, value, fact) in choices_at_creation() {
        let mut spec = specs::nlb();
        json::set(&mut spec, field, value);
        assert!(has(spec, fact) && !has(specs::nlb(), fact), "{field}");
    }
}

#[test]
fn a_change_to_a_fixed_field_is_refused_by_name() {
    let old = run(async { settled(base()).await.object });
    for (field, value) in fixed_fields() {
        let mut new = old.clone();
        json::set(&mut new["spec"], &field, value);
        let refusal = admission::review(Kind::Cluster, &new, Some(&old), &Gates::default()).summary();
        assert!(
            refusal.split("; ").any(|it| it.starts_with(&format!("spec.{field}")) && it.ends_with("it cannot change")),
            "{field}: {refusal}"
        );
    }
}

#[test]
fn without_a_webhook_a_changed_type_is_refused_by_the_plan() {
    run(async {
        let mut operator = settled(specs::nlb()).await;
        operator.edit("controlPlaneLoadBalancer.loadBalancerType", "classic".into());
        assert!(operator.plan().await.problem.unwrap().message.contains("type cannot change"));
        assert!(operator.account.truth().balancers.iter().all(|it| it.kind == BalancerKind::Network));
    });
}

#[test]
fn a_dropped_subnet_or_load_balancer_stays_until_destroy() {
    run(async {
        let mut operator = settled(base()).await;
        operator.edit("network.subnets", specs::subnets(1));
        operator.edit("secondaryControlPlaneLoadBalancer", Value::Null);
        assert!(!resync(&mut operator).await.contains("Delete"));
        assert_eq!(operator.plan().await.notices.iter().filter(|it| it.text().ends_with("until destroy")).count(), 3);
        operator.destroy().await;
        assert_eq!(operator.account.truth().vpcs.iter().count(), 0);
    });
}

#[test]
fn what_we_manage_is_restored() {
    for meddling in Meddling::UNDONE {
        run(async {
            let mut operator = settled(base()).await;
            let before = facts(&operator.account.truth());
            meddling.commit(&operator.account, &mut fastrand::Rng::with_seed(0)).unwrap();
            assert_ne!(resync(&mut operator).await, "");
            assert_same(&facts(&operator.account.truth()), &before, &format!("{meddling:?}"));
        });
    }
}

#[test]
fn a_deleted_subnet_is_restored() {
    run(async {
        let mut operator = settled(json!({"region": "us-east-2", "network": {"subnets": specs::subnets(1)}})).await;
        let world = operator.account.truth();
        operator
            .account
            .meddle(&Write::Delete(world.subnets.iter().find(|it| it.name() == Some("private-a")).unwrap().handle()))
            .unwrap();
        assert_eq!(resync(&mut operator).await, "AssociateRouteTable CreateSubnet");
        assert_same(&facts(&operator.account.truth()), &facts(&world), "subnet");
    });
}

#[test]
fn what_others_added_stays() {
    run(async {
        let mut operator = settled(base()).await;
        Meddling::KEPT.iter().for_each(|it| it.commit(&operator.account, &mut fastrand::Rng::with_seed(0)).unwrap());
        let (world, target) = (operator.account.truth(), RouteTarget::Other("tgw-1".into()));
        let table =
            world.route_tables.iter().find(|table| table.name() == Some("c-rt-private-us-east-2a")).unwrap().id.clone();
        operator.account.meddle(&Write::SetRoute { table, destination: Cidr::ANY_V4, target, replace: true }).unwrap();
        // IPv6 that the spec does not ask for.
        operator
            .account
            .tamper(|world| world.subnets.update_where(|_| true, |it| it.ipv6 = "2001:db8::/64".parse().ok()));
        assert_eq!(resync(&mut operator).await, "");
        assert_eq!(operator.plan().await.notices.len(), 3);
    });
}

#[test]
fn clusters_in_one_borrowed_vpc_disturb_nobody_and_leave_no_trace() {
    run(async {
        let account = Account::new(0);
        let network = specs::lend_vpc(&account);
        sleep(LAG).await;
        let before = facts(&account.truth());
        let [mut one, mut other] = ["one", "other"].map(|name| Operator::new(&account, name, specs::nlb()));
        for (operator, team) in [(&mut one, "a"), (&mut other, "b")] {
            operator.edit("network", network.clone());
            operator.edit("additionalTags", json!({"team": team}));
            operator.settle().await;
        }
        assert_eq!((resync(&mut one).await, resync(&mut other).await), (String::new(), String::new()));
        other.destroy().await;
        assert_eq!(resync(&mut one).await, "");
        one.destroy().await;
        sleep(LAG).await;
        assert_same(&facts(&account.truth()), &before, "the VPC");
    });
}

#[test]
fn an_overridden_group_gets_no_tags_or_rules_and_the_gate_stops_all_tagging() {
    run(async {
        let mut operator = Operator::new(&Account::new(0), "c", specs::nlb());
        operator.edit("network", specs::lend_vpc(&operator.account));
        sleep(LAG).await;
        let theirs = operator.account.truth().groups.iter().next().unwrap().id.to_string();
        operator.edit("network.securityGroupOverrides", json!({"node": theirs}));
        operator.gates.tag_borrowed_subnets = false;
        assert!(!resync(&mut operator).await.contains("CreateTags"));
        assert_eq!(operator.object["status"]["networkStatus"]["securityGroups"]["node"]["id"], theirs);
        assert!(operator.account.truth().groups.iter().all(|group| group.name != "c-node"));
    });
}

#[test]
fn a_preset_endpoint_is_respected_and_ids_stay_as_they_were_written() {
    let mut spec = base();
    spec["controlPlaneEndpoint"] = json!({"host": "api.example.com", "port": 443});
    let object = run(async { settled(spec).await.object });
    let subnet = &object["spec"]["network"]["subnets"][0];
    assert_eq!(
        (&object["spec"]["controlPlaneEndpoint"]["host"], &subnet["id"]),
        (&json!("api.example.com"), &json!("public-a"))
    );
    assert!(json::text(subnet, "resourceID").starts_with("subnet-"));
    assert!(admission::review(Kind::Cluster, &object, None, &Gates::default()).errors.is_empty(), "it can be moved");
}

#[test]
fn an_instance_that_has_gone_is_never_launched_again() {
    run(async {
        let mut operator = settled(specs::nlb()).await;
        operator.add_machine("m", true, json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        assert_eq!(resync(&mut operator).await, "", "a machine is tagged once");
        let instance = operator.account.truth().instances.iter().next().unwrap().handle();
        operator.account.meddle(&Write::Delete(instance)).unwrap();
        assert_eq!(resync(&mut operator).await, "DeleteSecret");
        assert_eq!(operator.machines[0]["status"]["failureReason"], "UpdateError");
        sleep(Duration::from_secs(4000)).await;
        assert!(
            matches!(operator.reconcile().await, Some(End::Refused(problem)) if problem.message.contains("never launched twice"))
        );
    });
}

#[test]
fn a_control_plane_machine_drains_for_a_bounded_time_before_it_terminates() {
    run(async {
        let mut operator = settled(base()).await;
        operator.add_machine("m", true, json!({"instanceType": "m6i.large"}));
        operator.settle().await;
        assert_eq!(operator.account.truth().targets.iter().count(), 2);
        let account = operator.account.clone();
        let is_ending = || account.truth().instances.iter().all(|it| it.state.is_ending());
        let watch = async {
            sleep(Duration::from_secs(30)).await;
            assert!(account.truth().targets.iter().all(|target| target.draining) && !is_ending());
            sleep(Duration::from_secs(30)).await;
            assert!(is_ending());
        };
        tokio::join!(operator.destroy(), watch);
    });
}
