//! Reads the IAM role of a control plane, a node group or a Fargate profile.

use std::collections::BTreeSet;

use slackwater_plan::role::RoleIntent;
use slackwater_plan::value::Tags;

use crate::text::given;
use crate::types::RoleOptions;
use crate::{Findings, Gate, Gates, Path, schema};

/// The roles that `clusterawsadm` makes end in this.
const STOCK_SUFFIX: &str = ".cluster-api-provider-aws.sigs.k8s.io";

/// What a role is for.
pub(crate) struct RoleUse {
    pub stock_name: &'static str,
    pub service: &'static str,
    pub actions: &'static [&'static str],
    /// The names of AWS's own.
    pub policies: &'static [&'static str],
}

pub(crate) const FOR_CLUSTER: RoleUse = RoleUse {
    stock_name: "eks-controlplane",
    service: "eks.amazonaws.com",
    actions: &["sts:AssumeRole"],
    policies: &["AmazonEKSClusterPolicy"],
};

pub(crate) const FOR_AUTO_MODE: RoleUse = RoleUse {
    actions: &["sts:AssumeRole", "sts:TagSession"],
    policies: &[
        "AmazonEKSBlockStoragePolicy",
        "AmazonEKSClusterPolicy",
        "AmazonEKSComputePolicy",
        "AmazonEKSLoadBalancingPolicy",
        "AmazonEKSNetworkingPolicy",
    ],
    ..FOR_CLUSTER
};

pub(crate) const FOR_NODES: RoleUse = RoleUse {
    stock_name: "eks-nodegroup",
    service: "ec2.amazonaws.com",
    actions: &["sts:AssumeRole"],
    policies: &[
        "AmazonEC2ContainerRegistryReadOnly",
        "AmazonEKSWorkerNodePolicy",
        "AmazonEKS_CNI_Policy",
    ],
};

pub(crate) const FOR_FARGATE: RoleUse = RoleUse {
    stock_name: "eks-fargate",
    service: "eks-fargate-pods.amazonaws.com",
    actions: &["sts:AssumeRole"],
    policies: &["AmazonEKSFargatePodExecutionRolePolicy"],
};

/// The fields of a spec that are about its role, and where that stands.
pub(crate) struct RoleSource<'a> {
    pub path: &'a Path,
    pub name: &'a str,
    pub options: &'a RoleOptions,
    pub extra_policies: &'a [String],
    /// The name of a role that is made for it.
    pub derived_name: String,
    /// The name in its tag.
    pub cluster: &'a str,
    pub partition: &'a str,
    /// The region, the namespace and the name of the Cluster.
    pub home: [&'a str; 3],
    pub tags: Tags,
}

/// What has been recorded of it is for the caller to add.
pub(crate) fn read(
    source: RoleSource,
    role_use: &RoleUse,
    gates: &Gates,
    findings: &mut Findings,
) -> RoleIntent {
    let is_managed = gates.is_on(Gate::EksEnableIam);
    check(&source, gates, findings);
    let name = given(source.name).unwrap_or_else(|| {
        if is_managed {
            source.derived_name.clone()
        } else {
            format!("{}{STOCK_SUFFIX}", role_use.stock_name)
        }
    });
    findings.error_if(
        !schema::matches(r"^[\w+=,.@-]{1,64}$", &name),
        &source.path.at("roleName"),
        format!(
            "{name:?} is not the name of an IAM role, which has no path and at most 64 characters"
        ),
    );
    let partition = source.partition;
    let of_aws = |policy| format!("arn:{partition}:iam::aws:policy/{policy}");
    let mut policies: BTreeSet<_> = role_use.policies.iter().map(of_aws).collect();
    policies.extend(source.extra_policies.iter().cloned());
    let [region, namespace, cluster] = source.home;
    RoleIntent {
        has_derived_name: is_managed && name == source.derived_name,
        name,
        is_managed,
        is_shared: false,
        cluster: source.cluster.into(),
        description: format!("{} {namespace}/{cluster} in {region}", RoleIntent::MARK),
        partition: partition.into(),
        path: given(&source.options.role_path).unwrap_or_else(|| "/".into()),
        boundary: given(&source.options.role_permissions_boundary),
        service: role_use.service,
        actions: role_use.actions,
        policies,
        tags: source.tags,
        recorded_policies: BTreeSet::new(),
        recorded_tags: BTreeSet::new(),
    }
}

fn check(source: &RoleSource, gates: &Gates, findings: &mut Findings) {
    let RoleSource { path, options, .. } = source;
    let is_managed = gates.is_on(Gate::EksEnableIam);
    let for_made_roles = [
        ("rolePath", &options.role_path),
        (
            "rolePermissionsBoundary",
            &options.role_permissions_boundary,
        ),
    ];
    for (field, value) in for_made_roles {
        if !is_managed && !value.is_empty() {
            findings.ignored_field(
                &path.at(field),
                "it is for a role that Slackwater makes, which needs the feature gate EKSEnableIAM",
            );
        }
    }
    findings.error_if(
        !schema::matches(r"^(|/|/[!-~]+/)$", &options.role_path),
        &path.at("rolePath"),
        "a path begins and ends with /",
    );
    let may_add_policies = is_managed && gates.is_on(Gate::EksAllowAddRoles);
    let policies_path = path.at("roleAdditionalPolicies");
    findings.error_if(
        !source.extra_policies.is_empty() && !may_add_policies,
        &policies_path,
        "they need the feature gates EKSEnableIAM and EKSAllowAddRoles",
    );
    for (path, policy) in policies_path.items(source.extra_policies) {
        findings.error_if(
            !schema::matches(r"^arn:[^:]+:iam::[^:]+:policy/.", policy),
            &path,
            "this is not the ARN of an IAM policy",
        );
    }
}
