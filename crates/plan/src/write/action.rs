//! The IAM action behind each write.

use super::Write;
use crate::model::*;

impl Write {
    pub fn action(&self) -> &'static str {
        match self {
            Self::Tag { on, .. } if on.kind.service() == Service::Ec2 => "ec2:CreateTags",
            Self::Tag { .. } => "elasticloadbalancing:AddTags",
            Self::Untag { on, .. } if on.kind.service() == Service::Ec2 => "ec2:DeleteTags",
            Self::Untag { .. } => "elasticloadbalancing:RemoveTags",
            Self::SetAttributes { on, attributes } => match on.kind {
                Kind::Instance
                    if attributes
                        .keys()
                        .any(|key| instance_attribute::is_of_dns(key)) =>
                {
                    "ec2:ModifyPrivateDnsNameOptions"
                }
                Kind::Instance => "ec2:ModifyInstanceMetadataOptions",
                Kind::Bucket if attributes.contains_key(bucket_attribute::TAGS) => {
                    "s3:PutBucketTagging"
                }
                Kind::Bucket => "s3:PutBucketPolicy",
                Kind::Vpc => "ec2:ModifyVpcAttribute",
                Kind::Subnet => "ec2:ModifySubnetAttribute",
                Kind::TargetGroup => "elasticloadbalancing:ModifyTargetGroupAttributes",
                _ => "elasticloadbalancing:ModifyLoadBalancerAttributes",
            },
            Self::Delete(handle) => handle.kind.delete_action().unwrap_or("(none)"),
            Self::CreateVpc { .. } => "ec2:CreateVpc",
            Self::AddIpv4Range { .. } => "ec2:AssociateVpcCidrBlock",
            Self::CreateSubnet { .. } => "ec2:CreateSubnet",
            Self::CreateGateway {
                kind: GatewayKind::Internet,
                ..
            } => "ec2:CreateInternetGateway",
            Self::CreateGateway {
                kind: GatewayKind::EgressOnly,
                ..
            } => "ec2:CreateEgressOnlyInternetGateway",
            Self::CreateGateway {
                kind: GatewayKind::Carrier,
                ..
            } => "ec2:CreateCarrierGateway",
            Self::AttachGateway { .. } => "ec2:AttachInternetGateway",
            Self::DetachGateway { .. } => "ec2:DetachInternetGateway",
            Self::AllocateAddress { .. } => "ec2:AllocateAddress",
            Self::CreateNat(_) => "ec2:CreateNatGateway",
            Self::CreateRouteTable { .. } => "ec2:CreateRouteTable",
            Self::AssociateRouteTable { .. } => "ec2:AssociateRouteTable",
            Self::SetRoute { replace: false, .. } => "ec2:CreateRoute",
            Self::SetRoute { replace: true, .. } => "ec2:ReplaceRoute",
            Self::CreateGroup { .. } => "ec2:CreateSecurityGroup",
            Self::Grant { .. } => "ec2:AuthorizeSecurityGroupIngress",
            Self::Redescribe { .. } => "ec2:UpdateSecurityGroupRuleDescriptionsIngress",
            Self::Revoke { .. } => "ec2:RevokeSecurityGroupIngress",
            Self::RevokeEgress { .. } => "ec2:RevokeSecurityGroupEgress",
            Self::CreateBalancer(_) => "elasticloadbalancing:CreateLoadBalancer",
            Self::SetBalancerSubnets { .. } => "elasticloadbalancing:SetSubnets",
            Self::JoinSubnets { .. } => "elasticloadbalancing:AttachLoadBalancerToSubnets",
            Self::LeaveSubnets { .. } => "elasticloadbalancing:DetachLoadBalancerFromSubnets",
            Self::AddClassicListener { .. } => "elasticloadbalancing:CreateLoadBalancerListeners",
            Self::SetBalancerGroups { on, .. } if on.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:ApplySecurityGroupsToLoadBalancer"
            }
            Self::SetBalancerGroups { .. } => "elasticloadbalancing:SetSecurityGroups",
            Self::SetHealthCheck { on, .. } if on.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:ConfigureHealthCheck"
            }
            Self::SetHealthCheck { .. } => "elasticloadbalancing:ModifyTargetGroup",
            Self::CreateTargetGroup(_) => "elasticloadbalancing:CreateTargetGroup",
            Self::CreateListener { .. } => "elasticloadbalancing:CreateListener",
            Self::RedirectListener { .. } => "elasticloadbalancing:ModifyListener",
            Self::Register { registry, .. } if registry.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:RegisterInstancesWithLoadBalancer"
            }
            Self::Register { .. } => "elasticloadbalancing:RegisterTargets",
            Self::Deregister { registry, .. } if registry.kind == Kind::ClassicBalancer => {
                "elasticloadbalancing:DeregisterInstancesFromLoadBalancer"
            }
            Self::Deregister { .. } => "elasticloadbalancing:DeregisterTargets",
            Self::Launch(_) => "ec2:RunInstances",
            Self::AllocateHost { .. } => "ec2:AllocateHosts",
            Self::AssociateAddress { .. } => "ec2:AssociateAddress",
            Self::SetInterfaceGroups { .. } => "ec2:ModifyNetworkInterfaceAttribute",
            Self::CreateBucket(_) => "s3:CreateBucket",
            Self::CreateEndpoint { .. } => "ec2:CreateVpcEndpoint",
            Self::RouteToEndpoint { .. } => "ec2:ModifyVpcEndpoint",
            Self::Store { at, .. } => match at.kind {
                Kind::Secret => "secretsmanager:CreateSecret",
                Kind::Parameter => "ssm:PutParameter",
                _ => "s3:PutObject",
            },
        }
    }
}
