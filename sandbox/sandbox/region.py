"""One account in one region: moto's backends, with our corrections laid over what they report."""

import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from moto.core.exceptions import ServiceException
from moto.core.utils import camelcase_to_underscores
from moto.ec2.models import ec2_backends
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.responses import EC2Response
from moto.elb.models import elb_backends
from moto.elb.responses import ELBResponse
from moto.elbv2.models import elbv2_backends
from moto.elbv2.responses import ELBV2Response
from werkzeug.exceptions import HTTPException

from . import kinds, wire
from .habits import Habits
from .kinds import Kind
from .wire import AwsError, Json

RESPONDERS = {"ec2": EC2Response, "elbv2": ELBV2Response, "elb": ELBResponse}
BACKENDS = {"ec2": ec2_backends, "elbv2": elbv2_backends, "elb": elb_backends}

#: Held by whichever thread reads or changes any region.
LOCK = threading.Lock()

Handler = Callable[["Region", Json], Json]
View = Callable[["Region", Json], None]
HANDLERS: dict[tuple[str, str], Handler] = {}
VIEWS: dict[Kind, View] = {}


def handles(service: str, *operations: str) -> Callable[[Handler], Handler]:
    """Takes operations over from moto."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update({(service, operation): handler for operation in operations})
        return handler

    return register


def views(kind: Kind) -> Callable[[View], View]:
    """Sets, on each read, the fields of a row that depend on the time or on other resources."""

    def register(view: View) -> View:
        VIEWS[kind] = view
        return view

    return register


def _tags_of(resource: Any) -> list[Json]:
    return [{"key": key, "value": value} for key, value in resource.ec2_backend.tags.get(resource.id, {}).items()]


# moto scans every tag of the account for each resource.
TaggedEC2Resource.get_tags = _tags_of


class Region:
    def __init__(self, account: str, name: str, habits: Habits, sibling: Callable[[str], "Region"]) -> None:
        self.account, self.name, self.habits = account, name, habits
        #: The same account in the region of this name.
        self.sibling = sibling
        #: Fields that moto loses or gets wrong, by ID.
        self.fixes: dict[str, Json] = defaultdict(dict)
        #: What moto has no place for, by topic and ID.
        self.notes: dict[str, Json] = defaultdict(dict)
        self.born: dict[str, float] = {}
        self.died: dict[str, float] = {}
        #: While the region is recorded: how often each kind of write has been made.
        self.draws: Counter[str] | None = None
        #: While the region is recorded: the writes so far.
        self.writes: list[Json] | None = None
        self._rows: Json = {}
        #: The parameters that each came with, and the result unless the call failed.
        self._tokens: dict[tuple[str, str], tuple[Json, Json | None]] = {}

    def backend(self, service: str = "ec2") -> Any:
        return BACKENDS[service][self.account][self.name]

    def call(self, service: str, operation: str, params: Json) -> Json:
        token = (operation, params.pop("ClientToken", ""))
        first_params, first_result = self._tokens.get(token, (params, None))
        if params != first_params:
            raise AwsError("IdempotentParameterMismatch", "The token was used with other parameters.")
        if first_result is not None:
            return self._replay(first_result)
        handler = HANDLERS.get((service, operation))
        try:
            result = handler(self, params) if handler else self.moto(service, operation, params)
        except AwsError as error:
            if token[1] and error.code == "InsufficientInstanceCapacity":
                self._tokens[token] = (params, None)
            raise
        if token[1]:
            self._tokens[token] = (params, result)
            for instance in result.get("Instances", []):
                self.fixes[instance["InstanceId"]]["ClientToken"] = token[1]
        return result

    def _replay(self, first_result: Json) -> Json:
        def refreshed(value: Any) -> Any:
            if isinstance(value, list):
                return [refreshed(item) for item in value]
            ids = (
                value.get(kind.id) for kind in (kinds.INSTANCE, kinds.NAT, kinds.ENDPOINT) if isinstance(value, dict)
            )
            return self.find(next(filter(None, ids), "")) or value

        return {key: refreshed(value) for key, value in first_result.items()}

    def moto(self, service: str, operation: str, params: Json) -> Json:
        """Has moto carry out a call, and notes what it made."""
        if service not in RESPONDERS:
            raise AwsError("InvalidAction", f"The sandbox does not know {operation}.")
        responder = RESPONDERS[service]()
        responder.params, responder.uri_match = _copy(params), {}
        responder.current_account, responder.region, responder.partition = self.account, self.name, "aws"
        responder.data = responder.querystring = {}
        method = getattr(responder, camelcase_to_underscores(operation), None)
        if method is None:
            raise AwsError("InvalidAction", f"The sandbox does not know {operation}.")
        try:
            outcome = method().result
        except ServiceException as error:
            raise AwsError(error.code, error.message) from error
        except HTTPException as error:
            raise AwsError(getattr(error, "error_type", "Error"), str(getattr(error, "message", error))) from error
        result = wire.plain(wire.operation(service, operation), outcome, self._transformers(service))
        if not operation.startswith("Describe"):
            self.forget(*_strings(params))
            self._note_births(params, result, is_creation=re.match("Create|Allocate|Run", operation) is not None)
        return result

    def _note_births(self, params: Json, result: Json, is_creation: bool) -> None:
        given = set(_strings(params))
        for id in _strings(result) if is_creation else ():
            if (kind := kinds.of(id)) and id not in given and id not in self._rows:
                self.born.setdefault(id, time.monotonic())
                for wanted in params.get("TagSpecifications", []):
                    if _resource_type(kind) == wanted["ResourceType"].replace("-", ""):
                        self.backend().create_tags([id], {tag["Key"]: tag.get("Value", "") for tag in wanted["Tags"]})

    def _transformers(self, service: str) -> Any:
        return getattr(RESPONDERS[service], "RESPONSE_KEY_PATH_TO_TRANSFORMER", None)

    def forget(self, *ids: str) -> None:
        """Drops cached rows, so that moto's objects are read again."""
        for id in ids:
            self._rows.pop(id, None)

    def objects(self, kind: Kind) -> Json:
        return kind.objects(self.backend(kind.service))

    def stored(self, kind: Kind) -> Iterator[Json]:
        """Rows without their tags and views, which is enough to pick among them."""
        for id, resource in list(self.objects(kind).items()):
            if id not in self._rows:
                self._rows[id] = self._convert(kind, resource)
            yield {**self._rows[id], **self.fixes[id]} if id in self.fixes else self._rows[id]

    def _convert(self, kind: Kind, resource: Any) -> Json:
        model, transformers = wire.operation(kind.service, kind.operation), self._transformers(kind.service)
        if kind is kinds.INSTANCE:
            result = wire.plain(model, {"Reservations": [{"Instances": [resource]}]}, transformers)
            return result["Reservations"][0]["Instances"][0]
        return wire.plain(model, {kind.items: [resource]}, transformers)[kind.items][0]

    def complete(self, kind: Kind, stored: Json) -> Json:
        row = dict(stored)
        if kind.service == "ec2":
            tags = [{"Key": key, "Value": value} for key, value in self.tags(row[kind.id]).items()]
            row["TagSet" if kind is kinds.INTERFACE else "Tags"] = tags
        if kind in VIEWS:
            VIEWS[kind](self, row)
        return row

    def rows(self, kind: Kind, **fields: str) -> list[Json]:
        picked = (row for row in self.stored(kind) if all(row.get(key) == value for key, value in fields.items()))
        return [self.complete(kind, row) for row in picked]

    def find(self, id: str) -> Json | None:
        kind = kinds.of(id)
        resource = self.objects(kind).get(id) if kind else None
        if kind is None or resource is None:
            return None
        if id not in self._rows:
            self._rows[id] = self._convert(kind, resource)
        return self.complete(kind, {**self._rows[id], **self.fixes.get(id, {})})

    def get(self, id: str) -> Json:
        if row := self.find(id):
            return row
        kind = kinds.of(id)
        raise AwsError(kind.not_found if kind else "InvalidID", f"The ID '{id}' does not exist")

    def tags(self, id: str) -> dict[str, str]:
        return self.backend().tags.get(id, {})

    def is_young(self, id: str, delay: str) -> bool:
        return id in self.born and time.monotonic() - self.born[id] < self.habits.seconds.get(delay, 0)

    def is_dying(self, id: str, delay: str) -> bool:
        return id in self.died and time.monotonic() - self.died[id] < self.habits.seconds.get(delay, 0)

    def begin(self, process: str) -> None:
        """Starts the clock of something that has no ID, for `is_young`."""
        self.born[process] = time.monotonic()

    def kill(self, id: str) -> None:
        self.died.setdefault(id, time.monotonic())


def _resource_type(kind: Kind) -> str:
    irregular = {kinds.ADDRESS: "elasticip", kinds.HOST: "dedicatedhost", kinds.DHCP: "dhcpoptions"}
    return irregular.get(kind, kind.items.lower().removesuffix("s"))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _copy(value: Any) -> Any:
    """moto changes its parameters in place."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
