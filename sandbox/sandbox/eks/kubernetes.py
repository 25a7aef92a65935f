"""The little of the Kubernetes API that a provider needs of a workload cluster: discovery, reads and writes."""

import json
import re
from collections.abc import Callable
from typing import Any

from ..wire import AwsError, Json
from . import protobuf
from .objects import KINDS, Place, Store, place_of

VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"]


def status(error: AwsError) -> Json:
    failure = {"status": "Failure", "reason": error.code, "message": error.message, "code": error.status}
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, **failure}


def discovery(path: str, version: str) -> Json | None:
    """In the older, unaggregated form, which clients fall back to."""
    if path == "/version":
        return {"major": "1", "minor": version.partition(".")[2], "gitVersion": f"v{version}.0-eks-0000000"}
    if path in ("", "/healthz", "/livez", "/readyz"):
        return {"paths": ["/api", "/apis", "/version"]}
    if path == "/api":
        return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}
    if path == "/apis":
        versions = {it.split("/")[0]: {"groupVersion": it, "version": it.split("/")[1]} for it in KINDS if "/" in it}
        groups = [{"name": name, "versions": [it], "preferredVersion": it} for name, it in versions.items()]
        return {"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}
    if (group := re.sub("^/apis?/", "", path)) not in KINDS:
        return None
    resources = [
        {"name": plural, "singularName": kind.lower(), "kind": kind, "namespaced": is_namespaced, "verbs": VERBS}
        for plural, (kind, is_namespaced) in KINDS[group].items()
    ]
    return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group, "resources": resources}


def _meets(values: Json, selector: str) -> bool:
    for term in filter(None, selector.split(",")):
        if not (found := re.fullmatch(r"(!?)([\w./-]+)(?:(==?|!=)([\w.-]*))?", term.strip())):
            raise AwsError("BadRequest", f"the stand-in selects only by equality and existence, not by {term}")
        holds = values.get(found[2]) == found[4] if found[3] else found[2] in values
        if holds == bool(found[1] or found[3] == "!="):
            return False
    return True


def selection(query: dict[str, str]) -> Callable[[Json], bool]:
    def is_selected(item: Json) -> bool:
        labels, fields = item["metadata"].get("labels", {}), {f"metadata.{k}": v for k, v in item["metadata"].items()}
        return _meets(labels, query.get("labelSelector", "")) and _meets(fields, query.get("fieldSelector", ""))

    return is_selected


def _merged(before: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    kept = before if isinstance(before, dict) else {}
    changed = {key: _merged(kept.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in (kept | changed).items() if value is not None}


def _content(place: Place, method: str, media_type: str, body: bytes) -> Json:
    is_protobuf = media_type == "application/vnd.kubernetes.protobuf" and method != "PATCH"
    expected = "application/merge-patch+json" if method == "PATCH" else "application/json"
    if media_type != expected and not is_protobuf:
        raise AwsError("UnsupportedMediaType", f"the stand-in takes {expected} here, not {media_type}", 415)
    try:
        return protobuf.read(body, place.kind) if is_protobuf else dict(json.loads(body))
    except (LookupError, TypeError, ValueError) as error:
        raise AwsError("BadRequest", f"the body is no {place.kind}") from error


def _check_fits(place: Place, item: Json) -> None:
    metadata = item.get("metadata", {})
    if item.get("kind", place.kind) != place.kind or metadata.get("name") != place.name:
        raise AwsError("BadRequest", "the kind or the name of the object does not match the URL")
    if place.namespace and (metadata.get("namespace") or place.namespace) != place.namespace:
        raise AwsError("BadRequest", "the namespace of the object does not match the URL")


def _check_unchanged(place: Place, before: Json, expected: Json) -> None:
    if any(expected.get(key) not in (None, "", before["metadata"][key]) for key in ("resourceVersion", "uid")):
        reason = "the object has been modified; please apply your changes to the latest version and try again"
        raise AwsError("Conflict", f'Operation cannot be fulfilled on {place.plural} "{place.name}": {reason}', 409)


def _create(store: Store, path: str, item: Json) -> tuple[str, Json]:
    metadata = item.get("metadata", {})
    if not re.fullmatch(r"[^/%\s]+", metadata.get("name", "")):
        raise AwsError("Invalid", "metadata.name: Required value: a valid name is required", 422)
    path = f"{path}/{metadata['name']}"
    place = place_of(path)
    _check_fits(place, item)
    if metadata.get("resourceVersion"):
        raise AwsError("BadRequest", "resourceVersion should not be set on objects to be created")
    if path in store.objects:
        raise AwsError("AlreadyExists", f'{place.plural} "{place.name}" already exists', 409)
    return path, item


def _existing(store: Store, path: str, place: Place) -> Json:
    if path not in store.objects:
        raise AwsError("NotFound", f'{place.plural} "{place.name}" not found', 404)
    return store.objects[path]


def read(store: Store, path: str, query: dict[str, str]) -> Json:
    place = place_of(path)
    if place.name:
        return _existing(store, path, place)
    items, metadata = list(filter(selection(query), store.listed(path))), {"resourceVersion": str(store.version)}
    return {"apiVersion": place.version, "kind": f"{place.kind}List", "metadata": metadata, "items": items}


def change(store: Store, method: str, path: str, media_type: str, body: bytes) -> tuple[str, Json | None]:
    """What a write asks for: the path of an object, and what is to be there."""
    place = place_of(path)
    if (method == "POST") == bool(place.name):
        raise AwsError("MethodNotAllowed", f"the stand-in does not allow {method} on {path}", 405)
    if method == "POST":
        return _create(store, path, _merged({}, _content(place, method, media_type, body)))
    before = _existing(store, path, place)
    if method == "DELETE":
        options = _content(place, method, media_type, body) if body and media_type == "application/json" else {}
        _check_unchanged(place, before, options.get("preconditions") or {})
        return path, None
    item = _merged(before if method == "PATCH" else {}, _content(place, method, media_type, body))
    _check_fits(place, item)
    _check_unchanged(place, before, item["metadata"])
    return path, item
