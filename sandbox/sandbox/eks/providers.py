"""The OIDC identity provider of a cluster. To associate or disassociate one is an update of the cluster."""

import re

from ..groups import new_id
from ..region import Region
from ..wire import Json
from . import updates
from .protocol import invalid
from .state import Resource, answers, arn_of, cluster_of, named, page


def _provider(region: Region, params: Json) -> Resource:
    wanted = params["identityProviderConfig"]
    if wanted["type"] != "oidc":
        raise invalid("The type of an identity provider config must be oidc.")
    return named(cluster_of(region, params).providers, wanted["name"], "identity provider config")


@answers("AssociateIdentityProviderConfig")
def associate_provider(region: Region, params: Json) -> Json:
    cluster, name = cluster_of(region, params), params["oidc"]["identityProviderConfigName"]
    updates.check_idle(cluster)
    if cluster.providers:
        raise invalid("The cluster already has an OIDC identity provider, and can have only one.")
    if not re.fullmatch(r"https://[^?#]+", params["oidc"]["issuerUrl"]):
        raise invalid("The issuerUrl must begin with https:// and have no query.")
    row = {
        **params["oidc"],
        "clusterName": cluster.name,
        "identityProviderConfigArn": arn_of(region, "identityproviderconfig", cluster.name, "oidc", name, new_id()),
        "status": "CREATING",
        "tags": params.get("tags", {}),
    }
    cluster.providers[name] = Resource(row["identityProviderConfigArn"], row)
    kind, changes = "AssociateIdentityProviderConfig", {"IdentityProviderConfig": [params["oidc"]]}
    started = updates.start(region, cluster, kind, changes, lambda: row.update(status="ACTIVE"), "identity_provider")
    return {**started, "tags": row["tags"]}


@answers("DisassociateIdentityProviderConfig")
def disassociate_provider(region: Region, params: Json) -> Json:
    cluster, provider, wanted = cluster_of(region, params), _provider(region, params), params["identityProviderConfig"]
    updates.check_idle(cluster)
    provider.row["status"] = "DELETING"
    kind, changes = "DisassociateIdentityProviderConfig", {"IdentityProviderConfig": [wanted]}
    return updates.start(region, cluster, kind, changes, cluster.providers.clear, "identity_provider")


@answers("DescribeIdentityProviderConfig")
def describe_provider(region: Region, params: Json) -> Json:
    return {"identityProviderConfig": {"oidc": _provider(region, params).row}}


@answers("ListIdentityProviderConfigs")
def list_providers(region: Region, params: Json) -> Json:
    configs = [{"type": "oidc", "name": name} for name in cluster_of(region, params).providers]
    return page(region, configs, "identityProviderConfigs", params)
