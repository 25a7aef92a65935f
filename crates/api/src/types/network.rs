//! The network part of an AWSCluster's spec.

use std::collections::BTreeMap;

use slackwater_plan::value::Tags;

use super::{ElasticIpPool, HostnameType};

choices! {
    ZoneSelection { #[default] Ordered = "Ordered", Random = "Random" }
    SubnetSchema { #[default] PreferPrivate = "PreferPrivate", PreferPublic = "PreferPublic" }
    ZoneType { #[default] Availability = "availability-zone", Local = "local-zone", Wavelength = "wavelength-zone" }
    RuleProtocol { #[default] All = "-1", IpInIp = "4", Tcp = "tcp", Udp = "udp", Icmp = "icmp", Icmpv6 = "58", Esp = "50" }
    GroupRole {
        Bastion = "bastion",
        #[default] Node = "node",
        ControlPlane = "controlplane",
        ApiBalancer = "apiserver-lb",
        ServiceBalancer = "lb",
        EksNode = "node-eks-additional",
    }
}

api_types! {
    #[serde(default)]
    pub struct NetworkSpec {
        /// The VPC to make or borrow.
        pub vpc: VpcSpec,
        /// The subnets to make or borrow. With none listed, each zone gets a public and a private one.
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["id"]))]
        pub subnets: Vec<SubnetSpec>,
        /// What the network plugin needs. Any value replaces the default rules, which are Calico's.
        pub cni: Option<CniSpec>,
        /// Groups of your own, by role, for a borrowed VPC. They get no tags or rules.
        pub security_group_overrides: BTreeMap<String, String>,
        /// More rules for control-plane machines.
        pub additional_control_plane_ingress_rules: Vec<IngressRule>,
        /// More rules for all machines.
        pub additional_node_ingress_rules: Vec<IngressRule>,
        /// Who may reach node ports. The default for each IP family is anyone.
        pub node_port_ingress_rule_cidr_blocks: Vec<String>,
    }

    #[serde(default)]
    pub struct VpcSpec {
        /// A VPC to borrow. If empty, one is made and its ID is filled in.
        pub id: String,
        /// The IPv4 range of a new VPC. The default is 10.0.0.0/16.
        pub cidr_block: String,
        /// Takes the IPv4 range of a new VPC from IPAM.
        pub ipam_pool: Option<IpamPoolSpec>,
        /// More IPv4 ranges to associate with the VPC.
        pub secondary_cidr_blocks: Vec<SecondaryCidr>,
        /// Turns IPv6 on. With no field set, Amazon provides the range.
        pub ipv6: Option<Ipv6Spec>,
        /// Tags for a new VPC. Once `id` is set, this mirrors the tags that the VPC has.
        pub tags: Tags,
        /// Filled in: the internet gateway.
        pub internet_gateway_id: String,
        /// Filled in: the gateway of public Wavelength subnets.
        pub carrier_gateway_id: String,
        /// How many zones the default subnets span at most. Raising it adds zones where the VPC has room.
        #[schemars(range(min = 1), extend("default" = 3))]
        pub availability_zone_usage_limit: Option<i64>,
        /// How those zones are picked: by name, or by a shuffle that the cluster's name seeds.
        pub availability_zone_selection: ZoneSelection,
        /// Which of the default subnets get the larger ranges.
        pub subnet_schema: SubnetSchema,
        /// Revokes the two rules that the VPC's default security group is born with.
        #[serde(rename = "emptyRoutesDefaultVPCSecurityGroup")]
        pub empty_default_group: bool,
        /// How instances in managed subnets are named.
        pub private_dns_hostname_type_on_launch: Option<HostnameType>,
        /// Where new addresses for NAT gateways and public network load balancers come from.
        pub elastic_ip_pool: Option<ElasticIpPool>,
    }

    #[serde(default)]
    pub struct IpamPoolSpec {
        /// The pool's ID.
        pub id: String,
        /// The pool's `Name` tag.
        pub name: String,
        /// The size of the range. The default is 16 for IPv4 and 56 for IPv6.
        pub netmask_length: i64,
    }

    pub struct SecondaryCidr {
        /// The range.
        #[schemars(length(min = 1))]
        pub ipv4_cidr_block: String,
    }

    #[serde(default)]
    pub struct Ipv6Spec {
        /// A range from `poolId`. If empty, the range that AWS picks is filled in.
        pub cidr_block: String,
        /// A pool of your own IPv6 addresses.
        pub pool_id: String,
        /// Takes the range from IPAM.
        pub ipam_pool: Option<IpamPoolSpec>,
        /// Filled in: the gateway of private subnets.
        pub egress_only_internet_gateway_id: String,
    }

    pub struct SubnetSpec {
        /// The AWS ID of a subnet to borrow, or your name for one to make.
        pub id: String,
        /// Filled in: the AWS ID.
        #[serde(default, rename = "resourceID")]
        pub resource_id: String,
        /// The zone.
        #[serde(default)]
        pub availability_zone: String,
        /// The IPv4 range. An IPv6-only subnet has none.
        #[serde(default)]
        pub cidr_block: String,
        /// The IPv6 range. With `isIpv6`, the default is the VPC's lowest free /64.
        #[serde(default)]
        pub ipv6_cidr_block: String,
        /// Whether a new subnet has an IPv6 range.
        #[serde(default)]
        pub is_ipv6: bool,
        /// Whether a new subnet routes to the internet gateway. For one that exists, it is filled in.
        #[serde(default)]
        pub is_public: bool,
        /// Tags for a managed subnet. They win over `additionalTags`.
        #[serde(default)]
        pub tags: Tags,
        /// Filled in: the subnet's route table.
        #[serde(default)]
        pub route_table_id: String,
        /// Filled in: the NAT gateway in the subnet.
        #[serde(default)]
        pub nat_gateway_id: String,
        /// Filled in: the kind of zone.
        pub zone_type: Option<ZoneType>,
        /// Filled in: the zone that a Local or Wavelength zone hangs on.
        #[serde(default)]
        pub parent_zone_name: String,
    }

    #[serde(default)]
    pub struct CniSpec {
        /// Traffic that all machines may send each other.
        pub cni_ingress_rules: Vec<CniRule>,
    }

    pub struct CniRule {
        /// Shown on the rule in AWS.
        pub description: String,
        /// A name or a number; `-1` is all.
        pub protocol: String,
        /// The first port, or the ICMP type.
        pub from_port: i64,
        /// The last port, or the ICMP code.
        pub to_port: i64,
    }

    pub struct IngressRule {
        /// Shown on the rule in AWS.
        pub description: String,
        /// `-1` is all, `4` IP-in-IP, `50` ESP and `58` ICMPv6.
        pub protocol: RuleProtocol,
        /// The first port, or the ICMP type.
        pub from_port: i64,
        /// The last port, or the ICMP code.
        pub to_port: i64,
        /// IPv4 sources. A rule has ranges, groups or the NAT addresses; with none, its source is the control plane.
        #[serde(default)]
        pub cidr_blocks: Vec<String>,
        /// IPv6 sources.
        #[serde(default)]
        pub ipv6_cidr_blocks: Vec<String>,
        /// Source groups by ID.
        #[serde(default)]
        pub source_security_group_ids: Vec<String>,
        /// Source groups by their role in this cluster.
        #[serde(default)]
        pub source_security_group_roles: Vec<GroupRole>,
        /// The source is the addresses of the cluster's NAT gateways.
        #[serde(default, rename = "natGatewaysIPsSource")]
        pub from_nat_gateways: bool,
    }
}
