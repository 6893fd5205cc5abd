"""Makes the moto of `@mock_aws`, which lives in this process, the simulator's companion.

A small HTTP server, the bridge, hands the simulator's requests to moto. The simulator uses it while a mock is active.
"""

import importlib
import importlib.util
import re
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from unittest import mock

from ._botocore import is_aws_host

#: The services whose host is not named as their signature is.
_HOST_NAMES = {"ses": "email", "ecr": "api.ecr", "sagemaker": "api.sagemaker", "eventbridge": "events"}

#: The accounts of the running tests. In moto these are its default account, as they would be without the simulator.
_test_accounts: set[str] = set()


@cache
def _models() -> Any:
    """Returns the module behind `mock_aws`, or `None` if moto 5 is not installed."""
    if importlib.util.find_spec("moto") is None:
        return None
    models = importlib.import_module("moto.core.models")
    return models if hasattr(models, "MockAWS") else None


@cache
def bridge_url() -> str | None:
    """Starts the bridge, once for the process. Returns `None` if there is no moto to lead to."""
    if _models() is None:
        return None
    server = _Listener(("127.0.0.1", 0), _Bridge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@contextmanager
def following_mocks(account: str, set_attached: Callable[[bool], object]) -> Iterator[None]:
    """Calls `set_attached` as `mock_aws` starts and stops, in whichever order it and the simulator were started."""
    mock_aws = _models().MockAWS
    real_enable = mock_aws._enable_patching
    real_disable = mock_aws._disable_patching

    def enable(*arguments: Any, **options: Any) -> None:
        real_enable(*arguments, **options)
        set_attached(True)

    def disable(*arguments: Any, **options: Any) -> None:
        try:
            set_attached(False)
        finally:
            real_disable(*arguments, **options)

    _test_accounts.add(account)
    try:
        if _models().botocore_stubber.enabled:
            set_attached(True)
        with mock.patch.multiple(mock_aws, _enable_patching=enable, _disable_patching=disable):
            yield
    finally:
        _test_accounts.discard(account)


class _Listener(ThreadingHTTPServer):
    #: Each request comes on a connection of its own.
    request_queue_size = 256

    def process_request_thread(self, *arguments: Any) -> None:
        # The clock's hook does not take a thread of this name for a part of the test.
        threading.current_thread().name = "emr-sim bridge"
        super().process_request_thread(*arguments)


class _Bridge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        body = self._read_body()
        try:
            status, headers, content = self._ask_moto(body)
        except (ImportError, NotImplementedError):  # This moto lacks the service, or a package that it needs.
            status, headers, content = 501, {}, traceback.format_exc()
        except Exception:  # noqa: BLE001 (whatever moto raises is its answer)
            status, headers, content = 500, {}, traceback.format_exc()
        content = content.encode() if isinstance(content, str) else bytes(content or b"")

        headers = {name.lower(): value for name, value in dict(headers).items()}
        headers.pop("transfer-encoding", None)
        if self.command != "HEAD":
            headers["content-length"] = len(content)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_DELETE = do_GET = do_HEAD = do_OPTIONS = do_PATCH = do_POST = do_PUT = answer

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def _ask_moto(self, body: bytes) -> Any:
        from botocore.awsrequest import AWSPreparedRequest, HeadersDict

        headers = HeadersDict(self.headers.items())
        headers["host"] = self._aws_host()
        if headers.get("x-moto-account-id") in _test_accounts:
            del headers["x-moto-account-id"]
        request = AWSPreparedRequest(self.command, f"https://{headers['host']}{self.path}", headers, body, False)
        return _models().botocore_stubber.process_request(request) or (404, {}, "moto passes this service through")

    def _aws_host(self) -> str:
        """Returns the host that the request would have gone to on AWS, by which moto knows the service."""
        if is_aws_host(host := self.headers.get("host", "")):
            return host
        scope = re.search(r"/([^/]+)/([^/]+)/aws4_request", self.headers.get("authorization", ""))
        region, service = scope.groups() if scope else ("us-east-1", "s3")
        if self.path.startswith("/v20180820/"):
            return f"{host.partition('.')[0]}.s3-control.{region}.amazonaws.com"
        name = _HOST_NAMES.get(service, service)
        patterns = importlib.import_module("moto.backend_index").backend_url_patterns
        regional = f"{name}.{region}.amazonaws.com"
        is_regional = any(pattern.match(f"https://{regional}/") for _, pattern in patterns)
        return regional if is_regional else f"{name}.amazonaws.com"
