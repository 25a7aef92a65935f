"""The services that a VPC endpoint can lead to. moto would load each of its backends to list them."""

from hashlib import sha256

from . import places
from .listing import matching, page
from .region import Region, handles
from .wire import AwsError, Json

GATEWAYS = ("dynamodb", "s3")
INTERFACES = (
    "autoscaling",
    "cloudformation",
    "dynamodb",
    "ebs",
    "ec2",
    "ec2messages",
    "ecr.api",
    "ecr.dkr",
    "eks",
    "eks-auth",
    "elasticfilesystem",
    "elasticloadbalancing",
    "events",
    "kms",
    "lambda",
    "logs",
    "monitoring",
    "s3",
    "secretsmanager",
    "sns",
    "sqs",
    "ssm",
    "ssmmessages",
    "sts",
    "xray",
)
#: Those that are not `<service>.<region>.amazonaws.com`.
PRIVATE_NAMES = {
    "dynamodb": "",
    "ecr.api": "api.ecr.{}.amazonaws.com",
    "ecr.dkr": "*.dkr.ecr.{}.amazonaws.com",
    "eks-auth": "eks-auth.{}.api.aws",
}
#: It lacks the region's last zone, as some service does in most of AWS's regions.
PATCHY = "elasticfilesystem"


def _detail(region: Region, service: str, type: str) -> Json:
    name, zones = f"com.amazonaws.{region.name}.{service}", places.ordinary_zones(region.name)
    private = PRIVATE_NAMES.get(service, service + ".{}.amazonaws.com").format(region.name)
    has_private = type == "Interface" and private != ""
    return {
        "ServiceName": name,
        "ServiceId": "vpce-svc-" + sha256(f"{name} {type}".encode()).hexdigest()[:17],
        "ServiceType": [{"ServiceType": type}],
        "AvailabilityZones": zones[:-1] if service == PATCHY else zones,
        "Owner": "amazon",
        "PrivateDnsName": private if has_private else None,
        "PrivateDnsNames": [{"PrivateDnsName": private}] if has_private else None,
        "VpcEndpointPolicySupported": True,
        "AcceptanceRequired": False,
        "ManagesVpcEndpoints": False,
        "SupportedIpAddressTypes": ["ipv4"],
    }


def _details(region: Region) -> list[Json]:
    """A service of both types is listed twice."""
    offers = [(it, "Gateway") for it in GATEWAYS] + [(it, "Interface") for it in INTERFACES]
    return [_detail(region, *offer) for offer in sorted(offers)]


def _named(region: Region, name: str) -> list[Json]:
    if found := [it for it in _details(region) if it["ServiceName"] == name]:
        return found
    raise AwsError("InvalidServiceName", f"The Vpc Endpoint Service '{name}' does not exist")


def service_of(region: Region, name: str, type: str) -> Json:
    offers = {it["ServiceType"][0]["ServiceType"]: it for it in _named(region, name)}
    if type not in offers:
        message = f"Endpoint type ({type}) does not match available service types ([{', '.join(offers)}])."
        raise AwsError("InvalidParameter", message)
    return offers[type]


@handles("ec2", "DescribeVpcEndpointServices")
def describe_services(region: Region, params: Json) -> Json:
    details = [it for name in params.get("ServiceNames", []) for it in _named(region, name)] or _details(region)
    tests = matching(region, "ServiceId", params)
    flat = [(it, {**it, **it["ServiceType"][0]}) for it in details]
    result = page(region, [it for it, row in flat if all(test(row) for test in tests)], "ServiceDetails", params)
    return {**result, "ServiceNames": [it["ServiceName"] for it in result["ServiceDetails"]]}
