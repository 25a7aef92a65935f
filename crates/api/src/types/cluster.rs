//! The spec of an AWSCluster.

use slackwater_plan::value::Tags;

use super::{BalancerSpec, IdentityRef, NetworkSpec};

api_types! {
    #[serde(default)]
    pub struct ClusterSpec {
        /// The AWS region. It cannot change.
        pub region: String,
        /// The partition in ARNs. By default it follows from the region.
        pub partition: String,
        /// The credentials to use. The default is the controller's own.
        pub identity_ref: Option<IdentityRef>,
        /// Tags for every resource of the cluster and its machines.
        pub additional_tags: Tags,
        /// The VPC, its subnets, and the rules of the security groups.
        pub network: NetworkSpec,
        /// Where clients reach the API servers. If empty, it is filled in from the load balancer.
        pub control_plane_endpoint: Option<Endpoint>,
        /// The load balancer in front of the API servers.
        pub control_plane_load_balancer: BalancerSpec,
        /// A second one: named, of type `nlb`, and of the other scheme.
        pub secondary_control_plane_load_balancer: Option<BalancerSpec>,
        /// A host in a public subnet through which machines can be reached by SSH.
        pub bastion: BastionSpec,
        /// The key pair of the bastion, and of machines that name none. Unset is `default`; empty is no key.
        pub ssh_key_name: Option<String>,
        /// The default for machines' `imageLookupFormat`.
        pub image_lookup_format: String,
        /// The default for machines' `imageLookupOrg`.
        pub image_lookup_org: String,
        /// The default for machines' `imageLookupBaseOS`.
        #[serde(rename = "imageLookupBaseOS")]
        pub image_lookup_base_os: String,
        /// A bucket that carries Ignition data to machines.
        pub s3_bucket: Option<BucketSpec>,
    }

    pub struct Endpoint {
        /// A DNS name or an address.
        #[schemars(length(max = 512))]
        pub host: String,
        /// The TCP port.
        pub port: i32,
    }

    #[serde(default)]
    pub struct BastionSpec {
        /// Whether there is a bastion. Turning it off terminates the instance.
        pub enabled: bool,
        /// Who may connect by SSH. The default is anyone.
        #[serde(rename = "allowedCIDRBlocks")]
        pub allowed_cidr_blocks: Vec<String>,
        /// Lets nobody connect by SSH.
        pub disable_ingress_rules: bool,
        /// The type of a new bastion. The default is `t3.micro`, or `t2.micro` in us-east-1.
        pub instance_type: String,
        /// The image of a new bastion. The default is the newest Ubuntu 24.04.
        pub ami: String,
    }

    pub struct BucketSpec {
        /// The bucket's name, which is unique across all of AWS.
        #[schemars(length(min = 3, max = 63), pattern(r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$"))]
        pub name: String,
        /// The role that may read the data of control-plane machines.
        #[serde(default, rename = "controlPlaneIAMInstanceProfile")]
        pub control_plane_profile: String,
        /// The roles that may read the data of other machines.
        #[serde(default, rename = "nodesIAMInstanceProfiles")]
        pub node_profiles: Vec<String>,
        /// Gives machines presigned URLs that last this long, such as `1h`, in place of access by role.
        #[serde(default, rename = "presignedURLDuration")]
        pub presigned_url_duration: String,
        /// Carries on when deleting an object is denied.
        #[serde(default)]
        pub best_effort_delete_objects: bool,
    }
}
