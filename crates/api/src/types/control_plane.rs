//! The spec of an AWSManagedControlPlane.

use slackwater_plan::value::Tags;

use super::{BastionSpec, Endpoint, IdentityRef, NetworkSpec};

choices! {
    AuthenticationMode { #[default] ConfigMap = "config_map", Api = "api", Both = "api_and_config_map" }
    EntryType {
        #[default] Standard = "standard",
        Ec2Linux = "ec2_linux",
        Ec2Windows = "ec2_windows",
        FargateLinux = "fargate_linux",
        Ec2 = "ec2",
        HybridLinux = "hybrid_linux",
        HyperpodLinux = "hyperpod_linux",
    }
    ScopeType { #[default] Cluster = "cluster", Namespace = "namespace" }
    ConflictResolution { #[default] Overwrite = "overwrite", None = "none", Preserve = "preserve" }
    TokenMethod { #[default] Authenticator = "iam-authenticator", AwsCli = "aws-cli" }
    UpgradePolicy { #[default] Extended = "extended", Standard = "standard" }
}

api_types! {
    #[serde(default)]
    pub struct ControlPlaneSpec {
        /// The name in EKS. The default is the namespace and the object's name, joined by `_`. It cannot change.
        pub eks_cluster_name: String,
        /// The Kubernetes version. EKS takes the major and the minor, and an upgrade passes through each minor.
        #[schemars(length(min = 2), pattern(r"^v?(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.?(\.0|[1-9][0-9]*)?$"))]
        pub version: String,
        /// With `standard`, EKS upgrades the cluster by itself when standard support ends. If unset, it is left as it is.
        pub upgrade_policy: Option<UpgradePolicy>,
        /// The AWS region. It cannot change.
        pub region: String,
        /// The partition in ARNs. By default it follows from the region.
        pub partition: String,
        /// The credentials to use. The default is the controller's own.
        pub identity_ref: Option<IdentityRef>,
        /// Tags for every resource of the cluster and its nodes.
        pub additional_tags: Tags,
        /// The VPC and its subnets, as on an AWSCluster. Of the rules, only `additionalControlPlaneIngressRules` count.
        pub network: NetworkSpec,
        /// A range within 100.64.0.0/10 or 198.19.0.0/16, which is split into a subnet for pods in each zone.
        pub secondary_cidr_block: String,
        /// Gives a new control plane only the private subnets.
        #[schemars(extend("x-default" = false))]
        pub restrict_private_subnets: bool,
        /// A host in a public subnet through which nodes can be reached by SSH.
        pub bastion: BastionSpec,
        /// The key pair of the bastion, and of machines and `remoteAccess` that name none. Empty is no key.
        pub ssh_key_name: Option<String>,
        /// The default for machines' `imageLookupFormat`. With any of the three, they do not get EKS's images.
        pub image_lookup_format: String,
        /// The default for machines' `imageLookupOrg`.
        pub image_lookup_org: String,
        /// The default for machines' `imageLookupBaseOS`.
        #[serde(rename = "imageLookupBaseOS")]
        pub image_lookup_base_os: String,
        /// Filled in: the URL of the API server.
        pub control_plane_endpoint: Option<Endpoint>,
        /// Who can reach the API server. The default is anyone, and only over the internet.
        pub endpoint_access: EndpointAccessSpec,
        /// The control plane's IAM role. The default is `eks-controlplane.cluster-api-provider-aws.sigs.k8s.io`, or with
        /// the feature gate EKSEnableIAM one that is made for it.
        #[schemars(length(min = 2))]
        pub role_name: String,
        #[serde(flatten)]
        pub role: RoleOptions,
        /// The ARNs of more policies for a role that is made for it. They need the feature gate EKSAllowAddRoles.
        pub role_additional_policies: Vec<String>,
        /// The logs that go to CloudWatch. If unset, they are left as they are.
        pub logging: Option<LoggingSpec>,
        /// A KMS key for what the cluster stores. It can be added, but not changed.
        pub encryption_config: Option<EncryptionSpec>,
        /// How IAM principals sign in. If unset, a new cluster uses `aws-auth`, and one that exists is left as it is.
        pub access_config: Option<AccessConfigSpec>,
        /// Who may do what in the cluster. They need the mode `api` or `api_and_config_map`.
        pub access_entries: Vec<AccessEntrySpec>,
        /// Rows for the ConfigMap `aws-auth`.
        pub iam_authenticator_config: AuthenticatorSpec,
        /// An OpenID Connect provider whose users can sign in. An edit replaces it, which takes EKS up to an hour.
        pub oidc_identity_provider_config: Option<IdentityProviderSpec>,
        /// Registers the cluster's issuer with IAM, so that service accounts can assume roles. It needs the feature gate
        /// EKSEnableIAM.
        #[serde(rename = "associateOIDCProvider")]
        #[schemars(extend("x-default" = false))]
        pub associate_oidc_provider: bool,
        /// The program that gets a token in the user's kubeconfig.
        #[schemars(extend("default" = "iam-authenticator"))]
        pub token_method: TokenMethod,
        /// Software that EKS installs and updates.
        pub addons: Vec<AddonSpec>,
        /// Whether EKS gives a new cluster the VPC CNI, kube-proxy and CoreDNS as plain objects.
        #[schemars(extend("default" = true))]
        pub bootstrap_self_managed_addons: Option<bool>,
        /// The DaemonSet `aws-node`.
        pub vpc_cni: VpcCniSpec,
        /// The DaemonSet `kube-proxy`.
        pub kube_proxy: KubeProxySpec,
    }

    #[serde(default)]
    pub struct RoleOptions {
        /// The path of a role that is made for it.
        pub role_path: String,
        /// The ARN of the permissions boundary of a role that is made for it.
        pub role_permissions_boundary: String,
    }

    #[serde(default)]
    pub struct EndpointAccessSpec {
        /// Whether it can be reached over the internet. The default is true.
        pub public: Option<bool>,
        /// From where. The default is anywhere.
        #[serde(rename = "publicCIDRs")]
        pub public_cidrs: Vec<String>,
        /// Whether it can be reached inside the VPC. The default is false.
        pub private: Option<bool>,
    }

    pub struct LoggingSpec {
        /// The API server's log.
        #[schemars(extend("x-default" = false))]
        pub api_server: bool,
        /// The audit log.
        #[schemars(extend("x-default" = false))]
        pub audit: bool,
        /// The log of sign-ins through IAM.
        #[schemars(extend("x-default" = false))]
        pub authenticator: bool,
        /// The controller manager's log.
        #[schemars(extend("x-default" = false))]
        pub controller_manager: bool,
        /// The scheduler's log.
        #[schemars(extend("x-default" = false))]
        pub scheduler: bool,
    }

    #[serde(default)]
    pub struct EncryptionSpec {
        /// The ARN of the key, or of its alias.
        pub provider: String,
        /// What it encrypts: `secrets`.
        pub resources: Vec<String>,
    }

    #[serde(default)]
    pub struct AccessConfigSpec {
        /// It can only move from `config_map` over `api_and_config_map` to `api`.
        #[schemars(extend("default" = "config_map"))]
        pub authentication_mode: AuthenticationMode,
        /// Whether the identity that makes the cluster is its administrator. Slackwater and Cluster API sign in as that.
        #[schemars(extend("default" = true))]
        pub bootstrap_cluster_creator_admin_permissions: Option<bool>,
    }

    pub struct AccessEntrySpec {
        /// An IAM role or user.
        #[serde(rename = "principalARN")]
        pub principal_arn: String,
        /// `standard` is for people and programs, and the others for nodes. An edit makes the entry anew.
        #[serde(default)]
        #[schemars(extend("default" = "standard"))]
        pub r#type: EntryType,
        /// Its name in Kubernetes. If unset, EKS makes one up.
        #[serde(default)]
        pub username: String,
        /// Its groups in Kubernetes.
        #[serde(default)]
        pub kubernetes_groups: Vec<String>,
        /// Rights that EKS gives it, beside those of RBAC.
        #[serde(default)]
        #[schemars(length(max = 20))]
        pub access_policies: Vec<AccessPolicySpec>,
    }

    pub struct AccessPolicySpec {
        /// One of EKS's access policies.
        #[serde(rename = "policyARN")]
        pub policy_arn: String,
        /// Where it holds.
        pub access_scope: AccessScopeSpec,
    }

    pub struct AccessScopeSpec {
        /// In the whole cluster, or in some namespaces.
        #[schemars(extend("default" = "cluster"))]
        pub r#type: ScopeType,
        /// Those namespaces.
        #[serde(default)]
        #[schemars(length(min = 1))]
        pub namespaces: Vec<String>,
    }

    #[serde(default)]
    pub struct AuthenticatorSpec {
        /// IAM roles.
        pub map_roles: Vec<RoleMapping>,
        /// IAM users.
        pub map_users: Vec<UserMapping>,
    }

    pub struct RoleMapping {
        /// The role's ARN, without its path.
        #[schemars(length(min = 31))]
        pub rolearn: String,
        /// Its name in Kubernetes.
        pub username: String,
        /// Its groups in Kubernetes.
        pub groups: Vec<String>,
    }

    pub struct UserMapping {
        /// The user's ARN.
        #[schemars(length(min = 31))]
        pub userarn: String,
        /// Their name in Kubernetes.
        pub username: String,
        /// Their groups in Kubernetes.
        pub groups: Vec<String>,
    }

    pub struct IdentityProviderSpec {
        /// Its name in EKS.
        pub identity_provider_config_name: String,
        /// Where it publishes its keys.
        pub issuer_url: String,
        /// The audience of its tokens.
        pub client_id: String,
        /// The claim that names a user. The default is `sub`.
        #[serde(default)]
        pub username_claim: String,
        /// What goes before that name.
        #[serde(default)]
        pub username_prefix: String,
        /// The claim that lists a user's groups.
        #[serde(default)]
        pub groups_claim: String,
        /// What goes before each group.
        #[serde(default)]
        pub groups_prefix: String,
        /// Claims that a token must have, with their values.
        #[serde(default)]
        pub required_claims: Tags,
        /// Its tags. It does not get the cluster's.
        #[serde(default)]
        pub tags: Tags,
    }

    pub struct AddonSpec {
        /// Such as `vpc-cni`.
        #[schemars(length(min = 2))]
        pub name: String,
        /// Such as `v1.19.2-eksbuild.1`.
        pub version: String,
        /// Its settings, as JSON or YAML.
        #[serde(default)]
        pub configuration: String,
        /// What EKS does where the cluster's objects have other values.
        #[serde(default)]
        #[schemars(extend("default" = "overwrite"))]
        pub conflict_resolution: ConflictResolution,
        /// The role of its service account.
        #[serde(default, rename = "serviceAccountRoleARN")]
        pub service_account_role_arn: String,
        /// Leaves its objects in the cluster when it is dropped from this list.
        #[serde(default)]
        pub preserve_on_delete: bool,
    }

    #[serde(default)]
    pub struct VpcCniSpec {
        /// Deletes it, with its service account and its rights, to make way for another CNI.
        #[schemars(extend("x-default" = false))]
        pub disable: bool,
        /// Variables for its container. One that is dropped gets its earlier value back.
        pub env: Vec<Variable>,
    }

    #[serde(default)]
    pub struct KubeProxySpec {
        /// Deletes it.
        #[schemars(extend("x-default" = false))]
        pub disable: bool,
    }

    pub struct Variable {
        /// Its name.
        pub name: String,
        /// Its value.
        #[serde(default)]
        pub value: String,
        /// Where its value comes from, as in a pod.
        pub value_from: Option<VariableSource>,
    }

    #[serde(default)]
    pub struct VariableSource {
        /// A key of a ConfigMap.
        pub config_map_key_ref: Option<KeySelector>,
        /// A key of a Secret.
        pub secret_key_ref: Option<KeySelector>,
        /// A field of the pod.
        pub field_ref: Option<FieldSelector>,
        /// A request or a limit of a container.
        pub resource_field_ref: Option<ResourceSelector>,
    }

    pub struct KeySelector {
        /// The object's name.
        #[serde(default)]
        #[schemars(extend("x-default" = ""))]
        pub name: String,
        /// The key.
        pub key: String,
        /// Whether it may be missing.
        pub optional: Option<bool>,
    }

    pub struct FieldSelector {
        /// The version in which the path is written.
        #[serde(default)]
        pub api_version: String,
        /// Such as `spec.nodeName`.
        pub field_path: String,
    }

    pub struct ResourceSelector {
        /// The container.
        #[serde(default)]
        pub container_name: String,
        /// Such as `limits.memory`.
        pub resource: String,
        /// The unit. The default is 1.
        #[serde(default)]
        #[schemars(extend("x-kubernetes-int-or-string" = true, "pattern" = QUANTITY))]
        pub divisor: serde_json::Value,
    }
}

const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";
