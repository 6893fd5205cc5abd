"""Redirects the botocore clients that exist already, which the environment cannot reach.

Such a client was made at import, and points at AWS or at another emulator, or in an earlier test, and points at a
server that has ended.
"""

import importlib.util
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from ._domains import AWS_DOMAINS

#: An endpoint that was made for a simulator has this attribute, which names that simulator's account.
_MADE_FOR = "_emr_sim_account"
#: Any endpoint that was made while a simulator was running has this one, in the same way.
_MADE_DURING = "_emr_sim_running_account"


@dataclass(frozen=True)
class _Target:
    url: str
    account: str


#: The simulators that are running. The innermost is last.
_targets: list[_Target] = []
_ended_accounts: set[str] = set()


def is_aws_host(host: str) -> bool:
    name = host.partition(":")[0].rstrip(".").lower()
    return any(f".{name}".endswith(f".{domain}") for domain in AWS_DOMAINS)


@contextmanager
def redirected_to(url: str, account: str) -> Iterator[None]:
    with ExitStack() as stack:
        if not _targets and importlib.util.find_spec("botocore"):
            _patch(stack)
        target = _Target(url, account)
        _targets.append(target)
        try:
            yield
        finally:
            _targets.remove(target)
            _ended_accounts.add(account)


def _patch(stack: ExitStack) -> None:
    from botocore.endpoint import Endpoint
    from botocore.httpsession import ProxyConfiguration
    from botocore.signers import RequestSigner

    real_init = Endpoint.__init__
    real_prepare = Endpoint.prepare_request
    real_proxy_url = ProxyConfiguration.proxy_url_for

    def init(self: Any, *arguments: Any, **options: Any) -> None:
        real_init(self, *arguments, **options)
        if _targets:
            setattr(self, _MADE_DURING, _targets[0].account)
        for target in _targets:
            if self.host.rstrip("/") == target.url:
                setattr(self, _MADE_FOR, target.account)

    def prepare_request(self: Any, request: Any) -> Any:
        prepared = real_prepare(self, request)
        if _targets:
            _redirect(prepared, is_stale=_is_stale(self))
        return prepared

    def proxy_url_for(self: Any, url: str) -> Any:
        is_ours = any(url.startswith(f"{target.url}/") for target in _targets)
        return None if is_ours else real_proxy_url(self, url)

    credentials = property(_credentials_of, lambda signer, value: vars(signer).update(_credentials=value))
    stack.enter_context(mock.patch.object(Endpoint, "__init__", init))
    stack.enter_context(mock.patch.object(Endpoint, "prepare_request", prepare_request))
    stack.enter_context(mock.patch.object(ProxyConfiguration, "proxy_url_for", proxy_url_for))
    stack.enter_context(mock.patch.object(RequestSigner, "_credentials", credentials, create=True))


def _is_stale(endpoint: Any) -> bool:
    """Tells whether an endpoint is a simulator's that has ended, or any EMR's from before the test."""
    if getattr(endpoint, _MADE_FOR, None) in _ended_accounts:
        return True
    is_older = getattr(endpoint, _MADE_DURING, None) != _targets[0].account
    return is_older and endpoint._endpoint_prefix == "elasticmapreduce"


def _redirect(request: Any, *, is_stale: bool) -> None:
    parts = urlsplit(request.url)
    # S3 may have a bucket's name in the host. S3 Control puts the account in front of ours.
    if is_aws_host(parts.netloc) or parts.netloc.endswith(f".{urlsplit(_targets[-1].url).netloc}"):
        request.headers["Host"] = parts.netloc
    elif not is_stale:
        return
    query = f"?{parts.query}" if parts.query else ""
    request.url = f"{_targets[-1].url}{parts.path or '/'}{query}"


def _credentials_of(signer: Any) -> Any:
    """Returns the test's own keys in place of none, an earlier test's, or ones that would be fetched from AWS."""
    from botocore.credentials import Credentials, RefreshableCredentials

    own = vars(signer).get("_credentials")
    # aiobotocore's signers need credentials of its own kind.
    if not _targets or type(signer).__module__ != "botocore.signers":
        return own
    if own is None or isinstance(own, RefreshableCredentials) or own.access_key in _ended_accounts:
        return Credentials(_targets[-1].account, "fake")
    return own
