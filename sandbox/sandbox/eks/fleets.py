"""What stands behind a node group: EKS's own launch template and instance profile, and an Auto Scaling group."""

from contextlib import suppress

from .. import iam, launches, scaling
from ..activities import retire
from ..groups import Group, groups_of, has_passed
from ..region import Region
from ..wire import AwsError, Json
from . import networking
from .state import Cluster, Nodegroup

SIZES = {"minSize": "MinSize", "maxSize": "MaxSize", "desiredSize": "DesiredCapacity"}
DEFAULT_TYPE = "t3.medium"


def group_of(region: Region, nodegroup: Nodegroup) -> Group | None:
    group = groups_of(region).get(nodegroup.group_name)
    return group if group and not group.is_deleting else None


def sizes(region: Region, nodegroup: Nodegroup) -> Json:
    """Whoever changes the group changes these."""
    group = group_of(region, nodegroup)
    return {key: group.settings[name] for key, name in SIZES.items()} if group else nodegroup.row["scalingConfig"]


def _own_tags(nodegroup: Nodegroup) -> dict[str, str]:
    return {"eks:cluster-name": nodegroup.row["clusterName"], "eks:nodegroup-name": nodegroup.row["nodegroupName"]}


def _listed(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def instance_types(row: Json, theirs: Json) -> list[str]:
    return row.get("instanceTypes") or [theirs.get("InstanceType", DEFAULT_TYPE)]


def _template_data(cluster: Cluster, nodegroup: Nodegroup, theirs: Json, image: str) -> Json:
    row, data = nodegroup.row, {**theirs, "ImageId": image, "IamInstanceProfile": {"Name": nodegroup.own_name}}
    if not launches.security_groups(theirs):
        data["SecurityGroupIds"] = list(filter(None, (cluster.security_group, nodegroup.remote_access_group)))
    if "launchTemplate" not in row:
        volume = {"VolumeSize": row["diskSize"], "VolumeType": "gp3", "DeleteOnTermination": True}
        data["BlockDeviceMappings"] = [{"DeviceName": "/dev/xvda", "Ebs": volume}]
        data["MetadataOptions"] = {"HttpPutResponseHopLimit": 2}
    if key := row.get("remoteAccess", {}).get("ec2SshKey"):
        data["KeyName"] = key
    return data


def _policy(nodegroup: Nodegroup, theirs: Json, version: int) -> Json:
    is_spot = nodegroup.row["capacityType"] == "SPOT"
    return {
        "LaunchTemplate": {
            "LaunchTemplateSpecification": {"LaunchTemplateName": nodegroup.own_name, "Version": str(version)},
            "Overrides": [{"InstanceType": it} for it in dict.fromkeys(instance_types(nodegroup.row, theirs))],
        },
        "InstancesDistribution": {
            "OnDemandPercentageAboveBaseCapacity": 0 if is_spot else 100,
            "SpotAllocationStrategy": "price-capacity-optimized",
        },
    }


def _open_remote_access(region: Region, cluster: Cluster, nodegroup: Nodegroup) -> None:
    name, vpc = nodegroup.own_name.replace("eks-", "eks-remoteAccess-"), cluster.network["vpcId"]
    id = networking.create_group(region, vpc, name, "Made by EKS for remote access to nodes", _own_tags(nodegroup))
    nodegroup.remote_access_group = id
    pairs = [{"GroupId": it} for it in dict.fromkeys(nodegroup.row["remoteAccess"].get("sourceSecurityGroups", []))]
    sources = {"UserIdGroupPairs": pairs} if pairs else {"IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    port = 3389 if nodegroup.row["amiType"].startswith("WINDOWS") else 22
    networking.allow(region, id, {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **sources})


def create(region: Region, cluster: Cluster, nodegroup: Nodegroup, theirs: Json, image: str) -> None:
    """`theirs` is the data of the caller's launch template. Raises what EC2 or Auto Scaling has against it."""
    row = nodegroup.row
    if "remoteAccess" in row:
        _open_remote_access(region, cluster, nodegroup)
    iam.backend(region.account).create_instance_profile(nodegroup.own_name, "/", [row["nodeRole"].split("/")[-1]])
    template = {
        "LaunchTemplateName": nodegroup.own_name,
        "LaunchTemplateData": _template_data(cluster, nodegroup, theirs, image),
        "TagSpecifications": [{"ResourceType": "launch-template", "Tags": _listed(_own_tags(nodegroup))}],
    }
    region.call("ec2", "CreateLaunchTemplate", template)
    tags = {
        **_own_tags(nodegroup),
        "k8s.io/cluster-autoscaler/enabled": "true",
        f"k8s.io/cluster-autoscaler/{cluster.name}": "owned",
        f"kubernetes.io/cluster/{cluster.name}": "owned",
    }
    group = {
        "AutoScalingGroupName": nodegroup.group_name,
        "MixedInstancesPolicy": _policy(nodegroup, theirs, 1),
        "VPCZoneIdentifier": ",".join(row["subnets"]),
        "CapacityRebalance": True,
        "HealthCheckGracePeriod": 15,
        "Tags": _listed(tags),
        **{name: row["scalingConfig"][key] for key, name in SIZES.items()},
    }
    region.call("autoscaling", "CreateAutoScalingGroup", group)


def resize(region: Region, nodegroup: Nodegroup, wanted: Json) -> None:
    changes = {SIZES[key]: size for key, size in wanted.items()}
    region.call("autoscaling", "UpdateAutoScalingGroup", {"AutoScalingGroupName": nodegroup.group_name, **changes})


def is_steady(region: Region, nodegroup: Nodegroup, since: float) -> bool:
    """Whether all its instances are in service. Raises if launches still fail when patience has run out."""
    if not (group := group_of(region, nodegroup)):
        raise AwsError("AutoScalingGroupNotFound", f"The Auto Scaling group {nodegroup.group_name} was not found.")
    if group.failure and has_passed(region, since, "patience"):
        raise AwsError("AsgInstanceLaunchFailures", group.failure[1])
    return len(group.members) == group.capacity and all(it.state == "InService" for it in group.members)


def switch(region: Region, cluster: Cluster, nodegroup: Nodegroup, theirs: Json, image: str) -> None:
    """Has later launches use a new version of EKS's template."""
    data = _template_data(cluster, nodegroup, theirs, image)
    request = {"LaunchTemplateName": nodegroup.own_name, "LaunchTemplateData": data}
    number = region.call("ec2", "CreateLaunchTemplateVersion", request)["LaunchTemplateVersion"]["VersionNumber"]
    change = {"AutoScalingGroupName": nodegroup.group_name, "MixedInstancesPolicy": _policy(nodegroup, theirs, number)}
    region.call("autoscaling", "UpdateAutoScalingGroup", change)


def replace_outdated(region: Region, nodegroup: Nodegroup, since: float) -> bool:
    """One instance at a time, as far as can be done now. Tells whether none is left."""
    while is_steady(region, nodegroup, since):
        group = groups_of(region)[nodegroup.group_name]
        outdated = next((it for it in group.members if not launches.is_current(region, group.source, it)), None)
        if outdated is None:
            return True
        retire(region, group, outdated, "an update of its node group")
        scaling.advance(region)
    return False


def drain(region: Region, nodegroup: Nodegroup) -> None:
    if group_of(region, nodegroup):
        request = {"AutoScalingGroupName": nodegroup.group_name, "ForceDelete": True}
        region.call("autoscaling", "DeleteAutoScalingGroup", request)


def clear(region: Region, nodegroup: Nodegroup) -> None:
    """Removes what is left once the Auto Scaling group is gone."""
    with suppress(AwsError):
        region.call("ec2", "DeleteLaunchTemplate", {"LaunchTemplateName": nodegroup.own_name})
    iam.backend(region.account).instance_profiles.pop(nodegroup.own_name, None)
    if nodegroup.remote_access_group:
        networking.delete_group(region, nodegroup.remote_access_group)
