"""Fargate profiles, of which a cluster creates or deletes one at a time."""

from ..groups import new_id
from ..region import Region
from ..wire import Json
from . import access, networking
from .protocol import invalid
from .state import (
    Cluster,
    Resource,
    after,
    answers,
    arn_of,
    check_role,
    cluster_of,
    given,
    in_use,
    named,
    now,
    page,
    running_cluster_of,
)

MOST_SELECTORS = 5
MOST_LABELS = 5


def _check_none_changing(cluster: Cluster) -> None:
    for name, profile in cluster.profiles.items():
        if profile.row["status"] != "ACTIVE":
            raise in_use(
                f"Cluster {cluster.name} currently has Fargate profile {name} in status {profile.row['status']}"
            )


def _private_subnets(region: Region, cluster: Cluster, ids: list[str]) -> list[str]:
    rows = networking.subnets(region, ids or cluster.network["subnetIds"], cluster.network["vpcId"])
    public = [it["SubnetId"] for it in rows if networking.is_public(region, it)]
    if public and (ids or len(public) == len(rows)):
        raise invalid(f"Subnet {public[0]} provided in Fargate Profile is not a private subnet")
    return [it["SubnetId"] for it in rows if it["SubnetId"] not in public]


@answers("CreateFargateProfile")
def create_profile(region: Region, params: Json) -> Json:
    cluster, name = running_cluster_of(region, params), params["fargateProfileName"]
    selectors = params.get("selectors", [])
    if name in cluster.profiles:
        raise in_use(f"A Fargate Profile already exists with name {name} in this cluster.")
    _check_none_changing(cluster)
    if not 1 <= len(selectors) <= MOST_SELECTORS:
        raise invalid(f"A Fargate profile needs between 1 and {MOST_SELECTORS} selectors.")
    if not all(it.get("namespace") and len(it.get("labels", {})) <= MOST_LABELS for it in selectors):
        raise invalid(f"A selector needs a namespace, and may have at most {MOST_LABELS} labels.")
    check_role(region, params["podExecutionRoleArn"], "eks-fargate-pods")
    row = {
        "tags": {},
        **given(params, "clusterName", "fargateProfileName", "podExecutionRoleArn", "selectors", "tags"),
        "subnets": _private_subnets(region, cluster, params.get("subnets", [])),
        "fargateProfileArn": arn_of(region, "fargateprofile", cluster.name, name, new_id()),
        "status": "CREATING",
        "health": {"issues": []},
        "createdAt": now(),
    }
    cluster.profiles[name] = Resource(row["fargateProfileArn"], row)
    access.admit_nodes(region, cluster, row["podExecutionRoleArn"])
    after(region, "fargate", lambda: row.update(status="ACTIVE"))
    return {"fargateProfile": row}


def _profile(region: Region, params: Json) -> Resource:
    return named(cluster_of(region, params).profiles, params["fargateProfileName"], "Fargate Profile")


@answers("DescribeFargateProfile")
def describe_profile(region: Region, params: Json) -> Json:
    return {"fargateProfile": _profile(region, params).row}


@answers("ListFargateProfiles")
def list_profiles(region: Region, params: Json) -> Json:
    return page(region, sorted(cluster_of(region, params).profiles), "fargateProfileNames", params)


@answers("DeleteFargateProfile")
def delete_profile(region: Region, params: Json) -> Json:
    cluster, profile = cluster_of(region, params), _profile(region, params)

    def remove() -> None:
        del cluster.profiles[params["fargateProfileName"]]
        access.dismiss_nodes(cluster, profile.row["podExecutionRoleArn"])

    if not profile.is_deleting:
        _check_none_changing(cluster)
        profile.row["status"] = "DELETING"
        after(region, "fargate", remove)
    return {"fargateProfile": profile.row}
