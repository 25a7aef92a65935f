"""The hosted zones of an account, which all its regions share."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from .. import wire
from ..region import Region
from ..wire import AwsError, Json
from .protocol import invalid

HOME = "us-east-1"

#: The name with its labels reversed, the type and the set identifier. Route 53 lists record sets in this order.
Key = tuple[str, str, str]


@dataclass
class Zone:
    id: str
    name: str
    reference: str
    comment: str | None
    #: A private zone has at least one, and a public zone none.
    vpcs: list[Json]
    records: dict[Key, Json] = field(default_factory=dict)

    def describe(self) -> Json:
        return {
            "Id": f"/hostedzone/{self.id}",
            "Name": self.name,
            "CallerReference": self.reference,
            "Config": {"Comment": self.comment, "PrivateZone": bool(self.vpcs)},
            "ResourceRecordSetCount": len(self.records),
        }

    def added_records(self) -> list[Json]:
        """All but the two that the zone was born with."""
        given = (key_of(self.name, "NS"), key_of(self.name, "SOA"))
        return [record for key, record in sorted(self.records.items()) if key not in given]


def zones_of(region: Region) -> dict[str, Zone]:
    return region.sibling(HOME).notes["hosted zones"]


def zone_of(region: Region, id: str) -> Zone:
    id = id.removeprefix("/hostedzone/")
    if id not in zones_of(region):
        raise AwsError("NoSuchHostedZone", f"No hosted zone found with ID: {id}", 404)
    return zones_of(region)[id]


def canonical_name(name: str) -> str:
    """In lower case, with a final dot, and with octal escapes for unusual characters such as `*`."""
    plain = re.sub(r"\\([0-7]{3})", lambda it: chr(int(it[1], 8)), name).lower().removesuffix(".")
    return re.sub(r"[^a-z0-9_.-]", lambda it: f"\\{ord(it[0]):03o}", plain) + "."


def name_problem(name: str) -> str | None:
    """What is wrong with a canonical name."""
    bare = name.removesuffix(".")
    lengths = [len(re.sub(r"\\...", "?", label)) for label in bare.split(".")]
    if min(lengths) == 0:
        return f"DomainLabelEmpty (Domain label is empty) encountered with '{bare}'"
    if max(lengths) > 63:
        return f"DomainLabelTooLong (Domain label is too long) encountered with '{bare}'"
    if sum(lengths) + len(lengths) > 255:
        return f"DomainNameTooLong (Domain name is too long) encountered with '{bare}'"
    return None


def key_of(name: str, type: str, identifier: str = "") -> Key:
    return "".join(f"{label}." for label in reversed(name.removesuffix(".").split("."))), type, identifier


def page_size(region: Region, params: Json, most: int) -> int:
    asked = str(params.get("MaxItems", most))
    if not asked.isdecimal() or int(asked) < 1:
        raise invalid("MaxItems must be a positive number.")
    return min(int(asked), most, region.habits.page_size)


def changed() -> Json:
    id, now = uuid4().hex[:20].upper(), wire.timestamp(datetime.now(UTC))
    return {"ChangeInfo": {"Id": f"/change/C{id}", "Status": "PENDING", "SubmittedAt": now}}


def inventory(region: Region) -> Json:
    zones = sorted(zones_of(region).values(), key=lambda it: (it.name, it.id))
    owned = [({"HostedZoneId": it.id, "ZoneName": it.name, "PrivateZone": bool(it.vpcs)}, it) for it in zones]
    return {
        "RecordSets": [owner | record for owner, zone in owned for record in zone.added_records()],
        "ZoneAssociations": [owner | vpc for owner, zone in owned for vpc in zone.vpcs],
    }
