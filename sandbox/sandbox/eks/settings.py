"""The calls that change a cluster: its version, its encryption, and one kind of setting at a time."""

import re
from collections.abc import Callable

from .. import optimized
from ..recording import reproducible
from ..region import Region
from ..wire import Json
from . import access, automode, networking, updates
from .protocol import invalid
from .state import Cluster, answers, bad_request, cluster_of, given, minor

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
#: In the only order in which a cluster can have them.
MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")
#: The settings that are replaced as they come, each with the type of its update and of that update's parameter.
PLAIN = {
    "upgradePolicy": ("UpgradePolicyUpdate", "UpgradePolicy"),
    "zonalShiftConfig": ("ZonalShiftConfigUpdate", "ZonalShiftConfig"),
    "deletionProtection": ("DeletionProtectionUpdate", "DeletionProtection"),
}


def _idle_cluster(region: Region, params: Json) -> Cluster:
    cluster = cluster_of(region, params)
    updates.check_idle(cluster)
    return cluster


def logging_after(before: Json, wanted: Json) -> Json:
    """A type that the request does not name stays as it was."""
    setups = before.get("clusterLogging", []) + wanted.get("clusterLogging", [])
    is_on = {name: it.get("enabled", False) for it in setups for name in it.get("types", [])}
    lists = {state: [name for name in LOG_TYPES if is_on.get(name, False) == state] for state in (True, False)}
    return {"clusterLogging": [{"types": names, "enabled": state} for state, names in lists.items() if names]}


def accepted_encryption(configs: list[Json]) -> list[Json]:
    for config in configs:
        if config.get("resources", ["secrets"]) != ["secrets"]:
            raise invalid("The only resource that can be encrypted is secrets.")
        if not re.fullmatch(r"arn:aws:kms:[\w-]+:\d+:(key|alias)/.+", config.get("provider", {}).get("keyArn", "")):
            raise invalid("The keyArn of the encryption provider is not the ARN of a KMS key or alias.")
    return [{"resources": ["secrets"], **it} for it in configs]


@answers("AssociateEncryptionConfig")
def associate_encryption(region: Region, params: Json) -> Json:
    cluster, configs = _idle_cluster(region, params), accepted_encryption(params["encryptionConfig"])
    if not configs:
        raise invalid("encryptionConfig is required.")
    if cluster.row["encryptionConfig"]:
        raise invalid("Encryption is already enabled for this cluster, and cannot be changed.")
    kind, changes = "AssociateEncryptionConfig", {"EncryptionConfig": configs}
    return updates.start(region, cluster, kind, changes, lambda: cluster.row.update(encryptionConfig=configs))


@answers("UpdateClusterVersion")
def update_version(region: Region, params: Json) -> Json:
    cluster, wanted = _idle_cluster(region, params), params["version"]
    current, is_rollback = cluster.row["version"], wanted == cluster.previous_version
    if wanted not in [f"1.{it}" for it in optimized.MINORS]:
        raise invalid(f"unsupported Kubernetes version {wanted}")
    if wanted == current:
        raise invalid(f"Cluster is already at the desired version {wanted}")
    if minor(wanted) != minor(current) + 1 and not is_rollback:
        raise invalid(f"Unsupported Kubernetes minor version update from {current} to {wanted}")
    skews = range(4 if minor(wanted) >= 28 else 3)
    if far := [
        name for name, it in cluster.nodegroups.items() if minor(wanted) - minor(it.row["version"]) not in skews
    ]:
        raise invalid(f"Nodegroups [{', '.join(far)}] must be updated first: their version is too far from {wanted}.")

    def apply() -> None:
        cluster.row["version"], cluster.previous_version = wanted, None if is_rollback else current

    kind = "VersionRollback" if is_rollback else "VersionUpdate"
    return updates.start(region, cluster, kind, {"Version": wanted, "PlatformVersion": "eks.1"}, apply)


def _update_endpoint(region: Region, cluster: Cluster, params: Json) -> Json:
    family, before = cluster.row["kubernetesNetworkConfig"]["ipFamily"], cluster.network
    wanted = networking.endpoint_access(before, params["resourcesVpcConfig"], family)
    has_same_ranges = set(wanted["publicAccessCidrs"]) == set(before["publicAccessCidrs"])
    if has_same_ranges and all(wanted[key] == before[key] for key in ("endpointPublicAccess", "endpointPrivateAccess")):
        raise invalid("Cluster is already at the desired configuration of endpoint access.")
    changes = {key[0].upper() + key[1:]: value for key, value in wanted.items()}
    return updates.start(region, cluster, "EndpointAccessUpdate", changes, lambda: before.update(wanted))


def _update_placement(region: Region, cluster: Cluster, params: Json) -> Json:
    before = cluster.network
    wanted = given(before | params["resourcesVpcConfig"], "subnetIds", "securityGroupIds")
    subnets = networking.control_plane_subnets(region, wanted["subnetIds"], before["vpcId"])
    if networking.zones(subnets) != networking.zones(networking.subnets(region, before["subnetIds"])):
        raise invalid("The subnets must be in the same set of AZs as those that the cluster was created with.")
    networking.check_groups(region, wanted["securityGroupIds"], before["vpcId"])
    if all(set(ids) == set(before[key]) for key, ids in wanted.items()):
        raise invalid("Cluster is already at the desired configuration of subnets and security groups.")

    def apply() -> None:
        before.update(wanted)
        with reproducible(region, f"cluster {cluster.name}"):
            networking.place_interfaces(region, cluster)

    changes = {"Subnets": wanted["subnetIds"], "SecurityGroups": wanted["securityGroupIds"]}
    return updates.start(region, cluster, "VpcConfigUpdate", changes, apply)


def _update_logging(region: Region, cluster: Cluster, params: Json) -> Json:
    wanted = logging_after(cluster.row["logging"], params["logging"])
    if wanted == cluster.row["logging"]:
        raise invalid("No changes needed for the logging config provided")
    changes = {"ClusterLogging": params["logging"]}
    return updates.start(region, cluster, "LoggingUpdate", changes, lambda: cluster.row.update(logging=wanted))


def _update_mode(region: Region, cluster: Cluster, params: Json) -> Json:
    wanted = params["accessConfig"]["authenticationMode"]
    if MODES.index(wanted) != MODES.index(cluster.mode) + 1:
        raise invalid(f"Unsupported authentication mode update from {cluster.mode} to {wanted}")

    def apply() -> None:
        cluster.row["accessConfig"]["authenticationMode"] = wanted
        if wanted == "API_AND_CONFIG_MAP":
            access.add_own_entries(region, cluster)

    return updates.start(region, cluster, "AccessConfigUpdate", {"AuthenticationMode": wanted}, apply)


def _update_auto_mode(region: Region, cluster: Cluster, params: Json) -> Json:
    if None in automode.switches(params) and not any(automode.switches(params)):
        raise invalid("The type for cluster update was not provided.")
    wanted, before = automode.accepted(region, cluster, params), cluster.row["computeConfig"]
    if not wanted["enabled"] and not before["enabled"]:
        raise bad_request("Cannot modify EKS Auto Mode configuration. Auto Mode is not enabled on this cluster.")
    if {**wanted, "nodePools": set(wanted["nodePools"])} == {**before, "nodePools": set(before["nodePools"])}:
        raise invalid("No changes needed for the EKS Auto Mode configuration provided")
    changes = {"ComputeConfig": params["computeConfig"], "StorageConfig": params["storageConfig"]}
    return updates.start(region, cluster, "AutoModeUpdate", changes, lambda: automode.apply(region, cluster, wanted))


def _update_plain(region: Region, cluster: Cluster, params: Json) -> Json:
    key = next(it for it in PLAIN if params.get(it, {}) != {})
    if params[key] == cluster.row.get(key):
        raise invalid(f"No changes needed for the {key} provided")
    kind, parameter = PLAIN[key]
    return updates.start(
        region, cluster, kind, {parameter: params[key]}, lambda: cluster.row.update(given(params, key))
    )


@answers("UpdateClusterConfig")
def update_config(region: Region, params: Json) -> Json:
    """A kind counts if the request has it, whether or not it differs."""
    cluster, network = cluster_of(region, params), params.get("resourcesVpcConfig", {})
    kinds: list[tuple[object, Callable[[Region, Cluster, Json], Json]]] = [
        (given(network, *networking.ENDPOINT_KEYS), _update_endpoint),
        (given(network, "subnetIds", "securityGroupIds"), _update_placement),
        (params.get("logging"), _update_logging),
        (params.get("accessConfig"), _update_mode),
        (any(given(params, "computeConfig", "storageConfig", "kubernetesNetworkConfig").values()), _update_auto_mode),
        *((params.get(key, {}) != {}, _update_plain) for key in PLAIN),
    ]
    asked = [update for is_asked, update in kinds if is_asked]
    if len(asked) != 1:
        raise invalid(
            "Only one type of update can be allowed." if asked else "The type for cluster update was not provided."
        )
    updates.check_idle(cluster)
    return asked[0](region, cluster, params)
