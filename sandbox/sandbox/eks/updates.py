"""Updates of clusters, node groups and add-ons: one at a time for each, and in effect only when they end."""

import json
import time
from collections.abc import Callable

from ..groups import new_id
from ..region import Region
from ..wire import AwsError, Json
from .state import Resource, after, answers, cluster_of, in_use, named, now, page

#: The delays of the updates that `failing_updates` strikes.
FALLIBLE = ("cluster_update", "node_group_update")


def check_idle(resource: Resource) -> None:
    if resource.updating_since is not None:
        raise in_use(f"{resource.arn} currently has update {next(reversed(resource.updates))} in progress.")
    if resource.row["status"] != "ACTIVE":
        raise in_use(f"{resource.arn} cannot be updated while it is {resource.row['status']}.")


def start(
    region: Region,
    resource: Resource,
    kind: str,
    changes: Json,
    apply: Callable[[], object],
    delay: str = "cluster_update",
    work: Callable[[], bool] = lambda: True,
) -> Json:
    """After the delay, `work` is called until it is done or raises the error that fails the update."""
    params = [{"type": key, "value": it if isinstance(it, str) else json.dumps(it)} for key, it in changes.items()]
    row: Json = {
        "id": new_id(),
        "status": "InProgress",
        "type": kind,
        "params": params,
        "createdAt": now(),
        "errors": [],
    }
    resource.updates[row["id"]], resource.updating_since = row, time.monotonic()
    is_doomed = delay in FALLIBLE and region.habits.failing_updates > 0
    region.habits.failing_updates -= is_doomed

    def is_over() -> bool:
        try:
            if is_doomed:
                raise AwsError("Unknown", "The sandbox was told to fail this update.")
            return resource.is_deleting or work()
        except AwsError as error:
            row["errors"] = [{"errorCode": error.code, "errorMessage": error.message, "resourceIds": []}]
            return True

    def end() -> None:
        resource.updating_since = None
        row["status"] = "Failed" if row["errors"] else "Cancelled" if resource.is_deleting else "Successful"
        if row["status"] == "Successful":
            apply()
            if "modifiedAt" in resource.row:
                resource.row["modifiedAt"] = now()

    after(region, delay, end, is_over)
    return {"update": row}


def _updates(region: Region, params: Json) -> dict[str, Json]:
    cluster = cluster_of(region, params)
    if "nodegroupName" in params:
        return named(cluster.nodegroups, params["nodegroupName"], "node group").updates
    if "addonName" in params:
        return named(cluster.addons, params["addonName"], "addon").updates
    return cluster.updates


@answers("DescribeUpdate")
def describe_update(region: Region, params: Json) -> Json:
    return {"update": named(_updates(region, params), params["updateId"], "update")}


@answers("ListUpdates")
def list_updates(region: Region, params: Json) -> Json:
    # AWS promises no order.
    return page(region, sorted(_updates(region, params)), "updateIds", params)
