//! AWSManagedMachinePool and AWSFargateProfile: the two ways in which EKS runs pods.

use slackwater_plan::value::Tags;

use super::{Condition, HookSpec, Initialization, LaunchTemplateSpec, RoleOptions, SubnetType};

choices! {
    AmiType {
        #[default] Al2X86 = "AL2_x86_64",
        Al2X86Gpu = "AL2_x86_64_GPU",
        Al2Arm = "AL2_ARM_64",
        Custom = "CUSTOM",
        BottlerocketArm = "BOTTLEROCKET_ARM_64",
        BottlerocketX86 = "BOTTLEROCKET_x86_64",
        BottlerocketArmFips = "BOTTLEROCKET_ARM_64_FIPS",
        BottlerocketX86Fips = "BOTTLEROCKET_x86_64_FIPS",
        BottlerocketArmNvidia = "BOTTLEROCKET_ARM_64_NVIDIA",
        BottlerocketX86Nvidia = "BOTTLEROCKET_x86_64_NVIDIA",
        WindowsCore2019 = "WINDOWS_CORE_2019_x86_64",
        WindowsFull2019 = "WINDOWS_FULL_2019_x86_64",
        WindowsCore2022 = "WINDOWS_CORE_2022_x86_64",
        WindowsFull2022 = "WINDOWS_FULL_2022_x86_64",
        Al2023X86 = "AL2023_x86_64_STANDARD",
        Al2023Arm = "AL2023_ARM_64_STANDARD",
        Al2023X86Neuron = "AL2023_x86_64_NEURON",
        Al2023X86Nvidia = "AL2023_x86_64_NVIDIA",
        Al2023ArmNvidia = "AL2023_ARM_64_NVIDIA",
    }
    CapacityType { #[default] OnDemand = "onDemand", Spot = "spot" }
    TaintEffect { #[default] NoSchedule = "no-schedule", NoExecute = "no-execute", PreferNoSchedule = "prefer-no-schedule" }
}

api_types! {
    #[serde(default)]
    pub struct NodeGroupSpec {
        /// The name in EKS. The default is the namespace and the object's name, joined by `_`. It cannot change.
        pub eks_nodegroup_name: String,
        /// Filled in: `aws:///<zone>/<instance>` for each instance, the oldest entry first.
        #[serde(rename = "providerIDList")]
        pub provider_id_list: Vec<String>,
        /// Tags for the node group, its Auto Scaling group and new nodes. They win over the control plane's.
        pub additional_tags: Tags,
        /// The subnets. They cannot change.
        #[serde(rename = "subnetIDs")]
        pub subnet_ids: Vec<String>,
        /// Without `subnetIDs`, the zones whose subnets are used. The default is the MachinePool's failure domains, or
        /// else all private subnets. They cannot change.
        pub availability_zones: Vec<String>,
        /// Which subnets of those zones. The default is `all`, public ones included.
        pub availability_zone_subnet_type: Option<SubnetType>,
        /// The nodes' IAM role. The default is `eks-nodegroup.cluster-api-provider-aws.sigs.k8s.io`, or with the feature
        /// gate EKSEnableIAM one that is made for it. It cannot change.
        pub role_name: String,
        #[serde(flatten)]
        pub role: RoleOptions,
        /// The ARNs of more policies for a role that is made for it. They need the feature gate EKSAllowAddRoles.
        pub role_additional_policies: Vec<String>,
        /// Which of EKS's images the nodes run. With a launch template, it guides the look-up. It cannot change.
        #[schemars(extend("default" = "AL2_x86_64"))]
        pub ami_type: AmiType,
        /// The release of that image, such as `1.33.0-20250519`. An edit replaces the nodes.
        #[schemars(length(min = 2))]
        pub ami_version: String,
        /// The default is EKS's, `t3.medium`. It cannot change.
        pub instance_type: String,
        /// How the nodes are paid for. It cannot change.
        #[schemars(extend("default" = "onDemand"))]
        pub capacity_type: CapacityType,
        /// The root volume, in GiB. It cannot change.
        pub disk_size: Option<i32>,
        /// SSH to the nodes. It cannot change.
        pub remote_access: Option<RemoteAccessSpec>,
        /// What the nodes are launched from, in place of `instanceType`, `diskSize` and `remoteAccess`. The MachinePool
        /// then needs bootstrap data. An edit to either replaces the nodes.
        pub aws_launch_template: Option<LaunchTemplateSpec>,
        /// The bounds of the group's size. One that is unset makes way for the MachinePool's replicas.
        pub scaling: ScalingSpec,
        /// The nodes' labels in Kubernetes.
        pub labels: Tags,
        /// The nodes' taints.
        pub taints: Vec<TaintSpec>,
        /// How many nodes are replaced at once. The default is one.
        pub update_config: Option<UpdateConfigSpec>,
        /// Whether EKS replaces a node that is unhealthy.
        pub node_repair_config: Option<NodeRepairSpec>,
        /// Hooks on its Auto Scaling group, beside EKS's own. The first nodes start before them.
        pub lifecycle_hooks: Vec<HookSpec>,
    }

    #[serde(default)]
    pub struct RemoteAccessSpec {
        /// The key pair. The default is the control plane's.
        pub ssh_key_name: String,
        /// Who may connect, beside the cluster's own nodes and its bastion.
        pub source_security_groups: Vec<String>,
        /// Lets anyone connect.
        pub public: bool,
    }

    #[serde(default)]
    pub struct ScalingSpec {
        /// The fewest nodes.
        pub min_size: Option<i32>,
        /// The most nodes.
        pub max_size: Option<i32>,
    }

    pub struct TaintSpec {
        /// Its key.
        pub key: String,
        /// Its value.
        pub value: String,
        /// What it does to pods that do not tolerate it.
        pub effect: TaintEffect,
    }

    #[serde(default)]
    pub struct UpdateConfigSpec {
        /// As a number of nodes.
        #[schemars(range(min = 1, max = 100))]
        pub max_unavailable: Option<i32>,
        /// As a share of the group.
        #[schemars(range(min = 1, max = 100))]
        pub max_unavailable_percentage: Option<i32>,
    }

    #[serde(default)]
    pub struct NodeRepairSpec {
        /// The default is false.
        #[schemars(extend("x-default" = false))]
        pub enabled: bool,
    }

    pub struct NodeGroupStatus {
        /// EKS has made the group.
        #[schemars(extend("x-default" = false))]
        pub ready: bool,
        /// Readiness as newer Cluster API contracts read it.
        pub initialization: Option<Initialization>,
        /// The length of `providerIDList`.
        #[serde(default)]
        pub replicas: i32,
        /// The launch template.
        #[serde(default, rename = "launchTemplateID")]
        pub launch_template_id: String,
        /// The version of it that the group launches.
        #[serde(default)]
        pub launch_template_version: String,
        #[serde(flatten)]
        pub health: EksHealth,
    }

    #[serde(default)]
    pub struct EksHealth {
        /// Never set.
        pub failure_reason: String,
        /// Why EKS has failed to make it.
        pub failure_message: String,
        /// How each part stands.
        pub conditions: Vec<Condition>,
    }

    pub struct FargateSpec {
        /// The name of the Cluster.
        #[schemars(length(min = 1))]
        pub cluster_name: String,
        /// The name in EKS. The default is the namespace and the object's name, joined by `_`.
        #[serde(default)]
        pub profile_name: String,
        /// The pods that run on Fargate. Like all but the tags, they cannot change.
        #[serde(default)]
        pub selectors: Vec<SelectorSpec>,
        /// Private subnets for those pods. The default is all that the cluster has.
        #[serde(default, rename = "subnetIDs")]
        pub subnet_ids: Vec<String>,
        /// The IAM role that starts them. The default is `eks-fargate.cluster-api-provider-aws.sigs.k8s.io`, or with the
        /// feature gate EKSEnableIAM one that is made for it.
        #[serde(default)]
        pub role_name: String,
        #[serde(flatten)]
        pub role: RoleOptions,
        /// Its tags. It does not get the control plane's.
        #[serde(default)]
        pub additional_tags: Tags,
    }

    #[serde(default)]
    pub struct SelectorSpec {
        /// The pods' namespace, which may hold `*` and `?`.
        pub namespace: String,
        /// Labels that they must all have.
        pub labels: Tags,
    }

    pub struct FargateStatus {
        /// EKS has made the profile.
        #[schemars(extend("x-default" = false))]
        pub ready: bool,
        #[serde(flatten)]
        pub health: EksHealth,
    }
}
