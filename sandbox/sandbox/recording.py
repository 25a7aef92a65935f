"""Records the writes to a region, so that they can be replayed into another sandbox with the same result.

While a region is recorded, the IDs and addresses that a write gets depend only on its operation, its `Name` tag, and
how many such writes came before. A replay therefore gets the same IDs, and so does a second build of the same cluster.
The launches of an Auto Scaling group are not writes: a replayed group makes them again, with the same IDs.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from moto.moto_api._internal import mock_random

from . import kinds
from .region import Region
from .wire import AwsError, Json


class Recording:
    def __init__(self, region: Region) -> None:
        #: Each has `call`, either `params` or `http`, and `made` if it created something with an ID.
        self.writes: list[Json] = []
        self._region = region
        region.draws, region.writes = Counter(), self.writes
        # moto draws the IDs of the default VPC on first use, which must not be in the middle of a write.
        region.backend()

    @contextmanager
    def keep(self, request: Json) -> Iterator[Json]:
        """Surrounds one write, and yields its entry. A write that raises is not recorded."""
        entry = json.loads(json.dumps(request, default=str))
        with reproducible(self._region, f"{entry['call']} {_name_tag(entry['params'])}"):
            yield entry
        self.writes.append(entry)


@contextmanager
def reproducible(region: Region, key: str) -> Iterator[None]:
    """In a recorded region, what is drawn inside depends only on `key` and on how often it has succeeded."""
    if region.draws is None:
        yield
        return
    state = mock_random.getstate()
    mock_random.seed(f"{key} {region.draws[key]}")
    try:
        yield
    finally:
        mock_random.setstate(state)
    region.draws[key] += 1


def _name_tag(params: Json) -> str:
    tags = [tag for wanted in params.get("TagSpecifications", []) for tag in wanted["Tags"]] + params.get("Tags", [])
    return next((tag.get("Value", "") for tag in tags if tag["Key"] == "Name"), "")


def created_id(call: str, result: Json) -> str | None:
    """The ID of the resource that `call` created, as its result gives it."""
    if not call.partition(":")[2].startswith(("Create", "Allocate", "Run")):
        return None
    if call == "ec2:AllocateHosts":
        return result["HostIds"][0]
    for kind in kinds.ALL:
        if kind.items in result:
            return result[kind.items][0][kind.id]
        if resource := result.get(kind.items.removesuffix("s")):
            return resource[kind.id]
    return result.get(kinds.ADDRESS.id) or result.get(kinds.GROUP.id)


def check_replayed(recorded: Json, replayed: Json) -> None:
    if recorded.get("made") != replayed.get("made"):
        message = f"it made {replayed.get('made')}, and in the recording {recorded.get('made')}"
        raise AwsError("IdsChanged", f"The sandbox no longer assigns the recorded IDs: {message}")
