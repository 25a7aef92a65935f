//! Checks against CAPA's own CRDs, templates and IAM policy, from the folder that `cargo xtask test --shared` names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};
use slackwater_rig::facts::assert_same;
use slackwater_rig::objects::{self, condition, is_ready, machine, secret};
use slackwater_rig::{Crds, Management, documents, eventually, items, output, release, text};

use crate::support::{Case, Tenant, assert_has, binary, management};

const VARIABLES: [(&str, &str); 9] = [
    ("CNI_RESOURCES", "{}"),
    ("CLUSTER_NAME", "stock"),
    ("AWS_REGION", "us-east-2"),
    ("AWS_SSH_KEY_NAME", "key"),
    ("KUBERNETES_VERSION", "v1.34.0"),
    ("CONTROL_PLANE_MACHINE_COUNT", "1"),
    ("WORKER_MACHINE_COUNT", "0"),
    ("AWS_CONTROL_PLANE_MACHINE_TYPE", "m6i.large"),
    ("AWS_NODE_MACHINE_TYPE", "m6i.large"),
];

fn shared(path: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("SLACKWATER_SHARED")
            .expect("run these with `cargo xtask test --shared FOLDER`"),
    )
    .join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(shared(path)).unwrap()
}

fn capas_actions() -> Vec<String> {
    read("capa-v2.11.1/iam-actions.txt")
        .lines()
        .map(str::to_owned)
        .collect()
}

/// In an account that denies all that CAPA's policy does not grant.
fn case(path: &str) -> Case {
    let mut case = Case::of_text(read(path));
    case.variables = [&VARIABLES[..], &[("AWS_S3_BUCKET_NAME", "stock")]].concat();
    case.account.configure(json!({"allowed": capas_actions()}));
    case
}

fn under_capas_crds() -> &'static Management {
    static SHARED: LazyLock<Management> =
        LazyLock::new(|| Management::start(Crds::Others(&shared("capa-v2.11.1/crds"))));
    &SHARED
}

#[test]
fn the_stock_template_builds_what_the_reference_describes() {
    let built = case("capa-v2.11.1/templates/cluster-template.yaml").lifecycle();
    let count = |start: &str| {
        built
            .iter()
            .filter(|fact| fact.starts_with(start) && fact.ends_with(" exists"))
            .count()
    };
    assert_eq!(
        [
            "Vpcs",
            "Subnets",
            "InternetGateways",
            "Addresses",
            "NatGateways",
            "RouteTables(stock",
            "SecurityGroups(stock"
        ]
        .map(count),
        [1, 6, 1, 3, 3, 6, 4]
    );
    assert_has(
        &built,
        &[
            "Vpcs(stock-vpc) tag sigs.k8s.io/cluster-api-provider-aws/cluster/stock=owned",
            "Subnets(stock-subnet-public-us-east-2b) CidrBlock 10.0.16.0/20",
            "Subnets(stock-subnet-private-us-east-2c) CidrBlock 10.0.192.0/18",
            "Subnets(stock-subnet-private-us-east-2a) tag kubernetes.io/cluster/stock=owned",
            "RouteTables(stock-rt-private-us-east-2b) Routes DestinationCidrBlock=0.0.0.0/0 NatGatewayId=NatGateways(stock-nat in Subnets(stock-subnet-public-us-east-2b))",
            "SecurityGroups(stock-node) Description Kubernetes cluster stock: node",
            "SecurityGroups(stock-node) 4 from SecurityGroups(stock-controlplane) \"IP-in-IP (calico)\"",
            "SecurityGroups(stock-controlplane) tcp 2380..2380 from SecurityGroups(stock-controlplane) \"etcd peer\"",
            "SecurityGroups(stock-apiserver-lb) tcp 6443..6443 from an address of ours \"Kubernetes API\"",
            "SecurityGroups(stock-lb) tcp 6443..6443 from 10.0.0.0/16",
            "LoadBalancers(default-stock-apiserver) SecurityGroups SecurityGroups(stock-apiserver-lb)",
            "TargetGroups(default-stock-apiserver:6443) HealthCheckPath /readyz",
            "TargetGroups(default-stock-apiserver:6443) Attributes Key=preserve_client_ip.enabled Value=false",
        ],
    );
}

#[test]
fn the_other_stock_templates_converge_hold_still_and_delete_cleanly() {
    for flavour in ["ipv6", "dualstack-ipv4-primary", "dualstack-ipv6-primary"] {
        assert_has(
            &case(&format!(
                "capa-v2.11.1/templates/cluster-template-{flavour}.yaml"
            ))
            .lifecycle(),
            &["EgressOnlyInternetGateways(stock-eigw) exists"],
        );
    }
    // Under this policy a bucket cannot be read, so only the record on the object tells that it is configured.
    let flatcar = case("capa-v2.11.1/templates/cluster-template-flatcar.yaml");
    let before = flatcar.account.facts();
    flatcar.rewrite(flatcar.ok("apply --yes -o yaml"));
    assert_has(&flatcar.account.facts(), &["Buckets(stock) Policy"]);
    assert_eq!(flatcar.writes("apply --yes"), [""; 0]);
    flatcar.ok("destroy --yes");
    assert_same(&flatcar.account.facts(), &before);
}

#[test]
fn the_installers_cluster_is_built_and_dropping_its_ssh_rule_is_one_write() {
    let case = case("cases/installer.yaml");
    let built = case.lifecycle();
    assert_has(
        &built,
        &[
            "SecurityGroups(ocp-7xk2p-apiserver-lb) tcp 6443..6443 from 0.0.0.0/0 \"Public API\"",
            "SecurityGroups(ocp-7xk2p-apiserver-lb) tcp 22623..22623 from SecurityGroups(ocp-7xk2p-node)",
            "SecurityGroups(ocp-7xk2p-node) 50 from SecurityGroups(ocp-7xk2p-node) \"ESP\"",
            "LoadBalancers(ocp-7xk2p-ext) AvailabilityZones.SubnetId Subnets(ocp-7xk2p-subnet-public-us-east-2a)",
            "LoadBalancers(ocp-7xk2p-int) AvailabilityZones.SubnetId Subnets(ocp-7xk2p-subnet-private-us-east-2a)",
            "TargetGroups(ocp-7xk2p-int:22623) HealthCheckPath /healthz",
        ],
    );
    assert_eq!(
        built
            .iter()
            .filter(|fact| fact.starts_with("SecurityGroups")
                && fact.contains("tag kubernetes.io/cluster"))
            .count(),
        1
    );
    case.ok("apply --yes");
    case.rewrite(
        read("cases/installer.yaml")
            .lines()
            .filter(|line| !line.contains("Bootstrap SSH Access"))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    assert_eq!(
        case.writes("apply --yes"),
        ["ec2:RevokeSecurityGroupIngress"]
    );
}

#[test]
fn the_required_policy_asks_for_nothing_beyond_capas() {
    let [required, optional] = crate::cli::policies();
    assert_eq!(
        required
            .iter()
            .filter(|action| !capas_actions().contains(action))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert!(
        optional
            .iter()
            .all(|action| !capas_actions().contains(action))
    );
}

#[test]
fn every_field_of_capas_crds_is_in_ours_with_the_same_type_and_constraints() {
    const CONSTRAINTS: [&str; 12] = [
        "default",
        "enum",
        "list-map-keys",
        "list-type",
        "maxItems",
        "maxLength",
        "maximum",
        "minItems",
        "minLength",
        "minimum",
        "nullable",
        "pattern",
    ];
    fn walk(
        schema: &Value,
        path: String,
        required: bool,
        found: &mut BTreeMap<String, (String, bool, Value)>,
    ) {
        let constraint = |name: &'static str| {
            Some((
                name,
                schema
                    .get(name)
                    .or(schema.get(format!("x-kubernetes-{name}")))?
                    .clone(),
            ))
        };
        let kind = schema["type"]
            .as_str()
            .unwrap_or("int-or-string")
            .to_owned();
        found.insert(
            path.clone(),
            (
                kind,
                required,
                CONSTRAINTS.into_iter().filter_map(constraint).collect(),
            ),
        );
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            walk(
                field,
                format!("{path}.{name}"),
                items(&schema["required"]).contains(&json!(name)),
                found,
            );
        }
        for (inner, mark) in [("items", "[]"), ("additionalProperties", "{}")]
            .into_iter()
            .filter(|(inner, _)| schema[inner].is_object())
        {
            walk(&schema[inner], format!("{path}{mark}"), false, found);
        }
    }
    let mut ours = BTreeMap::new();
    for crd in release::crds(binary()) {
        walk(
            &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
            text(&crd["spec"]["names"]["kind"]).into(),
            false,
            &mut ours,
        );
    }
    let (table, mut differences) = (read("capa-v2.11.1/fields.tsv"), Vec::new());
    for row in table.lines().skip(1) {
        let [kind, path, kind_of_value, required, constraints] =
            row.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let theirs = (
            kind_of_value.to_owned(),
            !required.is_empty(),
            serde_json::from_str(constraints).unwrap_or(json!({})),
        );
        let found = ours.remove(&format!("{kind}.{path}"));
        differences.extend((found.as_ref() != Some(&theirs)).then(|| format!("{row}: {found:?}")));
    }
    assert!(table.lines().count() > 900);
    assert_eq!(differences, [""; 0]);
    let is_ours_alone = |path: &&String| path.contains(".spec") || path.contains(".status");
    assert!(
        ours.keys()
            .filter(is_ours_alone)
            .all(|path| path.contains("status.initialization")
                || path.ends_with("observedGeneration")),
        "{:?}",
        ours.keys()
    );
}

#[test]
fn the_controller_works_under_capas_crds_and_sends_no_write_when_settled() {
    crate::controller::provisions_holds_still_and_deletes(under_capas_crds());
    the_installers_sequence_runs_with_its_flags(under_capas_crds());
}

fn generate(tenant: &Tenant, template: &str) -> Vec<Value> {
    let mut clusterctl = tenant.kube.command("clusterctl");
    clusterctl
        .args([
            "generate",
            "cluster",
            "stock",
            "--target-namespace",
            tenant.name,
            "--from",
        ])
        .arg(shared(&format!("capa-v2.11.1/templates/{template}")));
    let is_addon =
        |object: &Value| ["ClusterResourceSet", "ConfigMap"].contains(&text(&object["kind"]));
    documents(&output(clusterctl.envs(VARIABLES), ""))
        .into_iter()
        .filter(|object| !is_addon(object))
        .collect()
}

#[test]
fn the_stock_template_launches_a_registered_control_plane_and_holds_still() {
    let tenant = Tenant::new(management(), "stock");
    launches_and_holds_still(&tenant, generate(&tenant, "cluster-template.yaml"));
}

const CLASS: &str = "cluster-template-simple-clusterclass.yaml";

#[test]
fn a_cluster_from_a_class_holds_still() {
    let tenant = Tenant::new(management(), "class");
    launches_and_holds_still(&tenant, generate(&tenant, CLASS));
}

/// The topology controller and our write-back then both own parts of the list of subnets.
#[test]
fn a_cluster_from_a_class_that_borrows_subnets_holds_still() {
    let tenant = Tenant::new(management(), "borrowing-class");
    let mut objects = generate(&tenant, CLASS);
    let template = objects
        .iter_mut()
        .find(|object| object["kind"] == "AWSClusterTemplate")
        .unwrap();
    template["spec"]["template"]["spec"]["network"] = tenant.account.lend_vpc();
    launches_and_holds_still(&tenant, objects);
}

fn launches_and_holds_still(tenant: &Tenant, mut objects: Vec<Value>) {
    let (before, _controller) = (
        tenant.account.facts(),
        tenant.controller(&["--sync-period=2s"]),
    );
    objects.sort_by_key(|object| object["kind"] == "Cluster");
    tenant.kube.apply(tenant.name, &objects);
    let machines = tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().any(is_ready)
    });
    assert_eq!(
        condition(&machines["items"][0], "ELBAttached")["status"],
        "True"
    );
    assert!(
        tenant
            .account
            .facts()
            .iter()
            .any(|fact| fact.contains("Targets.Target.Id Instances("))
    );
    tenant.assert_holds_still();
    tenant.delete_cluster("stock");
    assert_same(&tenant.account.facts(), &before);
}

fn the_installers_sequence_runs_with_its_flags(kube: &Management) {
    let tenant = Tenant::new(kube, "guests");
    let gates = "--feature-gates=BootstrapFormatIgnition=true,ExternalResourceGC=true,TagUnmanagedNetworkResources=false,EKS=false,MachinePool=false";
    let endpoints = format!(
        "--service-endpoints=us-east-2:ec2={0},elasticloadbalancing={0}",
        tenant.account.url
    );
    tenant
        .account
        .configure(json!({"allowed": capas_actions()}));
    let start = || tenant.controller(&["-v=4", gates, &endpoints, "--sync-period=2s"]);
    let (controller, mut spec) = (
        start(),
        documents(&read("cases/installer.yaml")).remove(1)["spec"].take(),
    );
    spec["s3Bucket"] =
        json!({"name": "openshift-bootstrap-data-ocp-7xk2p", "presignedURLDuration": "1h0m0s"});
    tenant.create(&objects::cluster("ocp-7xk2p", spec));
    let built = tenant.until("awsclusters/ocp-7xk2p", is_ready);
    assert!(built["spec"]["network"]["subnets"][5]["resourceID"].is_string());
    assert!(
        text(&built["status"]["networkStatus"]["secondaryAPIServerELB"]["dnsName"])
            .starts_with("ocp-7xk2p-ext")
    );

    kube.delete(&tenant.path("secrets/bootstrap"));
    for (name, side) in [("bootstrap", "public"), ("master-0", "private")] {
        let subnet = json!({"filters": [{"name": "tag:Name", "values": [format!("ocp-7xk2p-subnet-{side}-us-east-2a")]}]});
        let spec = json!({"instanceType": "m6i.xlarge", "ami": {"id": "ami-00000000000000004"}, "sshKeyName": "", "subnet": subnet, "publicIP": side == "public", "ignition": {"version": "3.2"}, "uncompressedUserData": true});
        tenant.create(&machine("ocp-7xk2p", name, true, spec));
    }
    tenant.until("awsmachines/bootstrap", |it| {
        condition(it, "InstanceReady")["reason"] == "WaitingForBootstrapData"
    });
    tenant.create(&[secret(
        "bootstrap",
        json!({"value": "{}", "format": "ignition"}),
    )]);
    tenant.until("machines/bootstrap", |it| {
        items(&it["status"]["addresses"])
            .iter()
            .any(|address| address["type"] == "ExternalIP")
    });
    tenant.until("awsmachines", |list| {
        items(&list["items"]).iter().all(is_ready)
    });
    let registered = |name: &str| {
        tenant
            .account
            .facts()
            .iter()
            .filter(|it| it.ends_with(&format!("Targets.Target.Id Instances({name})")))
            .count()
    };
    assert_eq!([registered("bootstrap"), registered("master-0")], [3, 3]);
    tenant.assert_holds_still();
    let patches = kube.write_count();
    tenant.assert_holds_still();
    assert_eq!(
        kube.write_count(),
        patches,
        "not even a patch that changes nothing"
    );

    drop(controller);
    let (_controller, mut object) = (start(), kube.get(&tenant.path("awsclusters/ocp-7xk2p")));
    object["spec"]["network"]["additionalControlPlaneIngressRules"]
        .as_array_mut()
        .unwrap()
        .pop();
    object["metadata"]["resourceVersion"] =
        kube.get(&tenant.path("awsclusters/ocp-7xk2p"))["metadata"]["resourceVersion"].take();
    assert_eq!(
        kube.send("PUT", &tenant.path("awsclusters/ocp-7xk2p"), &object)
            .0,
        200
    );
    eventually("the SSH rule is gone", || {
        tenant
            .account
            .facts()
            .iter()
            .all(|fact| !fact.contains("Bootstrap SSH Access"))
            .then_some(())
    });
    kube.delete(&tenant.path("machines/bootstrap"));
    tenant.until("machines/bootstrap", Value::is_null);
    assert_eq!([registered("bootstrap"), registered("master-0")], [0, 3]);
    assert_eq!(
        tenant.account.inventory()["Buckets"][0]["Objects"],
        json!(["control-plane/master-0"])
    );
}

#[test]
fn a_restart_learns_from_a_few_patches_what_capas_crds_drop() {
    let kube = Management::without_managers(Crds::Others(&shared("capa-v2.11.1/crds")), "v1beta2");
    let tenant = Tenant::new(&kube, "restart");
    let add = |name: &str| {
        let [mut owned, owner] =
            machine("absent", name, false, json!({"instanceType": "m6i.large"}));
        objects::give_owner(&mut owned, &kube.create(tenant.name, &owner));
        kube.create(tenant.name, &owned);
    };
    let is_waiting =
        |it: &Value| condition(it, "InstanceReady")["reason"] == "WaitingForClusterInfrastructure";
    let until_all_wait = || {
        tenant.until("awsmachines", |list| {
            items(&list["items"]).iter().all(is_waiting)
        })
    };
    (0..80).for_each(|n| add(&format!("m{n}")));
    let first = tenant.controller(&[]);
    until_all_wait();
    drop(first);

    let before = kube.write_count();
    add("the-last-in-line");
    let _second = tenant.controller(&[]);
    until_all_wait();
    let patches = kube.write_count() - before;
    assert!(
        patches <= 17,
        "{patches} patches, for 16 turns and one new machine"
    );
}
