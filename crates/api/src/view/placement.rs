//! Where a machine goes: all that it needs to know of its cluster's infrastructure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use slackwater_plan::machine::SiteSubnet;
use slackwater_plan::model::{Handle, Kind as Resource, Vpc};
use slackwater_plan::names;
use slackwater_plan::value::{Id, Minor, Tags};

use super::Login;
use crate::text::given;
use crate::types::{BalancerSpec, BalancerType, BucketSpec, ClusterSpec, SubnetSpec, ZoneType};
use crate::{account, approval, defaults, json, keys, metadata, partition};

/// Nothing in it is particular to an AWSCluster, so any kind that provides a network for machines can offer one.
/// The default is for checking a machine that has no cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub cluster: String,
    pub login: Login,
    /// The AWS account that the cluster is in, once that is known.
    pub account: Option<String>,
    pub ready: bool,
    pub deleting: bool,
    pub requires_approval: bool,
    pub vpc: Option<Id<Vpc>>,
    pub subnets: Vec<SiteSubnet>,
    /// The IDs of the security groups that machines may join, by role.
    pub groups: BTreeMap<String, String>,
    /// The load balancers that control-plane machines join.
    pub balancers: Vec<PlacedBalancer>,
    /// The same, in a cluster that someone else manages and has not recorded them for.
    pub unrecorded_balancers: Vec<UnrecordedBalancer>,
    pub tags: Tags,
    /// The key pair of machines that name none. Empty is no key.
    pub ssh_key_name: String,
    pub image_lookup: ImageLookup,
    pub bucket: Option<BucketSpec>,
    /// Someone else builds the cluster.
    pub externally_managed: bool,
    /// Present if the control plane is EKS. Then `cluster` is the name in EKS.
    pub eks: Option<EksPlacement>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EksPlacement {
    /// The names of the Cluster and of the AWSManagedControlPlane.
    pub cluster_name: String,
    pub control_plane_name: String,
    /// The one that it is to run.
    pub version: Option<Minor>,
    pub partition: String,
    /// Only one that the spec names.
    pub ssh_key_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlacedBalancer {
    pub handle: Handle,
    pub name: String,
    pub zones: BTreeSet<String>,
    /// A classic load balancer that was made anew has the same handle, and no members.
    pub dns_name: String,
    /// A new one has no members.
    pub target_groups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnrecordedBalancer {
    pub kind: Resource,
    /// Absent, it follows from the cluster's name.
    pub name: Option<String>,
}

/// The cluster's defaults for finding an image. Each may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageLookup {
    pub format: String,
    pub owner: String,
    pub base_os: String,
}

impl Placement {
    pub fn of_aws_cluster(object: &Value) -> serde_json::Result<Self> {
        let spec: ClusterSpec = json::parse(json::get(object, "spec"))?;
        let Status {
            ready,
            network_status,
        } = json::parse(json::get(object, "status"))?;
        let externally_managed = metadata::is_externally_managed(object);

        let recorded = [network_status.api_server_elb, network_status.secondary];
        let mut balancers: Vec<_> = recorded.into_iter().filter_map(placed_balancer).collect();
        // Until its successor exists, the status may still have it.
        if let Some(outgoing) = outgoing_balancer(object)
            && balancers
                .iter()
                .all(|placed| placed.handle != outgoing.handle)
        {
            balancers.push(outgoing);
        }
        let mut unrecorded_balancers = Vec::new();
        let mut groups = BTreeMap::new();
        let mut default_key = "";
        if !externally_managed {
            let by_role = network_status.security_groups.into_iter();
            groups.extend(by_role.map(|(role, group)| (role, group.id)));
            default_key = "default";
        } else if balancers.is_empty() {
            let specs = std::iter::once(&spec.control_plane_load_balancer)
                .chain(&spec.secondary_control_plane_load_balancer);
            unrecorded_balancers.extend(specs.filter_map(unrecorded_balancer));
        }

        let has_ipv6 = spec.network.vpc.ipv6.is_some();
        let subnets = spec.network.subnets.iter();
        Ok(Self {
            cluster: metadata::cluster_name(object).into(),
            login: Login::of(object, &spec),
            account: account::recorded(object).map(str::to_owned),
            ready,
            deleting: metadata::is_deleting(object),
            requires_approval: approval::is_required(object),
            vpc: given(&spec.network.vpc.id).map(|id| Id::new(&id)),
            subnets: subnets.map(|spec| subnet(spec, has_ipv6)).collect(),
            groups,
            balancers,
            unrecorded_balancers,
            tags: spec.additional_tags,
            ssh_key_name: spec.ssh_key_name.unwrap_or_else(|| default_key.into()),
            image_lookup: ImageLookup {
                format: spec.image_lookup_format,
                owner: spec.image_lookup_org,
                base_os: spec.image_lookup_base_os,
            },
            bucket: spec.s3_bucket,
            externally_managed,
            eks: None,
        })
    }

    pub fn of_control_plane(object: &Value) -> serde_json::Result<Self> {
        let mut placement = Self::of_aws_cluster(object)?;
        let spec = |field| given(json::text(json::get(object, "spec"), field));
        let cluster_name = std::mem::take(&mut placement.cluster);
        placement.cluster =
            spec("eksClusterName").unwrap_or_else(|| defaults::eks_cluster_name(object));
        placement.unrecorded_balancers.clear();
        placement.eks = Some(EksPlacement {
            cluster_name,
            control_plane_name: metadata::name(object).into(),
            version: spec("version").and_then(|version| version.parse().ok()),
            partition: spec("partition")
                .unwrap_or_else(|| partition::of(&placement.login.region).into()),
            ssh_key_name: spec("sshKeyName"),
        });
        Ok(placement)
    }
}

fn subnet(spec: &SubnetSpec, vpc_has_ipv6: bool) -> SiteSubnet {
    let id = given(&spec.resource_id).unwrap_or_else(|| spec.id.clone());
    SiteSubnet {
        id: Id::new(&id),
        zone: spec.availability_zone.clone(),
        public: spec.is_public,
        edge: spec
            .zone_type
            .is_some_and(|zone_type| zone_type != ZoneType::Availability),
        for_pods_only: names::has(&spec.tags, names::ASSOCIATION, names::FOR_PODS),
        ipv6: spec.is_ipv6 && vpc_has_ipv6,
    }
}

fn placed_balancer(status: Balancer) -> Option<PlacedBalancer> {
    let (kind, id) = match (status.arn.as_str(), status.name.as_str()) {
        ("", "") => return None,
        ("", name) => (Resource::ClassicBalancer, name),
        (arn, _) => (Resource::LoadBalancer, arn),
    };
    let listeners = status.elb_listeners.into_iter();
    Some(PlacedBalancer {
        handle: Handle {
            kind,
            id: id.into(),
        },
        name: status.name,
        zones: status.availability_zones,
        dns_name: status.dns_name,
        target_groups: listeners
            .map(|listener| listener.target_group.name)
            .collect(),
    })
}

fn outgoing_balancer(object: &Value) -> Option<PlacedBalancer> {
    let id = metadata::annotation(object, keys::OUTGOING_BALANCER)?;
    let arn = if id.starts_with("arn:") { id } else { "" };
    placed_balancer(Balancer {
        arn: arn.into(),
        name: id.into(),
        ..Balancer::default()
    })
}

fn unrecorded_balancer(spec: &BalancerSpec) -> Option<UnrecordedBalancer> {
    let kind = match spec.load_balancer_type {
        BalancerType::Disabled => return None,
        BalancerType::Classic => Resource::ClassicBalancer,
        _ => Resource::LoadBalancer,
    };
    Some(UnrecordedBalancer {
        kind,
        name: given(&spec.name),
    })
}

/// The part of an AWSCluster's status that machines use. Others write it too, so the rest may have any form.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    ready: bool,
    network_status: Network,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Network {
    security_groups: BTreeMap<String, Group>,
    api_server_elb: Balancer,
    #[serde(rename = "secondaryAPIServerELB")]
    secondary: Balancer,
}

#[derive(Deserialize)]
struct Group {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Balancer {
    arn: String,
    name: String,
    dns_name: String,
    availability_zones: BTreeSet<String>,
    elb_listeners: Vec<Listener>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listener {
    target_group: TargetGroup,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TargetGroup {
    name: String,
}
