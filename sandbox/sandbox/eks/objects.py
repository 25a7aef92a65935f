"""The Kubernetes objects of a workload cluster, by path, and the kinds that it has."""

import re
import uuid
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..wire import AwsError, Json

#: By API version and plural: the kind, and whether it lives in a namespace.
KINDS = {
    "v1": {"configmaps": ("ConfigMap", True), "serviceaccounts": ("ServiceAccount", True), "nodes": ("Node", False)},
    "apps/v1": {"daemonsets": ("DaemonSet", True)},
    "rbac.authorization.k8s.io/v1": {
        "clusterroles": ("ClusterRole", False),
        "clusterrolebindings": ("ClusterRoleBinding", False),
    },
    "crd.k8s.amazonaws.com/v1alpha1": {"eniconfigs": ("ENIConfig", False)},
}
PATH = re.compile(r"/(?:api/(v1)|apis/([^/]+/[^/]+))(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?")


@dataclass(frozen=True)
class Place:
    """What a path names: an object, or without a name a collection."""

    version: str
    plural: str
    kind: str
    namespace: str | None
    name: str | None

    def holds(self, item: Json) -> bool:
        return item["kind"] == self.kind and self.namespace in (None, item["metadata"].get("namespace"))


def place_of(path: str) -> Place:
    if found := PATH.fullmatch(path):
        version, namespace, plural, name = found[1] or found[2], found[3], found[4], found[5]
        kind, is_namespaced = KINDS.get(version, {}).get(plural, ("", False))
        if kind and (bool(namespace) == is_namespaced or not (namespace or name)):
            return Place(version, plural, kind, namespace, name)
    raise AwsError("NotFound", "the server could not find the requested resource", 404)


@dataclass
class Store:
    objects: dict[str, Json] = field(default_factory=dict)
    #: Every change, as a watch tells it. The resource version is how many there have been, plus one.
    events: list[Json] = field(default_factory=list)

    @property
    def version(self) -> int:
        return len(self.events) + 1

    def listed(self, path: str) -> list[Json]:
        place = place_of(path)
        return [it for _, it in sorted(self.objects.items()) if place.holds(it)]

    def put(self, path: str, wanted: Json) -> Json:
        """Sets the fields that are the server's. A write that changes nothing keeps the resource version."""
        place, before = place_of(path), self.objects.get(path)
        born = {"uid": str(uuid.uuid4()), "creationTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        own = {key: before["metadata"][key] for key in (*born, "resourceVersion")} if before else born
        metadata = {**wanted.get("metadata", {}), **own, "name": place.name, "namespace": place.namespace}
        metadata = {key: value for key, value in metadata.items() if value is not None}
        item = deepcopy({**wanted, "apiVersion": place.version, "kind": place.kind, "metadata": metadata})
        if item != before:
            self._note("MODIFIED" if before else "ADDED", item)
            self.objects[path] = item
        return item

    def remove(self, path: str) -> None:
        if path in self.objects:
            self._note("DELETED", deepcopy(self.objects.pop(path)))

    def _note(self, change: str, item: Json) -> None:
        self.events.append({"type": change, "object": item})
        item["metadata"]["resourceVersion"] = str(self.version)
