"""Who a caller is, and the check of the bearer tokens that EKS takes. A token's URL is verified here, never called."""

import base64
import hashlib
import hmac
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, urlsplit

from moto.core.utils import utcnow
from moto.iam.models import get_account_id_from
from moto.sts.models import sts_backends

from .. import iam, places
from ..region import Region
from ..wire import AwsError, Json
from .state import Cluster, clusters_of

PREFIX = "k8s-aws-v1."
POLICY_PREFIX = "arn:aws:eks::aws:cluster-access-policy/"
ADMIN_POLICY = "AmazonEKSClusterAdminPolicy"
MASTERS = "system:masters"
SIGNING = {"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-SignedHeaders"}
REQUIRED = {"Action", "Version", "X-Amz-Signature", *SIGNING}
LONGEST_EXPIRY = 900
CLOCK_SKEW = 300


@dataclass
class Caller:
    #: Of the user or the role.
    arn: str
    secret: str
    session_name: str = ""
    session_token: str | None = None


def own_user(account: str) -> str:
    """Who has the account's SANDBOX key. The name is the one that moto's GetCallerIdentity gives."""
    return f"arn:aws:iam::{account}:user/moto"


def without_path(arn: str) -> str:
    return re.sub("/.*/", "/", arn)


def caller(key: str) -> Caller | None:
    if key[-12:].isdigit():
        return Caller(own_user(key[-12:]), "sandbox")
    account = get_account_id_from(key)
    if session := sts_backends[account]["aws"].get_assumed_role_from_access_key(key):
        found = Caller(session.role_arn, session.secret_access_key, session.session_name, session.session_token)
        return found if session.expiration > utcnow() else None
    user = iam.backend(account).get_user_from_access_key_id(key)
    return Caller(user.arn, user.get_access_key_by_id(key).secret_access_key) if user else None


def _refused(reason: str) -> AwsError:
    return AwsError("Unauthorized", reason, 401)


def _request(token: str) -> tuple[str, str, dict[str, str]]:
    """The scheme, the host and the query."""
    if not re.fullmatch(rf"{re.escape(PREFIX)}[\w-]+", token, re.ASCII):
        raise _refused(f"the token is not {PREFIX} and unpadded base64url")
    try:
        url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(PREFIX) + "==").decode())
    except ValueError as error:
        raise _refused("the token holds no URL") from error
    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = dict(pairs)
    if len(query) < len(pairs) or query.keys() - {"X-Amz-Security-Token"} != REQUIRED:
        raise _refused("the URL has missing, repeated or unexpected parameters")
    if url.path != "/" or query["Action"] != "GetCallerIdentity" or query["X-Amz-Algorithm"] != "AWS4-HMAC-SHA256":
        raise _refused("the URL is not that of a presigned GetCallerIdentity")
    if query["X-Amz-SignedHeaders"] != "host;x-k8s-aws-id":
        raise _refused("the signed headers are not host and x-k8s-aws-id")
    return url.scheme, url.netloc, query


def _check_host(region: Region, scheme: str, host: str, signing_region: str) -> None:
    if region.habits.loopback_tokens and re.fullmatch(r"127\.0\.0\.1:\d+", host):
        return
    found = re.fullmatch(r"sts(?:-fips)?(?:\.([a-z0-9-]+))?\.(?:amazonaws\.com|api\.aws)", host)
    if scheme != "https" or not found or not places.exists(found[1] or "us-east-1"):
        raise _refused(f"{scheme}://{host} is not an endpoint of STS")
    if signing_region != (found[1] or "us-east-1"):
        raise _refused(f"the signature is for {signing_region}, which {host} does not serve")


def _check_age(region: Region, query: dict[str, str]) -> None:
    """EKS goes by the date alone, however soon the URL says that it expires."""
    try:
        signed_at = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
        expiry = int(query["X-Amz-Expires"])
    except ValueError as error:
        raise _refused("X-Amz-Date or X-Amz-Expires is malformed") from error
    if not 0 <= expiry <= LONGEST_EXPIRY:
        raise _refused(f"X-Amz-Expires is not between 0 and {LONGEST_EXPIRY}")
    if not -CLOCK_SKEW <= time.time() - signed_at.timestamp() <= region.habits.token_lifetime:
        raise _refused("the token has expired, or is dated in the future")


def _signature(secret: str, scope: list[str], host: str, query: dict[str, str], cluster_name: str) -> str:
    signed = sorted((key, value) for key, value in query.items() if key != "X-Amz-Signature")
    request = (
        "GET",
        "/",
        "&".join(f"{key}={quote(value, safe='')}" for key, value in signed),
        f"host:{host}\nx-k8s-aws-id:{cluster_name}\n",
        query["X-Amz-SignedHeaders"],
        hashlib.sha256().hexdigest(),
    )
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in (*scope, "\n".join((query["X-Amz-Algorithm"], query["X-Amz-Date"], "/".join(scope), digest))):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def _signer(region: Region, cluster: Cluster, token: str) -> Caller:
    scheme, host, query = _request(token)
    key, *scope = query["X-Amz-Credential"].split("/")
    if len(scope) != 4 or [scope[0], *scope[2:]] != [query["X-Amz-Date"][:8], "sts", "aws4_request"]:
        raise _refused("the scope of the credential is not STS on the day of signing")
    _check_host(region, scheme, host, scope[1])
    _check_age(region, query)
    signer = caller(key)
    if signer is None or signer.session_token != query.get("X-Amz-Security-Token"):
        raise _refused("the access key is unknown or has expired, or the session token is not its own")
    if query["X-Amz-Signature"] != _signature(signer.secret, scope, host, query, cluster.name):
        raise _refused(f"the signature does not match for cluster {cluster.name}")
    return signer


def authenticate(region: Region, cluster: Cluster, token: str) -> Json:
    """The Kubernetes user. Administrators are in `MASTERS`. What aws-auth grants is not honoured."""
    signer = _signer(region, cluster, token)
    arn = without_path(signer.arn)
    if cluster.mode == "CONFIG_MAP" and arn == without_path(cluster.first_admin or ""):
        return {"username": "kubernetes-admin", "groups": [MASTERS]}
    entry = next((it for principal, it in cluster.entries.items() if without_path(principal) == arn), None)
    if entry is None:
        raise _refused(f"{arn} has no access to cluster {cluster.name}")
    known = iam.principal(region.account, entry.row["principalArn"])
    if entry.principal_id and entry.principal_id != (known and known.id):
        raise _refused(f"{arn} is not the principal that its access entry was made for")
    is_admin = entry.policies.get(POLICY_PREFIX + ADMIN_POLICY, {}).get("accessScope", {}).get("type") == "cluster"
    return {
        "username": entry.row["username"].replace("{{SessionName}}", signer.session_name),
        "groups": entry.row["kubernetesGroups"] + [MASTERS] * is_admin,
    }


def is_reachable(region: Region, cluster: Cluster) -> bool:
    is_shut_out = region.habits.outside_vpc and not cluster.network["endpointPublicAccess"]
    return clusters_of(region).get(cluster.name) is cluster and not is_shut_out


def log(region: Region, action: str, is_write: bool, error: AwsError | None) -> None:
    failure = {"error": error.code, "reason": error.message} if error else {}
    call = {"action": f"workload:{action}", "write": is_write, "at": time.time(), "fault": None}
    region.habits.calls.append(call | failure)


def review(region: Region, name: str, request: Json) -> Json:
    """Answers the TokenReview of a real API server."""
    cluster, failure = clusters_of(region).get(name), None
    try:
        if cluster is None or not is_reachable(region, cluster):
            raise _refused(f"cluster {name} does not exist or cannot be reached")
        status = {"authenticated": True, "user": authenticate(region, cluster, request["spec"].get("token", ""))}
    except AwsError as error:
        status, failure = {"authenticated": False, "error": error.message}, error
    log(region, "TokenReview", False, failure)
    return {
        "apiVersion": request.get("apiVersion", "authentication.k8s.io/v1"),
        "kind": "TokenReview",
        "status": status,
    }
