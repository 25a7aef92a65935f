"""VPCs, subnets, gateways, addresses and routes: states that take time, and deletions that AWS refuses."""

import ipaddress
from collections.abc import Callable, Iterable

from . import kinds, places
from .region import Region, handles, views
from .wire import AwsError, Json

HOLDING = ("pending", "available", "deleting")


def canonical(cidr: str) -> str:
    try:
        return str(ipaddress.ip_network(cidr, strict=False))
    except ValueError as error:
        raise AwsError("InvalidParameterValue", f"CIDR block {cidr} is malformed") from error


def refuse_if_used(id: str, users: Iterable[object]) -> None:
    if any(users):
        raise AwsError("DependencyViolation", f"The resource '{id}' has dependencies and cannot be deleted.")


def _ipv6_association(cidr: str, **fields: str) -> list[Json]:
    return [
        {"AssociationId": "assoc-6", "Ipv6CidrBlock": cidr, "Ipv6CidrBlockState": {"State": "associated"}, **fields}
    ]


@handles("ec2", "CreateVpc")
def create_vpc(region: Region, params: Json) -> Json:
    ipv4 = params.get("CidrBlock") or places.allocate_range(
        region, params["Ipv4IpamPoolId"], params["Ipv4NetmaskLength"]
    )
    made = region.moto(
        "ec2", "CreateVpc", {"CidrBlock": canonical(ipv4), "TagSpecifications": params.get("TagSpecifications", [])}
    )
    id, ipv6, pool = made["Vpc"]["VpcId"], params.get("Ipv6CidrBlock"), params.get("Ipv6Pool", "Amazon")
    if "Ipv6IpamPoolId" in params:
        ipv6, pool = (
            places.allocate_range(region, params["Ipv6IpamPoolId"], params["Ipv6NetmaskLength"]),
            "IPAM Managed",
        )
    elif params.get("AmazonProvidedIpv6CidrBlock"):
        ipv6 = places.allocate_range(region, "ipam-pool-6", 56)
    if ipv6:
        region.fixes[id]["Ipv6CidrBlockAssociationSet"] = _ipv6_association(canonical(ipv6), Ipv6Pool=pool)
    if not region.notes["dhcp"]:
        settings = [{"Key": "domain-name", "Values": [f"{region.name}.compute.internal"]}]
        region.notes["dhcp"] = region.moto("ec2", "CreateDhcpOptions", {"DhcpConfigurations": settings})["DhcpOptions"]
    region.fixes[id]["DhcpOptionsId"] = region.notes["dhcp"]["DhcpOptionsId"]
    return {"Vpc": region.get(id)}


@handles("ec2", "DeleteVpc")
def delete_vpc(region: Region, params: Json) -> Json:
    id = region.get(params["VpcId"])["VpcId"]
    gateways = region.rows(kinds.INTERNET_GATEWAY) + region.rows(kinds.EGRESS_GATEWAY)
    refuse_if_used(id, (it["VpcId"] == id for gateway in gateways for it in gateway.get("Attachments", [])))
    refuse_if_used(id, region.rows(kinds.SUBNET, VpcId=id) + region.rows(kinds.CARRIER_GATEWAY, VpcId=id))
    refuse_if_used(id, (group["GroupName"] != "default" for group in region.rows(kinds.GROUP, VpcId=id)))
    refuse_if_used(id, (it["State"] != "deleted" for it in region.rows(kinds.ENDPOINT, VpcId=id)))
    region.backend().groups.pop(id, None)
    try:
        return region.moto("ec2", "DeleteVpc", params)
    finally:
        if id in region.backend().vpcs:
            region.backend().create_security_group("default", "default VPC security group", vpc_id=id, is_default=True)


@handles("ec2", "AssociateVpcCidrBlock")
def associate_range(region: Region, params: Json) -> Json:
    result = region.moto("ec2", "AssociateVpcCidrBlock", params)
    if cidr := params.get("CidrBlock"):
        region.begin(f"{params['VpcId']} {canonical(cidr)}")
    return result


def _is_associating(region: Region, vpc: str, cidr: str) -> bool:
    return region.is_young(vpc if ":" in cidr else f"{vpc} {cidr}", "association")


def _with_states(associations: list[Json], block: str, is_associating: Callable[[str], bool]) -> list[Json]:
    state = {f"{block}State": {"State": "associating"}}
    return [{**it, **state} if is_associating(it[block]) else it for it in associations]


@views(kinds.VPC)
def view_vpc(region: Region, vpc: Json) -> None:
    for key, block in (("CidrBlockAssociationSet", "CidrBlock"), ("Ipv6CidrBlockAssociationSet", "Ipv6CidrBlock")):
        vpc[key] = _with_states(vpc.get(key, []), block, lambda cidr: _is_associating(region, vpc["VpcId"], cidr))


@views(kinds.SUBNET)
def view_subnet(region: Region, subnet: Json) -> None:
    key, is_young = "Ipv6CidrBlockAssociationSet", region.is_young(subnet["SubnetId"], "association")
    subnet[key] = _with_states(subnet.get(key, []), "Ipv6CidrBlock", lambda _: is_young)


def _check_ranges_associated(region: Region, subnet: Json) -> None:
    vpc = region.get(subnet["VpcId"])
    for block in ("CidrBlock", "Ipv6CidrBlock"):
        for association in vpc[f"{block}AssociationSet"] if block in subnet else ():
            wanted = ipaddress.ip_network(canonical(subnet[block]))
            is_inside = wanted.overlaps(ipaddress.ip_network(association[block]))
            if is_inside and association[f"{block}State"]["State"] == "associating":
                raise AwsError("InvalidSubnet.Range", f"The CIDR '{subnet[block]}' is invalid.")


@handles("ec2", "CreateSubnet")
def create_subnet(region: Region, params: Json) -> Json:
    ipv6 = params.get("Ipv6CidrBlock")
    _check_ranges_associated(region, params)
    siblings = region.rows(kinds.SUBNET, VpcId=params["VpcId"])
    if any(it["Ipv6CidrBlock"] == ipv6 for subnet in siblings for it in subnet.get("Ipv6CidrBlockAssociationSet", [])):
        raise AwsError("InvalidSubnet.Conflict", f"The CIDR '{ipv6}' conflicts with another subnet")
    # moto's check for overlaps stumbles over subnets without IPv4.
    stand_in = {} if "CidrBlock" in params else {"CidrBlock": f"240.0.{len(siblings)}.0/24", "Ipv6Native": False}
    if stand_in:
        region.backend().vpcs[params["VpcId"]]._cidr_block_association_set["stand-in"] = {
            "cidr_block": "240.0.0.0/16",
            "cidr_block_state": {"state": "associated"},
        }
    try:
        id = region.moto("ec2", "CreateSubnet", {**params, **stand_in, "Ipv6CidrBlock": None})["Subnet"]["SubnetId"]
    finally:
        if stand_in:
            del region.backend().vpcs[params["VpcId"]]._cidr_block_association_set["stand-in"]
    region.fixes[id].update(
        CidrBlock=None if stand_in else canonical(params["CidrBlock"]),
        Ipv6Native=bool(stand_in),
        Ipv6CidrBlockAssociationSet=_ipv6_association(canonical(ipv6)) if ipv6 else [],
        AssignIpv6AddressOnCreation=bool(stand_in),
        MapPublicIpOnLaunch=False,
        DefaultForAz=False,
        PrivateDnsNameOptionsOnLaunch={"HostnameType": "resource-name" if stand_in else "ip-name"},
    )
    return {"Subnet": region.get(id)}


@handles("ec2", "ModifySubnetAttribute")
def modify_subnet(region: Region, params: Json) -> Json:
    subnet = region.get(params["SubnetId"])
    states = [it["Ipv6CidrBlockState"]["State"] for it in subnet["Ipv6CidrBlockAssociationSet"]]
    if params.get("AssignIpv6AddressOnCreation", {}).get("Value") and "associated" not in states:
        raise AwsError("InvalidParameterValue", f"Subnet {subnet['SubnetId']} has no IPv6 CIDR block associated.")
    fixes = region.fixes[subnet["SubnetId"]]
    switches = ("MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation", "EnableDns64")
    fixes.update({key: params[key]["Value"] for key in switches if key in params})
    if hostname_type := params.get("PrivateDnsHostnameTypeOnLaunch"):
        fixes["PrivateDnsNameOptionsOnLaunch"] = {"HostnameType": hostname_type}
    return {}


def balancers(region: Region) -> list[tuple[Json, list[str]]]:
    """Load balancers of both APIs, each with its subnets."""
    classic = region.moto("elb", "DescribeLoadBalancers", {"PageSize": 400})["LoadBalancerDescriptions"]
    others = [(it, [zone["SubnetId"] for zone in it["AvailabilityZones"]]) for it in region.stored(kinds.BALANCER)]
    return others + [({**it, "VpcId": it.get("VPCId")}, it.get("Subnets", [])) for it in classic]


def _holding_nats(region: Region, **fields: str) -> list[Json]:
    return [nat for nat in region.rows(kinds.NAT, **fields) if nat["State"] in HOLDING]


@handles("ec2", "DeleteSubnet")
def delete_subnet(region: Region, params: Json) -> Json:
    subnet = region.get(params["SubnetId"])
    id = subnet["SubnetId"]
    refuse_if_used(id, region.rows(kinds.INTERFACE, SubnetId=id) + _holding_nats(region, SubnetId=id))
    refuse_if_used(id, (id in subnets for _, subnets in balancers(region)))
    refuse_if_used(id, (it["State"]["Name"] != "terminated" for it in region.rows(kinds.INSTANCE, SubnetId=id)))
    for table in region.rows(kinds.ROUTE_TABLE, VpcId=subnet["VpcId"]):
        for association in (it for it in table["Associations"] if it.get("SubnetId") == id):
            disassociate_route_table(region, {"AssociationId": association["RouteTableAssociationId"]})
    return region.moto("ec2", "DeleteSubnet", params)


@handles("ec2", "DisassociateRouteTable")
def disassociate_route_table(region: Region, params: Json) -> Json:
    tables = list(region.stored(kinds.ROUTE_TABLE))
    id = params["AssociationId"]
    region.forget(
        *(
            it["RouteTableId"]
            for it in tables
            if any(link["RouteTableAssociationId"] == id for link in it["Associations"])
        )
    )
    return region.moto("ec2", "DisassociateRouteTable", params)


@handles("ec2", "AssociateRouteTable")
def associate_route_table(region: Region, params: Json) -> Json:
    table, subnet = region.get(params["RouteTableId"]), region.get(params["SubnetId"])["SubnetId"]
    for other in region.rows(kinds.ROUTE_TABLE, VpcId=table["VpcId"]):
        for association in (it for it in other["Associations"] if it.get("SubnetId") == subnet):
            if other["RouteTableId"] != table["RouteTableId"]:
                raise AwsError("Resource.AlreadyAssociated", "the specified association conflicts with an existing one")
            return {"AssociationId": association["RouteTableAssociationId"]}
    return region.moto("ec2", "AssociateRouteTable", params)


@handles("ec2", "DeleteRouteTable")
def delete_route_table(region: Region, params: Json) -> Json:
    refuse_if_used(params["RouteTableId"], region.get(params["RouteTableId"])["Associations"])
    return region.moto("ec2", "DeleteRouteTable", params)


def _set_route(region: Region, params: Json, must_exist: bool) -> Json:
    route = {key: canonical(value) if "CidrBlock" in key else value for key, value in params.items()}
    table = region.get(route.pop("RouteTableId"))["RouteTableId"]
    routes = region.notes["routes"].setdefault(table, {})
    destination = route.get("DestinationCidrBlock") or route["DestinationIpv6CidrBlock"]
    if must_exist and destination not in routes:
        raise AwsError(
            "InvalidParameterValue", f"There is no route defined for '{destination}'. Use CreateRoute instead."
        )
    if not must_exist and destination in routes:
        raise AwsError("RouteAlreadyExists", f"The route identified by {destination} already exists.")
    for target in filter(kinds.of, route.values()):
        region.get(target)
    if (gateway := route.get("GatewayId", "")).startswith("igw-"):
        is_attached = region.get(table)["VpcId"] in (it["VpcId"] for it in region.get(gateway).get("Attachments", []))
        if not is_attached or region.is_young(f"attachment of {gateway}", "propagation"):
            message = f"route table {table} and network gateway {gateway} belong to different networks"
            raise AwsError("InvalidParameterValue", message)
    routes[destination] = route
    return {}


handles("ec2", "CreateRoute")(lambda region, params: {"Return": True, **_set_route(region, params, must_exist=False)})
handles("ec2", "ReplaceRoute")(lambda region, params: _set_route(region, params, must_exist=True))


@handles("ec2", "DeleteRoute")
def delete_route(region: Region, params: Json) -> Json:
    table, is_ipv6 = region.get(params["RouteTableId"]), "DestinationIpv6CidrBlock" in params
    id, key = table["RouteTableId"], "DestinationIpv6CidrBlock" if is_ipv6 else "DestinationCidrBlock"
    if key not in params:
        raise AwsError("MissingParameter", "The request must contain a destination.")
    destination = canonical(params[key])
    if (":" in destination) != is_ipv6:
        raise AwsError("InvalidParameterValue", f"Value ({destination}) for parameter {key} is invalid.")
    if any(it.get(key) == destination and it.get("GatewayId") == "local" for it in table["Routes"]):
        raise AwsError("InvalidParameterValue", f"cannot remove local route {destination} in route table {id}")
    if not region.notes["routes"].get(id, {}).pop(destination, None):
        block = "destination-ipv6-cidr-block" if is_ipv6 else "destination-cidr-block"
        raise AwsError("InvalidRoute.NotFound", f"no route with {block} {destination} in route table {id}")
    return {}


@views(kinds.ROUTE_TABLE)
def view_route_table(region: Region, table: Json) -> None:
    def with_state(route: Json) -> Json:
        is_dead = any(
            id in region.died or id not in region.objects(kind) for id in route.values() if (kind := kinds.of(id))
        )
        return {**route, "State": "blackhole" if is_dead else "active", "Origin": "CreateRoute"}

    table["Routes"] = table["Routes"] + [
        with_state(it) for it in region.notes["routes"].get(table["RouteTableId"], {}).values()
    ]


@handles("ec2", "AttachInternetGateway")
def attach_gateway(region: Region, params: Json) -> Json:
    attached = (
        it["VpcId"] for gateway in region.stored(kinds.INTERNET_GATEWAY) for it in gateway.get("Attachments", [])
    )
    if params["VpcId"] in attached:
        raise AwsError(
            "Resource.AlreadyAssociated", f"Network {params['VpcId']} already has an internet gateway attached"
        )
    region.begin(f"attachment of {params['InternetGatewayId']}")
    return region.moto("ec2", "AttachInternetGateway", params)


@handles("ec2", "DetachInternetGateway")
def detach_gateway(region: Region, params: Json) -> Json:
    id, vpc = params["InternetGatewayId"], params["VpcId"]
    refuse_if_used(id, _holding_nats(region, VpcId=vpc))
    refuse_if_used(id, (it["VpcId"] == vpc and it.get("Scheme") != "internal" for it, _ in balancers(region)))
    refuse_if_used(id, (it.get("Association", {}).get("PublicIp") for it in region.rows(kinds.INTERFACE, VpcId=vpc)))
    return region.moto("ec2", "DetachInternetGateway", params)


@handles("ec2", "AllocateAddress")
def allocate_address(region: Region, params: Json) -> Json:
    pool = params.get("PublicIpv4Pool", "amazon")
    if pool != "amazon" and len(region.rows(kinds.ADDRESS, PublicIpv4Pool=pool)) >= places.ADDRESS_POOLS.get(pool, 0):
        raise AwsError("InsufficientAddressCapacity", f"Pool {pool} has no free address.")
    result = region.moto("ec2", "AllocateAddress", {**params, "Domain": "vpc"})
    region.fixes[result["AllocationId"]]["PublicIpv4Pool"] = pool
    return result


def claim_address(region: Region, address: str, holder: str) -> bool:
    is_free = not region.get(address).get("AssociationId")
    if is_free:
        region.notes["holders"][address] = holder
    return is_free


@views(kinds.ADDRESS)
def view_address(region: Region, address: Json) -> None:
    holder = region.notes["holders"].get(address["AllocationId"], "")
    row = region.find(holder) or {"State": "deleted"}
    state = row["State"].get("Name") if isinstance(row["State"], dict) else row["State"]
    is_held = state not in ("deleted", "failed", "terminated")
    address["AssociationId"] = address["AllocationId"].replace("alloc", "assoc") if is_held else None
    address["InstanceId"] = holder if is_held and holder.startswith("i-") else None
    address["NetworkInterfaceId"] = None


@handles("ec2", "ReleaseAddress")
def release_address(region: Region, params: Json) -> Json:
    is_held = region.get(params["AllocationId"]).get("AssociationId")
    holder = region.notes["holders"].get(params["AllocationId"], "")
    if holder.startswith("nat-") and (is_held or region.is_dying(holder, "release")):
        raise AwsError("AuthFailure", "You do not have permission to access the specified resource.")
    if is_held:
        raise AwsError("InvalidIPAddress.InUse", "The address is in use.")
    return region.moto("ec2", "ReleaseAddress", params)


@handles("ec2", "DisassociateAddress")
def disassociate_address(region: Region, params: Json) -> Json:
    region.notes["holders"].pop(params["AssociationId"].replace("assoc", "alloc"), None)
    return {}


@handles("ec2", "CreateNatGateway")
def create_nat(region: Region, params: Json) -> Json:
    address = region.get(params["AllocationId"])
    id = region.moto("ec2", "CreateNatGateway", {**params, "AllocationId": None})["NatGateway"]["NatGatewayId"]
    # moto would keep this interface for ever.
    region.backend().enis.pop(region.backend().nat_gateways[id]._eni.id)
    region.fixes[id]["NatGatewayAddresses"] = [{key: address[key] for key in ("AllocationId", "PublicIp")}]
    region.habits.failing_nats -= 1
    if region.habits.failing_nats >= 0:
        region.fixes[id]["FailureMessage"] = "Subnet has insufficient free addresses to create this NAT gateway"
    elif not claim_address(region, address["AllocationId"], id):
        region.fixes[id]["FailureMessage"] = f"Elastic IP address [{address['AllocationId']}] is already associated"
    return {"NatGateway": {**region.get(id), "State": "pending"}}


@views(kinds.NAT)
def view_nat(region: Region, nat: Json) -> None:
    id = nat["NatGatewayId"]
    if id in region.died:
        nat["State"] = "deleting" if region.is_dying(id, "nat_deletion") else "deleted"
    elif region.is_young(id, "nat"):
        nat["State"] = "pending"
    elif "FailureMessage" in nat:
        nat["State"] = "failed"


@handles("ec2", "DeleteNatGateway")
def delete_nat(region: Region, params: Json) -> Json:
    region.kill(region.get(params["NatGatewayId"])["NatGatewayId"])
    return params


@handles("ec2", "CreateTags")
def create_tags(region: Region, params: Json) -> Json:
    for id in params["Resources"]:
        region.get(id)
    return region.moto("ec2", "CreateTags", params)
