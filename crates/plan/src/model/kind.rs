//! The kinds of resource, and the facts about each that need no code.

use std::fmt;

use crate::value::RawId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Ec2,
    Elb,
    ClassicElb,
    Other,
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

            /// The IAM action that lists this kind. Empty for the kinds that we only write.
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
    Target: Elb, "target", "elasticloadbalancing:DescribeTargetHealth", None;
    Endpoint: Ec2, "VPC endpoint", "ec2:DescribeVpcEndpoints", Some("ec2:DeleteVpcEndpoints");
    DhcpOptions: Ec2, "DHCP option set", "ec2:DescribeDhcpOptions", None;
    Volume: Ec2, "volume", "ec2:DescribeVolumes", None;
    Host: Ec2, "dedicated host", "ec2:DescribeHosts", Some("ec2:ReleaseHosts");
    Image: Ec2, "image", "ec2:DescribeImages", None;
    InstanceType: Ec2, "instance type", "ec2:DescribeInstanceTypes", None;
    Account: Other, "account", "sts:GetCallerIdentity", None;
    Bucket: Other, "bucket", "s3:ListBucket", Some("s3:DeleteBucket");
    Object: Other, "bootstrap object", "", Some("s3:DeleteObject");
    Secret: Other, "bootstrap secret", "", Some("secretsmanager:DeleteSecret");
    Parameter: Other, "bootstrap parameter", "", Some("ssm:DeleteParameter");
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
