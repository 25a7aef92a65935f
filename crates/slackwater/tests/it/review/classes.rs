//! Clusters that come from a ClusterClass.

use serde_json::{Value, json};
use slackwater_api::catalog::Catalog;
use slackwater_api::machine_group::{MachineGroup, Members};
use slackwater_api::{ObjectKind, defaults, topology};
use slackwater_rig::objects::is_ready;
use slackwater_rig::{documents, items, manifest, text};

use super::{assert_says, parse};
use crate::support::{Case, Tenant, management};

/// A change to the objects of the class.
type Edit = fn(&mut [Value]);

const CLASS: usize = 0;
const CLUSTER: usize = 5;

fn edited(edit: Edit) -> Vec<Value> {
    let mut objects = documents(include_str!("class.yaml"));
    edit(&mut objects);
    objects
}

fn set_variable(objects: &mut [Value], name: &str, value: Value) {
    let variables = objects[CLUSTER]["spec"]["topology"]["variables"]
        .as_array_mut()
        .unwrap();
    variables.retain(|variable| variable["name"] != name);
    variables.push(json!({"name": name, "value": value}));
}

fn add_external_patch(objects: &mut [Value]) {
    let patch =
        json!({"name": "theirs", "external": {"generatePatchesExtension": "generate.theirs"}});
    objects[CLASS]["spec"]["patches"]
        .as_array_mut()
        .unwrap()
        .push(patch);
}

/// `objects` have been applied, and Cluster API has made the cluster. Only the files go into our expansion.
#[track_caller]
pub fn assert_expands_as_cluster_api_does(tenant: &Tenant, objects: &[Value]) {
    let mut catalog = Catalog::default();
    for mut object in objects.iter().cloned() {
        object["metadata"]["namespace"] = json!(tenant.name);
        catalog.insert(object);
    }
    let cluster = catalog.of_kind("Cluster").next().unwrap();
    let mut ours = topology::expand(cluster, &catalog).unwrap();
    let theirs = tenant.kube.list(&tenant.path(ours.kind.plural())).remove(0);
    let managers = items(&theirs["metadata"]["managedFields"]).iter();
    let applied = managers
        .filter(|entry| entry["manager"] == "capi-topology")
        .map(|entry| &entry["fieldsV1"]["f:spec"]);
    for field in applied.flat_map(|fields| fields.as_object().unwrap().keys()) {
        assert!(
            !ours.infrastructure["spec"][field.trim_start_matches("f:")].is_null(),
            "we lack {field}"
        );
    }
    ours.infrastructure["metadata"]["name"] = theirs["metadata"]["name"].clone();
    assert_within(&ours.infrastructure, &theirs, "");

    let deployments = tenant.kube.list(&tenant.path("machinedeployments"));
    let is_deployment =
        |group: &&MachineGroup| matches!(group.members, Members::TopologyDeployment);
    assert_eq!(
        ours.groups.iter().filter(is_deployment).count(),
        deployments.len()
    );
    let templates = tenant.kube.list(&tenant.path("awsmachinetemplates"));
    for group in ours.groups {
        let name = is_deployment(&&group).then_some(group.name.name.as_str());
        let is_its_own = |template: &&Value| {
            let labels = &template["metadata"]["labels"];
            labels["topology.cluster.x-k8s.io/owned"] == ""
                && labels["topology.cluster.x-k8s.io/deployment-name"] == json!(name)
        };
        let mut template = group.recipe.template.unwrap();
        defaults::apply(ObjectKind::MachineTemplate, &mut template);
        assert_eq!(
            template["spec"]["template"]["spec"],
            templates.iter().find(is_its_own).unwrap()["spec"]["template"]["spec"]
        );
    }
}

/// The controller has written more into theirs.
#[track_caller]
fn assert_within(ours: &Value, theirs: &Value, path: &str) {
    match ours {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_within(field, &theirs[name], &format!("{path}.{name}"));
            }
        }
        Value::Array(elements) => {
            assert_eq!(elements.len(), items(theirs).len(), "{path}");
            for (index, element) in elements.iter().enumerate() {
                assert_within(element, &theirs[index], &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(ours, theirs, "{path}"),
    }
}

#[test]
fn a_class_is_worked_out_as_cluster_api_does_and_its_edits_are_planned() {
    let tenant = Tenant::new(management(), "rich-class");
    let mut controller = tenant.controller(&[]);
    let objects = edited(|_| {});
    assert_says(
        &tenant.plan_files("admin", &objects, "").out,
        &["+ VPC c-vpc", "+ KubeadmControlPlane c adds 1 machine"],
    );
    tenant.kube.apply(tenant.name, &objects);
    tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().any(is_ready)
    });
    tenant.until("machinedeployments", |list| {
        items(&list["items"]).len() == 2
    });
    controller.kill();
    assert_expands_as_cluster_api_does(&tenant, &objects);

    let edits: [(Edit, i32, &str); 8] = [
        (|_| {}, 0, "No changes."),
        (
            |objects| set_variable(objects, "type", json!("m7i.large")),
            2,
            "~ KubeadmControlPlane c replaces 1 machine, because of instanceType",
        ),
        (
            |objects| objects[CLUSTER]["spec"]["topology"]["version"] = json!("v1.35.0"),
            2,
            "there is no image for v1.35.0",
        ),
        (
            |objects| objects[CLUSTER]["metadata"]["labels"] = json!({}),
            2,
            "~ tag team = payments → none",
        ),
        (
            |objects| set_variable(objects, "bastion", json!(true)),
            2,
            "+ tcp 22 from 198.51.100.0/24",
        ),
        (
            |objects| set_variable(objects, "region", json!("eu-west-1")),
            1,
            "spec.region: it cannot change",
        ),
        (
            |objects| objects[2]["spec"]["template"]["spec"]["publicIP"] = json!(true),
            1,
            "AWSMachineTemplate rich-class/machine would be refused",
        ),
        (add_external_patch, 0, "the patch theirs is external"),
    ];
    for (edit, code, phrase) in edits {
        let ran = tenant.plan_files("admin", &edited(edit), "--detailed-exitcode");
        let said = ran.out + &ran.err;
        assert_says(&said, &[phrase]);
        assert_eq!(ran.code, code, "{said}");
    }

    // A deferred worker keeps its version.
    let mut deferred = objects.clone();
    let topology = &mut deferred[CLUSTER]["spec"]["topology"];
    topology["version"] = json!("v1.35.0");
    topology["workers"]["machineDeployments"][0]["metadata"] =
        json!({"annotations": {"topology.cluster.x-k8s.io/defer-upgrade": ""}});
    let groups = parse(&tenant.plan_files("admin", &deferred, "-o json").out)["clusters"][0]["machineGroups"].take();
    assert_eq!(
        [1, 2].map(|index| &groups[index]["because"]),
        [&json!([]), &json!(["version"])]
    );

    // Without the management cluster, the same files find what it has built.
    let mut case = Case::of(&[]);
    case.account = tenant.account.clone();
    let offline = |mut objects: Vec<Value>| {
        for object in &mut objects {
            object["metadata"]["namespace"] = json!(tenant.name);
        }
        case.rewrite(manifest(&objects));
        case.ok("plan")
    };
    assert_says(&offline(objects), &["No changes."]);
    let retyped = edited(|objects| set_variable(objects, "type", json!("m7i.large")));
    assert_says(
        &offline(retyped),
        &["replaces 1 machine, because of instanceType"],
    );
}

#[test]
fn what_cannot_be_worked_out_is_named_and_nothing_is_guessed() {
    fn write_tags(objects: &mut [Value], template: &str) {
        objects[CLASS]["spec"]["patches"][0]["definitions"][0]["jsonPatches"][2]["valueFrom"]["template"] =
            json!(template);
    }
    let table: [(Edit, &str, &str); 9] = [
        (
            add_external_patch,
            "uncompared",
            "the patch theirs is external",
        ),
        (
            |objects| write_tags(objects, "{{ sha256sum .region }}"),
            "uncompared",
            "sha256sum",
        ),
        (
            |objects| write_tags(objects, "id: {{ .builtin.cluster.uid | quote }}"),
            "uncompared",
            "yet to choose",
        ),
        (
            |objects| objects[2]["metadata"]["name"] = json!("other"),
            "uncompared",
            "AWSMachineTemplate default/machine is not at hand",
        ),
        (
            |objects| write_tags(objects, "[1]"),
            "invalid",
            "spec.additionalTags",
        ),
        (
            |objects| objects[CLUSTER]["spec"]["topology"]["variables"] = json!([]),
            "invalid",
            "requires the variable region",
        ),
        (
            |objects| set_variable(objects, "tpye", json!("x")),
            "invalid",
            "no variable tpye",
        ),
        (
            |objects| set_variable(objects, "disk", json!({"size": "40"})),
            "invalid",
            "disk.size must be of the type integer",
        ),
        (
            |objects| set_variable(objects, "ranges", json!(["192.0.2.0/24"])),
            "invalid",
            "needs the variable ranges[1]",
        ),
    ];
    let case = Case::of(&[]);
    for (edit, kind, phrase) in table {
        case.rewrite(manifest(&edited(edit)));
        let ran = case.run("plan -o json");
        let plan = parse(&ran.out);
        assert_eq!((ran.code, &plan["clusters"]), (1, &json!([])), "{phrase}");
        assert_eq!(plan["findings"][0]["kind"], kind, "{plan}");
        assert_says(text(&plan["findings"][0]["text"]), &[phrase]);
    }
    case.rewrite(manifest(&edited(|_| {})));
    case.run("apply --yes")
        .fails_with(&["only Cluster API builds a cluster from a class"]);
    assert_eq!(case.account.calls(0), [Value::Null; 0]);
}
