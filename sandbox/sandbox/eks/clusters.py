"""The calls that create, describe, list and delete clusters."""

from .. import optimized
from ..groups import new_id
from ..recording import reproducible
from ..region import Region
from ..wire import Json
from . import access, automode, bundled, certificates, networking, settings, standin, tokens
from .protocol import invalid
from .state import (
    Cluster,
    after,
    answers,
    arn_of,
    bad_request,
    check_role,
    cluster_of,
    clusters_of,
    given,
    in_use,
    now,
    page,
)

DEFAULT_VERSION = "1.34"


def describe(region: Region, cluster: Cluster) -> Json:
    row = {**cluster.row, "status": cluster.status(region)}
    if row["status"] == "CREATING":
        return {**row, "certificateAuthority": {}}
    real = region.habits.workloads.get(cluster.name)
    issuer = standin.url(region, cluster) if region.habits.loopback_issuer else None
    return {
        **row,
        "endpoint": real["endpoint"] if real else standin.url(region, cluster),
        "certificateAuthority": {"data": real["certificateAuthority"] if real else certificates.authority_data()},
        "identity": {
            "oidc": {"issuer": f"{issuer or f'https://oidc.eks.{region.name}.amazonaws.com'}/id/{cluster.id}"}
        },
        "resourcesVpcConfig": {**cluster.network, "clusterSecurityGroupId": cluster.security_group},
    }


def _networks(region: Region, params: Json) -> Json:
    wanted = params["resourcesVpcConfig"]
    subnets = networking.control_plane_subnets(region, wanted.get("subnetIds", []))
    networking.check_groups(region, wanted.get("securityGroupIds", []), subnets[0]["VpcId"])
    services = networking.service_network(region, params.get("kubernetesNetworkConfig", {}), subnets)
    return {
        "kubernetesNetworkConfig": services,
        "resourcesVpcConfig": {
            "subnetIds": [it["SubnetId"] for it in subnets],
            "securityGroupIds": wanted.get("securityGroupIds", []),
            "vpcId": subnets[0]["VpcId"],
            **networking.endpoint_access({}, wanted, services["ipFamily"]),
        },
    }


def _first_row(region: Region, params: Json) -> Json:
    version = params.get("version", DEFAULT_VERSION)
    if version not in [f"1.{it}" for it in optimized.MINORS]:
        raise invalid(f"unsupported Kubernetes version {version}")
    check_role(region, params["roleArn"], "eks")
    return {
        **given(params, "name", "roleArn", "zonalShiftConfig"),
        **_networks(region, params),
        "arn": arn_of(region, "cluster", params["name"]),
        "createdAt": now(),
        "status": "CREATING",
        "version": version,
        "platformVersion": "eks.1",
        "logging": settings.logging_after({}, params.get("logging", {})),
        "encryptionConfig": settings.accepted_encryption(params.get("encryptionConfig", [])) or None,
        "accessConfig": {"authenticationMode": params.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")},
        "upgradePolicy": {"supportType": "EXTENDED", **params.get("upgradePolicy", {})},
        "deletionProtection": params.get("deletionProtection", False),
        "health": {"issues": []},
        "tags": params.get("tags", {}),
    }


@answers("CreateCluster", "creator")
def create_cluster(region: Region, params: Json) -> Json:
    """`creator` is the caller's ARN. A test may give one, or leave it to be the account's own key."""
    if params["name"] in clusters_of(region):
        raise in_use(f"Cluster already exists with name: {params['name']}")
    row = _first_row(region, params)
    cluster = Cluster(row["arn"], row)
    if params.get("accessConfig", {}).get("bootstrapClusterCreatorAdminPermissions", True):
        cluster.first_admin = params.get("creator") or tokens.own_user(region.account)
    elif cluster.mode == "CONFIG_MAP":
        raise invalid("bootstrapClusterCreatorAdminPermissions must be true if authenticationMode is CONFIG_MAP.")
    compute = automode.accepted(region, cluster, params)
    has_addons = params.get("bootstrapSelfManagedAddons", not compute["enabled"])
    if has_addons and compute["enabled"]:
        raise invalid("When EKS Auto Mode is enabled, bootstrapSelfManagedAddons must be set to false.")

    with reproducible(region, f"cluster {cluster.name}"):
        cluster.id = new_id().replace("-", "").upper()
        networking.move_in(region, cluster)
    automode.apply(region, cluster, compute)
    access.add_own_entries(region, cluster)
    for name in bundled.OBJECTS if has_addons else ():
        bundled.install(cluster.store, name)
    clusters_of(region)[cluster.name] = cluster
    after(region, "control_plane", lambda: row.update(status="ACTIVE"))
    return {"cluster": describe(region, cluster)}


@answers("DescribeCluster")
def describe_cluster(region: Region, params: Json) -> Json:
    return {"cluster": describe(region, cluster_of(region, params))}


@answers("ListClusters")
def list_clusters(region: Region, params: Json) -> Json:
    return page(region, sorted(clusters_of(region)), "clusters", params)


@answers("DeleteCluster")
def delete_cluster(region: Region, params: Json) -> Json:
    cluster = cluster_of(region, params)
    if cluster.row["deletionProtection"]:
        raise bad_request("The cluster cannot be deleted while deletion protection is enabled.")
    if cluster.nodegroups or cluster.profiles:
        raise in_use(f"Cluster has {'nodegroups' if cluster.nodegroups else 'Fargate profiles'} attached")
    if cluster.row["status"] == "CREATING" or cluster.updating_since is not None:
        raise in_use(f"Cannot delete because cluster {cluster.name} currently has an update in progress")

    def remove() -> None:
        del clusters_of(region)[cluster.name]
        networking.move_out(region, cluster)
        standin.close(cluster)

    if not cluster.is_deleting:
        cluster.row["status"] = "DELETING"
        after(region, "control_plane_deletion", remove)
    return {"cluster": describe(region, cluster)}
