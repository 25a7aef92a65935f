"""Record sets: listed in Route 53's order, and changed all or nothing."""

from collections.abc import Iterator

from .. import aliases
from ..region import Region, handles
from ..wire import AwsError, Json
from .protocol import invalid
from .state import Key, Zone, canonical_name, changed, key_of, name_problem, page_size, zone_of

MOST_LISTED = 300
MOST_CHANGES = 1000

Records = dict[Key, Json]


@handles("route53", "ListResourceRecordSets")
def list_records(region: Region, params: Json) -> Json:
    zone, size = zone_of(region, params["HostedZoneId"]), page_size(region, params, MOST_LISTED)
    name, type, identifier = (params.get(f"StartRecord{part}", "") for part in ("Name", "Type", "Identifier"))
    if (type and not name) or (identifier and not type):
        raise invalid("The input is not valid.")
    start = key_of(canonical_name(name), type, identifier) if name else ("", "", "")
    records = [record for key, record in sorted(zone.records.items()) if key >= start]
    following = records[size] if len(records) > size else {}
    return {
        "ResourceRecordSets": records[:size],
        "IsTruncated": bool(following),
        "NextRecordName": following.get("Name"),
        "NextRecordType": following.get("Type"),
        "NextRecordIdentifier": following.get("SetIdentifier"),
        "MaxItems": str(size),
    }


def _canonical(change: Json) -> Json:
    record = change["ResourceRecordSet"]
    plain = [key in record for key in ("TTL", "ResourceRecords")]
    if any(plain) if "AliasTarget" in record else not all(plain):
        raise invalid(
            "Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], or "
            f"TrafficPolicyInstanceId], but found {'more than one' if 'AliasTarget' in record else 'none'} in Change "
            f"with [Action={change['Action']}, Name={record['Name']}, Type={record['Type']}, "
            f"SetIdentifier={record.get('SetIdentifier', 'null')}]"
        )
    record = {**record, "Name": canonical_name(record["Name"])}
    if target := record.get("AliasTarget"):
        record["AliasTarget"] = {**target, "DNSName": canonical_name(target["DNSName"])}
    return record


def _unordered(record: Json) -> Json:
    return {**record, "ResourceRecords": sorted(it["Value"] for it in record.get("ResourceRecords", []))}


def _is_within(name: str, zone: Zone) -> bool:
    return f".{name}".endswith(f".{zone.name}")


def _conflict(zone: Zone, records: Records, record: Json) -> str | None:
    name, type = record["Name"], record["Type"]
    namesakes = [it for it in records.values() if it["Name"] == name]
    other_types = {it["Type"] for it in namesakes} - {type}
    refused = f"RRSet of type {type} with DNS name {name} is not permitted"
    if type == "CNAME" and name == zone.name:
        return f"{refused} at apex in zone {zone.name}"
    if type == "CNAME" and other_types:
        return f"{refused} as it conflicts with other records with the same DNS name in zone {zone.name}"
    if "CNAME" in other_types:
        reason = "a conflicting RRSet of type CNAME with the same DNS name already exists"
        return f"{refused} because {reason} in zone {zone.name}"
    # A set with a routing policy cannot stand beside one without.
    if any(it["Type"] == type and ("SetIdentifier" in it) != ("SetIdentifier" in record) for it in namesakes):
        reason = "other RRSets exist with the same name and type"
        return f"RRSet with DNS name {name}, type {type} cannot be created as {reason}."
    return None


def _alias_problems(region: Region, zone: Zone, records: Records, record: Json) -> Iterator[str]:
    name, id, type = record["AliasTarget"]["DNSName"], record["AliasTarget"]["HostedZoneId"], record["Type"]
    if id == zone.id:
        is_inside, exists = _is_within(name, zone), any(key[:2] == key_of(name, type)[:2] for key in records)
    else:
        is_inside, exists = aliases.lies_within(name, id), type in ("A", "AAAA") and aliases.exists(region, name, id)
    attempt = f"Tried to create an alias that targets {name}, type {type} in zone {id}"
    if not is_inside:
        yield f"{attempt}, but the alias target name does not lie within the target zone"
    if not exists:
        yield f"{attempt}, but that target was not found"


def _apply(region: Region, zone: Zone, records: Records, action: str, key: Key, record: Json) -> list[str]:
    """Makes one change to `records`, or returns why not."""
    identifier = f", set-identifier='{key[2]}'" if key[2] else ""
    attempt = f"Tried to {action.lower()} resource record set [name='{record['Name']}', type='{key[1]}'{identifier}]"
    if problem := name_problem(record["Name"]):
        return [f"FATAL problem: {problem}"]
    if not _is_within(record["Name"], zone):
        return [f"RRSet with DNS name {record['Name']} is not permitted in zone {zone.name}"]
    if action == "DELETE":
        if key not in records:
            return [f"{attempt} but it was not found"]
        if _unordered(records[key]) != _unordered(record):
            return [f"{attempt} but the values provided do not match the current values"]
        del records[key]
        return []
    if action == "CREATE" and key in records:
        return [f"{attempt} but it already exists"]
    if conflict := _conflict(zone, records, record):
        return [conflict]
    if "AliasTarget" in record and (problems := list(_alias_problems(region, zone, records, record))):
        return problems
    records[key] = record
    return []


@handles("route53", "ChangeResourceRecordSets")
def change_records(region: Region, params: Json) -> Json:
    zone, changes = zone_of(region, params["HostedZoneId"]), params["ChangeBatch"]["Changes"]
    if len(changes) > MOST_CHANGES:
        raise AwsError("InvalidChangeBatch", f"[Number of records limit of {MOST_CHANGES} exceeded.]")
    records, problems = dict(zone.records), []
    seen: set[tuple[str, Key]] = set()
    for change in changes:
        action, record = change["Action"], _canonical(change)
        key = key_of(record["Name"], record["Type"], record.get("SetIdentifier", ""))
        if (action, key) in seen:
            subject = f"{record['Type']} {record['Name']}"
            problems.append(f"The request contains an invalid set of changes for a resource record set '{subject}'")
        else:
            problems += _apply(region, zone, records, action, key, record)
        seen.add((action, key))
    for type, amount in (("NS", "at least one NS record for the zone itself"), ("SOA", "exactly one SOA record")):
        if key_of(zone.name, type) not in records:
            problems.append(f"A HostedZone must contain {amount}.")
    if problems:
        raise AwsError("InvalidChangeBatch", f"[{', '.join(problems)}]")
    zone.records = records
    return changed()
