"""Reads the protobuf in which Go's clients send built-in kinds. They take JSON in reply, so nothing writes it.

Only the fields that the stand-in's objects have, or that a provider sets, are known. The others are dropped.
"""

from collections.abc import Iterator
from typing import Any

from ..wire import AwsError, Json

MAGIC = b"k8s\0"
#: By number: the name and the type. A type is `str`, `bool`, `dict` for a map of strings, a message, or a list of one.
Message = dict[int, tuple[str, Any]]

METADATA: Message = {
    1: ("name", str),
    3: ("namespace", str),
    5: ("uid", str),
    6: ("resourceVersion", str),
    11: ("labels", dict),
    12: ("annotations", dict),
    14: ("finalizers", [str]),
}
#: JSON has the fields of the first member in its place.
KEY_SELECTOR: Message = {1: ("", {1: ("name", str)}), 2: ("key", str), 3: ("optional", bool)}
VARIABLE_SOURCE: Message = {
    1: ("fieldRef", {1: ("apiVersion", str), 2: ("fieldPath", str)}),
    2: ("resourceFieldRef", {1: ("containerName", str), 2: ("resource", str)}),
    3: ("configMapKeyRef", KEY_SELECTOR),
    4: ("secretKeyRef", KEY_SELECTOR),
}
CONTAINER: Message = {
    1: ("name", str),
    2: ("image", str),
    3: ("command", [str]),
    4: ("args", [str]),
    7: ("env", [{1: ("name", str), 2: ("value", str), 3: ("valueFrom", VARIABLE_SOURCE)}]),
}
POD: Message = {
    2: ("containers", [CONTAINER]),
    7: ("nodeSelector", dict),
    8: ("serviceAccountName", str),
    11: ("hostNetwork", bool),
    20: ("initContainers", [CONTAINER]),
}
DAEMON_SET: Message = {
    1: ("selector", {1: ("matchLabels", dict)}),
    2: ("template", {1: ("metadata", METADATA), 2: ("spec", POD)}),
}
#: Apart from their metadata.
KINDS: dict[str, Message] = {
    "ConfigMap": {2: ("data", dict)},
    "ServiceAccount": {},
    "DaemonSet": {2: ("spec", DAEMON_SET)},
    "ClusterRole": {2: ("rules", [{1: ("verbs", [str]), 2: ("apiGroups", [str]), 3: ("resources", [str])}])},
    "ClusterRoleBinding": {
        2: ("subjects", [{1: ("kind", str), 2: ("apiGroup", str), 3: ("name", str), 4: ("namespace", str)}]),
        3: ("roleRef", {1: ("apiGroup", str), 2: ("kind", str), 3: ("name", str)}),
    },
    "Node": {2: ("spec", {3: ("providerID", str), 4: ("unschedulable", bool)})},
}


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
        if data[at - 1] < 0x80:
            return value, at


def _fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """Kubernetes has only numbers and fields with a length."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _varint(data, at)
        has_length = tag & 7 == 2
        yield tag >> 3, data[at : at + value] if has_length else value
        at += value * has_length


def _value(raw: Any, kind: Any) -> Any:
    return raw.decode() if kind is str else bool(raw) if kind is bool else _message(raw, kind)


def _message(data: bytes, message: Message) -> Json:
    found: Json = {}
    for (name, kind), raw in ((message[number], raw) for number, raw in _fields(data) if number in message):
        if kind is dict:
            pair = dict(_fields(raw))
            found.setdefault(name, {})[pair[1].decode()] = pair.get(2, b"").decode()
        elif isinstance(kind, list):
            found.setdefault(name, []).append(_value(raw, kind[0]))
        elif value := _value(raw, kind):
            found.update({name: value} if name else value)
    return found


def read(body: bytes, kind: str) -> Json:
    if kind not in KINDS:
        raise AwsError("UnsupportedMediaType", f"a {kind} cannot be sent as protobuf", 415)
    return _message(dict(_fields(body.removeprefix(MAGIC)))[2], {1: ("metadata", METADATA), **KINDS[kind]})
