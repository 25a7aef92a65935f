"""What moto's IAM lacks: AWS's own policies, the roles of clusterawsadm, and a way in for tests."""

import json
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlencode

from botocore.parsers import QueryParser
from botocore.serialize import QuerySerializer
from botocore.session import Session
from moto.core.utils import utcnow
from moto.iam.models import AWSManagedPolicy, iam_backends

from .wire import AwsError, Json

#: Nothing evaluates them, so they have only their names.
AWS_POLICIES = (
    "AdministratorAccess",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSClusterPolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSFargatePodExecutionRolePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
    "AmazonEKSServicePolicy",
    "AmazonEKSVPCResourceController",
    "AmazonEKSWorkerNodeMinimalPolicy",
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKS_CNI_Policy",
    "AmazonS3ReadOnlyAccess",
    "AmazonSSMManagedInstanceCore",
    "CloudWatchAgentServerPolicy",
    "PowerUserAccess",
    "ReadOnlyAccess",
    "service-role/AmazonEBSCSIDriverPolicy",
    "service-role/AmazonEFSCSIDriverPolicy",
)
STOCK_SUFFIX = ".cluster-api-provider-aws.sigs.k8s.io"
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy")
#: Each with the service that it trusts, and its policies.
STOCK_ROLES = {
    "eks-controlplane": ("eks", ("AmazonEKSClusterPolicy",)),
    "eks-nodegroup": ("ec2", (*NODE_POLICIES, "AmazonEC2ContainerRegistryReadOnly")),
    "eks-fargate": ("eks-fargate-pods", ("AmazonEKSFargatePodExecutionRolePolicy",)),
    "nodes": ("ec2", NODE_POLICIES),
}


def backend(account: str) -> Any:
    return iam_backends[account]["aws"]


def _document(**statement: Any) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def provide_policies(account: str) -> None:
    if backend(account).aws_managed_policies:
        return
    for entry in AWS_POLICIES:
        folder, slash, name = entry.rpartition("/")
        document = _document(Action="sts:GetCallerIdentity", Resource="*")
        policy = AWSManagedPolicy(name, account, "aws", path=f"/{folder}{slash}", document=document)
        backend(account).aws_managed_policies.append(policy)
        backend(account).managed_policies[policy.arn] = policy


def stock_roles(account: str, call: Callable[[str, Json], Json]) -> None:
    """Makes those that are missing, as if long ago."""
    for short_name, (service, policies) in STOCK_ROLES.items():
        role = {"RoleName": short_name + STOCK_SUFFIX}
        if any(it.name == role["RoleName"] for it in backend(account).roles.values()):
            continue
        trust = _document(Principal={"Service": [f"{service}.amazonaws.com"]}, Action=["sts:AssumeRole"])
        call("CreateRole", {**role, "AssumeRolePolicyDocument": trust})
        backend(account).get_role(role["RoleName"]).create_date -= timedelta(days=1)
        for policy in policies:
            call("AttachRolePolicy", {**role, "PolicyArn": f"arn:aws:iam::aws:policy/{policy}"})
        if short_name == "nodes":
            profile = {"InstanceProfileName": role["RoleName"]}
            call("CreateInstanceProfile", profile)
            call("AddRoleToInstanceProfile", {**profile, **role})


@cache
def _model() -> Any:
    return Session().get_service_model("iam")


def request(operation: str, params: Json) -> Json:
    """As a recording keeps it."""
    form = QuerySerializer().serialize_to_request(params, _model().operation_model(operation))["body"]
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return {"method": "POST", "path": "/", "headers": headers, "body": urlencode(form)}


def result(operation: str, status: int, content: bytes) -> Json:
    reply = {"status_code": status, "headers": {}, "body": content}
    parsed = QueryParser(timestamp_parser=str).parse(reply, _model().operation_model(operation).output_shape)
    if status >= 300:
        raise AwsError(parsed["Error"]["Code"], parsed["Error"]["Message"], status)
    return {key: value for key, value in parsed.items() if key != "ResponseMetadata"}


def principal(account: str, arn: str) -> Any:
    """moto's role or user, if the account has it."""
    known = (*backend(account).roles.values(), *backend(account).users.values())
    return next((it for it in known if it.arn == arn), None)


def age(role: Any) -> float:
    return (utcnow() - role.create_date).total_seconds()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def trusts(role: Any, service: str, action: str = "sts:AssumeRole") -> bool:
    return any(
        it.get("Effect") == "Allow"
        and {action, "sts:*", "*"} & set(_listed(it.get("Action")))
        and isinstance(it.get("Principal"), dict)
        and f"{service}.amazonaws.com" in _listed(it["Principal"].get("Service"))
        for it in _listed(json.loads(role.assume_role_policy_document).get("Statement", []))
    )


def _role_row(role: Any) -> Json:
    return {
        "RoleName": role.name,
        "Arn": role.arn,
        "Path": role.path,
        "AssumeRolePolicyDocument": json.loads(role.assume_role_policy_document),
        "PermissionsBoundary": role.permissions_boundary_arn,
        "AttachedPolicies": sorted(role.attached_managed_policies, key=lambda it: it["PolicyArn"]),
        "InstanceProfiles": [it.name for it in role.instance_profile_list],
        "Tags": list(role.tags.values() if isinstance(role.tags, dict) else role.tags),
    }


def _provider_row(provider: Any) -> Json:
    return {
        "Arn": provider.arn,
        "Url": provider.url,
        "ClientIDList": provider.client_id_list,
        "ThumbprintList": provider.thumbprint_list,
        "Tags": provider.tag_list_type,
    }


def inventory(account: str) -> Json:
    # To look would make a backend, and moto searches all of them for each temporary key.
    if account not in iam_backends:
        return {}
    return {
        "Roles": [_role_row(it) for it in backend(account).roles.values()],
        "OidcProviders": [_provider_row(it) for it in backend(account).open_id_providers.values()],
    }
