//! The load balancer part of an AWSCluster's spec.

use super::IngressRule;

choices! {
    BalancerType { #[default] Classic = "classic", Gateway = "elb", Application = "alb", Network = "nlb", Disabled = "disabled" }
    Scheme { #[default] InternetFacing = "internet-facing", Internal = "internal" }
    ApiCheckProtocol { #[default] Tcp = "TCP", Ssl = "SSL", Http = "HTTP", Https = "HTTPS", Tls = "TLS", Udp = "UDP" }
    CheckProtocol { #[default] Tcp = "TCP", Http = "HTTP", Https = "HTTPS" }
    ListenerProtocol { #[default] Tcp = "TCP" }
    IpType { #[default] Ipv4 = "ipv4", Ipv6 = "ipv6" }
}

api_types! {
    #[serde(default)]
    pub struct BalancerSpec {
        /// The default derives from the cluster's name. One that exists without the cluster's tag is borrowed.
        #[schemars(length(max = 32), pattern(r"^[A-Za-z0-9]([A-Za-z0-9]{0,31}|[-A-Za-z0-9]{0,30}[A-Za-z0-9])$"))]
        pub name: String,
        /// It can change only from `classic` to `nlb`, and back while the classic one is there. An `alb` can only be borrowed, and `elb` is refused.
        pub load_balancer_type: BalancerType,
        /// Whether the internet can reach it. It cannot change.
        pub scheme: Scheme,
        /// Subnets, by AWS ID or by their `id` in this spec. The default is one in each zone, by scheme.
        pub subnets: Vec<String>,
        /// Spreads connections over the machines of all zones.
        pub cross_zone_load_balancing: bool,
        /// How the API servers are checked. The default is TCP; HTTP and HTTPS ask for `/readyz`.
        pub health_check_protocol: Option<ApiCheckProtocol>,
        /// The timing of that check.
        pub health_check: CheckTimingSpec,
        /// Groups to attach besides the cluster's own.
        pub additional_security_groups: Vec<String>,
        /// More ports to forward to control-plane machines (`nlb` only).
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["port"]))]
        pub additional_listeners: Vec<ListenerSpec>,
        /// Who may connect. The rules of both load balancers apply to both; with none, anyone may.
        pub ingress_rules: Vec<IngressRule>,
        /// Lets the API servers see their clients' addresses (`nlb` only).
        #[serde(rename = "preserveClientIP")]
        pub preserve_client_ip: bool,
        /// The IP family of the API targets. The default is `ipv6` if every private subnet has it.
        #[serde(rename = "targetGroupIPType")]
        pub target_group_ip_type: Option<IpType>,
        /// No machine's hosts file is ever rewritten, whichever value this has.
        pub disable_hosts_rewrite: bool,
    }

    #[serde(default)]
    pub struct CheckTimingSpec {
        /// Seconds between checks. The default is 10.
        #[schemars(range(min = 5, max = 300))]
        pub interval_seconds: Option<i32>,
        /// Seconds until a check fails. The default is 5.
        #[schemars(range(min = 2, max = 120))]
        pub timeout_seconds: Option<i32>,
        /// Passes in a row that make a target healthy. The default is 5.
        #[schemars(range(min = 2, max = 10))]
        pub threshold_count: Option<i32>,
        /// Failures in a row that make it unhealthy. The default is 3.
        #[schemars(range(min = 2, max = 10))]
        pub unhealthy_threshold_count: Option<i32>,
    }

    pub struct ListenerSpec {
        /// The port, both on the load balancer and on the machines.
        #[schemars(range(min = 1, max = 65535))]
        pub port: u16,
        /// The protocol.
        #[serde(default)]
        pub protocol: ListenerProtocol,
        /// How the targets are checked.
        #[serde(default)]
        pub health_check: ListenerCheck,
        /// The IP family of the targets. The default is `ipv6` if every private subnet has it.
        #[serde(rename = "targetGroupIPType")]
        pub target_group_ip_type: Option<IpType>,
    }

    #[serde(default)]
    pub struct ListenerCheck {
        /// The default is TCP.
        pub protocol: Option<CheckProtocol>,
        /// The default is the listener's port.
        pub port: String,
        /// For HTTP and HTTPS. The default is `/`.
        pub path: String,
        #[serde(flatten)]
        pub timing: CheckTimingSpec,
    }
}
