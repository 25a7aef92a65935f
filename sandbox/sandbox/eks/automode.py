"""Auto Mode, whose three capabilities are on or off together. It launches no instance here."""

from ..region import Region
from ..wire import Json
from . import access
from .protocol import invalid
from .state import Cluster, check_role

NODE_POOLS = ("general-purpose", "system")


def switches(params: Json) -> list[bool | None]:
    return [
        params.get("computeConfig", {}).get("enabled"),
        params.get("storageConfig", {}).get("blockStorage", {}).get("enabled"),
        params.get("kubernetesNetworkConfig", {}).get("elasticLoadBalancing", {}).get("enabled"),
    ]


def accepted(region: Region, cluster: Cluster, params: Json) -> Json:
    """`computeConfig` as it reads back after the request."""
    if not any(switches(params)):
        return {"enabled": False, "nodePools": []}
    if not all(switches(params)):
        parts = "computeConfig, kubernetesNetworkConfig, and blockStorage"
        raise invalid(f"For EKS Auto Mode, {parts} must all be either fully enabled or fully disabled.")
    if cluster.mode == "CONFIG_MAP":
        raise invalid("EKS Auto Mode requires the authentication mode API or API_AND_CONFIG_MAP.")
    before, wanted = cluster.row.get("computeConfig", {}), params["computeConfig"]
    pools = wanted.get("nodePools", before.get("nodePools", []))
    role = wanted.get("nodeRoleArn") or (before.get("nodeRoleArn") if pools else None)
    if set(pools) - set(NODE_POOLS):
        raise invalid(f"nodePools must be among [{', '.join(NODE_POOLS)}].")
    if bool(pools) != bool(role):
        raise invalid("nodePools and nodeRoleArn must be specified together.")
    if role and before.get("nodeRoleArn") not in (None, role):
        raise invalid("nodeRoleArn cannot be changed after EKS Auto Mode is enabled.")
    if role:
        check_role(region, role, "ec2")
    return {"enabled": True, "nodePools": pools, "nodeRoleArn": role}


def apply(region: Region, cluster: Cluster, compute: Json) -> None:
    cluster.row.update(computeConfig=compute, storageConfig={"blockStorage": {"enabled": compute["enabled"]}})
    cluster.row["kubernetesNetworkConfig"]["elasticLoadBalancing"] = {"enabled": compute["enabled"]}
    if role := compute.get("nodeRoleArn"):
        access.ensure_entry(region, cluster, role, "EC2", "AmazonEKSAutoNodePolicy")
