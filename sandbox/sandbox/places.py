"""What an account is given: zones, edge zones among them, and pools of addresses."""

import ipaddress

from moto.ec2.models.availability_zones_and_regions import RegionsAndZonesBackend, Zone

from .listing import matching
from .region import HANDLERS, Region, handles
from .wire import AwsError, Json

EDGE_ZONES = {"-lcl-1a": "local-zone", "-wl1-wlz-1": "wavelength-zone"}
#: Those with edge zones. The others know nothing of carrier gateways.
EDGE_REGIONS = ("us-east-1", "us-east-2", "us-west-2")
#: Each with its name and its range.
IPAM_POOLS = {"ipam-pool-4": ("four", "10.128.0.0/9"), "ipam-pool-6": ("six", "2001:db8::/32")}
#: How many addresses each has.
ADDRESS_POOLS = {"ipv4pool-ec2-large": 256, "ipv4pool-ec2-small": 1}

for _region in EDGE_REGIONS:
    RegionsAndZonesBackend.zones[_region].extend(
        Zone(_region + end, _region, _region + end, kind) for end, kind in EDGE_ZONES.items()
    )

_list_carrier_gateways = HANDLERS["ec2", "DescribeCarrierGateways"]


def exists(region: str) -> bool:
    return region in RegionsAndZonesBackend.zones


def regions() -> list[str]:
    return list(RegionsAndZonesBackend.zones)


def ordinary_zones(region: str) -> list[str]:
    return sorted(it.name for it in RegionsAndZonesBackend.zones[region] if it.zone_type not in EDGE_ZONES.values())


@handles("ec2", "DescribeCarrierGateways")
def describe_carrier_gateways(region: Region, params: Json) -> Json:
    if region.name not in EDGE_REGIONS:
        raise AwsError("UnsupportedOperation", "The functionality you requested is not available in this region.")
    return _list_carrier_gateways(region, params)


@handles("ec2", "DescribeAvailabilityZones")
def describe_zones(region: Region, params: Json) -> Json:
    zones = region.moto("ec2", "DescribeAvailabilityZones", {})["AvailabilityZones"]
    for zone in zones:
        is_edge = zone["ZoneType"] in EDGE_ZONES.values()
        zone["OptInStatus"] = "opted-in" if is_edge else "opt-in-not-required"
        zone["ParentZoneName"] = zones[0]["ZoneName"] if is_edge else None
    tests, names = matching(region, "ZoneName", params), params.get("ZoneNames")
    picked = [zone for zone in zones if all(test(zone) for test in tests) and (not names or zone["ZoneName"] in names)]
    return {"AvailabilityZones": picked}


@handles("ec2", "DescribeIpamPools")
def describe_ipam_pools(region: Region, params: Json) -> Json:
    for id, (name, _) in IPAM_POOLS.items():
        region.backend().tags[id] = {"Name": name}
    pools = [{"IpamPoolId": id, "Tags": [{"Key": "Name", "Value": name}]} for id, (name, _) in IPAM_POOLS.items()]
    return {"IpamPools": list(filter(matching(region, "IpamPoolId", params)[0], pools))}


def allocate_range(region: Region, pool: str, length: int) -> str:
    if pool not in IPAM_POOLS:
        raise AwsError("InvalidIpamPoolId.NotFound", f"The pool ID '{pool}' does not exist")
    ranges = region.notes["ipam"].setdefault(
        f"{pool} {length}", ipaddress.ip_network(IPAM_POOLS[pool][1]).subnets(new_prefix=length)
    )
    return str(next(ranges))
