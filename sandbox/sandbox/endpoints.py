"""VPC endpoints: gateways, which serve route tables, and interfaces, which take time and hold subnets and groups."""

from . import kinds
from .endpoint_services import GATEWAYS, service_of
from .kinds import Kind
from .region import Region, handles, views
from .wire import AwsError, Json

INBOUND_ONLY = "PrivateDnsOnlyForInboundResolverEndpoint"
#: The calls on endpoints spell these codes their own way.
NOT_FOUND = {
    kinds.SUBNET: "InvalidSubnetId.NotFound",
    kinds.GROUP: "InvalidSecurityGroupId.NotFound",
    kinds.ROUTE_TABLE: "InvalidRouteTableId.NotFound",
}
#: What only one type of endpoint takes, by the end of the parameter's name.
EXCLUSIVE = {
    "RouteTableIds": ("Route table IDs", "Gateway"),
    "SubnetIds": ("Subnet IDs", "Interface"),
    "SecurityGroupIds": ("Security group IDs", "Interface"),
    "PrivateDnsEnabled": ("Private DNS names", "Interface"),
}


def _invalid(message: str) -> AwsError:
    return AwsError("InvalidParameter", message)


def _check_type(params: Json, type: str) -> None:
    for ending, (subject, only) in EXCLUSIVE.items():
        if type != only and any(value and key.endswith(ending) for key, value in params.items()):
            raise _invalid(f"{subject} are only supported for {only} type VPC Endpoint.")


def _member(region: Region, vpc: str, kind: Kind, id: str) -> Json:
    if id not in region.objects(kind):
        raise AwsError(NOT_FOUND[kind], f"The ID '{id}' does not exist")
    if (row := region.get(id))["VpcId"] != vpc:
        raise _invalid(f"{id} does not belong to {vpc}.")
    return row


def _namesakes(region: Region, endpoint: Json) -> list[Json]:
    """The VPC's other endpoints for the same service."""
    rows = region.rows(kinds.ENDPOINT, VpcId=endpoint["VpcId"], ServiceName=endpoint["ServiceName"])
    return [it for it in rows if it["State"] != "deleted" and it["VpcEndpointId"] != endpoint.get("VpcEndpointId")]


def _check_tables(region: Region, endpoint: Json, tables: list[str]) -> None:
    for id in tables:
        _member(region, endpoint["VpcId"], kinds.ROUTE_TABLE, id)
        if any(id in it["RouteTableIds"] for it in _namesakes(region, endpoint)):
            raise AwsError("RouteAlreadyExists", f"route table {id} already has a route to {endpoint['ServiceName']}")


def _check_subnets(region: Region, endpoint: Json, subnets: list[str]) -> None:
    name, taken = endpoint["ServiceName"], set()
    supported = service_of(region, name, "Interface")["AvailabilityZones"]
    for id in subnets:
        zone = _member(region, endpoint["VpcId"], kinds.SUBNET, id)["AvailabilityZone"]
        if zone not in supported:
            raise _invalid(
                f"The VPC endpoint service {name} does not support the availability zone of the subnet: {id}."
            )
        if zone in taken:
            raise AwsError(
                "DuplicateSubnetsInSameZone",
                f"Found another VPC endpoint subnet in the availability zone of {id}. VPC endpoint subnets should be "
                "in different availability zones supported by the VPC endpoint service.",
            )
        taken.add(zone)


def _check_private_dns(region: Region, endpoint: Json, options: Json) -> None:
    name, id, others = endpoint["ServiceName"], endpoint["VpcId"], _namesakes(region, endpoint)
    domain, vpc = service_of(region, name, "Interface")["PrivateDnsName"], region.objects(kinds.VPC)[id]
    if domain is None:
        raise _invalid(f"Private DNS can't be enabled because the service {name} does not provide a private DNS name.")
    if not (vpc.enable_dns_support and vpc.enable_dns_hostnames):
        attributes = "both enableDnsSupport and enableDnsHostnames VPC attributes"
        raise _invalid(f"Enabling private DNS requires {attributes} set to true for {id}")
    # One that is being deleted still has the domain.
    if any(it["PrivateDnsEnabled"] for it in others):
        reason = f"there is already a conflicting DNS domain for {domain} in the VPC {id}"
        raise _invalid(f"private-dns-enabled cannot be set because {reason}")
    has_gateway = any(it["VpcEndpointType"] == "Gateway" for it in others)
    if name.endswith(".s3") and options.get(INBOUND_ONLY, True) and not has_gateway:
        raise _invalid(f"To set {INBOUND_ONLY} to true, the VPC {id} must have a Gateway endpoint for the service.")


def _groups(region: Region, vpc: str, ids: list[str]) -> list[Json]:
    return [{"GroupId": id, "GroupName": _member(region, vpc, kinds.GROUP, id)["GroupName"]} for id in ids]


def _place(region: Region, id: str, subnets: list[str], groups: list[Json]) -> None:
    """Leaves the endpoint with one network interface in each of `subnets`."""
    interfaces = region.notes["endpoint interfaces"].setdefault(id, {})
    for subnet in interfaces.keys() - set(subnets):
        region.objects(kinds.INTERFACE).pop(interfaces.pop(subnet), None)
    for subnet in subnets:
        if subnet not in interfaces:
            request = {"SubnetId": subnet, "Description": f"VPC Endpoint Interface {id}"}
            made = region.moto("ec2", "CreateNetworkInterface", request)["NetworkInterface"]
            interfaces[subnet] = made["NetworkInterfaceId"]
        region.fixes[interfaces[subnet]].update(
            Groups=groups, Status="in-use", RequesterManaged=True, InterfaceType="vpc_endpoint"
        )
    region.fixes[id].update(SubnetIds=subnets, Groups=groups, NetworkInterfaceIds=list(interfaces.values()))


def _edited(present: list[str], params: Json, key: str) -> list[str]:
    wanted = dict.fromkeys([*present, *params.get(f"Add{key}", [])])
    return [id for id in wanted if id not in params.get(f"Remove{key}", [])]


def _create(region: Region, params: Json, **fields: object) -> str:
    bare = {key: value for key, value in params.items() if key not in EXCLUSIVE}
    id = region.moto("ec2", "CreateVpcEndpoint", bare)["VpcEndpoint"]["VpcEndpointId"]
    region.fixes[id].update(VpcEndpointType=params["VpcEndpointType"], State="available", **fields)
    return id


def _create_interface(region: Region, params: Json, service: Json) -> Json:
    vpc, subnets = params["VpcId"], params.get("SubnetIds", [])
    _check_subnets(region, params, subnets)
    default = [it["GroupId"] for it in region.rows(kinds.GROUP, VpcId=vpc, GroupName="default")]
    groups = _groups(region, vpc, params.get("SecurityGroupIds") or default)
    is_private = params.get("PrivateDnsEnabled", service["ServiceName"].rpartition(".")[2] not in GATEWAYS)
    if is_private:
        _check_private_dns(region, params, params.get("DnsOptions", {}))
    id = _create(region, params, RouteTableIds=[], PrivateDnsEnabled=is_private)
    _place(region, id, subnets, groups)
    region.begin(f"work on {id}")
    region.notes["endpoint replies"][id] = {**region.get(id), "State": "pending"}
    return region.notes["endpoint replies"][id]


@handles("ec2", "CreateVpcEndpoint")
def create_endpoint(region: Region, params: Json) -> Json:
    params = {"VpcEndpointType": "Gateway", **params}
    region.get(params["VpcId"])
    service = service_of(region, params.get("ServiceName", ""), params["VpcEndpointType"])
    _check_type(params, params["VpcEndpointType"])
    if params["VpcEndpointType"] == "Interface":
        return {"VpcEndpoint": _create_interface(region, params, service)}
    tables = params.get("RouteTableIds", [])
    _check_tables(region, params, tables)
    return {"VpcEndpoint": region.get(_create(region, params, RouteTableIds=tables, PrivateDnsEnabled=False))}


@views(kinds.ENDPOINT)
def view_endpoint(region: Region, endpoint: Json) -> None:
    id = endpoint["VpcEndpointId"]
    # AWS lets a route table go, and the endpoint forgets it.
    endpoint["RouteTableIds"] = [it for it in endpoint["RouteTableIds"] if it in region.objects(kinds.ROUTE_TABLE)]
    if id in region.died:
        endpoint["State"] = "deleting"
    elif region.is_young(f"work on {id}", "endpoint"):
        endpoint["State"] = "pending"


def _modify_interface(region: Region, endpoint: Json, params: Json) -> None:
    id = endpoint["VpcEndpointId"]
    if endpoint["State"] == "pending":
        raise AwsError("OperationInProgress", "VpcEndpoint modify operation in progress")
    if endpoint["State"] != "available":
        raise AwsError("InvalidState", f"The VPC endpoint {id} is {endpoint['State']}.")
    subnets = _edited(endpoint["SubnetIds"], params, "SubnetIds")
    _check_subnets(region, endpoint, subnets)
    present = [it["GroupId"] for it in endpoint["Groups"]]
    groups = _groups(region, endpoint["VpcId"], _edited(present, params, "SecurityGroupIds"))
    if not groups:
        raise _invalid("An interface endpoint must have at least one security group.")
    is_private = params.get("PrivateDnsEnabled", endpoint["PrivateDnsEnabled"])
    if is_private and not endpoint["PrivateDnsEnabled"]:
        _check_private_dns(region, endpoint, params.get("DnsOptions", {}))
    _place(region, id, subnets, groups)
    region.fixes[id]["PrivateDnsEnabled"] = is_private
    if (subnets, is_private) != (endpoint["SubnetIds"], endpoint["PrivateDnsEnabled"]):
        region.begin(f"work on {id}")


@handles("ec2", "ModifyVpcEndpoint")
def modify_endpoint(region: Region, params: Json) -> Json:
    endpoint = region.get(params["VpcEndpointId"])
    _check_type(params, endpoint["VpcEndpointType"])
    if endpoint["VpcEndpointType"] == "Interface":
        _modify_interface(region, endpoint, params)
    else:
        _check_tables(region, endpoint, params.get("AddRouteTableIds", []))
        tables = _edited(endpoint["RouteTableIds"], params, "RouteTableIds")
        region.fixes[endpoint["VpcEndpointId"]]["RouteTableIds"] = sorted(tables)
    return {"Return": True}


@handles("ec2", "DeleteVpcEndpoints")
def delete_endpoints(region: Region, params: Json) -> Json:
    unsuccessful = []
    for id in params["VpcEndpointIds"]:
        if id not in region.objects(kinds.ENDPOINT):
            error = {"Code": "InvalidVpcEndpoint.NotFound", "Message": f"The Vpc Endpoint Id '{id}' does not exist"}
            unsuccessful.append({"ResourceId": id, "Error": error})
        elif region.get(id)["VpcEndpointType"] == "Interface":
            region.kill(id)
        else:
            region.fixes[id].update(State="deleted", RouteTableIds=[])
            region.moto("ec2", "DeleteVpcEndpoints", {"VpcEndpointIds": [id]})
    return {"Unsuccessful": unsuccessful}


def advance(region: Region) -> None:
    """Removes the interface endpoints that have been `deleting` for long enough."""
    replies = region.notes["endpoint replies"]
    for id in [it for it in replies if it in region.died and not region.is_dying(it, "endpoint_deletion")]:
        _place(region, id, [], [])
        del region.objects(kinds.ENDPOINT)[id]
        # The client token still leads to this reply.
        replies.pop(id).update(State="deleted", SubnetIds=[], NetworkInterfaceIds=[])
