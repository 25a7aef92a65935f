//! `iam`: the policies and roles as a CloudFormation template, under the names that the stock templates use.

use serde_json::{Value, json};

const SUFFIX: &str = "cluster-api-provider-aws.sigs.k8s.io";
const SECRETS: &str = "secretsmanager:*:*:secret:aws.cluster.x-k8s.io/*";
const PARAMETERS: &str = "ssm:*:*:parameter/cluster.x-k8s.io/*";

/// Lines of a service and its actions.
const REQUIRED: &str = "
    ec2 AllocateAddress AllocateIpamPoolCidr AssociateRouteTable AssociateVpcCidrBlock AttachInternetGateway
    ec2 AuthorizeSecurityGroupIngress CreateCarrierGateway CreateEgressOnlyInternetGateway CreateInternetGateway
    ec2 CreateNatGateway CreateRoute CreateRouteTable CreateSecurityGroup CreateSubnet CreateTags CreateVpc
    ec2 CreateVpcEndpoint DeleteCarrierGateway DeleteEgressOnlyInternetGateway DeleteInternetGateway DeleteNatGateway
    ec2 DeleteRouteTable DeleteSecurityGroup DeleteSubnet DeleteTags DeleteVpc DeleteVpcEndpoints
    ec2 DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCarrierGateways
    ec2 DescribeDhcpOptions DescribeEgressOnlyInternetGateways DescribeImages DescribeInstanceTypes DescribeInstances
    ec2 DescribeInternetGateways DescribeIpamPools DescribeNatGateways DescribeNetworkInterfaces DescribeRouteTables
    ec2 DescribeSecurityGroups DescribeSubnets DescribeVolumes DescribeVpcAttribute DescribeVpcEndpoints DescribeVpcs
    ec2 DetachInternetGateway GetSecurityGroupsForVpc ModifyInstanceMetadataOptions ModifyNetworkInterfaceAttribute
    ec2 ModifySubnetAttribute ModifyVpcAttribute ModifyVpcEndpoint ReleaseAddress ReplaceRoute
    ec2 RevokeSecurityGroupEgress RevokeSecurityGroupIngress RunInstances TerminateInstances
    elasticloadbalancing AddTags ApplySecurityGroupsToLoadBalancer ConfigureHealthCheck CreateListener
    elasticloadbalancing CreateLoadBalancer CreateTargetGroup DeleteListener DeleteLoadBalancer DeleteTargetGroup
    elasticloadbalancing DeregisterInstancesFromLoadBalancer DeregisterTargets DescribeListeners
    elasticloadbalancing DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeTags DescribeTargetGroups
    elasticloadbalancing DescribeTargetHealth ModifyLoadBalancerAttributes ModifyTargetGroupAttributes
    elasticloadbalancing RegisterInstancesWithLoadBalancer RegisterTargets RemoveTags SetSecurityGroups SetSubnets";
const BUCKET: &str = "s3 CreateBucket DeleteBucket DeleteObject GetObject ListBucket PutBucketPolicy PutBucketTagging PutObject";

/// Beyond CAPA's policy. The first line serves fields that CAPA's policy does not cover either.
const OPTIONAL: &str = "
    ec2 AllocateHosts AssociateAddress DescribeHosts ReleaseHosts
    ec2 ModifyPrivateDnsNameOptions UpdateSecurityGroupRuleDescriptionsIngress
    elasticloadbalancing AttachLoadBalancerToSubnets CreateLoadBalancerListeners DescribeTargetGroupAttributes
    elasticloadbalancing DetachLoadBalancerFromSubnets ModifyListener ModifyTargetGroup";
const OPTIONAL_BUCKET: &str = "s3 GetBucketPolicy GetBucketTagging";

/// What the in-cluster cloud provider needs, for nodes and for Services of type LoadBalancer.
const CLOUD_PROVIDER: &str = "
    autoscaling DescribeAutoScalingGroups DescribeLaunchConfigurations DescribeTags
    ec2 AuthorizeSecurityGroupIngress CreateRoute CreateSecurityGroup CreateTags DeleteRoute DeleteSecurityGroup
    ec2 DescribeAvailabilityZones DescribeInstanceTopology DescribeRouteTables DescribeSecurityGroups DescribeSubnets
    ec2 DescribeVpcs ModifyInstanceAttribute RevokeSecurityGroupIngress
    elasticloadbalancing *";
const NODE: &str = "
    ec2 DescribeInstances DescribeRegions
    ecr BatchCheckLayerAvailability BatchGetImage GetAuthorizationToken GetDownloadUrlForLayer";

fn actions(table: &str) -> Vec<String> {
    let lines = table.lines().filter_map(|line| line.trim().split_once(' '));
    lines
        .flat_map(|(service, names)| {
            names
                .split(' ')
                .map(move |name| format!("{service}:{name}"))
        })
        .collect()
}

fn allow(table: &str, resource: &str) -> Value {
    let resource = if resource == "*" {
        json!("*")
    } else {
        json!({"Fn::Sub": format!("arn:${{AWS::Partition}}:{resource}")})
    };
    json!({"Effect": "Allow", "Action": actions(table), "Resource": resource})
}

fn policy(name: &str, roles: &[&str], statements: Vec<Value>) -> Value {
    let roles: Vec<_> = roles.iter().map(|role| json!({"Ref": role})).collect();
    let document = json!({"Version": "2012-10-17", "Statement": statements});
    let properties = json!({"ManagedPolicyName": format!("{name}.{SUFFIX}"), "Roles": roles, "PolicyDocument": document});
    json!({"Type": "AWS::IAM::ManagedPolicy", "Properties": properties})
}

fn service_linked_roles() -> Value {
    let mut statement = allow(
        "iam CreateServiceLinkedRole",
        "iam::*:role/aws-service-role/*",
    );
    let services = json!({"StringEquals": {"iam:AWSServiceName": ["elasticloadbalancing.amazonaws.com", "spot.amazonaws.com"]}});
    slackwater_api::json::set(&mut statement, "Condition", services);
    statement
}

pub fn template() -> Value {
    let buckets = "s3:::${BucketPrefix}*";
    let required = vec![
        allow(REQUIRED, "*"),
        allow(BUCKET, buckets),
        allow(
            "secretsmanager CreateSecret DeleteSecret TagResource",
            SECRETS,
        ),
        allow(
            "ssm AddTagsToResource DeleteParameter PutParameter",
            PARAMETERS,
        ),
        allow("iam PassRole", &format!("iam::*:role/*.{SUFFIX}")),
        allow("sts AssumeRole", &format!("iam::*:role/*.{SUFFIX}")),
        service_linked_roles(),
    ];
    let node = vec![
        allow(NODE, "*"),
        allow("secretsmanager DeleteSecret GetSecretValue", SECRETS),
        allow("ssm DeleteParameter GetParameter", PARAMETERS),
    ];
    let mut resources = json!({
        "ControllerPolicy": policy("controllers", &["ControllerRole"], required),
        "OptionalControllerPolicy": policy("controllers-optional", &["ControllerRole"], vec![allow(OPTIONAL, "*"), allow(OPTIONAL_BUCKET, buckets)]),
        "ControlPlanePolicy": policy("control-plane", &["ControlPlaneRole"], vec![allow(CLOUD_PROVIDER, "*"), service_linked_roles()]),
        "NodePolicy": policy("nodes", &["ControlPlaneRole", "NodeRole"], node),
    });
    for (id, name) in [
        ("Controller", "controllers"),
        ("ControlPlane", "control-plane"),
        ("Node", "nodes"),
    ] {
        let trust = json!({"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"});
        let (name, role) = (format!("{name}.{SUFFIX}"), format!("{id}Role"));
        let properties = json!({"RoleName": name, "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [trust]}});
        slackwater_api::json::set(
            &mut resources,
            &role,
            json!({"Type": "AWS::IAM::Role", "Properties": properties}),
        );
        let profile = json!({"Type": "AWS::IAM::InstanceProfile", "Properties": {"InstanceProfileName": name, "Roles": [{"Ref": role}]}});
        slackwater_api::json::set(&mut resources, &format!("{id}Profile"), profile);
    }
    let prefix = json!({"Type": "String", "Default": "cluster-api-provider-aws-", "Description": "How the names in s3Bucket start"});
    json!({
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": "Policies and roles for Slackwater and the machines that it launches",
        "Parameters": {"BucketPrefix": prefix},
        "Resources": resources,
    })
}
