"""Between Route 53's REST-XML protocol and plain dictionaries, by AWS's own API model."""

import re
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from botocore.session import Session

from .. import wire
from ..wire import AwsError, Json

XML = ("Content-Type", "text/xml")
NAMESPACE = "https://route53.amazonaws.com/doc/2013-04-01/"


@cache
def _model() -> Any:
    return Session().get_service_model("route53")


@cache
def _routes() -> list[tuple[str, re.Pattern[str], str]]:
    places = {name: _model().operation_model(name).http for name in _model().operation_names}
    # SDKs disagree on whether a path ends in a slash.
    return [
        (
            http["method"],
            re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", http["requestUri"].rstrip("/")) + "/?"),
            name,
        )
        for name, http in places.items()
    ]


def route(method: str, url: str) -> tuple[str, dict[str, str]]:
    """The operation, and its parameters in the path and the query."""
    parts = urlsplit(url)
    for wanted, pattern, name in _routes():
        if wanted == method and (found := pattern.fullmatch(parts.path)):
            return name, dict(parse_qsl(parts.query)) | {key: unquote(it) for key, it in found.groupdict().items()}
    return "UnknownOperation", {}


def invalid(message: str) -> AwsError:
    return AwsError("InvalidInput", message)


def parse(method: str, url: str, body: bytes) -> Json:
    name, given = route(method, url)
    if name == "UnknownOperation":
        raise AwsError("UnknownOperationException", f"Route 53 has nothing at {method} {urlsplit(url).path}.", 404)
    shape = _model().operation_model(name).input_shape
    try:
        params = _read(ElementTree.fromstring(body or b"<Empty/>"), shape)
    except (ElementTree.ParseError, ValueError) as error:
        raise invalid(f"Invalid XML ; {error}") from error
    for key, member in shape.members.items():
        if "location" in member.serialization and member.serialization["name"] in given:
            params[key] = given[member.serialization["name"]]
    return params


def _read(element: ElementTree.Element, shape: Any) -> Any:
    if shape.type_name == "structure":
        children = {child.tag.rpartition("}")[2]: child for child in element}
        for key in shape.required_members:
            if key not in children and "location" not in shape.members[key].serialization:
                raise ValueError(f"{shape.name} lacks {key}.")
        return {key: _read(children[key], member) for key, member in shape.members.items() if key in children}
    if shape.type_name == "list":
        if len(element) < shape.metadata.get("min", 0):
            raise ValueError(f"{shape.name} is empty.")
        return [_read(child, shape.member) for child in element]
    text = element.text or ""
    # The model's list of regions may be older than moto's.
    if shape.name != "VPCRegion" and text not in shape.metadata.get("enum", [text]):
        raise ValueError(f"'{text}' is not a value of {shape.name}.")
    if shape.type_name == "boolean":
        return text == "true"
    return int(text) if shape.type_name in ("integer", "long") else text


def reply(name: str, result: Json) -> tuple[int, list[tuple[str, str]], bytes]:
    operation = _model().operation_model(name)
    shape = operation.output_shape
    in_headers = [key for key in result if shape.members[key].serialization.get("location") == "header"]
    body = wire.xml({key: value for key, value in result.items() if key not in in_headers}, shape)
    headers = [XML, *((key, result[key]) for key in in_headers)]
    return operation.http.get("responseCode", 200), headers, _document(shape.name, body)


def refusal(error: AwsError) -> tuple[int, list[tuple[str, str]], bytes]:
    # Route 53 throttles with 400, so a client has only the code to go by.
    status = 400 if error.code == "Throttling" else error.status
    culprit = "Sender" if status < 500 else "Receiver"
    detail = f"<Type>{culprit}</Type><Code>{error.code}</Code><Message>{escape(error.message)}</Message>"
    return status, [XML], _document("ErrorResponse", f"<Error>{detail}</Error>")


def _document(root: str, body: str) -> bytes:
    return f'<?xml version="1.0"?>\n<{root} xmlns="{NAMESPACE}">{body}</{root}>'.encode()
