//! What `iam --eks` adds.

use serde_json::{Value, json};
use slackwater_api::json::set;

use super::actions::reads_among;
use super::{RUN_THE_CONTROLLER, SUFFIX, allow, allow_each, arn, document, policy};

/// What CAPA's policy has too. We never call the last line, and CAPA must work under the same role after a rollback.
const REQUIRED: &str = "
    eks AssociateAccessPolicy AssociateEncryptionConfig AssociateIdentityProviderConfig CreateAccessEntry CreateAddon
    eks CreateCluster CreateFargateProfile CreateNodegroup DeleteAccessEntry DeleteAddon DeleteCluster
    eks DeleteFargateProfile DeleteNodegroup DescribeAccessEntry DescribeAddon DescribeCluster DescribeFargateProfile
    eks DescribeIdentityProviderConfig DescribeNodegroup DisassociateAccessPolicy DisassociateIdentityProviderConfig
    eks ListAccessEntries ListAddons ListAssociatedAccessPolicies ListIdentityProviderConfigs TagResource UntagResource
    eks UpdateAccessEntry UpdateAddon UpdateClusterConfig UpdateClusterVersion UpdateNodegroupConfig
    eks UpdateNodegroupVersion
    iam GetRole ListAttachedRolePolicies
    eks DescribeAddonVersions ListClusters";
/// Beyond CAPA's policy.
const OPTIONAL: &str = "
    eks CreatePodIdentityAssociation DeletePodIdentityAssociation DescribePodIdentityAssociation ListFargateProfiles
    eks ListNodegroups ListPodIdentityAssociations UpdatePodIdentityAssociation
    iam GetInstanceProfile";
/// The last two lines are CAPA's alone.
const MAKING_ROLES: &str = "
    iam AttachRolePolicy CreateOpenIDConnectProvider CreateRole DeleteOpenIDConnectProvider DeleteRole DetachRolePolicy
    iam GetOpenIDConnectProvider TagOpenIDConnectProvider TagRole UntagRole UpdateAssumeRolePolicy
    iam AddClientIDToOpenIDConnectProvider GetPolicy ListOpenIDConnectProviders
    iam UpdateOpenIDConnectProviderThumbprint";
const IMAGES: [&str; 3] = ["eks/optimized-ami", "bottlerocket", "ami-windows-latest"];

/// Each role's ID in the template, the start of its name, the service that assumes it, and its policies.
const ROLES: [(&str, &str, &str, &[&str]); 3] = [
    (
        "EksControlPlaneRole",
        "eks-controlplane",
        "eks",
        &["AmazonEKSClusterPolicy"],
    ),
    (
        "EksNodeGroupRole",
        "eks-nodegroup",
        "ec2",
        &[
            "AmazonEC2ContainerRegistryReadOnly",
            "AmazonEKSWorkerNodePolicy",
            "AmazonEKS_CNI_Policy",
        ],
    ),
    (
        "EksFargateRole",
        "eks-fargate",
        "eks-fargate-pods",
        &["AmazonEKSFargatePodExecutionRolePolicy"],
    ),
];

pub fn add(resources: &mut Value, makes_roles: bool) {
    let mut for_controller = vec![
        allow(REQUIRED, "*"),
        allow(OPTIONAL, "*"),
        allow("iam GetPolicy", "iam::aws:policy/AmazonEKSClusterPolicy"),
        only_if(
            allow("iam PassRole", "*"),
            "iam:PassedToService",
            &["eks", "pods.eks"],
        ),
        only_if(
            allow(
                "iam CreateServiceLinkedRole",
                "iam::*:role/aws-service-role/*",
            ),
            "iam:AWSServiceName",
            &["eks", "eks-fargate", "eks-nodegroup"],
        ),
        keys_for_encryption(),
    ];
    let mut for_plans = vec![
        allow_each(&reads_among(&[REQUIRED, OPTIONAL]), "*"),
        allow(
            "iam GetInstanceProfile GetOpenIDConnectProvider GetRole",
            "*",
        ),
    ];
    for statements in [&mut for_controller, &mut for_plans] {
        statements.extend(IMAGES.map(|path| {
            allow(
                "ssm GetParameter",
                &format!("ssm:*:*:parameter/aws/service/{path}/*"),
            )
        }));
    }
    if makes_roles {
        for_controller.push(allow(MAKING_ROLES, "*"));
    }
    set(
        resources,
        "EksControllerPolicy",
        policy("controllers-eks", &RUN_THE_CONTROLLER, &for_controller),
    );
    set(
        resources,
        "EksPlanPolicy",
        policy("plan-eks", &[], &for_plans),
    );
    for (id, name, service, policies) in ROLES {
        let trust = json!({"Effect": "Allow", "Principal": {"Service": format!("{service}.amazonaws.com")}, "Action": "sts:AssumeRole"});
        let properties = json!({
            "RoleName": format!("{name}.{SUFFIX}"),
            "AssumeRolePolicyDocument": document(&[trust]),
            "ManagedPolicyArns": policies.iter().map(|name| arn(&format!("iam::aws:policy/{name}"))).collect::<Value>(),
        });
        set(
            resources,
            id,
            json!({"Type": "AWS::IAM::Role", "Properties": properties}),
        );
    }
}

fn only_if(mut statement: Value, key: &str, services: &[&str]) -> Value {
    let services: Vec<_> = services
        .iter()
        .map(|service| format!("{service}.amazonaws.com"))
        .collect();
    set(
        &mut statement,
        "Condition",
        json!({"StringEquals": {key: services}}),
    );
    statement
}

/// As under CAPA's policy, only keys whose alias says that they are for this.
fn keys_for_encryption() -> Value {
    let mut statement = allow("kms CreateGrant DescribeKey", "*");
    let aliases = json!({"kms:ResourceAliases": "alias/cluster-api-provider-aws-*"});
    set(
        &mut statement,
        "Condition",
        json!({"ForAnyValue:StringLike": aliases}),
    );
    statement
}
