//! AWSMachine and AWSMachineTemplate.

use std::collections::BTreeMap;

use slackwater_plan::value::Tags;

use super::{Condition, ElasticIpPool, HostnameType, Initialization};

choices! {
    Switch { Enabled = "enabled", #[default] Disabled = "disabled" }
    EndpointSwitch { #[default] Enabled = "enabled", Disabled = "disabled" }
    HttpTokens { #[default] Optional = "optional", Required = "required" }
    EksLookup {
        #[default] AmazonLinux = "AmazonLinux",
        AmazonLinuxGpu = "AmazonLinuxGPU",
        AmazonLinux2023 = "AmazonLinux2023",
        AmazonLinux2023Gpu = "AmazonLinux2023GPU",
    }
    SecretBackend { #[default] SecretsManager = "secrets-manager", ParameterStore = "ssm-parameter-store" }
    ConfidentialCompute { #[default] Disabled = "Disabled", SevSnp = "AMDEncryptedVirtualizationNestedPaging" }
    HostAffinity { #[default] Default = "default", Host = "host" }
    IgnitionStorage { #[default] ObjectStore = "ClusterObjectStore", UserData = "UnencryptedUserData" }
    IgnitionVersion { #[default] V2_3 = "2.3", V3_0 = "3.0", V3_1 = "3.1", V3_2 = "3.2", V3_3 = "3.3", V3_4 = "3.4" }
    MarketType { #[default] OnDemand = "OnDemand", Spot = "Spot", CapacityBlock = "CapacityBlock" }
    InterfaceType { #[default] Interface = "interface", Efa = "efa" }
    Tenancy { #[default] Default = "default", Dedicated = "dedicated", Host = "host" }
    AddressType {
        #[default] Hostname = "Hostname",
        ExternalIp = "ExternalIP",
        InternalIp = "InternalIP",
        ExternalDns = "ExternalDNS",
        InternalDns = "InternalDNS",
    }
    Architecture { #[default] Amd64 = "amd64", Arm64 = "arm64" }
    OperatingSystem { #[default] Linux = "linux", Windows = "windows" }
}

api_types! {
    pub struct MachineSpec {
        /// Such as `m6i.large`.
        #[schemars(length(min = 2))]
        pub instance_type: String,
        #[serde(flatten)]
        pub options: MachineOptions,
    }

    #[serde(default)]
    pub struct MachineOptions {
        /// Filled in: `aws:///<zone>/<instance>`.
        #[serde(rename = "providerID")]
        pub provider_id: String,
        /// Filled in: the instance's ID.
        #[serde(rename = "instanceID")]
        pub instance_id: String,
        /// The image. Without an ID, the newest for the Machine's Kubernetes version is looked up.
        pub ami: ImageRef,
        /// The name pattern of that look-up, with `{{.BaseOS}}` and `{{.K8sVersion}}`.
        pub image_lookup_format: String,
        /// The account that owns the images of that look-up.
        pub image_lookup_org: String,
        /// The operating system of that look-up. The default is `ubuntu-24.04`.
        #[serde(rename = "imageLookupBaseOS")]
        pub image_lookup_base_os: String,
        /// Tags for the instance, its volumes and its interface. They win over the cluster's.
        pub additional_tags: Tags,
        /// The instance profile.
        pub iam_instance_profile: String,
        /// The key pair. Unset is the cluster's; empty is no key.
        pub ssh_key_name: Option<String>,
        /// The subnet. The default is the cluster's first in the Machine's failure domain.
        pub subnet: Option<ResourceRef>,
        /// Puts the machine in a public subnet and gives it a public address.
        #[serde(rename = "publicIP")]
        pub public_ip: Option<bool>,
        /// Takes that address from a pool of your own.
        pub elastic_ip_pool: Option<ElasticIpPool>,
        /// Whether the first IPv6 address stays with the instance for life. The default is `enabled`.
        #[serde(rename = "assignPrimaryIPv6")]
        pub assign_primary_ipv6: Option<Switch>,
        /// Groups to attach besides the cluster's.
        pub additional_security_groups: Vec<ResourceRef>,
        /// Groups to use in place of the cluster's, by role.
        pub security_group_overrides: BTreeMap<String, String>,
        /// Interfaces of your own, which then decide the subnet.
        #[schemars(length(max = 2))]
        pub network_interfaces: Vec<String>,
        /// The type of the interface that is made with the instance.
        pub network_interface_type: Option<InterfaceType>,
        /// The instance's host name and DNS records.
        pub private_dns_name: Option<PrivateDnsName>,
        /// The root volume. Its device name is the image's.
        pub root_volume: Option<VolumeSpec>,
        /// More volumes, which go with the instance.
        pub non_root_volumes: Vec<VolumeSpec>,
        /// The instance metadata service. If unset, its options are left as they are.
        pub instance_metadata_options: Option<MetadataOptions>,
        /// Processor features.
        pub cpu_options: CpuOptions,
        /// How the instance is paid for.
        pub market_type: Option<MarketType>,
        /// Makes it a spot instance.
        pub spot_market_options: Option<SpotOptions>,
        /// A capacity reservation to launch into.
        pub capacity_reservation_id: String,
        /// Open, None or CapacityReservationsOnly.
        pub capacity_reservation_preference: String,
        /// Whether the hardware is shared.
        pub tenancy: Option<Tenancy>,
        /// A placement group.
        pub placement_group_name: String,
        /// The partition within it.
        #[schemars(range(min = 1, max = 7))]
        pub placement_group_partition: Option<i32>,
        /// A dedicated host to launch on.
        #[serde(rename = "hostID")]
        #[schemars(length(max = 19), pattern(r"^h-[0-9a-f]{17}$"))]
        pub host_id: String,
        /// Whether a stopped instance returns to the same host.
        pub host_affinity: HostAffinity,
        /// Allocates a dedicated host for this machine, and releases it afterwards.
        pub dynamic_host_allocation: Option<DynamicHost>,
        /// How cloud-init gets the bootstrap data.
        pub cloud_init: CloudInit,
        /// How Ignition gets the bootstrap data.
        pub ignition: Option<IgnitionSpec>,
        /// `false` compresses cloud-init's user data with gzip.
        pub uncompressed_user_data: Option<bool>,
    }

    #[serde(default)]
    pub struct ImageRef {
        /// The image's ID.
        pub id: String,
        /// Which of AWS's images a node of an EKS cluster gets, if no ID or look-up is given.
        pub eks_lookup_type: Option<EksLookup>,
    }

    #[serde(default)]
    pub struct ResourceRef {
        /// The AWS ID.
        pub id: String,
        /// EC2 filters that must all match.
        pub filters: Vec<FilterSpec>,
    }

    pub struct FilterSpec {
        /// Such as `tag:Name`.
        pub name: String,
        /// One must match. `*` and `?` are wildcards.
        pub values: Vec<String>,
    }

    #[serde(default)]
    pub struct PrivateDnsName {
        /// Whether the host name derives from the address or from the instance's ID.
        pub hostname_type: Option<HostnameType>,
        /// Answers A queries for the name from the ID.
        #[serde(rename = "enableResourceNameDnsARecord")]
        pub a_record: Option<bool>,
        /// Answers AAAA queries for the name from the ID.
        #[serde(rename = "enableResourceNameDnsAAAARecord")]
        pub aaaa_record: Option<bool>,
    }

    pub struct VolumeSpec {
        /// In GiB.
        #[schemars(range(min = 8))]
        pub size: i32,
        /// Such as `/dev/sdb`.
        #[serde(default)]
        pub device_name: String,
        /// Such as `gp3`.
        #[serde(default)]
        pub r#type: String,
        /// Operations a second. `io1` and `io2` need it.
        pub iops: Option<i32>,
        /// In MiB a second, for `gp3`.
        pub throughput: Option<i32>,
        /// Whether it is encrypted.
        pub encrypted: Option<bool>,
        /// The KMS key, which implies `encrypted`.
        #[serde(default)]
        pub encryption_key: String,
    }

    #[serde(default)]
    pub struct MetadataOptions {
        /// Whether the service answers.
        pub http_endpoint: EndpointSwitch,
        /// Whether it answers over IPv6.
        pub http_protocol_ipv6: Switch,
        /// How many hops a token may travel.
        #[schemars(range(min = 1, max = 64), extend("default" = 1))]
        pub http_put_response_hop_limit: Option<i32>,
        /// `required` is IMDSv2 only.
        pub http_tokens: HttpTokens,
        /// Whether it shows the instance's tags.
        pub instance_metadata_tags: Switch,
    }

    #[serde(default)]
    pub struct CpuOptions {
        /// AMD SEV-SNP.
        pub confidential_compute: Option<ConfidentialCompute>,
        /// Lets the instance run virtual machines.
        pub nested_virtualization: Option<Switch>,
    }

    #[serde(default)]
    pub struct SpotOptions {
        /// In dollars an hour. The default is the on-demand price.
        pub max_price: String,
    }

    #[serde(default)]
    pub struct DynamicHost {
        /// More tags for the host.
        pub tags: Tags,
    }

    #[serde(default)]
    pub struct CloudInit {
        /// Puts the bootstrap data in the user data, where anything on the machine can read it.
        pub insecure_skip_secrets_manager: bool,
        /// Where the data waits for the machine. The default is `secrets-manager`.
        pub secure_secrets_backend: Option<SecretBackend>,
        /// Filled in while the data is stored: the start of its chunks' names.
        pub secret_prefix: String,
        /// Filled in while the data is stored: the number of chunks.
        pub secret_count: i32,
    }

    #[serde(default)]
    pub struct IgnitionSpec {
        /// The version of the config that points to the data. The default is 2.3.
        pub version: Option<IgnitionVersion>,
        /// The cluster's bucket, or the user data itself.
        pub storage_type: IgnitionStorage,
        /// A proxy for fetching the data (3.1 or later).
        pub proxy: Option<IgnitionProxy>,
        /// Trust for fetching the data (3.1 or later).
        pub tls: Option<IgnitionTls>,
    }

    #[serde(default)]
    pub struct IgnitionProxy {
        /// The URL of the proxy for HTTP.
        pub http_proxy: String,
        /// The URL of the proxy for HTTPS.
        pub https_proxy: String,
        /// Hosts, domains and ranges to reach directly.
        #[schemars(length(max = 64), inner(length(max = 2048)))]
        pub no_proxy: Vec<String>,
    }

    #[serde(default)]
    pub struct IgnitionTls {
        /// URLs of certificate bundles.
        #[schemars(length(max = 64), inner(length(max = 65536)))]
        pub certificate_authorities: Vec<String>,
    }

    #[serde(default)]
    pub struct MachineStatus {
        /// The instance is running.
        pub ready: bool,
        /// Readiness as newer Cluster API contracts read it.
        pub initialization: Option<Initialization>,
        /// The state that EC2 reports.
        pub instance_state: String,
        /// The instance's addresses and names.
        pub addresses: Vec<MachineAddress>,
        /// It is a spot instance.
        pub interruptible: bool,
        /// The host that was allocated for it.
        pub dedicated_host: Option<HostStatus>,
        /// Why the machine has failed for good, in one word.
        pub failure_reason: String,
        /// The same, in full.
        pub failure_message: String,
        /// How each part of the machine stands.
        pub conditions: Vec<Condition>,
    }

    pub struct MachineAddress {
        pub r#type: AddressType,
        #[schemars(length(min = 1, max = 256))]
        pub address: String,
    }

    #[serde(default)]
    pub struct HostStatus {
        pub id: String,
    }

    #[serde(default)]
    pub struct MachineTemplateStatus {
        /// What one machine offers, for scaling from zero.
        pub capacity: BTreeMap<String, Quantity>,
        /// What one machine runs, for scaling from zero.
        pub node_info: Option<NodeInfo>,
        pub conditions: Vec<Condition>,
    }

    #[schemars(extend(
        "x-kubernetes-int-or-string" = true,
        "pattern" = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$"
    ))]
    pub struct Quantity(pub serde_json::Value);

    #[serde(default)]
    pub struct NodeInfo {
        pub architecture: Option<Architecture>,
        pub operating_system: Option<OperatingSystem>,
    }
}
