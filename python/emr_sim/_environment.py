"""Points AWS clients at a simulator, and hides the user's own settings from them."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from unittest import mock


def _forget_boto3_session() -> None:
    """`boto3.client` keeps the keys and the region that it first saw."""
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None


@contextmanager
def pointed_at(url: str, account: str, region: str, variables: Mapping[str, str]) -> Iterator[None]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    # Either spelling may be the one that the user has set, and the one that a client reads.
    exempt = ",".join(filter(None, ["127.0.0.1", "localhost", kept.get("no_proxy") or kept.get("NO_PROXY")]))
    settings = {
        "NO_PROXY": exempt,
        "no_proxy": exempt,
        "AWS_ENDPOINT_URL": url,
        # Some operations put a word in front of the host, which an IP address cannot take.
        "AWS_DISABLE_HOST_PREFIX_INJECTION": "true",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ACCESS_KEY_ID": account,
        "AWS_SECRET_ACCESS_KEY": "fake",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "BOTO_CONFIG": os.devnull,
    }
    with mock.patch.dict(os.environ, {**kept, **settings, **variables}, clear=True):
        _forget_boto3_session()
        try:
            yield
        finally:
            _forget_boto3_session()
