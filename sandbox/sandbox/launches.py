"""What a group launches from, a template or a mixed policy, and the EC2 instance that comes of it."""

import math
from collections import Counter
from typing import Any

from moto.core.types import Base64EncodedString

from . import compute, kinds, templates
from .groups import Group, Member, invalid
from .recording import reproducible
from .region import Region
from .wire import AwsError, Json

SOURCES = ("LaunchTemplate", "MixedInstancesPolicy")
DISTRIBUTION_DEFAULTS = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
}
STRATEGIES = {
    "OnDemandAllocationStrategy": ("prioritized", "lowest-price"),
    "SpotAllocationStrategy": (
        "lowest-price",
        "capacity-optimized",
        "capacity-optimized-prioritized",
        "price-capacity-optimized",
    ),
}
MOST_OVERRIDES = 40
#: The size of a volume whose mapping leaves it to the image.
IMAGE_SIZE = 8


def _mixed(source: Json) -> Json:
    return source.get("MixedInstancesPolicy") or {}


def _specification(source: Json) -> Json:
    return source.get("LaunchTemplate") or _mixed(source)["LaunchTemplate"]["LaunchTemplateSpecification"]


def _override_types(source: Json) -> list[str]:
    overrides = _mixed(source).get("LaunchTemplate", {}).get("Overrides", [])
    return [it["InstanceType"] for it in overrides if "InstanceType" in it]


def _version(region: Region, source: Json) -> Any:
    """By ID, so that a later template of the same name is another one."""
    wanted = _specification(source)
    template = templates.template_of(region, {"LaunchTemplateId": wanted["LaunchTemplateId"]})
    return templates.version_of(template, wanted["Version"])


def _reference(template: Any, version: str) -> Json:
    return {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": version}


def _filled_in(region: Region, wanted: Json) -> Json:
    try:
        return _reference(templates.template_of(region, wanted), wanted.get("Version", "$Default"))
    except AwsError as error:
        raise invalid(error.message) from error


def _distribution(before: Json, wanted: Json) -> Json:
    merged: Json = {**DISTRIBUTION_DEFAULTS, **before, **wanted}
    for key, allowed in STRATEGIES.items():
        if merged[key] not in allowed:
            raise invalid(f"{key} is not valid. Valid options are: [{', '.join(allowed)}].")
    if merged["OnDemandBaseCapacity"] < 0 or not 0 <= merged["OnDemandPercentageAboveBaseCapacity"] <= 100:
        raise invalid("OnDemandBaseCapacity must not be negative, and the percentage above it must be 0 to 100.")
    if merged["SpotAllocationStrategy"] == "lowest-price":
        merged.setdefault("SpotInstancePools", 2)
    elif "SpotInstancePools" in wanted:
        raise invalid("SpotInstancePools option is only available with the lowest-price allocation strategy.")
    else:
        merged.pop("SpotInstancePools", None)
    return {key: value for key, value in merged.items() if value != ""}


def _policy(region: Region, before: Json, wanted: Json) -> Json:
    given = wanted.get("LaunchTemplate", {})
    template = {"Overrides": [], **before.get("LaunchTemplate", {}), **given}
    if "LaunchTemplateSpecification" in given or not before:
        template["LaunchTemplateSpecification"] = _filled_in(region, given.get("LaunchTemplateSpecification", {}))
    distribution = _distribution(before.get("InstancesDistribution", {}), wanted.get("InstancesDistribution", {}))
    policy = {"LaunchTemplate": template, "InstancesDistribution": distribution}
    types = _override_types({"MixedInstancesPolicy": policy})
    if len(types) > MOST_OVERRIDES:
        raise invalid(f"The number of overrides must not exceed {MOST_OVERRIDES}.")
    if len(set(types)) < len(types):
        raise invalid("Cannot add same instance type override more than once. Remove the duplicates and try again.")
    return policy


def accepted_source(region: Region, before: Json, params: Json, subnet: str) -> Json:
    """Both of `SOURCES` as they read back after the request. The one that is not in use is None."""
    if sum(key in params for key in SOURCES) != 1:
        raise invalid("Valid requests must contain either the LaunchTemplate or the MixedInstancesPolicy parameter.")
    source: Json = dict.fromkeys(SOURCES)
    if "LaunchTemplate" in params:
        source["LaunchTemplate"] = _filled_in(region, params["LaunchTemplate"])
    else:
        source["MixedInstancesPolicy"] = _policy(region, _mixed(before), params["MixedInstancesPolicy"])
    try:
        data = _version(region, source).data
        _check_references(region, source, data, subnet)
    except AwsError as error:
        raise invalid(f"You must use a valid fully-formed launch template. {error.message}") from error
    if _mixed(source) and data.get("InstanceMarketOptions", {}).get("MarketType") == "spot":
        message = (
            "You cannot use a launch template that is set to request Spot Instances with a mixed instances policy."
        )
        raise AwsError("InvalidQueryParameter", f"Incompatible launch template: {message}")
    return source


def security_groups(data: Json) -> list[str]:
    ids = data.get("SecurityGroupIds") or (data.get("NetworkInterfaces") or [{}])[0].get("Groups", [])
    return list(dict.fromkeys(ids))


def _check_references(region: Region, source: Json, data: Json, subnet: str) -> None:
    if not data.get("ImageId"):
        raise invalid("The request must contain the parameter ImageId")
    if not data.get("InstanceType") and not _override_types(source):
        raise invalid("The request must contain the parameter InstanceType")
    if (image := compute.resolve_image(region, data["ImageId"])) not in region.objects(kinds.IMAGE):
        raise invalid(f"The image id '[{image}]' does not exist")
    if data.get("KeyName") and data["KeyName"] not in region.backend().key_pairs:
        raise invalid(f"The key pair '{data['KeyName']}' does not exist")
    vpc, known = region.get(subnet)["VpcId"], region.objects(kinds.GROUP)
    for id in security_groups(data):
        if id not in known or known[id].vpc_id != vpc:
            raise invalid(f"The security group '{id}' does not exist in VPC '{vpc}'")


def is_current(region: Region, source: Json, member: Member) -> bool:
    """Whether a launch from `source` could give this member."""
    try:
        version = _version(region, source)
    except AwsError:
        return False
    types = _override_types(source) or [version.data.get("InstanceType")]
    is_same_version = member.row["LaunchTemplate"] == _reference(version.template, str(version.number))
    return is_same_version and member.row["InstanceType"] in types


def seniority(source: Json, member: Member) -> int:
    """Lower for an older version, and lowest for another template."""
    used = member.row["LaunchTemplate"]
    return int(used["Version"]) if used["LaunchTemplateId"] == _specification(source)["LaunchTemplateId"] else 0


def _emptiest_subnet(region: Region, group: Group) -> Json:
    ids = group.settings["VPCZoneIdentifier"].split(",")
    subnets = list(filter(None, map(region.find, ids))) or [region.get(ids[0])]
    # What a refresh is about to replace does not count, or its replacements would crowd into the other zones.
    leaving = group.refresh.targets if group.refresh and group.refresh.is_surging else []
    lasting = Counter(it.row["AvailabilityZone"] for it in group.staying if it.id not in leaving)
    neighbours = Counter(it.instance.subnet_id for it in group.staying)
    return min(subnets, key=lambda it: (lasting[it["AvailabilityZone"]], neighbours[it["SubnetId"]]))


def _market(group: Group, data: Json) -> Json | None:
    if not (distribution := _mixed(group.source).get("InstancesDistribution")):
        return data.get("InstanceMarketOptions")
    base, size = distribution["OnDemandBaseCapacity"], group.settings["DesiredCapacity"]
    on_demand = base + math.ceil(max(0, size - base) * distribution["OnDemandPercentageAboveBaseCapacity"] / 100)
    leaving = group.refresh.targets if group.refresh else []
    has_enough = sum(not it.is_spot and it.id not in leaving for it in group.staying) >= on_demand
    return {"MarketType": "spot"} if has_enough and on_demand < size else None


def _volumes(region: Region, data: Json) -> list[Json]:
    """moto would keep a volume unless told otherwise, and leave out the root volume if there are others."""
    root = region.get(compute.resolve_image(region, data["ImageId"]))["RootDeviceName"]
    given = {it.get("DeviceName"): it["Ebs"] for it in data.get("BlockDeviceMappings", []) if "Ebs" in it}
    return [
        {"DeviceName": device, "Ebs": {"DeleteOnTermination": True, "VolumeSize": IMAGE_SIZE, **volume}}
        for device, volume in {root: {}, **given}.items()
    ]


def _tags(group: Group, version: Any) -> list[Json]:
    tags: dict[str, dict[str, str]] = {"instance": {}}
    for wanted in version.data.get("TagSpecifications", []):
        given = {tag["Key"]: tag.get("Value", "") for tag in wanted.get("Tags", [])}
        tags.setdefault(wanted["ResourceType"], {}).update(given)
    tags["instance"] |= {key: tag["Value"] for key, tag in group.tags.items() if tag["PropagateAtLaunch"]}
    tags["instance"] |= {
        "aws:autoscaling:groupName": group.name,
        "aws:ec2launchtemplate:id": version.template.id,
        "aws:ec2launchtemplate:version": str(version.number),
    }
    return [
        {"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in pairs.items()]}
        for kind, pairs in tags.items()
        if pairs
    ]


def _request(region: Region, group: Group, version: Any, subnet: Json) -> Json:
    """The parameters of RunInstances."""
    data = version.data
    instance_type = (_override_types(group.source) or [data["InstanceType"]])[0]
    if not compute.describe_instance_types(region, {"InstanceTypes": [instance_type]})["InstanceTypes"]:
        raise invalid(f"The specified instance type {instance_type} is not valid")
    interface = {
        "AssociatePublicIpAddress": subnet["MapPublicIpOnLaunch"],
        **(data.get("NetworkInterfaces") or [{}])[0],
        "DeviceIndex": 0,
        "SubnetId": subnet["SubnetId"],
        "Groups": security_groups(data),
    }
    request = {
        **data,
        "MinCount": 1,
        "MaxCount": 1,
        "InstanceType": instance_type,
        "InstanceMarketOptions": _market(group, data),
        "SecurityGroupIds": None,
        "NetworkInterfaces": [interface],
        "BlockDeviceMappings": _volumes(region, data),
        "TagSpecifications": _tags(group, version),
    }
    return {key: value for key, value in request.items() if value is not None}


def launch(region: Region, group: Group, activity: Json) -> Member:
    """Raises what EC2 has against it."""
    version, subnet = _version(region, group.source), _emptiest_subnet(region, group)
    _check_references(region, group.source, version.data, subnet["SubnetId"])
    request = _request(region, group, version, subnet)
    with reproducible(region, f"launch by {group.name}"):
        launched = compute.run_instances(region, request)["Instances"][0]
    id, is_spot = launched["InstanceId"], request.get("InstanceMarketOptions", {}).get("MarketType") == "spot"
    if id in region.died:
        reason = region.get(id)["StateReason"]["Message"]
        raise invalid(f"Instance became unhealthy while waiting to be in InService state. Termination Reason: {reason}")

    instance = region.objects(kinds.INSTANCE)[id]
    if request.get("UserData"):
        instance.user_data = Base64EncodedString(request["UserData"])
    region.fixes[id]["InstanceLifecycle"] = request.get("InstanceMarketOptions", {}).get("MarketType")
    row = {
        "InstanceId": id,
        "InstanceType": request["InstanceType"],
        "AvailabilityZone": subnet["AvailabilityZone"],
        "LifecycleState": "Pending",
        "HealthStatus": "Healthy",
        "LaunchTemplate": _reference(version.template, str(version.number)),
        "ProtectedFromScaleIn": group.settings["NewInstancesProtectedFromScaleIn"],
    }
    return Member(instance, row, is_spot, activity)
