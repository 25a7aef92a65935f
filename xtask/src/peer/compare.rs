//! Take-over in both directions, and whether both sides build the same.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slackwater_rig::facts::{labels, phrase, surplus};
use slackwater_rig::objects::{cluster, machine, small};
use slackwater_rig::{documents, eventually, items, output, text};

use super::{Lane, Options, Side, Stage};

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

pub fn run(options: Options) -> Result<()> {
    let Some(stage) = Stage::set(options, "dev")? else {
        return Ok(());
    };
    let mut failed = Vec::new();
    for (name, spec) in cases(&stage)?
        .into_iter()
        .filter(|(name, _)| stage.wants(name))
    {
        println!("== {name}");
        let faults = catch_unwind(AssertUnwindSafe(|| compare(&stage, &name, &spec)))
            .unwrap_or_else(|_| vec!["it did not finish".into()]);
        faults.iter().for_each(|fault| println!("FAULT: {fault}"));
        failed.extend((!faults.is_empty()).then_some(name));
    }
    ensure!(
        failed.is_empty(),
        "take-over is not clean for: {}",
        failed.join(", ")
    );
    Ok(())
}

fn cases(stage: &Stage) -> Result<Vec<(String, Value)>> {
    let spec_in = |yaml: &str| {
        let object = documents(yaml)
            .into_iter()
            .find(|it| text(&it["kind"]).starts_with("AWSCluster"))
            .context("there is no AWSCluster")?;
        anyhow::Ok(
            object
                .pointer("/spec/template/spec")
                .unwrap_or(&object["spec"])
                .clone(),
        )
    };
    let mut cases = vec![(
        "installer".to_owned(),
        spec_in(&stage.read("cases/installer.yaml")?)?,
    )];
    for flavour in TEMPLATES {
        let template = stage.read(format!(
            "capa-v2.11.1/templates/cluster-template{flavour}.yaml"
        ))?;
        let document = template
            .split("\n---")
            .find(|it| it.contains("\nkind: AWSCluster"))
            .unwrap_or_default();
        let mut spec = spec_in(
            &document
                .replace("${AWS_SSH_KEY_NAME}", "key")
                .replace("${AWS_S3_BUCKET_NAME}", "bucket")
                .replace(['$'], ""),
        )?;
        spec["region"] = "us-east-2".into();
        cases.push((format!("stock{flavour}"), spec));
    }
    let mut bastion = small();
    bastion["bastion"] = json!({"enabled": true});
    let classic = json!({"region": "us-east-2", "network": small()["network"]});
    let own = [
        ("borrowed", small()),
        ("classic", classic),
        ("bastion", bastion),
        ("handmade", small()),
    ];
    Ok(cases
        .into_iter()
        .chain(own.map(|(name, spec)| (name.to_owned(), spec)))
        .collect())
}

/// What one side built.
struct Built<'a> {
    lane: Lane<'a>,
    before: Vec<String>,
    facts: Vec<String>,
    objects: Vec<String>,
}

fn build<'a>(stage: &'a Stage, name: &str, spec: &Value, side: Side) -> Built<'a> {
    let (lane, mut spec) = (
        stage.lane(&format!(
            "{}{}",
            &slug(name),
            if side == Side::Ours { "a" } else { "b" }
        )),
        spec.clone(),
    );
    if name == "borrowed" {
        spec["network"] = lane.account.lend_vpc();
    }
    if spec["s3Bucket"].is_object() {
        spec["s3Bucket"]["name"] = format!("{}-bucket", lane.name).into();
    }
    let (before, _manager) = (lane.account.facts(), lane.start(side, &[]));
    let mut objects = cluster("c", spec);
    // There are no webhooks here, so the defaults that both would store are filled in.
    let defaulted = output(
        lane.account
            .command(&stage.ours)
            .args(["validate", "-o", "json", "-f", "-"]),
        &objects[0].to_string(),
    );
    objects[0] = documents(&defaulted).remove(0)["items"][0].take();
    lane.create(objects);
    lane.wait_until_ready("awsclusters", PATIENCE);
    lane.mark_provisioned("c");
    for (name, control_plane) in [("control", true), ("worker", false)] {
        lane.create(machine(
            "c",
            name,
            control_plane,
            json!({"instanceType": "m6i.large", "cloudInit": {"secureSecretsBackend": "secrets-manager"}}),
        ));
    }
    // CAPA looks at a pending instance again only after 30 s, unless it is nudged.
    eventually("the machines run", || {
        for name in ["control", "worker"] {
            stage.kube.patch(
                &lane.path(&format!("awsmachines/{name}")),
                json!({"metadata": {"labels": {"nudge": lane.account.calls(0).len().to_string()}}}),
            );
        }
        std::thread::sleep(Duration::from_secs(1));
        stage
            .kube
            .list(&lane.path("awsmachines"))
            .iter()
            .all(|it| it["status"]["ready"] == true)
            .then_some(())
    });
    lane.calls_until_quiet(0, QUIET, RESTLESS);

    let neutral = |facts: Vec<String>| {
        facts
            .into_iter()
            .map(|fact| fact.replace(&lane.name, "<ns>"))
            .collect::<Vec<_>>()
    };
    let (names, mut said) = (labels(&lane.account.inventory()), Vec::new());
    for object in [
        stage.kube.list(&lane.path("awsclusters")),
        stage.kube.list(&lane.path("awsmachines")),
    ]
    .concat()
    {
        ["spec", "status"].iter().for_each(|part| {
            flatten(
                &object[part],
                format!("{} {part}", text(&object["metadata"]["name"])),
                &names,
                &mut said,
            )
        });
    }
    Built {
        facts: neutral(surplus(&lane.account.facts(), &before)),
        objects: neutral(said),
        before,
        lane,
    }
}

/// Short enough that no load balancer's name is hashed.
fn slug(name: &str) -> String {
    name.split('-')
        .flat_map(|word| word.chars().take(2).chain(word.chars().last()))
        .collect()
}

fn flatten(value: &Value, path: String, names: &BTreeMap<String, String>, said: &mut Vec<String>) {
    match value {
        Value::Object(fields) if fields.contains_key("lastTransitionTime") => {
            said.push(format!("{path} {}={}", value["type"], value["status"]))
        }
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, field)| flatten(field, format!("{path}.{key}"), names, said)),
        Value::Array(items) => items
            .iter()
            .for_each(|item| flatten(item, format!("{path}[]"), names, said)),
        // These are random, and no name stands for them.
        _ if [
            "providerID",
            "secretPrefix",
            "address",
            "privateIp",
            "publicIp",
        ]
        .iter()
        .any(|field| path.ends_with(field)) =>
        {
            said.push(path)
        }
        _ => said.push(format!("{path} {}", phrase(value, names))),
    }
}

fn compare(stage: &Stage, name: &str, spec: &Value) -> Vec<String> {
    let [theirs, ours] = std::thread::scope(|scope| {
        [Side::Peer, Side::Ours]
            .map(|side| scope.spawn(move || build(stage, name, spec, side)))
            .map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
    });
    for (what, ours, theirs) in [
        ("AWS", &ours.facts, &theirs.facts),
        ("objects", &ours.objects, &theirs.objects),
    ] {
        for (side, mut only) in [
            ("we", surplus(ours, theirs)),
            ("the peer", surplus(theirs, ours)),
        ] {
            only.dedup();
            only.iter()
                .for_each(|fact| println!("{what}, only {side}: {fact}"));
        }
    }
    [we_take_over(name, &theirs), the_peer_takes_over(&ours)].concat()
}

fn writes(calls: &[Value]) -> Vec<String> {
    calls
        .iter()
        .filter(|call| call["write"] == true)
        .map(|call| text(&call["action"]).to_owned())
        .collect()
}

fn we_take_over(name: &str, Built { lane, before, .. }: &Built) -> Vec<String> {
    if name == "handmade" {
        let inventory = lane.account.inventory();
        let ours = |list: &str| {
            items(&inventory[list])
                .iter()
                .filter(|it| !items(&it["Tags"]).is_empty())
                .cloned()
                .collect::<Vec<_>>()
        };
        for table in ours("RouteTables") {
            lane.account.aws("ec2:CreateRoute", json!({"RouteTableId": table["RouteTableId"], "DestinationCidrBlock": "172.16.0.0/12", "VpcPeeringConnectionId": "pcx-1"}));
        }
        let rule = json!([{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "PrefixListIds": [{"PrefixListId": "pl-1"}]}]);
        ours("SecurityGroups").iter().for_each(|it| {
            drop(lane.account.aws(
                "ec2:AuthorizeSecurityGroupIngress",
                json!({"GroupId": it["GroupId"], "IpPermissions": rule}),
            ))
        });
    }
    let from = lane.account.calls(0).len();
    let _manager = lane.start(Side::Ours, &["--approve-takeover"]);
    let mut faults: Vec<_> = writes(&lane.calls_until_quiet(from, QUIET, RESTLESS))
        .iter()
        .map(|action| format!("taking over, we called {action}"))
        .collect();
    for path in
        ["awsmachines/control", "awsmachines/worker", "awsclusters/c"].map(|it| lane.path(it))
    {
        lane.stage.kube.delete(&path);
    }
    lane.stage
        .kube
        .until(&lane.path("awsclusters/c"), Value::is_null);
    let after = lane.account.facts();
    // What the peer wrote over on borrowed resources cannot be known, and so not restored.
    let is_a_resource =
        |fact: &String| fact.ends_with(" exists") && !fact.starts_with("NatGateways");
    faults.extend(
        surplus(&after, before)
            .into_iter()
            .filter(is_a_resource)
            .map(|fact| format!("left after deletion: {fact}")),
    );
    faults.extend(
        surplus(before, &after)
            .into_iter()
            .filter(is_a_resource)
            .map(|fact| format!("gone after deletion: {fact}")),
    );
    let nats = |facts: &[String]| {
        facts
            .iter()
            .filter(|it| it.starts_with("NatGateways") && it.ends_with(" exists"))
            .count()
    };
    faults.extend(
        (nats(&after) != nats(before)).then(|| "the NAT gateways are not as they were".to_owned()),
    );
    faults
}

fn the_peer_takes_over(Built { lane, .. }: &Built) -> Vec<String> {
    let (from, manager) = (lane.account.calls(0).len(), lane.start(Side::Ours, &[]));
    let rule = json!([{"description": "edit", "protocol": "tcp", "fromPort": 1, "toPort": 2, "cidrBlocks": ["192.0.2.0/24", "198.51.100.0/24"]}]);
    lane.stage.kube.patch(
        &lane.path("awsclusters/c"),
        json!({"spec": {"network": {"additionalNodeIngressRules": rule}}}),
    );
    lane.calls_until_quiet(from, QUIET, RESTLESS);
    drop(manager);

    let (from, before) = (lane.account.calls(0).len(), lane.account.facts());
    let _manager = lane.start(Side::Peer, &[]);
    let mut writes = writes(&lane.calls_until_quiet(from, QUIET, RESTLESS));
    writes.sort();
    writes.dedup();
    println!("taking over, the peer called: {}", writes.join(", "));
    let after = lane.account.facts();
    surplus(&after, &before)
        .iter()
        .for_each(|fact| println!("taking over, the peer added: {fact}"));
    surplus(&before, &after)
        .iter()
        .for_each(|fact| println!("taking over, the peer removed: {fact}"));
    // CAPA calls CreateBucket on every pass, and tags a borrowed NAT gateway whoever built the cluster.
    let is_grave = |action: &&String| {
        ["Create", "Allocate", "Run", "Revoke", "Delete", "Terminate"]
            .iter()
            .any(|verb| action.contains(&format!(":{verb}")))
            && !["s3:CreateBucket", "ec2:CreateTags"].contains(&action.as_str())
    };
    writes
        .iter()
        .filter(is_grave)
        .map(|action| format!("taking over, the peer called {action}"))
        .collect()
}
