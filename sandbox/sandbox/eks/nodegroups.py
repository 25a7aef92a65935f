"""The calls that create, change, describe and delete managed node groups."""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from ..groups import groups_of, new_id
from ..recording import reproducible
from ..region import Region
from ..wire import AwsError, Json
from . import access, fleets, networking, sources, updates
from .protocol import invalid
from .sources import Source
from .state import (
    Cluster,
    Nodegroup,
    after,
    answers,
    arn_of,
    check_role,
    cluster_of,
    given,
    in_use,
    minor,
    named,
    now,
    page,
    running_cluster_of,
)

DEFAULT_SIZES = {"minSize": 1, "maxSize": 2, "desiredSize": 2}
MOST_UNAVAILABLE = 100
MOST_TAINTS = 50


def _issue(nodegroup: Nodegroup, code: str, message: str) -> Json:
    return {"issues": [{"code": code, "message": message, "resourceIds": [nodegroup.group_name]}]}


def _health(region: Region, nodegroup: Nodegroup) -> Json | None:
    """What makes an active one DEGRADED."""
    if not fleets.group_of(region, nodegroup):
        return _issue(nodegroup, "AutoScalingGroupNotFound", "The Auto Scaling group was not found.")
    if nodegroup.row["nodegroupName"] in region.habits.degraded_node_groups:
        return _issue(nodegroup, "AsgInstanceLaunchFailures", "Could not launch On-Demand Instances.")
    return None


def describe(region: Region, nodegroup: Nodegroup) -> Json:
    row = {**nodegroup.row, "status": nodegroup.status(region), "scalingConfig": fleets.sizes(region, nodegroup)}
    if nodegroup.row["status"] == "ACTIVE" and (health := _health(region, nodegroup)):
        row.update(health=health, status="DEGRADED" if row["status"] == "ACTIVE" else row["status"])
    return {**row, "taints": row["taints"] or None}


def _nodegroup(region: Region, params: Json) -> Nodegroup:
    return named(cluster_of(region, params).nodegroups, params["nodegroupName"], "node group")


def _check_sizes(sizes: Json) -> None:
    least, most, desired = (sizes[key] for key in fleets.SIZES)
    if least > desired:
        raise invalid(f"Minimum capacity {least} can't be greater than desired size {desired}")
    if desired > most:
        raise invalid(f"Desired capacity {desired} can't be greater than max size {most}")


def _update_config(before: Json, wanted: Json) -> Json:
    limits = given(wanted, "maxUnavailable", "maxUnavailablePercentage")
    if len(limits) > 1:
        raise invalid("Only one of maxUnavailable and maxUnavailablePercentage can be specified.")
    if limits.get("maxUnavailable", 1) > MOST_UNAVAILABLE:
        raise invalid(f"maxUnavailable must be at most {MOST_UNAVAILABLE}.")
    return (given(before, "updateStrategy") if limits else before) | wanted


def _taints(taints: list[Json]) -> dict[tuple[str, str], Json]:
    """By key and effect, which is what tells them apart. An empty value does not read back."""
    if not all(it.get("key") and it.get("effect") for it in taints):
        raise invalid("A taint needs a key and an effect.")
    if len(taints) > MOST_TAINTS:
        raise invalid(f"A node group may have at most {MOST_TAINTS} taints.")
    return {(it["key"], it["effect"]): {**it, "value": it.get("value") or None} for it in taints}


def _check_remote_access(region: Region, cluster: Cluster, wanted: Json) -> None:
    if wanted.get("ec2SshKey") not in region.backend().key_pairs:
        raise invalid(f"KeyPair {wanted.get('ec2SshKey')} of remoteAccess not found")
    networking.check_groups(region, wanted.get("sourceSecurityGroups", []), cluster.network["vpcId"])


def _first_row(region: Region, cluster: Cluster, params: Json, source: Source) -> Json:
    defaults: Json = {}
    if "launchTemplate" not in params:
        disk = 50 if source.fields["amiType"].startswith("WINDOWS") else 20
        defaults = {"diskSize": disk, "instanceTypes": params.get("instanceTypes") or [fleets.DEFAULT_TYPE]}
    elif key := next((it for it in ("diskSize", "remoteAccess") if it in params), None):
        raise invalid(f"{key} must be specified within the launch template.")
    if "remoteAccess" in params:
        _check_remote_access(region, cluster, params["remoteAccess"])
    sizes = DEFAULT_SIZES | params.get("scalingConfig", {})
    _check_sizes(sizes)
    sources.check_types(region, params, source)
    return {
        "instanceTypes": params.get("instanceTypes") or None,
        "capacityType": "ON_DEMAND",
        "labels": {},
        "tags": {},
        **defaults,
        **given(params, "clusterName", "nodegroupName", "nodeRole", "subnets", "capacityType", "labels", "tags"),
        **given(params, "diskSize", "remoteAccess", "nodeRepairConfig"),
        **source.fields,
        "scalingConfig": sizes,
        "taints": list(_taints(params.get("taints", [])).values()),
        "updateConfig": _update_config({"maxUnavailable": 1}, params.get("updateConfig", {})),
        "status": "CREATING",
        "health": {"issues": []},
        "createdAt": now(),
        "modifiedAt": now(),
    }


def _build(region: Region, cluster: Cluster, nodegroup: Nodegroup, source: Source) -> AwsError | None:
    """Returns what is to fail the creation."""
    try:
        sources.check_user_data(source)
        for subnet in map(region.get, nodegroup.row["subnets"]):
            if not subnet["MapPublicIpOnLaunch"] and networking.is_public(region, subnet):
                message = f"The public subnet {subnet['SubnetId']} does not assign public IP addresses."
                return AwsError("Ec2SubnetInvalidConfiguration", message)
        fleets.create(region, cluster, nodegroup, source.data, source.image)
    except AwsError as error:
        return AwsError("Ec2LaunchTemplateInvalidConfiguration", error.message)
    if region.habits.failing_node_groups > 0:
        region.habits.failing_node_groups -= 1
        return AwsError("NodeCreationFailure", "Instances failed to join the kubernetes cluster")
    return None


def _await_nodes(region: Region, nodegroup: Nodegroup, failure: AwsError | None) -> None:
    since = time.monotonic()

    def is_over() -> bool:
        nonlocal failure
        try:
            return nodegroup.is_deleting or failure is not None or fleets.is_steady(region, nodegroup, since)
        except AwsError as error:
            failure = error
            return True

    def end() -> None:
        if nodegroup.is_deleting:
            return
        nodegroup.row.update(status="CREATE_FAILED" if failure else "ACTIVE", modifiedAt=now())
        if failure:
            nodegroup.row["health"] = _issue(nodegroup, failure.code, failure.message)
        if fleets.group_of(region, nodegroup):
            nodegroup.row["resources"] = {
                "autoScalingGroups": [{"name": nodegroup.group_name}],
                "remoteAccessSecurityGroup": nodegroup.remote_access_group,
            }

    after(region, "node_group", end, is_over)


@answers("CreateNodegroup")
def create_nodegroup(region: Region, params: Json) -> Json:
    cluster, name = running_cluster_of(region, params), params["nodegroupName"]
    if name in cluster.nodegroups:
        raise in_use(f"NodeGroup already exists with name {name} and cluster name {cluster.name}")
    if not re.fullmatch(r"[0-9A-Za-z][\w-]{0,62}", name, re.ASCII):
        raise invalid("nodegroupName must be at most 63 letters, digits, hyphens and underscores.")
    check_role(region, params["nodeRole"], "ec2")
    networking.subnets(region, params["subnets"], cluster.network["vpcId"])
    source = sources.accepted(region, params, cluster.row["version"], params.get("launchTemplate"))
    if params.get("version", cluster.row["version"]) != cluster.row["version"]:
        raise invalid(f"The version of a new node group must be the cluster's, {cluster.row['version']}.")
    row = _first_row(region, cluster, params, source)
    with reproducible(region, f"node group {cluster.name} {name}"):
        id = new_id()
        row["nodegroupArn"] = arn_of(region, "nodegroup", cluster.name, name, id)
        nodegroup = Nodegroup(row["nodegroupArn"], row, own_name=f"eks-{id}", group_name=f"eks-{name}-{id}")
        failure = _build(region, cluster, nodegroup, source)
    cluster.nodegroups[name] = nodegroup
    access.admit_nodes(region, cluster, row["nodeRole"])
    _await_nodes(region, nodegroup, failure)
    return {"nodegroup": describe(region, nodegroup)}


@answers("DescribeNodegroup")
def describe_nodegroup(region: Region, params: Json) -> Json:
    return {"nodegroup": describe(region, _nodegroup(region, params))}


@answers("ListNodegroups")
def list_nodegroups(region: Region, params: Json) -> Json:
    return page(region, sorted(cluster_of(region, params).nodegroups), "nodegroups", params)


def _labels_after(before: Json, wanted: Json) -> Json:
    added, removed = wanted.get("addOrUpdateLabels", {}), wanted.get("removeLabels", [])
    if added.keys() & set(removed):
        raise invalid("A label cannot be both added and removed.")
    return {key: value for key, value in before.items() if key not in removed} | added


def _taints_after(before: list[Json], wanted: Json) -> list[Json]:
    added, removed = _taints(wanted.get("addOrUpdateTaints", [])), _taints(wanted.get("removeTaints", []))
    if added.keys() & removed.keys():
        raise invalid("A taint with the same key and effect cannot be both added and removed.")
    return [it for key, it in (_taints(before) | added).items() if key not in removed]


@answers("UpdateNodegroupConfig")
def update_config(region: Region, params: Json) -> Json:
    nodegroup = _nodegroup(region, params)
    row, sizes = nodegroup.row, params.get("scalingConfig", {})
    updates.check_idle(nodegroup)
    if not any(given(params, "labels", "taints", "scalingConfig", "updateConfig", "nodeRepairConfig").values()):
        raise invalid("The request specifies nothing to update.")
    _check_sizes(fleets.sizes(region, nodegroup) | sizes)
    wanted = {
        "labels": _labels_after(row["labels"], params.get("labels", {})),
        "taints": _taints_after(row["taints"], params.get("taints", {})),
        "updateConfig": _update_config(row["updateConfig"], params.get("updateConfig", {})),
        **given(params, "nodeRepairConfig"),
    }
    names = {
        "addOrUpdateLabels": "LabelsToAdd",
        "removeLabels": "LabelsToRemove",
        "addOrUpdateTaints": "TaintsToAdd",
        "removeTaints": "TaintsToRemove",
        "enabled": "NodeRepairEnabled",
    }
    parts = given(params, "labels", "taints", "scalingConfig", "updateConfig").values()
    flat = {
        key: it for part in (*parts, given(params.get("nodeRepairConfig", {}), "enabled")) for key, it in part.items()
    }
    changes = {names.get(key, key[0].upper() + key[1:]): value for key, value in flat.items()}

    def resize() -> bool:
        try:
            fleets.resize(region, nodegroup, sizes)
        except AwsError as error:
            raise AwsError("Unknown", error.message) from error
        return True

    def apply() -> None:
        row.update(wanted, scalingConfig=fleets.sizes(region, nodegroup))

    return updates.start(region, nodegroup, "ConfigUpdate", changes, apply, "node_group_update", resize)


def _next_source(region: Region, cluster: Cluster, row: Json, params: Json) -> Source:
    before, wanted = row.get("launchTemplate"), params.get("launchTemplate")
    if wanted and not before:
        raise invalid("A node group that was created without a launch template cannot be updated with one.")
    if row["amiType"] == "CUSTOM" and not wanted:
        raise invalid("Launch template details can't be null for Custom ami type node group")
    version = params.get("version", cluster.row["version"])
    if version not in [f"1.{it}" for it in range(minor(row["version"]), minor(cluster.row["version"]) + 1)]:
        raise invalid(f"The version must be between the node group's, {row['version']}, and the cluster's.")
    kept = given(before, "id", "version") if before else None
    source = sources.accepted(region, {**params, "amiType": row["amiType"]}, version, wanted or kept)
    if before and source.fields["launchTemplate"]["id"] != before["id"]:
        raise invalid("The launch template must be the one that the node group was created with.")
    is_dated = row["amiType"].startswith("AL2") and version == row["version"]
    if is_dated and source.fields["releaseVersion"][-8:] < row["releaseVersion"][-8:]:
        raise invalid(f"A node group cannot go back to a release before {row['releaseVersion']}.")
    sources.check_types(region, row, source)
    return source


def _rolling(region: Region, cluster: Cluster, nodegroup: Nodegroup, source: Source) -> Callable[[], bool]:
    """The work of a version update. If it fails, later launches are as they were before."""
    group = fleets.group_of(region, nodegroup)
    before = group.settings["MixedInstancesPolicy"] if group else None
    is_same = all(nodegroup.row.get(key) == source.fields.get(key) for key in ("launchTemplate", "releaseVersion"))
    since: float | None = None

    def work() -> bool:
        nonlocal since
        try:
            if since is None:
                since = time.monotonic()
                sources.check_user_data(source)
                if not is_same:
                    fleets.switch(region, cluster, nodegroup, source.data, source.image)
            return fleets.replace_outdated(region, nodegroup, since)
        except AwsError as error:
            if before:
                with suppress(KeyError):
                    groups_of(region)[nodegroup.group_name].settings["MixedInstancesPolicy"] = before
            raise AwsError("NodeCreationFailure", error.message) from error

    return work


@answers("UpdateNodegroupVersion")
def update_version(region: Region, params: Json) -> Json:
    cluster, nodegroup = cluster_of(region, params), _nodegroup(region, params)
    updates.check_idle(nodegroup)
    source = _next_source(region, cluster, nodegroup.row, params)
    changes = {"Version": source.fields["version"], "ReleaseVersion": source.fields["releaseVersion"]}
    if template := source.fields.get("launchTemplate"):
        changes.update(LaunchTemplateName=template["name"], LaunchTemplateVersion=template["version"])

    def apply() -> None:
        nodegroup.row.update(source.fields)

    work = _rolling(region, cluster, nodegroup, source)
    return updates.start(region, nodegroup, "VersionUpdate", changes, apply, "node_group_update", work)


@answers("DeleteNodegroup")
def delete_nodegroup(region: Region, params: Json) -> Json:
    cluster, nodegroup = cluster_of(region, params), _nodegroup(region, params)

    def remove() -> None:
        fleets.clear(region, nodegroup)
        del cluster.nodegroups[params["nodegroupName"]]
        access.dismiss_nodes(cluster, nodegroup.row["nodeRole"])

    if not nodegroup.is_deleting:
        nodegroup.row.update(status="DELETING", scalingConfig=fleets.sizes(region, nodegroup), modifiedAt=now())
        fleets.drain(region, nodegroup)
        after(region, "node_group_deletion", remove, lambda: nodegroup.group_name not in groups_of(region))
    return {"nodegroup": describe(region, nodegroup)}
