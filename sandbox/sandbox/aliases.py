"""Load balancers as targets of DNS aliases: the hosted zones in which AWS keeps their names."""

from hashlib import sha256

from . import kinds, places
from .region import Region

#: AWS's IDs, by region and by whether the load balancer is a network one. The other regions get made-up ones.
PUBLISHED = {
    ("us-east-1", False): "Z35SXDOTRQ7X7K",
    ("us-east-1", True): "Z26RNL4JYFTOTI",
    ("us-east-2", False): "Z3AADJGX6KTTL2",
    ("us-east-2", True): "ZLMOA37VPKANP",
    ("us-west-2", False): "Z1H1FL5HABSF5",
    ("us-west-2", True): "Z18D5FSROUN65G",
}


def canonical_zone(region: str, is_network: bool) -> str:
    """Classic and application load balancers share one."""
    made_up = "Z" + sha256(f"{region} {is_network}".encode()).hexdigest()[:13].upper()
    return PUBLISHED.get((region, is_network), made_up)


def _owner(zone: str) -> tuple[str, bool] | None:
    candidates = ((region, is_network) for region in places.regions() for is_network in (False, True))
    return next((it for it in candidates if canonical_zone(*it) == zone), None)


def lies_within(name: str, zone: str) -> bool:
    if (owner := _owner(zone)) is None:
        return False
    # moto names us-east-1 in every classic load balancer's name, and recordings hold such names.
    return name.endswith(f".elb.{owner[0]}.amazonaws.com." if owner[1] else ".elb.amazonaws.com.")


def exists(region: Region, name: str, zone: str) -> bool:
    """Whether the account has a load balancer with this name in this zone. The name is canonical."""
    if (owner := _owner(zone)) is None:
        return False
    place = region.sibling(owner[0])
    names = [it["DNSName"] for it in place.stored(kinds.BALANCER) if it["CanonicalHostedZoneId"] == zone]
    if not owner[1]:
        names += [it.dns_name for it in place.backend("elb").load_balancers.values()]
    return name.removeprefix("dualstack.") in (f"{it.lower()}." for it in names)
