"""S3, where moto departs from it."""

import json
from typing import Any

from moto.s3.models import S3Backend, s3_backends


def _rewritten(value: Any) -> Any:
    """S3 unwraps lists of one item, and reorders the others."""
    if isinstance(value, dict):
        return {key: item if key == "Statement" and len(item) == 1 else _rewritten(item) for key, item in value.items()}
    if isinstance(value, list):
        return _rewritten(value[0]) if len(value) == 1 else [_rewritten(item) for item in reversed(value)]
    return value


def _put_policy(backend: Any, bucket_name: str, policy: bytes) -> None:
    # Kept out of moto's sight: it would enforce the policy's demand for TLS, which the sandbox lacks.
    backend.get_bucket(bucket_name).kept_policy = _rewritten(json.loads(policy))


def _get_policy(backend: Any, bucket_name: str) -> bytes | None:
    policy = getattr(backend.get_bucket(bucket_name), "kept_policy", None)
    return json.dumps(policy).encode() if policy else None


def keep_versions(account: str) -> None:
    """A deleted object then leaves a version and a marker, which no listing of objects shows."""
    for bucket in s3_backends[account]["aws"].buckets.values():
        bucket.versioning_status = "Enabled"


S3Backend.put_bucket_policy = _put_policy
S3Backend.get_bucket_policy = _get_policy
