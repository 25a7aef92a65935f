"""Between EKS's REST protocol and plain dictionaries, by AWS's own API model."""

import json
import re
from functools import cache
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from botocore.session import Session

from ..wire import AwsError, Json

JSON = ("Content-Type", "application/json")
PYTHON_TYPES = {"structure": dict, "map": dict, "list": list, "string": str, "integer": int, "boolean": bool}


@cache
def model() -> Any:
    return Session().get_service_model("eks")


@cache
def _routes() -> list[tuple[str, re.Pattern[str], str]]:
    places = {name: model().operation_model(name).http for name in model().operation_names}
    return [
        (http["method"], re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", http["requestUri"])), name)
        for name, http in places.items()
    ]


def route(method: str, url: str) -> tuple[str, dict[str, str]]:
    """The operation, and the parts of the path that are its parameters."""
    path = urlsplit(url).path
    for wanted, pattern, name in _routes():
        if wanted == method and (found := pattern.fullmatch(path)):
            return name, {key: unquote(value) for key, value in found.groupdict().items()}
    return "UnknownOperation", {}


def parse(method: str, url: str, body: bytes) -> Json:
    name, labels = route(method, url)
    if name == "UnknownOperation":
        raise AwsError("UnknownOperationException", f"EKS has no operation at {method} {urlsplit(url).path}.", 404)
    try:
        params, query = dict(json.loads(body or "{}")), parse_qs(urlsplit(url).query)
        for key, member in model().operation_model(name).input_shape.members.items():
            place, label = member.serialization.get("location"), member.serialization.get("name")
            if place == "uri":
                params[key] = labels[label]
            elif place == "querystring" and label in query:
                first = query[label][0]
                params[key] = {"list": query[label], "string": first}.get(member.type_name) or json.loads(first)
    except (TypeError, ValueError) as error:
        raise AwsError("BadRequestException", "The request is malformed.") from error
    return params


def invalid(message: str) -> AwsError:
    return AwsError("InvalidParameterException", message)


def checked(value: Any, shape: Any, path: str) -> Any:
    """A copy without nulls and unknown members, held to the model's types, bounds and enumerations."""
    if not issubclass(type(value), PYTHON_TYPES.get(shape.type_name, object)):
        raise invalid(f"{path} must be of type {shape.type_name}.")
    limits, size = shape.metadata, len(value) if isinstance(value, str | list | dict) else value
    # Clients send empty maps where the model asks for one entry or none at all.
    if "min" in limits and size < limits["min"] and value != {}:
        raise invalid(f"The size of {path} must be at least {limits['min']}.")
    if "max" in limits and size > limits["max"]:
        raise invalid(f"The size of {path} must be at most {limits['max']}.")
    if "enum" in limits and value not in limits["enum"]:
        raise invalid(f"{path} must be one of [{', '.join(limits['enum'])}].")
    if "pattern" in limits and not re.fullmatch(limits["pattern"], value):
        raise invalid(f"{path} must match {limits['pattern']}.")
    if shape.type_name == "list":
        return [checked(item, shape.member, path) for item in value]
    if shape.type_name == "map":
        return {checked(key, shape.key, path): checked(it, shape.value, f"{path}.{key}") for key, it in value.items()}
    if shape.type_name != "structure":
        return value
    given = {key: f"{path}.{key}".lstrip(".") for key in shape.members if value.get(key) is not None}
    if missing := [key for key in shape.required_members if key not in given or value[key] == ""]:
        raise invalid(f"{path}.{missing[0]} is required.".lstrip("."))
    return {key: checked(value[key], shape.members[key], place) for key, place in given.items()}


def without_nulls(value: Any) -> Any:
    """A copy."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def refusal(error: AwsError) -> tuple[int, list[tuple[str, str]], bytes]:
    statuses = {it.name: it.metadata["error"]["httpStatusCode"] for it in model().error_shapes}
    status = {**statuses, "TooManyRequestsException": 429}.get(error.code, error.status)
    return status, [JSON, ("x-amzn-errortype", error.code)], json.dumps({"message": error.message}).encode()
