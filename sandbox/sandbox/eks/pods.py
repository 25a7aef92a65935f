"""Pod Identity associations."""

import re

from ..groups import new_id
from ..region import Region
from ..wire import Json
from .protocol import invalid
from .state import (
    Cluster,
    Resource,
    answers,
    arn_of,
    bad_request,
    check_role,
    cluster_of,
    given,
    in_use,
    named,
    now,
    page,
    running_cluster_of,
)

SETTINGS = ("roleArn", "disableSessionTags", "targetRoleArn", "policy")
SUMMARY = ("clusterName", "namespace", "serviceAccount", "associationArn", "associationId", "ownerArn")


def owned_by(cluster: Cluster, addon: Resource) -> list[Resource]:
    return [it for it in cluster.associations.values() if it.row.get("ownerArn") == addon.arn]


def _check_settings(region: Region, settings: Json) -> None:
    for action in ("sts:AssumeRole", "sts:TagSession"):
        check_role(region, settings["roleArn"], "pods.eks", action)
    if settings.get("policy") and not settings.get("disableSessionTags"):
        raise invalid("disableSessionTags must be true when a policy is specified.")


def check_new(region: Region, cluster: Cluster, wanted: Json, owner: Resource | None = None) -> None:
    """Those that `owner` has are about to be replaced, so they do not clash."""
    subject = given(wanted, "namespace", "serviceAccount")
    if not all(re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", it) for it in subject.values()):
        raise invalid("The namespace and the serviceAccount must be valid Kubernetes names.")
    for id, other in cluster.associations.items():
        if given(other.row, *subject) == subject and not (owner and other in owned_by(cluster, owner)):
            raise in_use(f"Association already exists: {id}")
    _check_settings(region, wanted)


def _set(region: Region, row: Json, params: Json) -> None:
    row.update({key: None if it == "" else it for key, it in given(params, *SETTINGS).items()}, modifiedAt=now())
    parts = (region.name, region.account, row["clusterName"], row["namespace"], row["serviceAccount"])
    row["externalId"] = "/".join(parts) if row.get("targetRoleArn") else None


def add(region: Region, cluster: Cluster, params: Json) -> Resource:
    id = f"a-{new_id().replace('-', '')[:17]}"
    row = {
        **given(params, "namespace", "serviceAccount"),
        "clusterName": cluster.name,
        "associationId": id,
        "associationArn": arn_of(region, "podidentityassociation", cluster.name, id),
        "disableSessionTags": False,
        "createdAt": now(),
        "tags": params.get("tags", {}),
    }
    _set(region, row, params)
    cluster.associations[id] = Resource(row["associationArn"], row)
    return cluster.associations[id]


def _row(region: Region, params: Json) -> Json:
    return named(cluster_of(region, params).associations, params["associationId"], "association").row


def _row_to_change(region: Region, params: Json) -> Json:
    row = _row(region, params)
    if row.get("ownerArn"):
        raise bad_request(f"The association belongs to {row['ownerArn']}, and changes only with it.")
    return row


@answers("CreatePodIdentityAssociation")
def create_association(region: Region, params: Json) -> Json:
    cluster = running_cluster_of(region, params)
    check_new(region, cluster, params)
    return {"association": add(region, cluster, params).row}


@answers("DescribePodIdentityAssociation")
def describe_association(region: Region, params: Json) -> Json:
    return {"association": _row(region, params)}


@answers("ListPodIdentityAssociations")
def list_associations(region: Region, params: Json) -> Json:
    wanted, associations = given(params, "namespace", "serviceAccount"), cluster_of(region, params).associations
    rows = [given(it.row, *SUMMARY) for it in associations.values() if given(it.row, *wanted) == wanted]
    return page(region, rows, "associations", params)


@answers("UpdatePodIdentityAssociation")
def update_association(region: Region, params: Json) -> Json:
    row = _row_to_change(region, params)
    if not given(params, *SETTINGS):
        raise invalid("The request specifies nothing to update.")
    _check_settings(region, row | params)
    _set(region, row, params)
    return {"association": row}


@answers("DeletePodIdentityAssociation")
def delete_association(region: Region, params: Json) -> Json:
    row = _row_to_change(region, params)
    del cluster_of(region, params).associations[row["associationId"]]
    return {"association": row}
