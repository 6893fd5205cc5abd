"""Points AWS clients at a simulator, and hides the user's own settings from them."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from unittest import mock

#: The variables that simulators which have ended had set or hidden.
changed_names: set[str] = set()


def _forget_boto3_session() -> None:
    """`boto3.client` keeps the keys and the region that it first saw."""
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None


@contextmanager
def pointed_at(url: str, account: str, region: str, variables: Mapping[str, str]) -> Iterator[None]:
    hidden = {name for name in os.environ if name.startswith("AWS_")}
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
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
            changed_names.update(hidden, settings, variables)
            _forget_boto3_session()


def restore(before: Mapping[str, str]) -> None:
    """Gives each variable that a simulator has changed the value that it had `before`."""
    while changed_names:
        name = changed_names.pop()
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)
