//! The networks that annotations ask for, on the wire: their examples, Route 53, and the controller's webhooks.

use serde_json::{Value, json};
use slackwater_rig::facts::{assert_same, surplus};
use slackwater_rig::objects::*;
use slackwater_rig::*;

use crate::support::*;

fn example_text(name: &str) -> String {
    std::fs::read_to_string(repository().join(format!("examples/networks/{name}.yaml"))).unwrap()
}

fn count(facts: &[String], kind: &str) -> usize {
    facts
        .iter()
        .filter(|fact| fact.starts_with(kind) && fact.ends_with(" exists"))
        .count()
}

fn annotated(name: &str, spec: Value, annotations: Value) -> Value {
    let mut object = ours("AWSCluster", name, spec);
    object["metadata"]["annotations"] = annotations;
    object
}

#[test]
fn one_nat_gateway_serves_three_zones() {
    let built = Case::of_text(example_text("single-nat")).lifecycle();
    let counts =
        ["Subnets", "NatGateways", "Addresses", "VpcEndpoints"].map(|kind| count(&built, kind));
    assert_eq!(counts, [6, 1, 1, 1]);
}

#[test]
fn a_private_vpc_has_endpoints_and_nothing_public() {
    let case = Case::of_text(example_text("private"));
    assert!(!case.ok("plan").contains("cannot boot"));
    let built = case.lifecycle();
    let counts = ["Subnets", "InternetGateways", "Addresses", "VpcEndpoints"]
        .map(|kind| count(&built, kind));
    assert_eq!(counts, [3, 0, 0, 7]);
    assert_has(
        &built,
        &["SecurityGroups(private-vpc-endpoints) tcp 443..443 from 10.0.0.0/16"],
    );
}

#[test]
fn node_ports_follow_the_annotation() {
    let built = Case::of_text(example_text("node-ports")).lifecycle();
    assert_has(&built, &["tcp 20000..32767 from 10.0.0.0/16"]);
    assert!(built.iter().all(|fact| !fact.contains("30000")));
}

#[test]
fn a_dropped_zone_is_pruned() {
    let text = example_text("pruned");
    let case = Case::of_text(&text);
    let before = case.account.facts();
    case.ok("apply --yes");
    let one_zone: Vec<_> = text.lines().filter(|line| !line.contains("-b,")).collect();
    case.rewrite(one_zone.join("\n"));
    case.ok("apply --yes");
    let left = surplus(&case.account.facts(), &before);
    assert_eq!(
        ["Subnets", "Addresses"].map(|kind| count(&left, kind)),
        [2, 1]
    );
    assert_eq!(case.writes("apply --yes"), [""; 0]);
    case.ok("destroy --yes");
    assert_same(&case.account.facts(), &before);
}

/// It waits out the alias's two minutes.
#[test]
fn a_cluster_with_its_own_name_moves_to_an_nlb_and_is_destroyed_by_its_tags() {
    let control_plane = machine("named", "m", true, json!({"instanceType": "m6i.large"}));
    let bootstrap = secret("bootstrap", json!({"value": "#cloud-config"}));
    let machines = manifest(&[control_plane.as_slice(), &[bootstrap]].concat());
    let mut case = Case::of_text(format!("{}---\n{machines}", example_text("own-name")));
    case.run("apply --yes")
        .fails_with(&["no public hosted zone for api.named.example.com"]);
    case.account.add_hosted_zone("example.com", false);
    let before = case.account.facts();
    case.variables = vec![("BALANCER_TYPE", "classic")];
    assert!(
        case.ok("apply --yes")
            .contains("https://api.named.example.com:6443")
    );
    let alias = "RecordSets(api.named.example.com. A) in example.com.";
    assert_has(
        &case.account.facts(),
        &[&format!("{alias} ClassicLoadBalancers")],
    );

    case.variables.clear();
    case.ok("apply --yes");
    assert_has(&case.account.facts(), &[&format!("{alias} LoadBalancers")]);
    assert!(
        case.ok("describe")
            .contains("classic, internet-facing, outgoing")
    );
    case.ok("plan --prune --out plan.json");
    case.run("apply --plan plan.json")
        .fails_with(&["is a plan for `apply --prune`"]);
    assert!(
        !case
            .ok("apply --prune --plan plan.json -o yaml")
            .contains("slackwater/prune")
    );
    assert_eq!(count(&case.account.facts(), "ClassicLoadBalancers"), 0);
    assert_eq!(case.writes("apply --yes --prune"), [""; 0]);

    let described: Value = serde_json::from_str(&case.ok("describe -o json")).unwrap();
    assert_eq!(
        described["clusters"][0]["dnsRecords"][0]["name"],
        "api.named.example.com"
    );
    let by_tags =
        "destroy --yes --cluster named --region us-east-2 --terminate-instances".split(' ');
    output(case.account.command(binary()).args(by_tags), "");
    assert_same(&case.account.facts(), &before);
}

#[test]
fn a_private_name_comes_and_goes_with_the_vpcs_association() {
    let mut spec = small();
    spec["controlPlaneLoadBalancer"]["scheme"] = "internal".into();
    let case = Case::of(&[annotated(
        "c",
        spec,
        json!({"slackwater/api-dns-name": "api.corp.test"}),
    )]);
    case.account.add_hosted_zone("corp.test", true);
    assert_has(
        &case.lifecycle(),
        &[
            "Vpcs(c-vpc) resolves corp.test.",
            "RecordSets(api.corp.test. A)",
        ],
    );
}

#[test]
fn records_that_are_not_ours_stop_a_cluster_and_those_beside_ours_stay() {
    let case = Case::of(&[annotated(
        "c",
        small(),
        json!({"slackwater/api-dns-name": "api.example.com"}),
    )]);
    let zone = case.account.add_hosted_zone("example.com", false);
    let change = |action: &str, name: &str, kind: &str, value: &str| json!({"Action": action, "ResourceRecordSet": {"Name": name, "Type": kind, "TTL": 60, "ResourceRecords": [{"Value": value}]}});
    let send = |changes: Vec<Value>| {
        case.account.aws(
            "route53:ChangeResourceRecordSets",
            json!({"HostedZoneId": zone, "ChangeBatch": {"Changes": changes}}),
        );
    };
    // Ours come on the second page.
    send(
        (0..320)
            .map(|number| {
                change(
                    "CREATE",
                    &format!("a{number}.example.com"),
                    "A",
                    "192.0.2.1",
                )
            })
            .collect(),
    );
    send(vec![
        change("CREATE", "api.example.com", "A", "192.0.2.1"),
        change("CREATE", "api.example.com", "TXT", "\"theirs\""),
    ]);
    let writes = case.account.writes_during(|| {
        case.run("apply --yes")
            .fails_with(&["a record of type A that is not this cluster's"])
    });
    assert_eq!(writes, [""; 0]);

    send(vec![change("DELETE", "api.example.com", "A", "192.0.2.1")]);
    assert_has(
        &case.lifecycle(),
        &["RecordSets(_slackwater.api.example.com. TXT)"],
    );
}

#[test]
fn clusters_share_the_read_of_their_zone() {
    let named = |number| {
        annotated(
            &format!("c{number}"),
            small(),
            json!({"slackwater/api-dns-name": "{cluster}.example.com"}),
        )
    };
    let case = Case::of(&Vec::from_iter((0..8).map(named)));
    case.account.add_hosted_zone("example.com", false);
    case.ok("apply --yes");

    let earlier = case.account.calls(0).len();
    assert_eq!(case.run("plan --detailed-exitcode").code, 0);
    let calls = case.account.calls(earlier);
    let actions: Vec<_> = calls
        .iter()
        .map(|call| text(&call["action"]))
        .filter(|action| action.starts_with("route53"))
        .collect();
    assert_eq!(
        actions,
        ["route53:ListHostedZones", "route53:ListResourceRecordSets"]
    );
}

#[test]
fn a_misspelt_annotation_draws_the_nearest_name() {
    let case = Case::of(&[annotated(
        "c",
        small(),
        json!({"slackwater/vpc-endpoint": "s3"}),
    )]);
    let ran = case.run("validate");
    assert!(
        ran.code == 0 && ran.err.contains("Did you mean slackwater/vpc-endpoints?"),
        "{}",
        ran.err
    );
}

#[test]
fn the_controller_keeps_machines_behind_both_load_balancers_and_the_webhook_allows_only_that_change_of_type()
 {
    let tenant = Tenant::new(management(), "migration");
    let _controller = tenant.controller(&[OFTEN]);
    let mut spec = small();
    spec["controlPlaneLoadBalancer"]["loadBalancerType"] = "classic".into();
    let control_plane = |name| machine("c", name, true, json!({"instanceType": "m6i.large"}));
    tenant.create(&[cluster("c", spec), control_plane("first")].concat());
    tenant.until("awsmachines/first", is_ready);
    let endpoint = tenant.until("awsclusters/c", is_ready)["spec"]["controlPlaneEndpoint"].take();

    let set_type = |kind: &str| {
        tenant
            .kube
            .send(
                "PATCH",
                &tenant.path("awsclusters/c"),
                &json!({"spec": {"controlPlaneLoadBalancer": {"loadBalancerType": kind}}}),
            )
            .0
    };
    assert_ne!(set_type("alb"), 200);
    assert_eq!(set_type("nlb"), 200);
    let migrated = tenant.until("awsclusters/c", |object| {
        object["status"]["networkStatus"]["apiServerElb"]["loadBalancerType"] == "nlb"
    });
    assert_eq!(migrated["spec"]["controlPlaneEndpoint"], endpoint);
    tenant.create(&control_plane("second"));
    tenant.until("awsmachines/second", is_ready);
    tenant.assert_holds_still();
    let facts = tenant.account.facts();
    let members = facts
        .iter()
        .filter(|fact| fact.contains("Targets.Target.Id") || fact.contains(") Instances "));
    assert_eq!(members.count(), 4, "{facts:#?}");
    tenant.delete_cluster("c");
}

#[test]
fn two_clusters_in_the_files_cannot_have_one_public_name() {
    let named = |name| {
        annotated(
            name,
            small(),
            json!({"slackwater/api-dns-name": "api.example.com"}),
        )
    };
    Case::of(&[named("a"), named("b")])
        .run("validate")
        .fails_with(&["has the DNS name api.example.com too"]);
}

#[test]
fn a_class_gives_its_clusters_their_annotations_and_keeps_them_up_to_date() {
    let tenant = Tenant::new(management(), "network-class");
    tenant.account.add_hosted_zone("example.com", false);
    let _controller = tenant.controller(&[]);
    let mut objects = documents(include_str!("review/class.yaml"));
    let template = objects
        .iter()
        .position(|object| object["kind"] == "AWSClusterTemplate")
        .unwrap();
    let annotations = json!({"slackwater/api-dns-name": "api.{cluster}.example.com", "slackwater/nat-gateways": "single"});
    objects[template]["spec"]["template"]["metadata"] = json!({"annotations": annotations});
    let planned = tenant.plan_files("admin", &objects, "").out;
    assert!(
        planned.contains("+ DNS record api.c.example.com"),
        "{planned}"
    );

    tenant.kube.apply(tenant.name, &objects);
    tenant.until("clusters/c", |cluster| {
        cluster["spec"]["controlPlaneEndpoint"]["host"] == "api.c.example.com"
    });
    objects[template]["spec"]["template"]["metadata"]["annotations"]["slackwater/vpc-endpoints"] =
        "sts".into();
    tenant
        .kube
        .apply(tenant.name, &objects[template..=template]);
    // Cluster API does not watch templates, so it takes this to make it look again.
    tenant.kube.patch(
        &tenant.path("clusters/c"),
        json!({"metadata": {"annotations": {"touched": "yes"}}}),
    );
    eventually("the endpoint is there", || {
        (count(&tenant.account.facts(), "VpcEndpoints") == 1).then_some(())
    });
}
