//! The status of an AWSManagedControlPlane, and the AWSManagedCluster that repeats a part of it.

use super::{Condition, Endpoint, Initialization, InstanceStatus, NetworkStatus};

api_types! {
    pub struct ControlPlaneStatus {
        /// The API server is up, and the network can take nodes. Once true, it stays so.
        #[schemars(extend("x-default" = false))]
        pub ready: bool,
        /// The kubeconfig Secret has been written.
        #[serde(default)]
        pub initialized: bool,
        /// The same two, as newer Cluster API contracts read them.
        pub initialization: Option<ControlPlaneInitialization>,
        /// Always true: the control plane has no Machines.
        #[schemars(extend("default" = true))]
        pub external_managed_control_plane: Option<bool>,
        /// The Kubernetes version that it runs. It has the spec's patch level, if the spec has that minor version.
        #[serde(default)]
        pub version: String,
        /// Why EKS has failed to make the cluster.
        #[serde(default)]
        pub failure_message: String,
        /// The security groups and NAT addresses. The roles `cluster` and `node` are the group that EKS has made.
        pub network_status: Option<NetworkStatus>,
        /// The zones that have a private subnet, in the same form as on an AWSCluster.
        #[serde(default)]
        #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
        pub failure_domains: serde_json::Value,
        /// The bastion's instance.
        pub bastion: Option<InstanceStatus>,
        /// The cluster's issuer, as IAM knows it.
        pub oidc_provider: Option<OidcProviderStatus>,
        /// The provider of `oidcIdentityProviderConfig`.
        pub identity_provider_status: Option<IdentityProviderStatus>,
        /// All that EKS has installed, whoever asked for them.
        #[serde(default)]
        pub addons: Vec<AddonStatus>,
        /// How each part of the cluster stands.
        #[serde(default)]
        pub conditions: Vec<Condition>,
    }

    #[serde(default)]
    pub struct ControlPlaneInitialization {
        /// The same as `initialized`.
        pub control_plane_initialized: bool,
        /// The same as `ready`, for a Cluster whose infrastructure this is too.
        pub provisioned: bool,
    }

    #[serde(default)]
    pub struct OidcProviderStatus {
        /// Its ARN.
        pub arn: String,
        /// The trust policy of a role for a service account, with placeholders for which.
        pub trust_policy: String,
    }

    #[serde(default)]
    pub struct IdentityProviderStatus {
        /// Its ARN.
        pub arn: String,
        /// Its state in EKS.
        pub status: String,
    }

    pub struct AddonStatus {
        /// Its name.
        pub name: String,
        /// Its version.
        pub version: String,
        /// Its ARN.
        pub arn: String,
        /// The role of its service account.
        #[serde(default, rename = "serviceAccountRoleARN")]
        pub service_account_role_arn: String,
        /// Its state in EKS.
        #[serde(default)]
        pub status: String,
        /// When it was installed.
        #[serde(default)]
        #[schemars(extend("format" = "date-time"))]
        pub created_at: String,
        /// When it last changed.
        #[serde(default)]
        #[schemars(extend("format" = "date-time"))]
        pub modified_at: String,
        /// What is wrong with it.
        #[serde(default)]
        pub issues: Vec<AddonIssue>,
    }

    #[serde(default)]
    pub struct AddonIssue {
        /// The cause, in one word.
        pub code: String,
        /// EKS's explanation.
        pub message: String,
        /// What it is about.
        pub resource_ids: Vec<String>,
    }

    #[serde(default)]
    pub struct ManagedClusterSpec {
        /// Filled in: that of the control plane.
        pub control_plane_endpoint: Option<Endpoint>,
    }

    #[serde(default)]
    pub struct ManagedClusterStatus {
        /// The Cluster has an AWSManagedControlPlane, which builds all the rest.
        pub ready: bool,
        /// Readiness as newer Cluster API contracts read it.
        pub initialization: Option<Initialization>,
        /// Those of the control plane, in the same form as on an AWSCluster.
        #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
        pub failure_domains: serde_json::Value,
        /// Whether it is ready or paused.
        pub conditions: Vec<Condition>,
    }
}
