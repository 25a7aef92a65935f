"""The EKS-optimized images, and the SSM parameters that name them. An image enters EC2 when it is first named."""

import re
from datetime import UTC, date, datetime, timedelta

from moto.ec2.models.amis import Ami
from moto.moto_api._internal import mock_random
from moto.ssm.models import Parameter, ssm_backends

from . import kinds
from .region import Region, handles
from .wire import AwsError, Json

MINORS = range(21, 37)
LAST_WITH_AL2 = 32
OWNER = "602401143452"
#: The day of the release that is newest in generation 0. Each generation is a day later.
FIRST_DAY = date(2026, 12, 1)
#: By the part of the parameter's name that tells them apart.
AMI_TYPES = {
    "amazon-linux-2": "AL2_x86_64",
    "amazon-linux-2-arm64": "AL2_ARM_64",
    "amazon-linux-2-gpu": "AL2_x86_64_GPU",
    "amazon-linux-2023/x86_64/standard": "AL2023_x86_64_STANDARD",
    "amazon-linux-2023/arm64/standard": "AL2023_ARM_64_STANDARD",
    "amazon-linux-2023/x86_64/nvidia": "AL2023_x86_64_NVIDIA",
    "amazon-linux-2023/arm64/nvidia": "AL2023_ARM_64_NVIDIA",
    "amazon-linux-2023/x86_64/neuron": "AL2023_x86_64_NEURON",
}
#: An image's ID holds its place in this list, so add only at the end. The last three stand for all their variants.
FLAVOURS = [*AMI_TYPES.values(), "BOTTLEROCKET_x86_64", "BOTTLEROCKET_ARM_64", "WINDOWS"]
PARAMETER = re.compile(r"/aws/service/eks/optimized-ami/1\.(\d\d)/(.+)/recommended/(image_id|release_version)")
#: Minor version, flavour and day.
IMAGE_ID = re.compile(r"ami-0e450(\d\d)(\d\d)(\d{8})")


def exists(ami_type: str, minor: int) -> bool:
    return minor in MINORS and (minor <= LAST_WITH_AL2 or not ami_type.startswith("AL2_"))


def architecture(ami_type: str) -> str:
    return "arm64" if "ARM_64" in ami_type else "x86_64"


def newest_day(region: Region) -> str:
    return f"{FIRST_DAY + timedelta(region.habits.eks_image_generation):%Y%m%d}"


def newest_release(region: Region, ami_type: str, minor: int) -> str:
    day = newest_day(region)
    if ami_type.startswith("BOTTLEROCKET"):
        return f"1.{50 + region.habits.eks_image_generation}.0-{day}"
    if ami_type.startswith("WINDOWS"):
        return f"1.{minor}-{day[:4]}.{day[4:6]}.{day[6:]}"
    return f"1.{minor}.0-{day}"


def image(region: Region, ami_type: str, minor: int, day: str) -> str:
    """Its ID, which is the same in every sandbox."""
    flavour = max((it for it in FLAVOURS if ami_type.startswith(it)), key=len)
    id, images = f"ami-0e450{minor}{FLAVOURS.index(flavour):02}{day}", region.objects(kinds.IMAGE)
    if id not in images:
        # moto draws IDs for a snapshot, which must not shift those of a recorded write.
        state = mock_random.getstate()
        images[id] = Ami(
            region.backend(),
            id,
            name=f"amazon-eks-node-{flavour.lower()}-1.{minor}-v{day}",
            description="An EKS-optimized image",
            owner_id=OWNER,
            public=True,
            architecture=architecture(flavour),
            creation_date=datetime.strptime(day, "%Y%m%d").replace(tzinfo=UTC),
            virtualization_type="hvm",
            root_device_type="ebs",
            root_device_name="/dev/xvda",
        )
        mock_random.setstate(state)
    return id


def restore(region: Region, text: str) -> None:
    """Makes the images that a recording names, since it lacks the reads that made them."""
    for minor, flavour, day in set(IMAGE_ID.findall(text)):
        image(region, FLAVOURS[int(flavour)], int(minor), day)


def publish(region: Region, name: str) -> None:
    """Brings a parameter up to date, if it is one of EKS's."""
    found = PARAMETER.fullmatch(name)
    if not found or found[2] not in AMI_TYPES or not exists(AMI_TYPES[found[2]], int(found[1])):
        return
    ami_type, minor = AMI_TYPES[found[2]], int(found[1])
    if found[3] == "image_id":
        value = image(region, ami_type, minor, newest_day(region))
    else:
        value = newest_release(region, ami_type, minor)
    version = region.habits.eks_image_generation + 1
    parameter = Parameter("", name, value, "String", None, None, None, datetime.now(UTC), version, "text")
    ssm_backends[region.account][region.name]._parameters[name] = [parameter]


@handles("ssm", "GetParameter")
def get_parameter(region: Region, params: Json) -> Json:
    """For tests. The product's own calls go to moto over HTTP."""
    publish(region, params["Name"])
    parameter = ssm_backends[region.account][region.name].get_parameter(params["Name"])
    if parameter is None:
        raise AwsError("ParameterNotFound", f"Parameter {params['Name']} not found.")
    return {"Parameter": {"Name": parameter.name, "Value": parameter.value, "Version": parameter.version}}
