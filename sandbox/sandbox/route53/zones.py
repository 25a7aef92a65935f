"""Hosted zones, and the VPCs that see the private ones."""

from hashlib import sha256

from .. import kinds, places
from ..region import Region, handles
from ..wire import AwsError, Json
from .protocol import NAMESPACE, invalid
from .state import HOME, Zone, canonical_name, changed, key_of, name_problem, page_size, zone_of, zones_of

MOST_LISTED = 100
NAME_SERVERS = ["ns-1536.awsdns-00.co.uk", "ns-0.awsdns-00.com", "ns-1024.awsdns-00.org", "ns-512.awsdns-00.net"]


def _vpc(params: Json) -> Json:
    if not all(params["VPC"].get(key) for key in ("VPCRegion", "VPCId")):
        raise invalid("A VPC needs both a VPCRegion and a VPCId.")
    return {key: params["VPC"][key] for key in ("VPCRegion", "VPCId")}


def _associable_vpc(region: Region, params: Json, name: str) -> Json:
    vpc = _vpc(params)
    id, place = vpc["VPCId"], vpc["VPCRegion"]
    if not places.exists(place) or id not in region.sibling(place).objects(kinds.VPC):
        raise AwsError("InvalidVPCId", f"The VPC: {id} in region {place} that you provided is not valid.")
    # The zone that is asked for counts too, so an association cannot be repeated.
    for zone in zones_of(region).values():
        if zone.name == name and vpc in zone.vpcs:
            message = f"has already been associated with the hosted zone {zone.id} with the same domain name."
            raise AwsError("ConflictingDomainExists", f"The VPC {id} in region {place} {message}")
    return vpc


def _give_first_records(zone: Zone) -> None:
    authority = f"{NAME_SERVERS[0]}. awsdns-hostmaster.amazon.com. 1 7200 900 1209600 86400"
    for type, ttl, values in (("NS", 172800, [f"{it}." for it in NAME_SERVERS]), ("SOA", 900, [authority])):
        records = [{"Value": value} for value in values]
        zone.records[key_of(zone.name, type)] = {
            "Name": zone.name,
            "Type": type,
            "TTL": ttl,
            "ResourceRecords": records,
        }


def _describe(zone: Zone) -> Json:
    return {"HostedZone": zone.describe(), "DelegationSet": None if zone.vpcs else {"NameServers": NAME_SERVERS}}


@handles("route53", "CreateHostedZone")
def create_zone(region: Region, params: Json) -> Json:
    name, reference = canonical_name(params["Name"]), params["CallerReference"]
    config, references = params.get("HostedZoneConfig", {}), region.sibling(HOME).notes["caller references"]
    if problem := name_problem(name):
        raise AwsError("InvalidDomainName", problem)
    if reference in references:
        message = "A hosted zone has already been created with the specified caller reference."
        raise AwsError("HostedZoneAlreadyExists", message, 409)
    if config.get("PrivateZone") and "VPC" not in params:
        raise invalid("A private hosted zone needs a VPC.")
    vpcs = [_associable_vpc(region, params, name)] if "VPC" in params else []
    # Not drawn at random, so that a replay gets the same ID.
    id = references[reference] = "Z0" + sha256(f"{region.account} {reference}".encode()).hexdigest()[:19].upper()
    zone = zones_of(region)[id] = Zone(id, name, reference, config.get("Comment"), vpcs)
    _give_first_records(zone)
    location = f"{NAMESPACE.replace('/doc', '')}hostedzone/{id}"
    return {**_describe(zone), **changed(), "VPC": vpcs[0] if vpcs else None, "Location": location}


@handles("route53", "DeleteHostedZone")
def delete_zone(region: Region, params: Json) -> Json:
    zone = zone_of(region, params["Id"])
    if zone.added_records():
        message = "The specified hosted zone contains non-required resource record sets and so cannot be deleted."
        raise AwsError("HostedZoneNotEmpty", message)
    del zones_of(region)[zone.id]
    return changed()


@handles("route53", "GetHostedZone")
def get_zone(region: Region, params: Json) -> Json:
    zone = zone_of(region, params["Id"])
    return {**_describe(zone), "VPCs": list(zone.vpcs) or None}


@handles("route53", "ListHostedZones")
def list_zones(region: Region, params: Json) -> Json:
    size, marker = page_size(region, params, MOST_LISTED), params.get("Marker")
    zones = [zone for id, zone in sorted(zones_of(region).items()) if id >= (marker or "")]
    if params.get("HostedZoneType") == "PrivateHostedZone":
        zones = [zone for zone in zones if zone.vpcs]
    return {
        "HostedZones": [zone.describe() for zone in zones[:size]],
        "Marker": marker,
        "IsTruncated": len(zones) > size,
        "NextMarker": zones[size].id if len(zones) > size else None,
        "MaxItems": str(size),
    }


@handles("route53", "AssociateVPCWithHostedZone")
def associate(region: Region, params: Json) -> Json:
    zone = zone_of(region, params["HostedZoneId"])
    if not zone.vpcs:
        raise AwsError("PublicZoneVPCAssociation", "Attempting to associate a VPC with a public hosted zone.")
    zone.vpcs.append(_associable_vpc(region, params, zone.name))
    return changed()


@handles("route53", "DisassociateVPCFromHostedZone")
def disassociate(region: Region, params: Json) -> Json:
    """The VPC need not exist: its association outlives it."""
    zone, vpc = zone_of(region, params["HostedZoneId"]), _vpc(params)
    if vpc not in zone.vpcs:
        message = f"The VPC {vpc['VPCId']} in region {vpc['VPCRegion']} is not associated with hosted zone {zone.id}."
        raise AwsError("VPCAssociationNotFound", message, 404)
    if len(zone.vpcs) == 1:
        raise AwsError("LastVPCAssociation", f"Cannot remove the last VPC association of hosted zone {zone.id}.")
    zone.vpcs.remove(vpc)
    return changed()


@handles("route53", "GetChange")
def get_change(region: Region, params: Json) -> Json:
    id = "/change/" + params["Id"].removeprefix("/change/")
    return {"ChangeInfo": {**changed()["ChangeInfo"], "Id": id, "Status": "INSYNC"}}
