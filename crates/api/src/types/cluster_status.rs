//! The status of an AWSCluster. Some of its fields exist only so that what CAPA stored stays valid.

use std::collections::BTreeMap;

use slackwater_plan::value::Tags;

use super::*;

choices! {
    BalancerTypeStatus { #[default] Classic = "classic", Gateway = "elb", Application = "alb", Network = "nlb" }
    AddressFamily { #[default] Ipv4 = "ipv4", Dualstack = "dualstack", PrivateDualstack = "dualstack-without-public-ipv4" }
    TargetProtocol { LowerTcp = "tcp", LowerTls = "tls", LowerUdp = "udp", #[default] Tcp = "TCP", Tls = "TLS", Udp = "UDP" }
}

api_types! {
    pub struct ClusterStatus {
        /// The cluster can take machines. Once true, it stays so.
        #[schemars(extend("x-default" = false))]
        pub ready: bool,
        /// Readiness as newer Cluster API contracts read it.
        pub initialization: Option<Initialization>,
        /// The security groups, load balancers and NAT addresses.
        pub network_status: Option<NetworkStatus>,
        /// The zones that have a private subnet: a list while this CRD has the label cluster.x-k8s.io/v1beta2, and else
        /// a map by name. `controlPlane` says that the primary load balancer covers the zone.
        #[serde(default)]
        #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
        pub failure_domains: serde_json::Value,
        /// The bastion's instance.
        pub bastion: Option<InstanceStatus>,
        /// How each part of the cluster stands.
        #[serde(default)]
        pub conditions: Vec<Condition>,
    }

    #[serde(default)]
    pub struct NetworkStatus {
        /// By role.
        pub security_groups: BTreeMap<String, GroupStatus>,
        /// The primary load balancer.
        pub api_server_elb: BalancerStatus,
        /// The secondary load balancer.
        #[serde(rename = "secondaryAPIServerELB")]
        pub secondary: BalancerStatus,
        /// The addresses from which private subnets reach the internet.
        #[serde(rename = "natGatewaysIPs")]
        pub nat_addresses: Vec<String>,
    }

    pub struct GroupStatus {
        pub id: String,
        pub name: String,
        /// One source each.
        #[serde(default)]
        pub ingress_rule: Vec<IngressRule>,
        #[serde(default)]
        pub tags: Tags,
    }

    #[serde(default)]
    pub struct BalancerStatus {
        pub arn: String,
        pub name: String,
        pub dns_name: String,
        pub scheme: String,
        pub load_balancer_type: Option<BalancerTypeStatus>,
        #[serde(rename = "loadBalancerIPAddressType")]
        pub address_family: Option<AddressFamily>,
        pub availability_zones: Vec<String>,
        pub subnet_ids: Vec<String>,
        pub security_group_ids: Vec<String>,
        pub tags: Tags,
        /// Of a classic load balancer.
        pub attributes: ClassicAttributes,
        /// Of a classic load balancer.
        pub listeners: Vec<ClassicListener>,
        /// Of a classic load balancer.
        pub health_checks: Option<ClassicCheck>,
        /// Of any other type.
        pub elb_attributes: Tags,
        /// Of any other type.
        pub elb_listeners: Vec<ListenerStatus>,
    }

    #[serde(default)]
    pub struct ClassicAttributes {
        pub cross_zone_load_balancing: bool,
        /// In nanoseconds.
        pub idle_timeout: Option<i64>,
    }

    pub struct ClassicListener {
        pub protocol: String,
        pub port: i64,
        pub instance_protocol: String,
        pub instance_port: i64,
    }

    pub struct ClassicCheck {
        pub target: String,
        /// In nanoseconds.
        pub interval: i64,
        /// In nanoseconds.
        pub timeout: i64,
        pub healthy_threshold: i64,
        pub unhealthy_threshold: i64,
    }

    pub struct ListenerStatus {
        pub protocol: String,
        pub port: i64,
        pub target_group: TargetGroupStatus,
    }

    pub struct TargetGroupStatus {
        #[schemars(length(max = 32))]
        pub name: String,
        pub port: i64,
        pub protocol: TargetProtocol,
        pub vpc_id: String,
        #[serde(default)]
        pub ip_type: String,
        pub target_group_health_check: Option<TargetCheckStatus>,
    }

    #[serde(default)]
    pub struct TargetCheckStatus {
        pub protocol: String,
        pub port: String,
        pub path: String,
        pub interval_seconds: i64,
        pub timeout_seconds: i64,
        pub threshold_count: i64,
        pub unhealthy_threshold_count: i64,
    }

    pub struct InstanceStatus {
        pub id: String,
        #[serde(flatten)]
        pub details: InstanceDetails,
    }

    #[serde(default)]
    pub struct InstanceDetails {
        pub instance_state: String,
        pub r#type: String,
        pub image_id: String,
        pub subnet_id: String,
        pub availability_zone: String,
        pub ssh_key_name: String,
        pub security_group_ids: Vec<String>,
        pub addresses: Vec<MachineAddress>,
        pub private_ip: String,
        pub public_ip: String,
        pub ipv6_address: String,
        pub tags: Tags,
        #[serde(rename = "volumeIDs")]
        pub volume_ids: Vec<String>,
        pub instance_metadata_options: Option<MetadataOptions>,
        #[serde(rename = "assignPrimaryIPv6")]
        pub assign_primary_ipv6: String,
        pub capacity_reservation_id: String,
        pub capacity_reservation_preference: String,
        pub cpu_options: Option<CpuOptions>,
        pub dynamic_host_allocation: Option<DynamicHost>,
        pub ebs_optimized: bool,
        pub ena_support: bool,
        pub host_affinity: Option<HostAffinity>,
        #[serde(rename = "hostID")]
        pub host_id: String,
        pub iam_profile: String,
        pub market_type: Option<MarketType>,
        pub network_interface_type: String,
        pub network_interfaces: Vec<String>,
        pub root_volume: Option<VolumeSpec>,
        pub non_root_volumes: Vec<VolumeSpec>,
        pub placement_group_name: String,
        #[schemars(range(min = 1, max = 7))]
        pub placement_group_partition: Option<i32>,
        pub private_dns_name: Option<PrivateDnsName>,
        #[serde(rename = "publicIPOnLaunch")]
        pub public_ip_on_launch: bool,
        pub spot_market_options: Option<SpotOptions>,
        pub tenancy: String,
        pub user_data: String,
    }
}
