//! Every kind of write. A new one does not compile until it is listed here, and then fails the test until it is made.

use slackwater_plan::model::GatewayKind::{Carrier, EgressOnly, Internet};
use slackwater_plan::write::Write::{
    AutoScaling, ClassicElb, Ec2, Eks, Elb, Iam, S3, SecretsManager, Ssm,
};
use slackwater_plan::write::*;

/// Makes the list of kinds and an exhaustive match from the same patterns.
macro_rules! kinds {
    ($($pattern:pat,)*) => {
        const KINDS: &[&str] = &[$(stringify!($pattern)),*];

        fn kind_of(write: &Write) -> &'static str {
            match write {
                $($pattern => stringify!($pattern),)*
            }
        }
    };
}

kinds! {
    Ec2(Ec2Write::Tag { .. }),
    Ec2(Ec2Write::Untag { .. }),
    Ec2(Ec2Write::CreateVpc { .. }),
    Ec2(Ec2Write::SetVpcAttributes { .. }),
    Ec2(Ec2Write::AddIpv4Range { .. }),
    Ec2(Ec2Write::CreateSubnet(_)),
    Ec2(Ec2Write::SetSubnetAttributes { .. }),
    Ec2(Ec2Write::CreateGateway { kind: Internet, .. }),
    Ec2(Ec2Write::CreateGateway { kind: EgressOnly, .. }),
    Ec2(Ec2Write::CreateGateway { kind: Carrier, .. }),
    Ec2(Ec2Write::AttachGateway { .. }),
    Ec2(Ec2Write::DetachGateway { .. }),
    Ec2(Ec2Write::AllocateAddress { .. }),
    Ec2(Ec2Write::CreateNat(_)),
    Ec2(Ec2Write::CreateRouteTable { .. }),
    Ec2(Ec2Write::AssociateRouteTable { .. }),
    Ec2(Ec2Write::SetRoute { replace: false, .. }),
    Ec2(Ec2Write::SetRoute { replace: true, .. }),
    Ec2(Ec2Write::CreateEndpoint { .. }),
    Ec2(Ec2Write::RouteToEndpoint { .. }),
    Ec2(Ec2Write::CreateGroup { .. }),
    Ec2(Ec2Write::Grant { .. }),
    Ec2(Ec2Write::Redescribe { .. }),
    Ec2(Ec2Write::Revoke { .. }),
    Ec2(Ec2Write::RevokeEgress { .. }),
    Ec2(Ec2Write::Launch(_)),
    Ec2(Ec2Write::SetMetadataOptions { .. }),
    Ec2(Ec2Write::SetDnsOptions { .. }),
    Ec2(Ec2Write::AllocateHost { .. }),
    Ec2(Ec2Write::AssociateAddress { .. }),
    Ec2(Ec2Write::SetInterfaceGroups { .. }),
    Ec2(Ec2Write::Delete(Ec2Deletion::Vpc(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Subnet(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Gateway(Internet, _))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Gateway(EgressOnly, _))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Gateway(Carrier, _))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Address(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::NatGateway(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::RouteTable(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Endpoint(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::SecurityGroup(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Instance(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::Host(_))),
    Ec2(Ec2Write::Delete(Ec2Deletion::LaunchTemplate(_))),
    Ec2(Ec2Write::Template(TemplateWrite::Create { .. })),
    Ec2(Ec2Write::Template(TemplateWrite::AddVersion { .. })),
    Ec2(Ec2Write::Template(TemplateWrite::DeleteVersions { .. })),
    Elb(ElbWrite::Tag { .. }),
    Elb(ElbWrite::Untag { .. }),
    Elb(ElbWrite::CreateBalancer(_)),
    Elb(ElbWrite::SetBalancerAttributes { .. }),
    Elb(ElbWrite::SetSubnets { .. }),
    Elb(ElbWrite::SetGroups { .. }),
    Elb(ElbWrite::DeleteBalancer(_)),
    Elb(ElbWrite::CreateTargetGroup(_)),
    Elb(ElbWrite::SetTargetGroupAttributes { .. }),
    Elb(ElbWrite::SetHealthCheck { .. }),
    Elb(ElbWrite::Register { .. }),
    Elb(ElbWrite::Deregister { .. }),
    Elb(ElbWrite::DeleteTargetGroup(_)),
    Elb(ElbWrite::CreateListener(_)),
    Elb(ElbWrite::RedirectListener { .. }),
    Elb(ElbWrite::DeleteListener(_)),
    ClassicElb(ClassicWrite::CreateBalancer(_)),
    ClassicElb(ClassicWrite::Tag { .. }),
    ClassicElb(ClassicWrite::Untag { .. }),
    ClassicElb(ClassicWrite::SetAttributes { .. }),
    ClassicElb(ClassicWrite::SetGroups { .. }),
    ClassicElb(ClassicWrite::SetHealthCheck { .. }),
    ClassicElb(ClassicWrite::JoinSubnets { .. }),
    ClassicElb(ClassicWrite::LeaveSubnets { .. }),
    ClassicElb(ClassicWrite::AddListener { .. }),
    ClassicElb(ClassicWrite::Register { .. }),
    ClassicElb(ClassicWrite::Deregister { .. }),
    ClassicElb(ClassicWrite::DeleteBalancer(_)),
    S3(S3Write::CreateBucket(_)),
    S3(S3Write::SetBucketTags { .. }),
    S3(S3Write::SetBucketPolicy { .. }),
    S3(S3Write::DeleteBucket(_)),
    S3(S3Write::PutObject { .. }),
    S3(S3Write::DeleteObject { .. }),
    SecretsManager(SecretsWrite::Create { .. }),
    SecretsManager(SecretsWrite::Delete { .. }),
    Ssm(SsmWrite::Put { .. }),
    Ssm(SsmWrite::Delete { .. }),
    AutoScaling(ScalingWrite::Create(_)),
    AutoScaling(ScalingWrite::Update { .. }),
    AutoScaling(ScalingWrite::Delete(_)),
    AutoScaling(ScalingWrite::Check { .. }),
    AutoScaling(ScalingWrite::Tag { .. }),
    AutoScaling(ScalingWrite::Untag { .. }),
    AutoScaling(ScalingWrite::Suspend { .. }),
    AutoScaling(ScalingWrite::Resume { .. }),
    AutoScaling(ScalingWrite::PutHook { .. }),
    AutoScaling(ScalingWrite::DeleteHook { .. }),
    AutoScaling(ScalingWrite::CompleteHook { .. }),
    AutoScaling(ScalingWrite::StartRefresh(_)),
    AutoScaling(ScalingWrite::CancelRefresh { .. }),
    Eks(EksWrite::CreateCluster(_)),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Version(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Endpoint(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Groups(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Logging(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Support(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Mode(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::AutoMode(_), .. }),
    Eks(EksWrite::UpdateCluster { update: ClusterUpdate::Encryption(_), .. }),
    Eks(EksWrite::Create { .. }),
    Eks(EksWrite::Update { .. }),
    Eks(EksWrite::Delete { what: EksDeletion::Cluster(_), .. }),
    Eks(EksWrite::Delete { what: EksDeletion::NodeGroup(_), .. }),
    Eks(EksWrite::Delete { what: EksDeletion::FargateProfile(_), .. }),
    Eks(EksWrite::Delete { what: EksDeletion::Addon { .. }, .. }),
    Eks(EksWrite::Delete { what: EksDeletion::AccessEntry(_), .. }),
    Eks(EksWrite::Delete { what: EksDeletion::IdentityProvider(_), .. }),
    Eks(EksWrite::Delete { what: EksDeletion::PodIdentity(_), .. }),
    Eks(EksWrite::Tag { .. }),
    Eks(EksWrite::Untag { .. }),
    Iam(IamWrite::CreateRole(_)),
    Iam(IamWrite::DeleteRole(_)),
    Iam(IamWrite::SetTrust { .. }),
    Iam(IamWrite::Attach { .. }),
    Iam(IamWrite::Detach { .. }),
    Iam(IamWrite::TagRole { .. }),
    Iam(IamWrite::UntagRole { .. }),
    Iam(IamWrite::CreateProvider { .. }),
    Iam(IamWrite::DeleteProvider(_)),
}

pub fn missing_from(writes: &[Write]) -> Vec<&'static str> {
    let made: Vec<_> = writes.iter().map(kind_of).collect();
    KINDS
        .iter()
        .copied()
        .filter(|kind| !made.contains(kind))
        .collect()
}
