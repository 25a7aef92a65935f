"""What EKS asks of a VPC, and what it puts there: a security group and network interfaces."""

import ipaddress
from contextlib import suppress

from .. import kinds, places
from ..region import Region
from ..wire import AwsError, Json
from .protocol import invalid
from .state import Cluster, given

MOST_GROUPS = 5
PRIVATE_RANGES = [ipaddress.IPv4Network(it) for it in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
ENDPOINT_KEYS = ("endpointPublicAccess", "endpointPrivateAccess", "publicAccessCidrs")


def subnets(region: Region, ids: list[str], vpc: str | None = None) -> list[Json]:
    if not ids:
        raise invalid("At least one subnet is required.")
    if unknown := [id for id in ids if id not in region.objects(kinds.SUBNET)]:
        raise invalid(f"The subnet ID '{unknown[0]}' does not exist")
    rows = [region.get(id) for id in dict.fromkeys(ids)]
    if any(it["VpcId"] != (vpc or rows[0]["VpcId"]) for it in rows):
        raise invalid(f"Subnets specified must belong to the VPC {vpc or rows[0]['VpcId']}")
    return rows


def zones(rows: list[Json]) -> set[str]:
    return {it["AvailabilityZone"] for it in rows}


def control_plane_subnets(region: Region, ids: list[str], vpc: str | None = None) -> list[Json]:
    rows = subnets(region, ids, vpc)
    if edges := sorted(it for it in zones(rows) if it.endswith(tuple(places.EDGE_ZONES))):
        raise AwsError("UnsupportedAvailabilityZoneException", f"EKS does not support control planes in {edges[0]}.")
    if len(zones(rows)) < 2:
        raise invalid("Subnets specified must be in at least two different AZs")
    return rows


def check_groups(region: Region, ids: list[str], vpc: str) -> None:
    known = region.objects(kinds.GROUP)
    if strangers := [id for id in ids if id not in known or known[id].vpc_id != vpc]:
        raise invalid(f"The security group '{strangers[0]}' does not exist in VPC '{vpc}'")
    if len(ids) > MOST_GROUPS:
        raise invalid(f"At most {MOST_GROUPS} security groups may be specified.")


def is_public(region: Region, subnet: Json) -> bool:
    tables = region.rows(kinds.ROUTE_TABLE, VpcId=subnet["VpcId"])
    own = [it for it in tables if any(link.get("SubnetId") == subnet["SubnetId"] for link in it["Associations"])]
    main = [it for it in tables if any(link.get("Main") for link in it["Associations"])]
    return any((route.get("GatewayId") or "").startswith("igw-") for it in own or main for route in it["Routes"])


def _range(cidr: str, parameter: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    with suppress(ValueError):
        if "/" in cidr:
            return ipaddress.ip_network(cidr)
    raise invalid(f"The following CIDRs are invalid in {parameter}: [{cidr}]")


def _is_private(block: ipaddress.IPv4Network | ipaddress.IPv6Network) -> bool:
    return isinstance(block, ipaddress.IPv4Network) and any(block.subnet_of(it) for it in PRIVATE_RANGES)


def endpoint_access(before: Json, wanted: Json, family: str) -> Json:
    """What a request leaves out stays, and so do the ranges if it lists none."""
    everywhere = ["0.0.0.0/0", "::/0"] if family == "ipv6" else ["0.0.0.0/0"]
    access = {"endpointPublicAccess": True, "endpointPrivateAccess": False, **given(before | wanted, *ENDPOINT_KEYS)}
    cidrs = wanted.get("publicAccessCidrs") or before.get("publicAccessCidrs") or everywhere
    if not access["endpointPublicAccess"] and not access["endpointPrivateAccess"]:
        raise invalid("Private and public endpoint access cannot both be false.")
    for block in (_range(it, "publicAccessCidrs") for it in cidrs):
        if _is_private(block) or (block.version == 6 and family != "ipv6"):
            raise invalid(f"The following CIDRs are not allowed in publicAccessCidrs: [{block}]")
    return {**access, "publicAccessCidrs": list(dict.fromkeys(cidrs))}


def service_network(region: Region, wanted: Json, rows: list[Json]) -> Json:
    if wanted.get("ipFamily") == "ipv6":
        if "serviceIpv4Cidr" in wanted:
            raise invalid("serviceIpv4Cidr cannot be specified when ipFamily is ipv6.")
        if lacking := [it for it in rows if not (it.get("CidrBlock") and it["Ipv6CidrBlockAssociationSet"])]:
            raise invalid(f"Subnet {lacking[0]['SubnetId']} must have both an IPv4 and an IPv6 CIDR block.")
        return {"ipFamily": "ipv6", "serviceIpv6Cidr": "fd4b:7a31:9c02::/108"}
    taken = [ipaddress.IPv4Network(it["CidrBlock"]) for it in region.get(rows[0]["VpcId"])["CidrBlockAssociationSet"]]
    if "serviceIpv4Cidr" not in wanted:
        is_in_ten = any(it.overlaps(PRIVATE_RANGES[0]) for it in taken)
        return {"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16" if is_in_ten else "10.100.0.0/16"}
    block = _range(wanted["serviceIpv4Cidr"], "serviceIpv4Cidr")
    if not _is_private(block) or not 12 <= block.prefixlen <= 24:
        raise invalid("serviceIpv4Cidr must be a private IPv4 range between /24 and /12.")
    if any(it.overlaps(block) for it in taken):
        raise invalid(f"serviceIpv4Cidr {block} overlaps with a CIDR block of the VPC.")
    return {"ipFamily": "ipv4", "serviceIpv4Cidr": str(block)}


def create_group(region: Region, vpc: str, name: str, description: str, tags: dict[str, str]) -> str:
    request = {"GroupName": name, "Description": description, "VpcId": vpc}
    id = region.call("ec2", "CreateSecurityGroup", request)["GroupId"]
    region.backend().create_tags([id], tags)
    return id


def delete_group(region: Region, id: str) -> None:
    """EKS leaves a group behind that something else still uses or refers to."""
    with suppress(AwsError):
        region.call("ec2", "DeleteSecurityGroup", {"GroupId": id})


def allow(region: Region, group: str, permission: Json) -> None:
    region.call("ec2", "AuthorizeSecurityGroupIngress", {"GroupId": group, "IpPermissions": [permission]})


def move_in(region: Region, cluster: Cluster) -> None:
    name = f"eks-cluster-sg-{cluster.name}-{int(cluster.id[:7], 16)}"
    tags = {"Name": name, "aws:eks:cluster-name": cluster.name, f"kubernetes.io/cluster/{cluster.name}": "owned"}
    id = create_group(region, cluster.network["vpcId"], name, "Made by EKS for the control plane and its nodes", tags)
    cluster.security_group = id
    allow(region, id, {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": id}]})
    if cluster.row["kubernetesNetworkConfig"]["ipFamily"] == "ipv6":
        everywhere = {"IpProtocol": "-1", "Ipv6Ranges": [{"CidrIpv6": "::/0"}]}
        region.call("ec2", "AuthorizeSecurityGroupEgress", {"GroupId": id, "IpPermissions": [everywhere]})
    place_interfaces(region, cluster)


def _remove_interfaces(region: Region, cluster: Cluster) -> None:
    while cluster.interfaces:
        region.backend().enis.pop(cluster.interfaces.pop(), None)


def place_interfaces(region: Region, cluster: Cluster) -> None:
    """AWS picks two to four of the subnets. With one in each, no test can pass by luck."""
    _remove_interfaces(region, cluster)
    groups = list(filter(region.find, dict.fromkeys([cluster.security_group, *cluster.network["securityGroupIds"]])))
    for subnet in filter(region.find, cluster.network["subnetIds"]):
        request = {"SubnetId": subnet, "Groups": groups, "Description": f"Amazon EKS {cluster.name}"}
        id = region.call("ec2", "CreateNetworkInterface", request)["NetworkInterface"]["NetworkInterfaceId"]
        region.fixes[id].update(Status="in-use", RequesterManaged=True)
        cluster.interfaces.append(id)


def move_out(region: Region, cluster: Cluster) -> None:
    _remove_interfaces(region, cluster)
    delete_group(region, cluster.security_group)
