//! The cluster itself: how soon it is up, its updates, and its endpoint.

use std::time::Duration;

use serde_json::{Value, json};
use slackwater_api::admission::{self, Request};
use slackwater_api::{Gates, ObjectKind, conditions, defaults};
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Source};
use slackwater_plan::write::{ClusterUpdate, Ec2Write, EksWrite, NewEksCluster};
use slackwater_sim::{Command, Front, Operator, run};
use tokio::time::{Instant, sleep};

use crate::support::*;

fn creation(operator: &Operator) -> NewEksCluster {
    match eks_writes(operator).remove(0) {
        EksWrite::CreateCluster(new) => *new,
        other => panic!("{other:?}"),
    }
}

fn updates(operator: &Operator) -> Vec<ClusterUpdate> {
    let update = |write| match write {
        EksWrite::UpdateCluster { update, .. } => Some(update),
        _ => None,
    };
    eks_writes(operator)
        .into_iter()
        .filter_map(update)
        .collect()
}

#[test]
fn a_cluster_with_a_node_group_and_an_addon_is_ready_within_its_critical_path() {
    let limit = Duration::from_secs(600 + 180).mul_f64(1.05);
    for (seed, front) in (0..6).zip([Front::Controller, Front::CommandLine].into_iter().cycle()) {
        run(async {
            let mut operator = unbuilt(
                seed,
                json!({"addons": [{"name": "coredns", "version": "v1"}]}),
            );
            operator.add_node_group(GROUP, 2, json!({}));
            let started = Instant::now();
            if front == Front::CommandLine {
                operator.front = front;
                operator.settle().await;
            } else {
                let until_ready = async {
                    while !conditions::is_ready(&operator.member(GROUP)) {
                        sleep(Duration::from_millis(200)).await;
                    }
                };
                operator.run_controller(until_ready).await;
            }
            println!("{front:?}: {:?}", started.elapsed());
            assert!(
                started.elapsed() <= limit,
                "{front:?} took {:?}",
                started.elapsed()
            );
            assert!(
                operator
                    .account
                    .truth()
                    .addons
                    .iter()
                    .any(|addon| addon.life.state == EksState::Active)
            );
        });
    }
}

#[test]
fn a_settled_cluster_causes_no_write_anywhere() {
    run(async {
        let mut operator = with_everything(1);
        rest(&mut operator).await;
        assert_eq!(condition(&operator.object(), "Ready"), "True Ready: ");
        let writes = |operator: &Operator| {
            (
                operator.account.writes().len(),
                operator.workload().inside().writes,
                operator.saves(),
            )
        };
        let before = writes(&operator);
        operator.restart();
        operator.run_for(45 * MINUTE, |_| {}).await;
        assert_eq!(writes(&operator), before);

        operator.destroy().await;
        assert_eq!(remains(&operator), NOTHING);
    });
}

#[test]
fn the_command_line_builds_and_destroys_it_all_from_files_alone() {
    run(async {
        let mut operator = with_everything(2);
        operator.front = Front::CommandLine;
        operator.settle().await;
        assert_eq!(operator.nodes().len(), 3);
        assert_eq!(rest(&mut operator).await, NOTHING);
        operator.destroy().await;
        assert_eq!(remains(&operator), NOTHING);
    });
}

#[test]
fn an_upgrade_is_shown_and_made_one_minor_at_a_time_before_the_nodes_go() {
    run(async {
        let mut operator = with_node_group(json!({})).await;
        let old_nodes = operator.node_ids();
        operator.edit("version", json!("v1.34.1"));
        operator.update_owner(GROUP, |pool| {
            pool["spec"]["template"]["spec"]["version"] = json!("v1.34.1")
        });
        let plan = operator.plan().await;
        let lines: Vec<_> = plan
            .steps
            .iter()
            .flat_map(|step| &step.lines)
            .map(|line| line.text.as_str())
            .collect();
        let wait = "has finished that update";
        assert_eq!(
            lines,
            ["version = 1.32 → 1.33", wait, "version = 1.33 → 1.34", wait]
        );
        let shown = operator
            .run_with_prompt(Command::Apply, |_| false)
            .await
            .shown;
        assert_says(&shown[0].join("\n"), "node group default_workers");

        let check = |operator: &Operator| {
            let runs = cluster(operator).server.unwrap().version.to_string();
            assert!(runs == "1.34" || operator.node_ids() == old_nodes);
            assert!(runs == "1.34" || operator.object()["status"]["version"] != "1.34.1");
            assert!(conditions::is_ready(&operator.object()));
        };
        operator.run_for(40 * MINUTE, check).await;
        let minor = |text: &str| ClusterUpdate::Version(text.parse().unwrap());
        assert_eq!(updates(&operator), [minor("1.33"), minor("1.34")]);
        assert_eq!(operator.object()["status"]["version"], "1.34.1");
        assert_eq!(node_group(&operator).software.version, "1.34".parse().ok());
        assert!(operator.node_ids().is_disjoint(&old_nodes));
        assert_eq!(operator.member(GROUP)["status"]["replicas"], 2);
    });
}

#[test]
fn issues_3553_and_4152_edits_go_one_kind_a_call_and_dropped_ranges_become_the_default() {
    run(async {
        let mut operator =
            built(json!({"endpointAccess": {"private": true, "publicCIDRs": ["192.0.2.7/24"]}}))
                .await;
        operator.edit("endpointAccess.publicCIDRs", Value::Null);
        operator.edit("upgradePolicy", json!("standard"));
        rest(&mut operator).await;
        let open = EndpointAccess {
            public: Some([Cidr::ANY_V4].into()),
            private: true,
        };
        assert_eq!(
            updates(&operator),
            [
                ClusterUpdate::Endpoint(open),
                ClusterUpdate::Support("STANDARD".into())
            ]
        );
        assert_says(
            &warnings(&operator),
            "opens the Kubernetes API to the whole internet",
        );
    });
}

#[test]
fn no_default_opens_an_endpoint_that_someone_has_closed() {
    run(async {
        let mut operator = built(json!({})).await;
        let closed = EndpointAccess {
            public: None,
            private: true,
        };
        let id = cluster(&operator).id;
        operator.account.tamper(|world| {
            world
                .eks_clusters
                .update(&id, |cluster| cluster.endpoint = closed)
        });
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(
            &condition(&operator.object(), "ChangesSafe"),
            "only a default would make it public",
        );

        operator.edit("endpointAccess.public", json!(true));
        assert_eq!(rest(&mut operator).await, ["eks:UpdateClusterConfig"]);
    });
}

#[test]
fn no_edit_cuts_the_nodes_off_or_locks_the_controller_out_in_silence() {
    run(async {
        let mut operator = built(json!({})).await;
        operator.edit("endpointAccess.publicCIDRs", json!(["192.0.2.0/24"]));
        assert_eq!(rest(&mut operator).await, NOTHING);
        assert_says(
            &condition(&operator.object(), "ChangesSafe"),
            "cut the nodes off",
        );

        operator.edit("endpointAccess.private", json!(true));
        assert_eq!(rest(&mut operator).await, ["eks:UpdateClusterConfig"]);
        assert_says(
            &warnings(&operator),
            "can then no longer work inside the cluster",
        );
    });
}

#[test]
fn issue_5642_a_cluster_can_do_without_the_stock_addons() {
    run(async {
        let operator = built(json!({"bootstrapSelfManagedAddons": false})).await;
        assert!(!creation(&operator).has_stock_addons);
        let mut defaulted = operator.object();
        defaults::apply(ObjectKind::ControlPlane, &mut defaulted);
        assert_eq!(defaulted["spec"]["bootstrapSelfManagedAddons"], false);
    });
}

#[test]
fn issue_5806_a_rule_gets_its_source_by_role_and_does_not_keep_the_group_of_eks_alive() {
    run(async {
        let rule = |port: u16, roles: Value| json!({"description": "d", "protocol": "tcp", "fromPort": port, "toPort": port, "sourceSecurityGroupRoles": roles});
        let rules = [rule(8443, json!([])), rule(9443, json!(["node"]))];
        let mut operator =
            built(json!({"network": {"additionalControlPlaneIngressRules": rules}})).await;
        let world = operator.account.truth();
        let group = world
            .groups
            .iter()
            .find(|group| group.name == "demo-node-eks-additional")
            .unwrap();
        let own = Source::Group(cluster(&operator).server.unwrap().own_group);
        assert_eq!(
            group
                .ingress
                .keys()
                .map(|rule| &rule.source)
                .collect::<Vec<_>>(),
            [&own, &own]
        );
        operator.destroy().await;
        assert_eq!(remains(&operator), NOTHING);
    });
}

#[test]
fn issue_6172_the_subnets_for_pods_are_not_given_to_eks() {
    run(async {
        let operator = built(json!({"secondaryCidrBlock": "100.64.0.0/16"})).await;
        let world = operator.account.truth();
        let is_for_pods =
            |subnet: &&Subnet| subnet.cidr.unwrap().to_string().starts_with("100.64.");
        let for_pods: Vec<_> = world.subnets.iter().filter(is_for_pods).collect();
        let given = creation(&operator).subnets;
        assert!(!for_pods.is_empty() && given.len() == 4);
        for subnet in for_pods {
            assert!(!given.contains(&subnet.id));
            let config =
                operator.workload().inside().objects[&format!("ENIConfig {}", subnet.zone)].clone();
            assert_eq!(config["spec"]["subnet"], subnet.id.to_string());
        }
    });
}

#[test]
fn issue_5278_auto_mode_is_turned_on_and_off() {
    run(async {
        let mut operator = unbuilt(1, json!({"accessConfig": {"authenticationMode": "api"}}));
        let_it_make_roles(&mut operator);
        annotate(&operator, "slackwater/auto-mode", "true");
        annotate(&operator, "slackwater/auto-mode-node-role", ADMIN);
        rest(&mut operator).await;
        let new = creation(&operator);
        assert_eq!(
            new.auto_mode.unwrap().node_pools,
            ["general-purpose".into(), "system".into()].into()
        );
        assert!(!new.has_stock_addons);
        assert_says(
            &format!("{:?}", operator.account.truth().attributes),
            "AmazonEKSComputePolicy",
        );

        annotate(&operator, "slackwater/auto-mode", "false");
        rest(&mut operator).await;
        assert_eq!(cluster(&operator).auto_mode, None);
    });
}

#[test]
fn issue_4608_a_cluster_takes_more_groups_and_gives_them_up() {
    run(async {
        let mut operator = built(json!({})).await;
        let before = cluster(&operator);
        let theirs = Ec2Write::CreateGroup {
            vpc: before.vpc.unwrap(),
            name: "theirs".into(),
            description: "theirs".into(),
            tags: Default::default(),
        };
        let id = operator.account.meddle(theirs).unwrap().id.unwrap();
        annotate(
            &operator,
            "slackwater/cluster-security-groups",
            &id.to_string(),
        );
        rest(&mut operator).await;
        assert!(
            cluster(&operator).groups.contains(&id.typed()) && cluster(&operator).groups.len() == 2
        );

        annotate(&operator, "slackwater/cluster-security-groups", "");
        rest(&mut operator).await;
        assert_eq!(cluster(&operator).groups, before.groups);
    });
}

#[test]
fn what_eks_cannot_change_is_refused_at_admission() {
    let object = |fields: Value| {
        let mut spec = json!({"region": "us-east-2", "version": "v1.32.0", "accessConfig": {"authenticationMode": "api"}});
        json_patch::merge(&mut spec, &fields);
        json!({"metadata": {"name": "demo"}, "spec": spec})
    };
    let old = object(json!({}));
    let faults = |fields| {
        let findings = admission::review(
            ObjectKind::ControlPlane,
            &object(fields),
            Request::Update { old: &old },
            &Gates::default(),
        );
        findings
            .errors
            .iter()
            .map(|fault| fault.path.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        faults(json!({"version": "v1.34.0", "additionalTags": {"a": "b"}})),
        NOTHING
    );
    assert_eq!(faults(json!({"version": "v1.31.9"})), ["spec.version"]);
    assert_eq!(
        faults(json!({"eksClusterName": "other"})),
        ["spec.eksClusterName"]
    );
    assert_eq!(faults(json!({"region": "us-east-1"})), ["spec.region"]);
    assert_eq!(faults(json!({"accessConfig": null})), ["spec.accessConfig"]);
}

#[test]
fn an_open_endpoint_of_a_cluster_with_ipv6_stays_open_to_both_families() {
    run(async {
        let network = json!({"subnets": null, "vpc": {"ipv6": {}}});
        let addons = json!([{"name": "vpc-cni", "version": "v1"}]);
        let mut operator = built(json!({"network": network, "addons": addons})).await;
        let both = Some([Cidr::ANY_V4, Cidr::ANY_V6].into());
        assert_eq!(cluster(&operator).endpoint.public, both);
        operator.edit("endpointAccess.private", json!(true));
        assert_eq!(rest(&mut operator).await, ["eks:UpdateClusterConfig"]);
        assert_eq!(cluster(&operator).endpoint.public, both);
    });
}

#[test]
fn a_control_plane_that_is_marked_as_managed_by_another_is_still_deleted() {
    run(async {
        let mut operator = unbuilt(1, json!({}));
        annotate(&operator, "cluster.x-k8s.io/managed-by", "another");
        rest(&mut operator).await;
        assert!(conditions::is_ready(&operator.object()));
        operator.destroy().await;
        assert_eq!(remains(&operator), [""; 0]);
    });
}

#[test]
fn a_version_far_ahead_starts_no_upgrade() {
    run(async {
        let mut operator = built(json!({})).await;
        operator.edit("version", json!("v1.43.0"));
        assert_eq!(rest(&mut operator).await, NOTHING);
        let conditions = operator.object()["status"]["conditions"].to_string();
        assert_says(&conditions, "over 3 minor versions ahead");
    });
}
