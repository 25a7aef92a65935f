//! The writes to EKS and IAM.

use serde_json::json;
use slackwater_plan::model::*;
use slackwater_plan::value::{Cidr, Id};
use slackwater_plan::write::*;

use super::trial::{Trial, tags};

const CLUSTER_POLICY: &str = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy";

pub async fn eks(trial: &mut Trial<'_>) {
    trial
        .ground
        .sandbox
        .as_ref()
        .unwrap()
        .control("stock-roles", json!({}));
    trial.end_delay("group_deletion").await;
    let vpc = trial.vpc(None).await;
    let mut subnets = vec![
        trial.subnet(&vpc, 0, 0).await,
        trial.subnet(&vpc, 1, 1).await,
    ];
    subnets.sort();
    let groups = [
        trial.group(&vpc, "one").await,
        trial.group(&vpc, "other").await,
    ];
    let cluster = Id::<EksCluster>::new("trial");
    let new = NewEksCluster {
        cluster: cluster.clone(),
        version: "1.32".parse().ok(),
        role_arn: stock_role(trial, "eks-controlplane"),
        subnets: subnets.clone(),
        groups: groups[..1].into(),
        services: ServiceAddresses::Ipv4("172.30.0.0/16".parse().ok()),
        endpoint: EndpointAccess::new(true, [], false),
        logging: ["audit".into()].into(),
        encryption: None,
        mode: AuthMode::ConfigMap,
        creator_is_admin: true,
        support: None,
        auto_mode: None,
        has_stock_addons: true,
        tags: tags("a", "1"),
    };
    trial.write(EksWrite::CreateCluster(Box::new(new))).await;
    let group = node_group(trial, &cluster, &subnets).await;
    updates(trial, &cluster, &groups).await;
    replace_nodes(trial, &cluster, group).await;
    fargate_profile(trial, &cluster, &subnets).await;
    addon(trial, &cluster).await;
    access_entry(trial, &cluster).await;
    identity_provider(trial, &cluster).await;
    pod_identity(trial, &cluster).await;
    iam(trial, &cluster).await;

    let (on, arn) = (cluster.handle(), arn_of(trial, &cluster.handle()));
    trial
        .write(EksWrite::Tag {
            on: on.clone(),
            arn: arn.clone(),
            tags: tags("b", "2"),
        })
        .await;
    trial
        .write(EksWrite::Untag {
            on,
            arn,
            keys: ["a".into()].into(),
        })
        .await;
    delete(trial, EksDeletion::Cluster(cluster)).await;
}

fn stock_role(trial: &Trial<'_>, start: &str) -> String {
    format!(
        "arn:aws:iam::{}:role/{start}.cluster-api-provider-aws.sigs.k8s.io",
        trial.ground.account
    )
}

fn arn_of(trial: &Trial<'_>, handle: &Handle) -> String {
    trial.seen.life(handle).unwrap().arn.clone().unwrap()
}

async fn create<T>(
    trial: &mut Trial<'_>,
    cluster: &Id<EksCluster>,
    name: &str,
    part: NewPart,
) -> Id<T> {
    trial.write(part.named(cluster, name, tags("a", "1"))).await;
    EksCluster::part_id(cluster, name)
}

async fn delete(trial: &mut Trial<'_>, what: EksDeletion) {
    let arn = arn_of(trial, &what.handle());
    trial.write(EksWrite::Delete { what, arn }).await;
}

async fn updates(trial: &mut Trial<'_>, cluster: &Id<EksCluster>, groups: &[Id<SecurityGroup>]) {
    let auto_mode = AutoMode {
        node_pools: ["system".into()].into(),
        node_role: Some(stock_role(trial, "eks-nodegroup")),
    };
    let encryption = Encryption {
        key: format!(
            "arn:aws:kms:us-east-2:{}:key/1234abcd-12ab-34cd-56ef-1234567890ab",
            trial.ground.account
        ),
        resources: ["secrets".into()].into(),
    };
    let office: Cidr = "192.0.2.0/24".parse().unwrap();
    let updates = [
        ClusterUpdate::Version("1.33".parse().unwrap()),
        ClusterUpdate::Endpoint(EndpointAccess::new(true, [office], true)),
        ClusterUpdate::Endpoint(EndpointAccess::new(false, [], true)),
        ClusterUpdate::Endpoint(EndpointAccess::new(true, [], false)),
        ClusterUpdate::Groups(groups.into()),
        ClusterUpdate::Logging(["api".into(), "scheduler".into()].into()),
        ClusterUpdate::Logging([].into()),
        ClusterUpdate::Support("STANDARD".into()),
        ClusterUpdate::Mode(AuthMode::Both),
        ClusterUpdate::AutoMode(Some(auto_mode)),
        ClusterUpdate::AutoMode(None),
        ClusterUpdate::Encryption(encryption),
    ];
    for update in updates {
        trial
            .write(EksWrite::UpdateCluster {
                cluster: cluster.clone(),
                update,
            })
            .await;
    }
}

async fn node_group(
    trial: &mut Trial<'_>,
    cluster: &Id<EksCluster>,
    subnets: &[Id<Subnet>],
) -> Id<NodeGroup> {
    let taint = |key: &str, value: &str| Taint {
        key: key.into(),
        effect: "NO_SCHEDULE".into(),
        value: value.into(),
    };
    let part = NewPart::NodeGroup {
        fixed: NodeGroupBasis {
            role_arn: stock_role(trial, "eks-nodegroup"),
            subnets: subnets.into(),
            image_type: Some("AL2023_x86_64_STANDARD".into()),
            instance_types: vec!["m5.large".into(), "t3.large".into()],
            disk_size: Some(30),
            spot: true,
            remote_access: None,
        },
        settings: NodeGroupSettings {
            size: Size {
                min: 0,
                max: 2,
                desired: 0,
            },
            labels: tags("old", "1"),
            taints: [taint("kept", ""), taint("dropped", "1")].into(),
            unavailable: Unavailable::Percent(20),
            repairs: true,
        },
        software: NodeSoftware::default(),
    };
    let group = create(trial, cluster, "nodes", part).await;
    let change = NodeGroupChange {
        max: Some(3),
        labels: tags("new", "2"),
        dropped_labels: ["old".into()].into(),
        taints: [taint("kept", "2")].into(),
        dropped_taints: [taint("dropped", "1")].into(),
        unavailable: Some(Unavailable::Nodes(2)),
        repairs: Some(false),
        ..NodeGroupChange::default()
    };
    trial
        .write(PartUpdate::NodeGroup(change).of(cluster, "nodes"))
        .await;
    group
}

async fn replace_nodes(trial: &mut Trial<'_>, cluster: &Id<EksCluster>, group: Id<NodeGroup>) {
    let software = NodeSoftware {
        version: "1.33".parse().ok(),
        ..NodeSoftware::default()
    };
    trial
        .write(PartUpdate::Nodes(software).of(cluster, "nodes"))
        .await;
    delete(trial, EksDeletion::NodeGroup(group)).await;
}

async fn fargate_profile(trial: &mut Trial<'_>, cluster: &Id<EksCluster>, subnets: &[Id<Subnet>]) {
    let part = NewPart::FargateProfile {
        role_arn: stock_role(trial, "eks-fargate"),
        subnets: subnets.into(),
        selectors: [Selector {
            namespace: "apps".into(),
            labels: tags("run", "here"),
        }]
        .into(),
    };
    let profile = create(trial, cluster, "pods", part).await;
    delete(trial, EksDeletion::FargateProfile(profile)).await;
}

async fn addon(trial: &mut Trial<'_>, cluster: &Id<EksCluster>) {
    let on_conflict = || "OVERWRITE".to_owned();
    let settings = AddonSettings::new(
        "v1.19.2-eksbuild.1",
        &stock_role(trial, "eks-nodegroup"),
        r#"{"env": {}}"#,
    );
    let addon = create(
        trial,
        cluster,
        "vpc-cni",
        NewPart::Addon {
            settings,
            on_conflict: on_conflict(),
        },
    )
    .await;
    let settings = AddonSettings::new("v1.19.5-eksbuild.1", "", "");
    trial
        .write(
            PartUpdate::Addon {
                settings,
                on_conflict: on_conflict(),
            }
            .of(cluster, "vpc-cni"),
        )
        .await;
    delete(
        trial,
        EksDeletion::Addon {
            addon,
            preserves: true,
        },
    )
    .await;
}

async fn access_entry(trial: &mut Trial<'_>, cluster: &Id<EksCluster>) {
    let principal = stock_role(trial, "eks-controlplane");
    let settings = |username: Option<&str>, groups: &[&str]| EntrySettings {
        kind: EntrySettings::STANDARD.into(),
        username: username.map(str::to_owned),
        groups: groups.iter().copied().map(str::to_owned).collect(),
    };
    let entry = create(
        trial,
        cluster,
        &principal,
        NewPart::AccessEntry(settings(None, &["viewers"])),
    )
    .await;
    let policy = || "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy".to_owned();
    let updates = [
        PartUpdate::AccessEntry(settings(Some("viewer"), &[])),
        PartUpdate::GrantPolicy {
            policy: policy(),
            scope: PolicyScope(["apps".into()].into()),
        },
        PartUpdate::GrantPolicy {
            policy: policy(),
            scope: PolicyScope::default(),
        },
        PartUpdate::RevokePolicy { policy: policy() },
    ];
    for update in updates {
        trial.write(update.of(cluster, &principal)).await;
    }
    delete(trial, EksDeletion::AccessEntry(entry)).await;
}

async fn identity_provider(trial: &mut Trial<'_>, cluster: &Id<EksCluster>) {
    let settings = ProviderSettings {
        issuer_url: "https://id.example".into(),
        client_id: "kubernetes".into(),
        username_claim: Some("email".into()),
        username_prefix: Some("staff:".into()),
        groups_claim: Some("groups".into()),
        groups_prefix: None,
        required_claims: tags("tenant", "a"),
    };
    let provider = create(trial, cluster, "staff", NewPart::IdentityProvider(settings)).await;
    delete(trial, EksDeletion::IdentityProvider(provider)).await;
}

async fn pod_identity(trial: &mut Trial<'_>, cluster: &Id<EksCluster>) {
    let role_arn = new_role(trial, "first", "pods.eks.amazonaws.com").await;
    let identity: Id<PodIdentity> = create(
        trial,
        cluster,
        "apps/web",
        NewPart::PodIdentity { role_arn },
    )
    .await;
    let update = PartUpdate::PodIdentity {
        arn: arn_of(trial, &identity.handle()),
        role_arn: new_role(trial, "second", "pods.eks.amazonaws.com").await,
    };
    trial.write(update.of(cluster, "apps/web")).await;
    delete(trial, EksDeletion::PodIdentity(identity)).await;
}

fn trusting(service: &str) -> serde_json::Value {
    let statement = json!({"Effect": "Allow", "Principal": {"Service": service}, "Action": ["sts:AssumeRole", "sts:TagSession"]});
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

/// Returns its ARN.
async fn new_role(trial: &mut Trial<'_>, name: &str, service: &str) -> String {
    let arn = format!("arn:aws:iam::{}:role/teams/{name}", trial.ground.account);
    let new = NewRole {
        role: Id::new(name),
        arn: arn.clone(),
        path: "/teams/".into(),
        boundary: None,
        description: "A role".into(),
        trust: trusting(service),
        tags: tags("a", "1"),
    };
    trial.write(IamWrite::CreateRole(Box::new(new))).await;
    arn
}

async fn iam(trial: &mut Trial<'_>, cluster: &Id<EksCluster>) {
    let role = || Id::<Role>::new("first");
    let server = trial
        .seen
        .eks_clusters
        .get(cluster)
        .unwrap()
        .server
        .as_ref()
        .unwrap();
    let provider = Id::<OidcProvider>::new(server.issuer.as_ref().unwrap());
    let writes = [
        IamWrite::SetTrust {
            role: role(),
            trust: trusting("eks.amazonaws.com"),
        },
        IamWrite::Attach {
            role: role(),
            policy: CLUSTER_POLICY.into(),
        },
        IamWrite::Detach {
            role: role(),
            policy: CLUSTER_POLICY.into(),
        },
        IamWrite::TagRole {
            role: role(),
            tags: tags("b", "2"),
        },
        IamWrite::UntagRole {
            role: role(),
            keys: ["a".into()].into(),
        },
        IamWrite::DeleteRole(role()),
        IamWrite::CreateProvider {
            provider: provider.clone(),
            tags: tags("a", "1"),
        },
        IamWrite::DeleteProvider(provider),
    ];
    for write in writes {
        trial.write(write).await;
    }
}
