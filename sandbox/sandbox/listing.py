"""Describe calls, with EC2's filters, limits and pages."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from . import kinds
from .kinds import Kind
from .region import HANDLERS, Region
from .wire import AwsError, Json

MOST_FILTER_VALUES = 200
ALIASES = {"instance-state-name": "state.name", "cidr": "cidr-block", "vpc-endpoint-state": "state"}
ID_PARAMETERS = {kinds.IMAGE: "ImageIds", kinds.DHCP: "DhcpOptionsIds"}


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    if not any(re.search(r"[*?\\]", pattern) for pattern in patterns):
        return set(patterns).__contains__
    wildcards = {"*": ".*", "?": "."}

    def translate(pattern: str) -> str:
        return "".join(wildcards.get(part, re.escape(part[-1])) for part in re.findall(r"\\.|.", pattern))

    expression = re.compile("|".join(map(translate, patterns)))
    return lambda text: expression.fullmatch(text) is not None


def _values(value: Any, path: list[str]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif not path:
        yield str(value).lower() if isinstance(value, bool) else str(value)
    elif isinstance(value, dict):
        yield from _values(value.get(path[0], value.get(f"{path[0]}s", [])), path[1:])


def _test(region: Region, id_key: str, name: str, patterns: list[str]) -> Callable[[Json], bool]:
    matches = _matcher(patterns)
    if name == "tag-key":
        return lambda row: any(map(matches, region.tags(row[id_key])))
    if name.startswith("tag:"):
        return lambda row: (value := region.tags(row[id_key]).get(name[4:])) is not None and matches(value)
    path = [part.title().replace("-", "") for part in ALIASES.get(name, name).split(".")]
    return lambda row: any(map(matches, _values(row, path)))


def matching(region: Region, id_key: str, params: Json) -> tuple[Callable[[Json], bool], Callable[[Json], bool]]:
    """The filters that a stored row can answer, and those that need the complete one."""
    filters = params.get("Filters") or params.get("Filter") or []
    if sum(len(it.get("Values", [])) for it in filters) > MOST_FILTER_VALUES:
        raise AwsError("FilterLimitExceeded", f"The maximum number of filter values is {MOST_FILTER_VALUES}.")
    tests = [("state" in it["Name"], _test(region, id_key, it["Name"], it.get("Values", []))) for it in filters]
    return (
        lambda row: all(test(row) for is_late, test in tests if not is_late),
        lambda row: all(test(row) for is_late, test in tests if is_late),
    )


def page(region: Region, rows: list[Json], key: str, params: Json, service: str = "ec2") -> Json:
    token, next_token, limit = ("NextToken", "NextToken", "MaxResults")
    if service != "ec2":
        token, next_token, limit = ("Marker", "NextMarker", "PageSize")
    start = int(params.get(token, 0))
    end = start + min(params.get(limit, len(rows)), region.habits.page_size)
    return {key: rows[start:end], **({next_token: str(end)} if end < len(rows) else {})}


def visible(region: Region, kind: Kind) -> Iterator[Json]:
    return (row for row in region.stored(kind) if not region.is_young(row[kind.id], "lag"))


def _describe(kind: Kind, region: Region, params: Json) -> Json:
    early, late = matching(region, kind.id, params)
    if ids := params.get(ID_PARAMETERS.get(kind, f"{kind.id}s")):
        rows = [row for row in map(region.get, ids) if early(row)]
    else:
        rows = [region.complete(kind, row) for row in visible(region, kind) if early(row)]
    owners = params.get("Owners")
    rows = [row for row in rows if late(row) and (not owners or row.get("OwnerId") in owners)]
    if kind is kinds.ADDRESS:
        return {kind.items: rows}
    if kind is kinds.INSTANCE:
        return page(region, [{"Instances": [row]} for row in rows], "Reservations", params)
    return page(region, rows, kind.items, params)


def _register(kind: Kind) -> None:
    HANDLERS["ec2", kind.operation] = lambda region, params: _describe(kind, region, params)


for _kind in kinds.ALL:
    if _kind.service == "ec2":
        _register(_kind)
