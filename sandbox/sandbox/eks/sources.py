"""What a node group launches from: the caller's launch template, and an image of the caller's or of EKS's."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from .. import compute, kinds, optimized, templates
from ..region import Region
from ..wire import AwsError, Json
from . import fleets
from .protocol import invalid
from .state import minor

MOST_TYPES = 20


@dataclass
class Source:
    #: The fields of the node group's description that say so.
    fields: Json
    #: The data of the caller's template, if there is one.
    data: Json
    image: str


def template(region: Region, wanted: Json | None) -> tuple[Json, Json]:
    """The field `launchTemplate` as it reads back, and the data. Both are empty without a template."""
    if wanted is None:
        return {}, {}
    if ("id" in wanted) == ("name" in wanted):
        raise invalid("Either the launch template's ID or its name must be specified, but not both.")
    try:
        found = templates.template_of(
            region, {"LaunchTemplateId": wanted.get("id"), "LaunchTemplateName": wanted.get("name")}
        )
        version = templates.version_of(found, wanted.get("version", "$Default"))
    except AwsError as error:
        raise invalid(f"Launch template could not be found: {error.message}") from error
    data = version.data
    forbidden = {
        "an instance profile": any(data.get("IamInstanceProfile", {}).values()),
        "a subnet": any(it.get("SubnetId") for it in data.get("NetworkInterfaces", [])),
        "Spot market options": data.get("InstanceMarketOptions", {}).get("MarketType") == "spot",
        "hibernation": data.get("HibernationOptions", {}).get("Configured"),
        "a shutdown behavior": data.get("InstanceInitiatedShutdownBehavior"),
    }
    if setting := next((name for name, is_set in forbidden.items() if is_set), None):
        raise invalid(f"The launch template of a node group must not specify {setting}.")
    return {"launchTemplate": {"id": found.id, "name": found.name, "version": str(version.number)}}, data


def _release_day(region: Region, ami_type: str, version: str, release: str) -> str:
    """Any day up to the newest has a release of Amazon Linux. Releases of other systems are taken on trust."""
    if not ami_type.startswith("AL2"):
        return optimized.newest_day(region)
    found = re.fullmatch(rf"{re.escape(version)}\.\d+-(\d{{8}})", release)
    with suppress(ValueError):
        if found and datetime.strptime(found[1], "%Y%m%d") and found[1] <= optimized.newest_day(region):
            return found[1]
    raise invalid(f"Requested release version {release} is not valid for kubernetes version {version}.")


def _custom_image(region: Region, data: Json, params: Json) -> str:
    if params.get("amiType", "CUSTOM") != "CUSTOM":
        raise invalid("You cannot specify an AMI Type other than CUSTOM when the launch template has an image id.")
    if key := next((it for it in ("version", "releaseVersion") if it in params), None):
        raise invalid(f"You cannot specify the field {key} when using custom AMIs.")
    with suppress(AwsError):
        if (image := compute.resolve_image(region, data["ImageId"])) in region.objects(kinds.IMAGE):
            return image
    raise invalid(f"The image id '[{data['ImageId']}]' does not exist")


def accepted(region: Region, params: Json, version: str, wanted_template: Json | None) -> Source:
    """`version` is the one that the nodes are to have."""
    fields, data = template(region, wanted_template)
    if data.get("ImageId"):
        image = _custom_image(region, data, params)
        return Source({**fields, "amiType": "CUSTOM", "version": version, "releaseVersion": image}, data, image)
    ami_type = params.get("amiType", "AL2023_x86_64_STANDARD" if minor(version) >= 30 else "AL2_x86_64")
    if ami_type == "CUSTOM":
        raise invalid("The AMI Type CUSTOM needs a launch template with an image id.")
    if not optimized.exists(ami_type, minor(version)):
        raise invalid(f"AMI Type {ami_type} is only supported for kubernetes versions 1.32 or earlier")
    release = params.get("releaseVersion") or optimized.newest_release(region, ami_type, minor(version))
    image = optimized.image(region, ami_type, minor(version), _release_day(region, ami_type, version, release))
    return Source({**fields, "amiType": ami_type, "version": version, "releaseVersion": release}, data, image)


def check_types(region: Region, row: Json, source: Source) -> None:
    names, ami_type = fleets.instance_types(row, source.data), source.fields["amiType"]
    if row.get("instanceTypes") and source.data.get("InstanceType"):
        raise invalid("Instance types cannot be specified in both the launch template and the node group.")
    if len(names) > MOST_TYPES:
        raise invalid(f"At most {MOST_TYPES} instance types may be specified.")
    for name in names:
        known = compute.describe_instance_types(region, {"InstanceTypes": [name]})["InstanceTypes"]
        if not known:
            raise invalid(f"The following supplied instance types do not exist: [{name}]")
        fits = optimized.architecture(ami_type) in known[0]["ProcessorInfo"]["SupportedArchitectures"]
        if not fits and ami_type != "CUSTOM":
            raise invalid(f"[{name}] is not a valid instance type for requested amiType {ami_type}")


def check_user_data(source: Source) -> None:
    """With its own Amazon Linux, EKS adds a part to the user data. It finds out too late to refuse the call."""
    user_data = base64.b64decode(source.data.get("UserData", ""))
    if user_data and source.fields["amiType"].startswith("AL2") and b"multipart/mixed" not in user_data:
        raise AwsError("Ec2LaunchTemplateInvalidConfiguration", "User data was not in the MIME multipart format.")
