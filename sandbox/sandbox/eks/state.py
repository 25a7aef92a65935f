"""What EKS keeps about a cluster, how time moves it on, and what all of its calls share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .. import iam, scaling
from ..groups import has_passed
from ..region import Handler, Region, handles
from ..wire import AwsError, Json
from . import protocol
from .objects import Store
from .protocol import invalid

MOST_RESULTS = 100
Kept = TypeVar("Kept")


@dataclass(eq=False)
class Resource:
    arn: str
    #: Its description, but for what depends on the time or on other resources.
    row: Json
    #: By ID, oldest first.
    updates: dict[str, Json] = field(default_factory=dict)
    #: When the update began that is under way.
    updating_since: float | None = None

    @property
    def is_deleting(self) -> bool:
        return self.row.get("status") == "DELETING"

    def status(self, region: Region) -> str:
        is_shown = self.updating_since is not None and has_passed(region, self.updating_since, "update_shows")
        return "UPDATING" if is_shown and not self.is_deleting else self.row["status"]


@dataclass(eq=False)
class Entry(Resource):
    policies: dict[str, Json] = field(default_factory=dict)
    #: IAM's own ID of the principal, which another of the same name does not share.
    principal_id: str | None = None


@dataclass(eq=False)
class Nodegroup(Resource):
    #: The name of both the launch template and the instance profile that EKS makes for it.
    own_name: str = ""
    group_name: str = ""
    remote_access_group: str | None = None


@dataclass(eq=False)
class Cluster(Resource):
    #: As in the issuer's URL.
    id: str = ""
    #: The creator's ARN, if it is to be an administrator.
    first_admin: str | None = None
    #: Where an upgrade came from, and a rollback may go.
    previous_version: str | None = None
    security_group: str = ""
    interfaces: list[str] = field(default_factory=list)
    nodegroups: dict[str, Nodegroup] = field(default_factory=dict)
    profiles: dict[str, Resource] = field(default_factory=dict)
    addons: dict[str, Resource] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    providers: dict[str, Resource] = field(default_factory=dict)
    associations: dict[str, Resource] = field(default_factory=dict)
    store: Store = field(default_factory=Store)
    #: The stand-in for its API server, once someone has been told where that is.
    door: Any = None

    @property
    def name(self) -> str:
        return self.row["name"]

    @property
    def mode(self) -> str:
        return self.row["accessConfig"]["authenticationMode"]

    @property
    def network(self) -> Json:
        return self.row["resourcesVpcConfig"]


@dataclass(eq=False)
class Step:
    is_due: Callable[[], bool]
    action: Callable[[], object]


def clusters_of(region: Region) -> dict[str, Cluster]:
    return region.notes["eks clusters"]


def after(region: Region, delay: str, action: Callable[[], object], once: Callable[[], bool] = lambda: True) -> None:
    """Does `action` when the delay has passed and `once` holds, which is not asked before."""
    since = time.monotonic()
    step = Step(lambda: has_passed(region, since, delay) and once(), action)
    region.notes["eks"].setdefault("steps", []).append(step)


def advance(region: Region) -> None:
    """Does all that is due. Whatever is at rest has no step, and costs nothing."""
    steps = region.notes["eks"].get("steps")
    while steps and (due := next((it for it in steps if it.is_due()), None)):
        steps.remove(due)
        due.action()
        scaling.advance(region)


def in_use(message: str) -> AwsError:
    return AwsError("ResourceInUseException", message)


def bad_request(message: str) -> AwsError:
    return AwsError("InvalidRequestException", message)


def named(resources: Mapping[str, Kept], name: str, kind: str) -> Kept:
    if name not in resources:
        raise AwsError("ResourceNotFoundException", f"No {kind} found for name: {name}.")
    return resources[name]


def cluster_of(region: Region, params: Json) -> Cluster:
    return named(clusters_of(region), params.get("clusterName") or params["name"], "cluster")


def running_cluster_of(region: Region, params: Json) -> Cluster:
    cluster = cluster_of(region, params)
    if cluster.row["status"] != "ACTIVE":
        raise bad_request(f"Cluster '{cluster.name}' is not in ACTIVE status.")
    return cluster


def arn_of(region: Region, *parts: str) -> str:
    return f"arn:aws:eks:{region.name}:{region.account}:{'/'.join(parts)}"


def minor(version: str) -> int:
    return int(version.split(".")[1])


def now() -> float:
    return round(time.time(), 3)


def given(params: Json, *keys: str) -> Json:
    return {key: params[key] for key in keys if key in params}


def check_role(region: Region, arn: str, service: str, action: str = "sts:AssumeRole") -> None:
    """EKS cannot tell a role that IAM has yet to spread from one that is missing."""
    role = iam.principal(region.account, arn) if ":role/" in arn else None
    if not role or iam.age(role) < region.habits.seconds.get("role", 0) or not iam.trusts(role, service, action):
        reason = "because it does not exist or the trusted entity is not correct"
        raise invalid(f"Role with arn: {arn}, could not be assumed {reason} ({service}.amazonaws.com, {action}).")


def page(region: Region, items: list[Any], key: str, params: Json) -> Json:
    if not params.get("nextToken", "0").isdecimal():
        raise invalid("The nextToken is not valid.")
    start = int(params.get("nextToken", 0))
    end = start + min(params.get("maxResults", MOST_RESULTS), region.habits.page_size)
    return {key: items[start:end], "nextToken": str(end) if end < len(items) else None}


def _once_per_token(region: Region, operation: str, handler: Handler, params: Json) -> Json:
    token = params.pop("clientRequestToken", None)
    if not token:
        return handler(region, params)
    # The model does not say so.
    if not 33 <= len(token) <= 126:
        raise invalid("The client request token parameter must be between 33 and 126 characters.")
    key, seen = f"{operation} {params.get('clusterName') or params['name']} {token}", region.notes["eks tokens"]
    if key not in seen:
        first_params, result = protocol.without_nulls(params), handler(region, params)
        # An update is replayed as it now stands, and all else as it first was.
        seen[key] = (first_params, result if "update" in result else protocol.without_nulls(result))
    elif seen[key][0] != params:
        raise invalid("The clientRequestToken was already used with other parameters.")
    return seen[key][1]


def answers(operation: str, *extras: str) -> Callable[[Handler], Handler]:
    """Like `handles`, with the request checked and its token honoured. `extras` are parameters that AWS lacks."""

    def register(handler: Handler) -> Handler:
        @handles("eks", operation)
        def answer(region: Region, params: Json) -> Json:
            accepted = protocol.checked(params, protocol.model().operation_model(operation).input_shape, "")
            if reserved := [key for key in accepted.get("tags", {}) if key.lower().startswith("aws:")]:
                code = "BadRequestException" if operation == "TagResource" else "InvalidParameterException"
                raise AwsError(code, f"The tag key '{reserved[0]}' begins with 'aws:', which is reserved.")
            return protocol.without_nulls(
                _once_per_token(region, operation, handler, accepted | given(params, *extras))
            )

        return handler

    return register
