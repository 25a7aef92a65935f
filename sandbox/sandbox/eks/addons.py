"""Add-ons. Any version of the right form is taken, though only a few are listed."""

import re
from contextlib import suppress

import yaml

from .. import optimized
from ..groups import new_id
from ..region import Region
from ..wire import Json
from . import bundled, pods, updates
from .protocol import invalid
from .state import (
    Cluster,
    Resource,
    after,
    answers,
    arn_of,
    cluster_of,
    given,
    in_use,
    named,
    now,
    page,
    running_cluster_of,
)

#: Each with its type and the minor version that is listed. That of kube-proxy is the cluster's.
KNOWN = {
    "adot": ("observability", "0.131"),
    "amazon-cloudwatch-observability": ("observability", "4.6"),
    "aws-ebs-csi-driver": ("storage", "1.52"),
    "aws-efs-csi-driver": ("storage", "2.1"),
    "aws-guardduty-agent": ("security", "1.11"),
    "aws-mountpoint-s3-csi-driver": ("storage", "2.1"),
    "cert-manager": ("security", "1.19"),
    "coredns": ("networking", "1.12"),
    "eks-node-monitoring-agent": ("observability", "1.4"),
    "eks-pod-identity-agent": ("security", "1.3"),
    "external-dns": ("networking", "0.19"),
    "kube-proxy": ("networking", ""),
    "kube-state-metrics": ("observability", "2.17"),
    "metrics-server": ("observability", "0.8"),
    "snapshot-controller": ("storage", "8.3"),
    "vpc-cni": ("networking", "1.20"),
}
NO_REPLICAS = {
    "code": "InsufficientNumberOfReplicas",
    "message": "The add-on is unhealthy because no node is available to run its pods.",
    "resourceIds": [],
}


def _listed_versions(name: str, kubernetes: str) -> tuple[str, str]:
    """The newest, and the default."""
    series = KNOWN[name][1] or kubernetes
    return f"v{series}.1-eksbuild.1", f"v{series}.0-eksbuild.1"


def _has_nodes(region: Region, cluster: Cluster) -> bool:
    """Whatever instance has the cluster's tag counts as having joined."""
    tag, tagged = f"kubernetes.io/cluster/{cluster.name}", region.backend().tags
    selectors = (it for profile in cluster.profiles.values() for it in profile.row["selectors"])
    return (
        bool(cluster.row["computeConfig"]["nodePools"] or cluster.store.listed("/api/v1/nodes"))
        or any(it["namespace"] in ("kube-system", "*") for it in selectors)
        or any(id.startswith("i-") and tag in tags and id not in region.died for id, tags in tagged.items())
    )


def describe(region: Region, cluster: Cluster, addon: Resource) -> Json:
    owned = [it.arn for it in pods.owned_by(cluster, addon)]
    row = {**addon.row, "status": addon.status(region), "podIdentityAssociations": owned or None}
    if row["addonName"] == "coredns" and row["status"] == "ACTIVE" and not _has_nodes(region, cluster):
        row.update(status="DEGRADED", health={"issues": [NO_REPLICAS]})
    return row


def _is_mapping(text: str) -> bool:
    with suppress(yaml.YAMLError):
        return isinstance(yaml.safe_load(text.expandtabs()) or {}, dict)
    return False


def _accepted(region: Region, cluster: Cluster, params: Json, addon: Resource | None) -> Json:
    """What a request leaves out stays, and an empty configuration clears. Without a role it uses the nodes'."""
    if not re.fullmatch(r"v\d+\.\d+\.\d+-eksbuild\.\d+", params.get("addonVersion", "v1.0.0-eksbuild.1")):
        raise invalid("Addon version specified is not supported")
    if not re.fullmatch(r"arn:aws:iam::\d+:role/.+", params.get("serviceAccountRoleArn", "arn:aws:iam::0:role/none")):
        raise invalid("serviceAccountRoleArn is not the ARN of a role.")
    if not _is_mapping(params.get("configurationValues", "")):
        raise invalid("ConfigurationValue provided in request is not supported: it is no JSON or YAML object.")
    for wanted in params.get("podIdentityAssociations", []):
        pods.check_new(region, cluster, {"namespace": "kube-system", **wanted}, addon)
    settings = given(params, "addonVersion", "serviceAccountRoleArn", "configurationValues")
    return {"serviceAccountRoleArn": None} | {key: value or None for key, value in settings.items()}


def _set_associations(region: Region, cluster: Cluster, addon: Resource, wanted: list[Json]) -> None:
    for association in pods.owned_by(cluster, addon):
        del cluster.associations[association.row["associationId"]]
    for it in wanted:
        pods.add(region, cluster, {"namespace": "kube-system", **it}).row["ownerArn"] = addon.arn


def _addon(region: Region, params: Json) -> tuple[Cluster, Resource]:
    cluster = cluster_of(region, params)
    return cluster, named(cluster.addons, params["addonName"], "addon")


@answers("CreateAddon")
def create_addon(region: Region, params: Json) -> Json:
    cluster, name = running_cluster_of(region, params), params["addonName"]
    if name not in KNOWN:
        raise invalid(f"Addon {name} specified is not supported in {cluster.row['version']} kubernetes version")
    if name in cluster.addons:
        raise in_use("Addon already exists.")
    row = {
        "addonName": name,
        "clusterName": cluster.name,
        "addonVersion": _listed_versions(name, cluster.row["version"])[1],
        **_accepted(region, cluster, params, None),
        "addonArn": arn_of(region, "addon", cluster.name, name, new_id()),
        "namespaceConfig": {"namespace": "kube-system", **params.get("namespaceConfig", {})},
        "status": "CREATING",
        "health": {"issues": []},
        "createdAt": now(),
        "modifiedAt": now(),
        "tags": params.get("tags", {}),
    }
    addon = cluster.addons[name] = Resource(row["addonArn"], row)
    _set_associations(region, cluster, addon, params.get("podIdentityAssociations", []))

    def finish() -> None:
        if not addon.is_deleting:
            row["status"] = "ACTIVE"
            bundled.install(cluster.store, name)

    after(region, "addon", finish)
    return {"addon": describe(region, cluster, addon)}


@answers("DescribeAddon")
def describe_addon(region: Region, params: Json) -> Json:
    return {"addon": describe(region, *_addon(region, params))}


@answers("ListAddons")
def list_addons(region: Region, params: Json) -> Json:
    return page(region, sorted(cluster_of(region, params).addons), "addons", params)


@answers("UpdateAddon")
def update_addon(region: Region, params: Json) -> Json:
    cluster, addon = _addon(region, params)
    updates.check_idle(addon)
    wanted = _accepted(region, cluster, params, addon)

    def apply() -> None:
        addon.row.update(wanted)
        if "podIdentityAssociations" in params:
            _set_associations(region, cluster, addon, params["podIdentityAssociations"])

    asked = given(params, *wanted, "resolveConflicts", "podIdentityAssociations")
    changes = {key[0].upper() + key[1:]: value for key, value in asked.items()}
    return updates.start(region, addon, "AddonUpdate", changes, apply, "addon")


@answers("DeleteAddon")
def delete_addon(region: Region, params: Json) -> Json:
    cluster, addon = _addon(region, params)

    def remove() -> None:
        del cluster.addons[params["addonName"]]
        _set_associations(region, cluster, addon, [])
        if not params.get("preserve"):
            bundled.remove(cluster.store, params["addonName"])

    if not addon.is_deleting:
        addon.row.update(status="DELETING", modifiedAt=now())
        after(region, "addon", remove)
    return {"addon": describe(region, cluster, addon)}


def _offer(name: str, kubernetes_versions: list[str]) -> Json:
    fits: dict[str, list[Json]] = {}
    for kubernetes in kubernetes_versions:
        for version, is_default in zip(_listed_versions(name, kubernetes), (False, True), strict=True):
            fit = {"clusterVersion": kubernetes, "platformVersions": ["*"], "defaultVersion": is_default}
            fits.setdefault(version, []).append(fit)
    versions = [
        {"addonVersion": key, "architecture": ["amd64", "arm64"], "compatibilities": it} for key, it in fits.items()
    ]
    return {"addonName": name, "type": KNOWN[name][0], "owner": "aws", "publisher": "eks", "addonVersions": versions}


@answers("DescribeAddonVersions")
def describe_versions(region: Region, params: Json) -> Json:
    versions = [f"1.{it}" for it in reversed(optimized.MINORS) if params.get("kubernetesVersion") in (None, f"1.{it}")]
    offers = [_offer(name, versions) for name in KNOWN if versions and params.get("addonName") in (None, name)]
    for key in ("type", "owner", "publisher"):
        offers = [it for it in offers if it[key] in params.get(f"{key}s", [it[key]])]
    return page(region, offers, "addons", params)
