"""Redirects the botocore clients that exist already, which the environment cannot reach.

Such a client was made at import, and points at AWS or at another emulator, or in an earlier test, and points at a
server that has ended.
"""

import importlib.util
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from ._domains import AWS_DOMAINS
from ._server import Server

#: A request to a simulator says in this header how its service's hosts begin on AWS.
HOST_PREFIX_HEADER = "x-emr-sim-host-prefix"
#: An endpoint that was made while a simulator was current has that server in this attribute. So do its own keys, and
#: any that are fetched from it.
_MADE_DURING = "_emr_sim_server"


def is_aws_host(host: str) -> bool:
    name = host.partition(":")[0].rstrip(".").lower()
    return any(f".{name}".endswith(f".{domain}") for domain in AWS_DOMAINS)


@contextmanager
def redirected_to(server: Server) -> Iterator[None]:
    with ExitStack() as stack:
        if importlib.util.find_spec("botocore"):
            _patch_requests(stack, server)
            _patch_credentials(stack, server)
        yield


def _mark_new_instances(stack: ExitStack, kind: Any, server: Server) -> None:
    real_init = kind.__init__

    def init(self: Any, *arguments: Any, **options: Any) -> None:
        real_init(self, *arguments, **options)
        setattr(self, _MADE_DURING, server)

    stack.enter_context(mock.patch.object(kind, "__init__", init))
    # A subclass need not call that.
    for subclass in kind.__subclasses__():
        _mark_new_instances(stack, subclass, server)


def _patch_requests(stack: ExitStack, server: Server) -> None:
    from botocore.endpoint import Endpoint
    from botocore.httpsession import ProxyConfiguration

    real_prepare = Endpoint.prepare_request
    real_proxy_url = ProxyConfiguration.proxy_url_for

    def prepare_request(self: Any, request: Any) -> Any:
        prepared = real_prepare(self, request)
        _redirect(prepared, server.url, is_stale=_is_stale(self))
        if prepared.url.startswith(f"{server.url}/"):
            prepared.headers[HOST_PREFIX_HEADER] = self._endpoint_prefix
        return prepared

    def proxy_url_for(self: Any, url: str) -> Any:
        return None if url.startswith(f"{server.url}/") else real_proxy_url(self, url)

    _mark_new_instances(stack, Endpoint, server)
    stack.enter_context(mock.patch.object(Endpoint, "prepare_request", prepare_request))
    stack.enter_context(mock.patch.object(ProxyConfiguration, "proxy_url_for", proxy_url_for))


def _is_stale(endpoint: Any) -> bool:
    """Tells whether an endpoint is a simulator's that has ended, or any EMR's from before the test."""
    server = getattr(endpoint, _MADE_DURING, None)
    if server and server.is_running:
        return False
    points_at_ended_server = server is not None and endpoint.host.rstrip("/") == server.url
    return bool(points_at_ended_server or endpoint._endpoint_prefix == "elasticmapreduce")


def _redirect(request: Any, url: str, *, is_stale: bool) -> None:
    parts = urlsplit(request.url)
    # S3 may have a bucket's name in the host. S3 Control puts the account in front of ours.
    if is_aws_host(parts.netloc) or parts.netloc.endswith(f".{urlsplit(url).netloc}"):
        request.headers["Host"] = parts.netloc
    elif not is_stale:
        return
    query = f"?{parts.query}" if parts.query else ""
    request.url = f"{url}{parts.path or '/'}{query}"


def _patch_credentials(stack: ExitStack, server: Server) -> None:
    from botocore.credentials import Credentials, RefreshableCredentials
    from botocore.signers import RequestSigner

    tests_keys = Credentials(server.variables["AWS_ACCESS_KEY_ID"], server.variables["AWS_SECRET_ACCESS_KEY"])

    def set_credentials(signer: Any, credentials: Any) -> None:
        if type(credentials) is Credentials and credentials.access_key == tests_keys.access_key:
            setattr(credentials, _MADE_DURING, server)
        vars(signer)["_credentials"] = credentials

    def get_credentials(signer: Any) -> Any:
        own = vars(signer).get("_credentials")
        # aiobotocore's signers need credentials of its own kind.
        is_plain_signer = type(signer).__module__ == "botocore.signers"
        return tests_keys if is_plain_signer and _need_replacing(own) else own

    _mark_new_instances(stack, RefreshableCredentials, server)
    credentials = property(get_credentials, set_credentials)
    stack.enter_context(mock.patch.object(RequestSigner, "_credentials", credentials, create=True))


def _need_replacing(credentials: Any) -> bool:
    """Tells whether there are no keys, or an earlier test's, or ones that would be fetched from AWS."""
    from botocore.credentials import RefreshableCredentials

    server = getattr(credentials, _MADE_DURING, None)
    if isinstance(credentials, RefreshableCredentials):
        return server is None
    return credentials is None or (server is not None and not server.is_running)
