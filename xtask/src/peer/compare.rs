//! Take-over in both directions, and whether both sides build the same.

mod eks;
mod pools;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slackwater_rig::facts::{labels, phrase, surplus};
use slackwater_rig::objects::{cluster, machine, small};
use slackwater_rig::{documents, eventually, items, text};

use super::{Lane, Options, Side, Stage, all_ready, join};

const QUIET: Duration = Duration::from_secs(4);
const RESTLESS: Duration = Duration::from_secs(40);
const PATIENCE: Duration = Duration::from_secs(180);
const TEMPLATES: [&str; 6] = [
    "",
    "-ipv6",
    "-dualstack-ipv4-primary",
    "-dualstack-ipv6-primary",
    "-flatcar",
    "-simple-clusterclass",
];
const MACHINES: [&str; 2] = ["control", "worker"];
/// Fields whose values are random, and that no name stands for.
const RANDOM: [&str; 6] = [
    "providerID",
    "providerIDList[]",
    "secretPrefix",
    "address",
    "privateIp",
    "publicIp",
];

pub fn run(options: Options) -> Result<()> {
    let Some(stage) = Stage::set(options, "dev")? else {
        return Ok(());
    };
    let mut failed = Vec::new();
    let mut attempt = |name: &str, case: &dyn Fn() -> Vec<String>| {
        if !stage.wants(name) {
            return;
        }
        println!("== {name}");
        let faults = catch_unwind(AssertUnwindSafe(case))
            .unwrap_or_else(|_| vec!["it did not finish".into()]);
        for fault in &faults {
            println!("FAULT: {fault}");
        }
        if !faults.is_empty() {
            failed.push(name.to_owned());
        }
    };
    for (name, spec) in cases(&stage)? {
        attempt(&name, &|| compare(&stage, &name, &spec));
    }
    for (name, case) in pools::CASES {
        attempt(name, &|| pools::compare(&stage, name, case));
    }
    for (name, case) in eks::CASES {
        attempt(name, &|| eks::compare(&stage, name, case));
    }
    ensure!(
        failed.is_empty(),
        "take-over is not clean for: {}",
        failed.join(", ")
    );
    Ok(())
}

/// The name of each case, and its AWSCluster's spec.
fn cases(stage: &Stage) -> Result<Vec<(String, Value)>> {
    let installer = cluster_spec_in(&stage.read("cases/installer.yaml")?)?;
    let mut cases = vec![("installer".to_owned(), installer)];
    for flavour in TEMPLATES {
        cases.push((format!("stock{flavour}"), stock_spec(stage, flavour)?));
    }
    let classic = json!({"region": "us-east-2", "network": small()["network"]});
    let mut bastion = small();
    bastion["bastion"] = json!({"enabled": true});
    cases.extend([
        ("borrowed".into(), small()),
        ("classic".into(), classic),
        ("bastion".into(), bastion),
        ("handmade".into(), small()),
    ]);
    Ok(cases)
}

fn stock_spec(stage: &Stage, flavour: &str) -> Result<Value> {
    let file = format!("capa-v2.11.1/templates/cluster-template{flavour}.yaml");
    let document = stage
        .read(file)?
        .split("\n---")
        .find(|document| document.contains("\nkind: AWSCluster"))
        .unwrap_or_default()
        .replace("${AWS_SSH_KEY_NAME}", "key")
        .replace("${AWS_S3_BUCKET_NAME}", "bucket")
        .replace('$', "");
    let mut spec = cluster_spec_in(&document)?;
    spec["region"] = "us-east-2".into();
    Ok(spec)
}

/// The spec of the first AWSCluster or AWSClusterTemplate.
fn cluster_spec_in(yaml: &str) -> Result<Value> {
    let object = documents(yaml)
        .into_iter()
        .find(|object| text(&object["kind"]).starts_with("AWSCluster"))
        .context("there is no AWSCluster")?;
    let in_template = object.pointer("/spec/template/spec");
    Ok(in_template.unwrap_or(&object["spec"]).clone())
}

/// Prints how the two sides' clusters differ, and returns the faults of taking over each.
fn compare(stage: &Stage, name: &str, spec: &Value) -> Vec<String> {
    let [theirs, ours] = build_both(|side| {
        let lane = stage.lane(&namespace(name, side));
        let mut spec = spec.clone();
        if name == "borrowed" {
            spec["network"] = lane.account.lend_vpc();
        }
        build(lane, spec, side, launch_machines)
    });
    if name == "handmade" {
        edit_by_hand(&theirs.lane);
    }
    [we_take_over(&theirs), the_peer_takes_over(&ours.lane)].concat()
}

/// Builds the peer's and ours at the same time, and prints how they differ.
fn build_both<'a>(build: impl Fn(Side) -> Built<'a> + Sync) -> [Built<'a>; 2] {
    let build = &build;
    let [theirs, ours] = std::thread::scope(|scope| {
        let threads = [Side::Peer, Side::Ours].map(|side| scope.spawn(move || build(side)));
        threads.map(join)
    });
    print_differences("AWS", &ours.facts, &theirs.facts);
    print_differences("objects", &ours.objects, &theirs.objects);
    [theirs, ours]
}

fn print_differences(what: &str, ours: &[String], theirs: &[String]) {
    for (side, own, other) in [("we", ours, theirs), ("the peer", theirs, ours)] {
        let mut only = surplus(own, other);
        only.dedup();
        for fact in only {
            println!("{what}, only {side}: {fact}");
        }
    }
}

/// What one side built.
struct Built<'a> {
    lane: Lane<'a>,
    /// The account's facts before it began.
    before: Vec<String>,
    /// The facts that it added.
    facts: Vec<String>,
    /// The fields of its objects, one a line.
    objects: Vec<String>,
}

impl<'a> Built<'a> {
    /// Runs a manager while `create` makes objects, and until it is quiet.
    fn by(side: Side, lane: Lane<'a>, create: impl FnOnce(&Lane)) -> Self {
        let before = lane.account.facts();
        let _manager = lane.start(side, &[]);
        create(&lane);
        lane.calls_until_quiet(0, QUIET, RESTLESS);

        let without_namespace = |lines: Vec<String>| {
            lines
                .iter()
                .map(|line| {
                    line.replace(&lane.name, "<ns>")
                        .replace(&lane.account.id, "<account>")
                })
                .collect()
        };
        let objects = without_namespace(object_fields(&lane));
        let added = surplus(&lane.account.facts(), &before);
        let facts = without_namespace([added, pools::settings(&lane)].concat());
        Self {
            lane,
            before,
            facts,
            objects,
        }
    }
}

/// Builds a cluster, to which `add_nodes` adds machines or a pool.
fn build(lane: Lane<'_>, mut spec: Value, side: Side, add_nodes: impl FnOnce(&Lane)) -> Built<'_> {
    if spec["s3Bucket"].is_object() {
        spec["s3Bucket"]["name"] = format!("{}-bucket", lane.name).into();
    }
    Built::by(side, lane, |lane| {
        let [aws_cluster, owner] = cluster("c", spec);
        lane.create([lane.with_defaults(&aws_cluster), owner]);
        lane.wait_until_ready("awsclusters", PATIENCE);
        lane.mark_provisioned("c");
        add_nodes(lane);
    })
}

/// Short enough that no load balancer's name is hashed.
fn namespace(case: &str, side: Side) -> String {
    let mut name = String::new();
    for word in case.split('-') {
        name.extend(word.chars().take(2));
        name.extend(word.chars().last());
    }
    match side {
        Side::Ours => name + "a",
        Side::Peer => name + "b",
    }
}

fn launch_machines(lane: &Lane) {
    for name in MACHINES {
        let spec = json!({
            "instanceType": "m6i.large",
            "cloudInit": {"secureSecretsBackend": "secrets-manager"},
        });
        lane.create(machine("c", name, name == "control", spec));
    }
    // CAPA looks at a pending instance again only after 30 s, unless it is nudged.
    eventually("the machines run", || {
        for name in MACHINES {
            lane.nudge(&format!("awsmachines/{name}"));
        }
        std::thread::sleep(Duration::from_secs(1));
        all_ready(&lane.list("awsmachines")).then_some(())
    });
}

fn object_fields(lane: &Lane) -> Vec<String> {
    let names = labels(&lane.account.inventory());
    let mut lines = Vec::new();
    let kinds = [
        "awsclusters",
        "awsmachines",
        "awsmachinepools",
        "awsmanagedcontrolplanes",
        "awsmanagedmachinepools",
        "awsfargateprofiles",
    ];
    for object in kinds.into_iter().flat_map(|plural| lane.list(plural)) {
        let name = text(&object["metadata"]["name"]);
        for part in ["spec", "status"] {
            flatten(&object[part], format!("{name} {part}"), &names, &mut lines);
        }
    }
    lines
}

/// Adds a line for each condition and each scalar, with `names` in place of AWS's IDs.
fn flatten(value: &Value, path: String, names: &BTreeMap<String, String>, lines: &mut Vec<String>) {
    match value {
        Value::Object(fields) if fields.contains_key("lastTransitionTime") => {
            lines.push(format!("{path} {}={}", value["type"], value["status"]));
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                flatten(field, format!("{path}.{key}"), names, lines);
            }
        }
        Value::Array(items) => {
            for item in items {
                flatten(item, format!("{path}[]"), names, lines);
            }
        }
        _ if RANDOM.iter().any(|field| path.ends_with(field)) => lines.push(path),
        _ => lines.push(format!("{path} {}", phrase(value, names))),
    }
}

/// Adds what operators do, and a take-over must keep: peering routes, and rules for a prefix list.
fn edit_by_hand(lane: &Lane) {
    let inventory = lane.account.inventory();
    let tagged = |kind: &str| {
        let resources = items(&inventory[kind]).iter();
        resources.filter(|resource| !items(&resource["Tags"]).is_empty())
    };
    for table in tagged("RouteTables") {
        let route = json!({
            "RouteTableId": table["RouteTableId"],
            "DestinationCidrBlock": "172.16.0.0/12",
            "VpcPeeringConnectionId": "pcx-1",
        });
        lane.account.aws("ec2:CreateRoute", route);
    }
    let rule = json!({
        "IpProtocol": "tcp",
        "FromPort": 22,
        "ToPort": 22,
        "PrefixListIds": [{"PrefixListId": "pl-1"}],
    });
    for group in tagged("SecurityGroups") {
        let grant = json!({"GroupId": group["GroupId"], "IpPermissions": [rule]});
        lane.account.aws("ec2:AuthorizeSecurityGroupIngress", grant);
    }
}

/// The actions of the writes that follow the first `from` calls.
fn writes_until_quiet(lane: &Lane, from: usize) -> Vec<String> {
    lane.calls_until_quiet(from, QUIET, RESTLESS)
        .iter()
        .filter(|call| call["write"] == true)
        .map(|call| text(&call["action"]).to_owned())
        .collect()
}

/// We must write nothing, and then delete all that the peer built.
fn we_take_over(built: &Built) -> Vec<String> {
    let lane = &built.lane;
    let from = lane.call_count();
    let _manager = lane.start(Side::Ours, &["--approve-takeover"]);
    let mut faults = our_writes_as_faults(lane, from);
    for name in MACHINES {
        let path = lane.path(&format!("awsmachines/{name}"));
        lane.stage.kube.delete(&path);
    }
    faults.extend(delete_cluster(built));
    faults
}

fn our_writes_as_faults(lane: &Lane, from: usize) -> Vec<String> {
    writes_until_quiet(lane, from)
        .iter()
        .map(|action| format!("taking over, we called {action}"))
        .collect()
}

/// Returns the faults of the deletion.
fn delete_cluster(Built { lane, before, .. }: &Built) -> Vec<String> {
    delete(lane, "awsclusters/c");
    deletion_faults(before, &lane.account.facts())
}

fn delete(lane: &Lane, object: &str) {
    let path = lane.path(object);
    lane.stage.kube.delete(&path);
    lane.stage.kube.until(&path, Value::is_null);
}

/// Only resources count: what the peer wrote over on borrowed ones cannot be known, and so not restored.
fn deletion_faults(before: &[String], after: &[String]) -> Vec<String> {
    let resources = |facts: &[String]| -> (Vec<String>, Vec<String>) {
        let existing = facts.iter().filter(|fact| fact.ends_with(" exists"));
        existing
            .cloned()
            .partition(|fact| fact.starts_with("NatGateways"))
    };
    let (nats_before, before) = resources(before);
    let (nats_after, after) = resources(after);

    let mut faults = Vec::new();
    for fact in surplus(&after, &before) {
        faults.push(format!("left after deletion: {fact}"));
    }
    for fact in surplus(&before, &after) {
        faults.push(format!("gone after deletion: {fact}"));
    }
    if nats_after.len() != nats_before.len() {
        faults.push("the NAT gateways are not as they were".into());
    }
    faults
}

/// After an edit that we applied, the peer must neither create nor remove anything.
fn the_peer_takes_over(lane: &Lane) -> Vec<String> {
    let from = lane.call_count();
    let manager = lane.start(Side::Ours, &[]);
    lane.add_node_rule("c", 2, &["192.0.2.0/24", "198.51.100.0/24"]);
    lane.calls_until_quiet(from, QUIET, RESTLESS);
    drop(manager);

    let from = lane.call_count();
    let before = lane.account.facts();
    let _manager = lane.start(Side::Peer, &[]);
    report_the_peers_writes(lane, from, &before)
        .iter()
        .filter(|action| creates_or_removes(action))
        .map(|action| format!("taking over, the peer called {action}"))
        .collect()
}

/// Prints what the peer wrote after the first `from` calls and what that did to the facts, and returns the actions.
fn report_the_peers_writes(lane: &Lane, from: usize, before: &[String]) -> Vec<String> {
    let mut writes = writes_until_quiet(lane, from);
    writes.sort();
    writes.dedup();
    println!("taking over, the peer called: {}", writes.join(", "));
    let after = lane.account.facts();
    for fact in surplus(&after, before) {
        println!("taking over, the peer added: {fact}");
    }
    for fact in surplus(before, &after) {
        println!("taking over, the peer removed: {fact}");
    }
    writes
}

fn creates_or_removes(action: &str) -> bool {
    // CAPA calls CreateBucket on every pass, and tags a borrowed NAT gateway whoever built the cluster.
    if ["s3:CreateBucket", "ec2:CreateTags"].contains(&action) {
        return false;
    }
    ["Create", "Allocate", "Run", "Revoke", "Delete", "Terminate"]
        .iter()
        .any(|verb| action.contains(&format!(":{verb}")))
}
