//! The kinds of resource, and the facts about each that need no code.

use std::fmt;

use crate::value::RawId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Ec2,
    Elb,
    ClassicElb,
}

macro_rules! kinds {
    ($($kind:ident: $service:ident, $noun:literal, $list:literal, $delete:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn service(self) -> Service {
                match self { $(Self::$kind => Service::$service),* }
            }

            pub fn noun(self) -> &'static str {
                match self { $(Self::$kind => $noun),* }
            }

            /// The IAM action that lists this kind.
            pub fn list_action(self) -> &'static str {
                match self { $(Self::$kind => $list),* }
            }

            /// The IAM action that deletes this kind, if we ever do.
            pub fn delete_action(self) -> Option<&'static str> {
                match self { $(Self::$kind => $delete),* }
            }
        }
    };
}

kinds! {
    Zone: Ec2, "zone", "ec2:DescribeAvailabilityZones", None;
    IpamPool: Ec2, "IPAM pool", "ec2:DescribeIpamPools", None;
    Vpc: Ec2, "VPC", "ec2:DescribeVpcs", Some("ec2:DeleteVpc");
    Subnet: Ec2, "subnet", "ec2:DescribeSubnets", Some("ec2:DeleteSubnet");
    InternetGateway: Ec2, "internet gateway", "ec2:DescribeInternetGateways", Some("ec2:DeleteInternetGateway");
    EgressOnlyGateway: Ec2, "egress-only gateway", "ec2:DescribeEgressOnlyInternetGateways",
        Some("ec2:DeleteEgressOnlyInternetGateway");
    CarrierGateway: Ec2, "carrier gateway", "ec2:DescribeCarrierGateways", Some("ec2:DeleteCarrierGateway");
    Address: Ec2, "Elastic IP", "ec2:DescribeAddresses", Some("ec2:ReleaseAddress");
    NatGateway: Ec2, "NAT gateway", "ec2:DescribeNatGateways", Some("ec2:DeleteNatGateway");
    RouteTable: Ec2, "route table", "ec2:DescribeRouteTables", Some("ec2:DeleteRouteTable");
    SecurityGroup: Ec2, "security group", "ec2:DescribeSecurityGroups", Some("ec2:DeleteSecurityGroup");
    Interface: Ec2, "network interface", "ec2:DescribeNetworkInterfaces", None;
    Instance: Ec2, "instance", "ec2:DescribeInstances", Some("ec2:TerminateInstances");
    LoadBalancer: Elb, "load balancer", "elasticloadbalancing:DescribeLoadBalancers",
        Some("elasticloadbalancing:DeleteLoadBalancer");
    ClassicBalancer: ClassicElb, "classic load balancer", "elasticloadbalancing:DescribeLoadBalancers",
        Some("elasticloadbalancing:DeleteLoadBalancer");
    TargetGroup: Elb, "target group", "elasticloadbalancing:DescribeTargetGroups",
        Some("elasticloadbalancing:DeleteTargetGroup");
    Listener: Elb, "listener", "elasticloadbalancing:DescribeListeners", Some("elasticloadbalancing:DeleteListener");
}

/// Names a resource of any kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle {
    pub kind: Kind,
    pub id: RawId,
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.noun(), self.id)
    }
}
