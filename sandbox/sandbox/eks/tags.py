"""Tags on anything of EKS's. They change at once, even during an update, and spread to nothing else."""

from .. import kinds
from ..region import Region
from ..wire import AwsError, Json
from .state import answers, clusters_of


def _tags(region: Region, params: Json) -> dict[str, str]:
    arn = params["resourceArn"]
    if not arn.startswith("arn:aws:eks:") or "/" not in arn:
        raise AwsError("BadRequestException", f"{arn} is not the ARN of an EKS resource.")
    if it := clusters_of(region).get(arn.split("/")[1]):
        for kept in ({"": it}, it.nodegroups, it.profiles, it.addons, it.entries, it.providers, it.associations):
            if found := next((resource for resource in kept.values() if resource.arn == arn), None):
                return found.row["tags"]
    raise AwsError("NotFoundException", f"The resource {arn} was not found.")


@answers("TagResource")
def tag_resource(region: Region, params: Json) -> Json:
    tags = _tags(region, params)
    if not params["tags"] or len(tags | params["tags"]) > kinds.MOST_TAGS:
        raise AwsError("BadRequestException", f"Give at least one tag, for at most {kinds.MOST_TAGS} in all.")
    tags.update(params["tags"])
    return {}


@answers("UntagResource")
def untag_resource(region: Region, params: Json) -> Json:
    tags = _tags(region, params)
    for key in params["tagKeys"]:
        tags.pop(key, None)
    return {}


@answers("ListTagsForResource")
def list_tags(region: Region, params: Json) -> Json:
    return {"tags": _tags(region, params)}
