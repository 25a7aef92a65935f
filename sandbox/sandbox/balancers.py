"""Load balancers: creates that may be repeated, the time that they take, and the health of their targets."""

import time

from . import kinds
from .aliases import canonical_zone
from .listing import page, visible
from .network import claim_address
from .region import Region, handles, views
from .wire import AwsError, Json

MOST_TAGGED = 20
#: An instance with the value `unhealthy` under this tag fails every health check.
HEALTH_TAG = "sandbox/health"
TARGET_ATTRIBUTES = {
    "deregistration_delay.connection_termination.enabled": "false",
    "deregistration_delay.timeout_seconds": "300",
    "preserve_client_ip.enabled": "true",
    "target_health_state.unhealthy.connection_termination.enabled": "true",
    "target_health_state.unhealthy.draining_interval_seconds": "0",
}
CHECK_FIELDS = (
    "HealthCheckProtocol",
    "HealthCheckPort",
    "HealthCheckPath",
    "HealthCheckIntervalSeconds",
    "HealthCheckTimeoutSeconds",
    "HealthyThresholdCount",
    "UnhealthyThresholdCount",
)


def _repeated(region: Region, key: str, params: Json, duplicate: str) -> str | None:
    """The ARN that an identical create has made, if it still exists."""
    arn, first = region.notes["creates"].get(key, ("", None))
    exists = region.find(arn) or any(arn in it.listeners for it in region.objects(kinds.BALANCER).values())
    if exists and {**first, "Tags": None} != {**params, "Tags": None}:
        raise AwsError(duplicate, "One with this name or port exists, with other settings.")
    return arn if exists else None


def _place(region: Region, arn: str, params: Json) -> list[Json]:
    zones, held = [], region.notes["mapped addresses"].setdefault(arn, {})
    for mapping in params.get("SubnetMappings") or [{"SubnetId": id} for id in params["Subnets"]]:
        subnet, address = region.get(mapping["SubnetId"]), mapping.get("AllocationId")
        if address and claim_address(region, address, arn):
            held[subnet["SubnetId"]] = address
        addresses = [{"AllocationId": address}] if address else []
        zones.append(
            {"SubnetId": subnet["SubnetId"], "ZoneName": subnet["AvailabilityZone"], "LoadBalancerAddresses": addresses}
        )
    # A subnet that is left out gives its address back.
    for id in held.keys() - {zone["SubnetId"] for zone in zones}:
        region.notes["holders"].pop(held.pop(id), None)
    region.fixes[arn]["AvailabilityZones"] = zones
    return zones


@handles("elbv2", "CreateLoadBalancer")
def create_balancer(region: Region, params: Json) -> Json:
    key = f"balancer {params['Name']}"
    arn = _repeated(region, key, params, "DuplicateLoadBalancerName")
    if arn is None:
        made = region.moto("elbv2", "CreateLoadBalancer", params)["LoadBalancers"][0]
        arn, attached = made["LoadBalancerArn"], region.stored(kinds.INTERNET_GATEWAY)
        has_gateway = any(it["VpcId"] == made["VpcId"] for gateway in attached for it in gateway.get("Attachments", []))
        if params.get("Scheme") != "internal" and not has_gateway:
            region.moto("elbv2", "DeleteLoadBalancer", {"LoadBalancerArn": arn})
            raise AwsError("InvalidSubnet", f"VPC {made['VpcId']} has no internet gateway")
        region.notes["creates"][key] = (arn, params)
        region.fixes[arn]["DNSName"] = f"{params['Name']}-{arn[-16:]}.elb.{region.name}.amazonaws.com"
        region.fixes[arn]["CanonicalHostedZoneId"] = canonical_zone(region.name, params.get("Type") == "network")
        _place(region, arn, params)
    return {"LoadBalancers": [region.get(arn)]}


@views(kinds.BALANCER)
def view_balancer(region: Region, balancer: Json) -> None:
    balancer["State"] = {
        "Code": "provisioning" if region.is_young(balancer["LoadBalancerArn"], "balancer") else "active"
    }


@handles("elbv2", "SetSubnets")
def set_subnets(region: Region, params: Json) -> Json:
    return {"AvailabilityZones": _place(region, region.get(params["LoadBalancerArn"])["LoadBalancerArn"], params)}


def _describe(region: Region, kind: kinds.Kind, name_key: str, params: Json) -> Json:
    wanted = params.get("Names") or params.get(f"{kind.id}s")
    rows = [it for it in visible(region, kind) if not wanted or it[name_key] in wanted or it[kind.id] in wanted]
    if wanted and len(rows) < len(wanted):
        raise AwsError(kind.not_found, f"One or more of {wanted} not found")
    rows = [region.complete(kind, row) for row in rows]
    if balancer := params.get("LoadBalancerArn"):
        rows = [row for row in rows if balancer in row["LoadBalancerArns"]]
    return page(region, rows, kind.items, params, "elbv2")


handles("elbv2", "DescribeLoadBalancers")(
    lambda region, params: _describe(region, kinds.BALANCER, "LoadBalancerName", params)
)
handles("elbv2", "DescribeTargetGroups")(
    lambda region, params: _describe(region, kinds.TARGET_GROUP, "TargetGroupName", params)
)


@handles("elbv2", "DescribeTags")
def describe_tags(region: Region, params: Json) -> Json:
    if len(params["ResourceArns"]) > MOST_TAGGED:
        raise AwsError("ValidationError", f"You can only describe tags for up to {MOST_TAGGED} resources.")
    return region.moto("elbv2", "DescribeTags", params)


@handles("elbv2", "CreateTargetGroup")
def create_target_group(region: Region, params: Json) -> Json:
    key = f"group {params['Name']}"
    arn = _repeated(region, key, params, "DuplicateTargetGroupName")
    if not region.find(params["VpcId"]) or region.is_young(params["VpcId"], "propagation"):
        raise AwsError("ValidationError", f"The VPC ID '{params['VpcId']}' is not found")
    if arn is None:
        # moto holds these groups to the limits of an application load balancer's.
        bare = {name: value for name, value in params.items() if name not in CHECK_FIELDS}
        arn = region.moto("elbv2", "CreateTargetGroup", bare)["TargetGroups"][0]["TargetGroupArn"]
        region.notes["creates"][key] = (arn, params)
        region.notes["attributes"][arn] = dict(TARGET_ATTRIBUTES)
        region.fixes[arn]["IpAddressType"] = params.get("IpAddressType", "ipv4")
        modify_target_group(region, {**params, "TargetGroupArn": arn})
    return {"TargetGroups": [region.get(arn)]}


@handles("elbv2", "ModifyTargetGroup")
def modify_target_group(region: Region, params: Json) -> Json:
    fixes = region.fixes[region.get(params["TargetGroupArn"])["TargetGroupArn"]]
    fixes.update({field: params[field] for field in CHECK_FIELDS if field in params})
    if fixes.get("HealthCheckProtocol") == "TCP":
        fixes["HealthCheckPath"] = None
    return {"TargetGroups": [region.get(params["TargetGroupArn"])]}


@handles("elbv2", "DescribeTargetGroupAttributes", "ModifyTargetGroupAttributes")
def target_group_attributes(region: Region, params: Json) -> Json:
    attributes = region.notes["attributes"][region.get(params["TargetGroupArn"])["TargetGroupArn"]]
    attributes.update({it["Key"]: it["Value"] for it in params.get("Attributes", [])})
    return {"Attributes": [{"Key": key, "Value": value} for key, value in attributes.items()]}


@views(kinds.TARGET_GROUP)
def view_target_group(region: Region, group: Json) -> None:
    balancers = region.objects(kinds.BALANCER)
    uses = region.notes["uses"].get(group["TargetGroupArn"], {})
    live = {
        balancer
        for listener, balancer in uses.items()
        if balancer in balancers and listener in balancers[balancer].listeners
    }
    group["LoadBalancerArns"] = sorted(live)


def _note_use(region: Region, listener: Json) -> None:
    for uses in region.notes["uses"].values():
        uses.pop(listener["ListenerArn"], None)
    group = listener["DefaultActions"][0].get("TargetGroupArn")
    region.notes["uses"].setdefault(group, {})[listener["ListenerArn"]] = listener["LoadBalancerArn"]


@handles("elbv2", "CreateListener")
def create_listener(region: Region, params: Json) -> Json:
    key = f"listener {params['LoadBalancerArn']} {params['Port']}"
    if arn := _repeated(region, key, params, "DuplicateListener"):
        return {"Listeners": region.moto("elbv2", "DescribeListeners", {"ListenerArns": [arn]})["Listeners"]}
    result = region.moto("elbv2", "CreateListener", params)
    region.notes["creates"][key] = (result["Listeners"][0]["ListenerArn"], params)
    _note_use(region, result["Listeners"][0])
    return result


@handles("elbv2", "ModifyListener")
def modify_listener(region: Region, params: Json) -> Json:
    result = region.moto("elbv2", "ModifyListener", params)
    _note_use(region, result["Listeners"][0])
    return result


@handles("elbv2", "DeleteTargetGroup")
def delete_target_group(region: Region, params: Json) -> Json:
    if (region.find(params["TargetGroupArn"]) or {}).get("LoadBalancerArns"):
        raise AwsError("ResourceInUse", "The target group is currently in use by a listener or a rule")
    region.objects(kinds.TARGET_GROUP).pop(params["TargetGroupArn"], None)
    return {}


def _targets(region: Region, params: Json) -> dict[str, float | None]:
    """Each instance, and since when it is draining."""
    return region.notes["targets"].setdefault(region.get(params["TargetGroupArn"])["TargetGroupArn"], {})


@handles("elbv2", "RegisterTargets")
def register_targets(region: Region, params: Json) -> Json:
    for target in params["Targets"]:
        if (region.find(target["Id"]) or {}).get("State", {}).get("Name") != "running":
            raise AwsError("InvalidTarget", f"The following targets are not in a running state: '{target['Id']}'")
        targets = _targets(region, params)
        if target["Id"] not in targets or targets[target["Id"]]:
            region.begin(f"{target['Id']} in {params['TargetGroupArn']}")
        targets[target["Id"]] = None
    return {}


@handles("elbv2", "DeregisterTargets")
def deregister_targets(region: Region, params: Json) -> Json:
    targets = _targets(region, params)
    targets.update({it["Id"]: targets[it["Id"]] or time.monotonic() for it in params["Targets"] if it["Id"] in targets})
    return {}


def _health(region: Region, group: str, id: str) -> Json:
    """Of a target that is not draining."""
    if region.get(id)["State"]["Name"] in ("stopping", "stopped"):
        return {"State": "unused", "Reason": "Target.InvalidState", "Description": "Target is in the stopped state"}
    if region.is_young(f"{id} in {group}", "health"):
        description = "Target registration is in progress"
        return {"State": "initial", "Reason": "Elb.RegistrationInProgress", "Description": description}
    if region.tags(id).get(HEALTH_TAG) == "unhealthy":
        return {"State": "unhealthy", "Reason": "Target.FailedHealthChecks", "Description": "Health checks failed"}
    return {"State": "healthy"}


@handles("elbv2", "DescribeTargetHealth")
def describe_target_health(region: Region, params: Json) -> Json:
    port, descriptions = region.get(params["TargetGroupArn"])["Port"], []
    delay = int(region.notes["attributes"][params["TargetGroupArn"]]["deregistration_delay.timeout_seconds"])
    drain = min(delay, region.habits.seconds.get("drain", 0))
    for id, since in _targets(region, params).items():
        if id not in region.died and (since is None or time.monotonic() - since < drain):
            health = (
                {"State": "draining", "Reason": "Target.DeregistrationInProgress"}
                if since
                else _health(region, params["TargetGroupArn"], id)
            )
            descriptions.append({"Target": {"Id": id, "Port": port}, "TargetHealth": health})
    return {"TargetHealthDescriptions": descriptions}


@handles("elb", "DescribeLoadBalancers")
def describe_classic(region: Region, params: Json) -> Json:
    asked = {"LoadBalancerNames": params.get("LoadBalancerNames", []), "PageSize": 400}
    balancers = region.moto("elb", "DescribeLoadBalancers", asked)["LoadBalancerDescriptions"]
    for balancer in balancers:
        balancer["AvailabilityZones"] = [region.get(id)["AvailabilityZone"] for id in balancer["Subnets"]]
        balancer["CanonicalHostedZoneNameID"] = canonical_zone(region.name, is_network=False)
    return page(region, balancers, "LoadBalancerDescriptions", params, "elb")


@handles("elb", "DescribeLoadBalancerAttributes")
def classic_attributes(region: Region, params: Json) -> Json:
    """moto adds the default again on each change."""
    attributes = region.moto("elb", "DescribeLoadBalancerAttributes", params)["LoadBalancerAttributes"]
    by_key = {it["Key"]: it for it in attributes.get("AdditionalAttributes") or []}
    return {"LoadBalancerAttributes": {**attributes, "AdditionalAttributes": list(by_key.values())}}
