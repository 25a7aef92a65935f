//! Labels, annotations and the finalizer of identities. They are stored on users' objects, so none may ever change.

pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const POOL_NAME: &str = "cluster.x-k8s.io/pool-name";
pub const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-name";
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
/// The name that a MachineDeployment or a MachinePool has in its Cluster's topology.
pub const TOPOLOGY_DEPLOYMENT: &str = "topology.cluster.x-k8s.io/deployment-name";
pub const TOPOLOGY_POOL: &str = "topology.cluster.x-k8s.io/pool-name";
pub const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
pub const HOLD_UPGRADES: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
pub const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
pub const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";

/// On a MachinePool, unless it is `false`.
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";

pub const COLLECT_GARBAGE: &str = "aws.cluster.x-k8s.io/external-resource-gc";
pub const GARBAGE_TASKS: &str = "aws.cluster.x-k8s.io/external-resource-tasks-gc";
/// On a pool that has been reconciled.
pub const MANAGED_POOL: &str = "cluster-api-provider-aws";
/// On a pool too, where CAPA would replace the nodes if it differed from the spec.
pub const MACHINE_TAGS: &str = "sigs.k8s.io/cluster-api-provider-aws-last-applied-tags";
pub const MACHINE_GROUPS: &str =
    "sigs.k8s.io/cluster-api-provider-aws-last-applied-security-groups";

/// The keys of the tags that we set, as JSON. Its presence also marks a cluster as one that we manage.
pub const APPLIED_TAGS: &str = "slackwater/applied-tags";
/// The ID of the AWS account that the object's resources are in.
pub const ACCOUNT: &str = "slackwater/account";
/// The namespace and name of the object that [`ACCOUNT`] was recorded for.
pub const ACCOUNT_OF: &str = "slackwater/account-of";
/// On a machine while its Ignition data may lie in S3: the bucket and key.
pub const BOOTSTRAP_OBJECT: &str = "slackwater/bootstrap-object";
/// On a machine whose bootstrap data changed before it launched: each earlier prefix with its count, as JSON.
pub const EARLIER_BOOTSTRAP: &str = "slackwater/earlier-bootstrap-data";
/// `true` releases the plan that is held when we take a cluster or a pool over.
pub const APPROVE_TAKEOVER: &str = "slackwater/approve-takeover";
/// With `true`, the controller holds revokes, deletions, openings and rolls until they are [`APPROVED`].
pub const REQUIRE_APPROVAL: &str = "slackwater/require-approval";
/// The IDs of the held changes that may be made.
pub const APPROVED: &str = "slackwater/approved";
/// The DNS name of a vanished load balancer that may be made anew.
pub const REPLACE_BALANCER: &str = "slackwater/replace-load-balancer";
/// The secondary load balancer whose rules are, or last were, all that restricts the API.
pub const RESTRICTED_BY: &str = "slackwater/api-restricted-by";
/// With `false`, the API of a cluster that has no NAT address is not opened to all for its machines' sake.
pub const OPEN_WITHOUT_NAT: &str = "slackwater/open-api-without-nat";
/// On a cluster that is being deleted: its VPC, which was there when that began.
pub const DELETING_VPC: &str = "slackwater/deleting-vpc";
/// The account's quota of rules per security group, if it was raised.
pub const RULE_QUOTA: &str = "slackwater/rule-quota";

/// `per-zone`, `single` or `none`.
pub const NAT_GATEWAYS: &str = "slackwater/nat-gateways";
/// The services that get an endpoint in the VPC.
pub const VPC_ENDPOINTS: &str = "slackwater/vpc-endpoints";
/// A name that is to be an alias of the primary load balancer.
pub const API_DNS_NAME: &str = "slackwater/api-dns-name";
/// With `true`, what the spec has dropped is deleted once nothing uses it.
pub const PRUNE: &str = "slackwater/prune";
pub const NODE_PORT_RANGE: &str = "slackwater/node-port-range";
/// The `availabilityZoneUsageLimit` that the subnets in the spec answer to.
pub const ZONE_LIMIT: &str = "slackwater/zone-limit";
/// The ARN, or a classic one's name, of the load balancer that serves the API beside its successor.
pub const OUTGOING_BALANCER: &str = "slackwater/outgoing-load-balancer";
/// What we have set on a pool, as JSON. Its presence also marks the pool as one that we manage.
pub const APPLIED_POOL: &str = "slackwater/applied-pool";
pub use slackwater_plan::pool::FOLLOW_IMAGE;
/// With `true`, a change to a pool's bootstrap data other than its token replaces the nodes.
pub const FOLLOW_BOOTSTRAP_DATA: &str = "slackwater/follow-bootstrap-data";
/// How long an instance that leaves a pool is held while its node is drained.
pub const DRAIN_TIMEOUT: &str = "slackwater/drain-timeout";

/// The finalizer of an identity that a cluster depends on.
pub const IN_USE: &str = "slackwater/in-use";

/// What we have set on an EKS control plane, and what inside its cluster, both as JSON.
pub const APPLIED_EKS: &str = "slackwater/applied-eks";
pub const APPLIED_WORKLOAD: &str = "slackwater/applied-workload";
/// More security groups for an EKS control plane's network interfaces.
pub const CLUSTER_GROUPS: &str = "slackwater/cluster-security-groups";
/// With `true`, EKS provides nodes, storage and load balancers by itself.
pub const AUTO_MODE: &str = "slackwater/auto-mode";
pub const AUTO_MODE_POOLS: &str = "slackwater/auto-mode-node-pools";
pub const AUTO_MODE_ROLE: &str = "slackwater/auto-mode-node-role";
/// The IAM role of each service account that has one.
pub const POD_IDENTITIES: &str = "slackwater/pod-identities";
/// The types that a node group chooses from.
pub const INSTANCE_TYPES: &str = "slackwater/instance-types";
/// With `true`, the nodes of a node group that run already get its tags.
pub const TAG_NODES: &str = "slackwater/tag-nodes";
/// On a bootstrap Secret: digests of what its data was made from, and of that data.
pub const BOOTSTRAP_INPUTS: &str = "slackwater/bootstrap-inputs";

/// Every annotation under `slackwater/`.
pub(crate) const OURS: &[&str] = &[
    ACCOUNT,
    ACCOUNT_OF,
    API_DNS_NAME,
    APPLIED_EKS,
    APPLIED_POOL,
    APPLIED_TAGS,
    APPLIED_WORKLOAD,
    APPROVED,
    APPROVE_TAKEOVER,
    AUTO_MODE,
    AUTO_MODE_POOLS,
    AUTO_MODE_ROLE,
    BOOTSTRAP_INPUTS,
    BOOTSTRAP_OBJECT,
    CLUSTER_GROUPS,
    DELETING_VPC,
    DRAIN_TIMEOUT,
    EARLIER_BOOTSTRAP,
    FOLLOW_BOOTSTRAP_DATA,
    FOLLOW_IMAGE,
    INSTANCE_TYPES,
    NAT_GATEWAYS,
    NODE_PORT_RANGE,
    OPEN_WITHOUT_NAT,
    OUTGOING_BALANCER,
    POD_IDENTITIES,
    PRUNE,
    REPLACE_BALANCER,
    REQUIRE_APPROVAL,
    RESTRICTED_BY,
    RULE_QUOTA,
    TAG_NODES,
    VPC_ENDPOINTS,
    ZONE_LIMIT,
];
