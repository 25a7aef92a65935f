"""Every cluster with all that it has, for tests to compare."""

from ..region import Region
from ..wire import Json
from . import addons, clusters, nodegroups
from .protocol import without_nulls
from .state import Cluster, clusters_of


def _whole(region: Region, cluster: Cluster) -> Json:
    return {
        **clusters.describe(region, cluster),
        "nodegroups": [nodegroups.describe(region, it) for it in cluster.nodegroups.values()],
        "fargateProfiles": [it.row for it in cluster.profiles.values()],
        "addons": [addons.describe(region, cluster, it) for it in cluster.addons.values()],
        "accessEntries": [{**it.row, "policies": list(it.policies.values())} for it in cluster.entries.values()],
        "identityProviders": [it.row for it in cluster.providers.values()],
        "podIdentityAssociations": [it.row for it in cluster.associations.values()],
    }


def take(region: Region) -> list[Json]:
    return [without_nulls(_whole(region, it)) for it in clusters_of(region).values()]
