"""Access entries and their policies, and the grants that EKS itself makes to creators and to the roles of nodes."""

import re
from contextlib import suppress

import yaml

from .. import iam
from ..groups import new_id
from ..region import Region
from ..wire import AwsError, Json
from . import tokens
from .protocol import invalid
from .state import Cluster, Entry, answers, arn_of, bad_request, given, in_use, named, now, page, running_cluster_of

AWS_AUTH = "/api/v1/namespaces/kube-system/configmaps/aws-auth"
PRINCIPAL = re.compile(r"arn:aws:iam::(\d{12}):(role|user|root)(?:/(?:.*/)?([^/]+))?")
RESERVED = ("system:", "eks:", "aws:", "amazon:", "iam:")
POLICIES = (
    "AmazonEKSAdminPolicy",
    "AmazonEKSAdminViewPolicy",
    "AmazonEKSAutoNodePolicy",
    "AmazonEKSClusterAdminPolicy",
    "AmazonEKSEditPolicy",
    "AmazonEKSHybridPolicy",
    "AmazonEKSSecretReaderPolicy",
    "AmazonEKSViewPolicy",
)
BY_HOST, BY_SESSION = "system:node:{{EC2PrivateDNSName}}", "system:node:{{SessionName}}"
#: The username and the groups of each type of entry but STANDARD.
NODE_TYPES = {
    "EC2_LINUX": (BY_HOST, ["system:nodes"]),
    "EC2_WINDOWS": (BY_HOST, ["eks:kube-proxy-windows", "system:nodes"]),
    "FARGATE_LINUX": (BY_SESSION, ["system:node-proxier", "system:nodes"]),
    "EC2": (BY_SESSION, ["system:nodes"]),
    "HYBRID_LINUX": (BY_SESSION, ["system:nodes"]),
    "HYPERPOD_LINUX": (BY_SESSION, ["system:nodes"]),
}


def _parts(principal: str) -> tuple[str, str, str]:
    """The account, the kind and the name."""
    if not (found := PRINCIPAL.fullmatch(principal)):
        raise invalid(f"The principalArn parameter format is not valid: {principal}")
    return found[1], found[2], found[3] or "root"


def _default_username(principal: str) -> str:
    account, kind, name = _parts(principal)
    return f"arn:aws:sts::{account}:assumed-role/{name}/{{{{SessionName}}}}" if kind == "role" else principal


def _add_entry(region: Region, cluster: Cluster, principal: str, entry_type: str) -> Entry:
    account, kind, name = _parts(principal)
    username, groups = NODE_TYPES.get(entry_type, (_default_username(principal), []))
    arn = arn_of(region, "access-entry", cluster.name, kind, account, name, new_id())
    row = {
        "clusterName": cluster.name,
        "principalArn": principal,
        "accessEntryArn": arn,
        "type": entry_type,
        "username": username,
        "kubernetesGroups": groups,
        "createdAt": now(),
        "modifiedAt": now(),
        "tags": {},
    }
    known = iam.principal(region.account, principal)
    cluster.entries[principal] = Entry(arn, row, principal_id=known.id if known else None)
    return cluster.entries[principal]


def _associate(entry: Entry, policy: str, scope: Json) -> Json:
    since = entry.policies.get(policy, {}).get("associatedAt", now())
    scope = {"namespaces": [], **scope}
    entry.policies[policy] = {"policyArn": policy, "accessScope": scope, "associatedAt": since, "modifiedAt": now()}
    return entry.policies[policy]


def ensure_entry(region: Region, cluster: Cluster, principal: str, entry_type: str, policy: str | None = None) -> None:
    if cluster.mode != "CONFIG_MAP" and principal not in cluster.entries:
        entry = _add_entry(region, cluster, principal, entry_type)
        if policy:
            _associate(entry, tokens.POLICY_PREFIX + policy, {"type": "cluster"})


def _node_roles(cluster: Cluster) -> dict[str, str]:
    """Those in use, each with its type of entry."""
    return {it.row["podExecutionRoleArn"]: "FARGATE_LINUX" for it in cluster.profiles.values()} | {
        it.row["nodeRole"]: "EC2_WINDOWS" if it.row["amiType"].startswith("WINDOWS") else "EC2_LINUX"
        for it in cluster.nodegroups.values()
    }


def add_own_entries(region: Region, cluster: Cluster) -> None:
    """For when a cluster first has entries."""
    if cluster.first_admin:
        ensure_entry(region, cluster, cluster.first_admin, "STANDARD", tokens.ADMIN_POLICY)
    for role, entry_type in _node_roles(cluster).items():
        ensure_entry(region, cluster, role, entry_type)


def _map_role(cluster: Cluster, role: str, mapping: Json | None) -> None:
    """Adds the role to aws-auth unless it is there, or with None takes it out, whoever put it there."""
    config, arn = cluster.store.objects.get(AWS_AUTH, {}), tokens.without_path(role)
    data = config.get("data", {})
    # What someone has garbled is left alone.
    with suppress(yaml.YAMLError, AttributeError, TypeError):
        rows = yaml.safe_load(data.get("mapRoles", "")) or []
        others = [it for it in rows if it.get("rolearn") != arn]
        if cluster.mode != "API" and (others == rows) == bool(mapping):
            text = yaml.safe_dump([*others, {"rolearn": arn, **mapping}] if mapping else others)
            cluster.store.put(AWS_AUTH, {**config, "data": {**data, "mapRoles": text}})


def admit_nodes(region: Region, cluster: Cluster, role: str) -> None:
    entry_type = _node_roles(cluster)[role]
    username, groups = NODE_TYPES[entry_type]
    ensure_entry(region, cluster, role, entry_type)
    _map_role(cluster, role, {"username": username, "groups": ["system:bootstrappers", *groups]})


def dismiss_nodes(cluster: Cluster, role: str) -> None:
    """Only node groups and profiles count as users of the role. Other nodes that have it lose their access."""
    if role not in _node_roles(cluster):
        _map_role(cluster, role, None)
        if role in cluster.entries and cluster.entries[role].row["type"] not in ("STANDARD", "EC2"):
            del cluster.entries[role]


def _cluster(region: Region, params: Json) -> Cluster:
    cluster = running_cluster_of(region, params)
    if cluster.mode == "CONFIG_MAP":
        modes = "[API, API_AND_CONFIG_MAP]"
        raise bad_request(f"The cluster's authentication mode must be set to one of {modes} to perform this operation.")
    return cluster


def _entry(region: Region, params: Json) -> Entry:
    return named(_cluster(region, params).entries, params["principalArn"], "access entry")


def _identity(entry_type: str, params: Json) -> Json:
    username, groups = params.get("username", ""), params.get("kubernetesGroups", [])
    if entry_type != "STANDARD":
        if username or groups:
            raise invalid(f"An access entry of type {entry_type} cannot have a username or kubernetesGroups.")
        return {}
    if username.startswith(RESERVED):
        raise invalid(f"The username must not start with any of [{', '.join(RESERVED)}].")
    if "{{SessionName}}" in username and ":" not in username.partition("{{SessionName}}")[0]:
        raise invalid("The username must have a colon before {{SessionName}}.")
    if reserved := [it for it in groups if it.startswith("system:")]:
        raise invalid(f"The kubernetes group name {reserved[0]} is invalid, it cannot start with system:")
    return given(params, "kubernetesGroups") | ({"username": username} if username else {})


@answers("CreateAccessEntry")
def create_entry(region: Region, params: Json) -> Json:
    cluster, principal, entry_type = _cluster(region, params), params["principalArn"], params.get("type", "STANDARD")
    account, kind, _ = _parts(principal)
    if entry_type != "STANDARD" and entry_type not in NODE_TYPES:
        raise invalid(f"type must be one of [STANDARD, {', '.join(NODE_TYPES)}].")
    if entry_type != "STANDARD" and (kind != "role" or account != region.account):
        raise invalid(f"An access entry of type {entry_type} needs a role in the cluster's account.")
    if principal in cluster.entries:
        raise in_use("The specified access entry resource is already in use on this cluster.")
    # Principals of other accounts are taken on trust, so that a test need not make them.
    if account == region.account and kind != "root" and principal != tokens.own_user(account):
        known = iam.principal(account, principal)
        if not known or iam.age(known) < region.habits.seconds.get("role", 0):
            raise invalid("The specified principalArn is invalid: invalid principal.")
    identity, entry = _identity(entry_type, params), _add_entry(region, cluster, principal, entry_type)
    entry.row.update(identity | given(params, "tags"))
    return {"accessEntry": entry.row}


@answers("DescribeAccessEntry")
def describe_entry(region: Region, params: Json) -> Json:
    return {"accessEntry": _entry(region, params).row}


@answers("UpdateAccessEntry")
def update_entry(region: Region, params: Json) -> Json:
    row = _entry(region, params).row
    row.update(_identity(row["type"], params), modifiedAt=now())
    return {"accessEntry": row}


@answers("DeleteAccessEntry")
def delete_entry(region: Region, params: Json) -> Json:
    del _cluster(region, params).entries[_entry(region, params).row["principalArn"]]
    return {}


@answers("ListAccessEntries")
def list_entries(region: Region, params: Json) -> Json:
    entries, policy = _cluster(region, params).entries, params.get("associatedPolicyArn")
    principals = sorted(arn for arn, it in entries.items() if not policy or policy in it.policies)
    return page(region, principals, "accessEntries", params)


@answers("AssociateAccessPolicy")
def associate_policy(region: Region, params: Json) -> Json:
    entry, policy, scope = _entry(region, params), params["policyArn"], params["accessScope"]
    if entry.row["type"] not in ("STANDARD", "EC2"):
        raise invalid(f"An access entry of type {entry.row['type']} cannot have access policies.")
    if policy not in [tokens.POLICY_PREFIX + it for it in POLICIES]:
        raise AwsError("ResourceNotFoundException", f"The specified policyArn could not be found: {policy}")
    if "type" not in scope or (scope["type"] == "namespace") != bool(scope.get("namespaces")):
        raise invalid("An accessScope is of type namespace with namespaces, or of type cluster without.")
    return {**given(params, "clusterName", "principalArn"), "associatedAccessPolicy": _associate(entry, policy, scope)}


@answers("DisassociateAccessPolicy")
def disassociate_policy(region: Region, params: Json) -> Json:
    policies = _entry(region, params).policies
    del policies[named(policies, params["policyArn"], "associated access policy")["policyArn"]]
    return {}


@answers("ListAssociatedAccessPolicies")
def list_policies(region: Region, params: Json) -> Json:
    policies = list(_entry(region, params).policies.values())
    return given(params, "clusterName", "principalArn") | page(region, policies, "associatedAccessPolicies", params)
