"""A small HTTP server, which hands the simulator's requests to the moto that lives in this process."""

import re
import threading
import traceback
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import _moto
from ._botocore import HOST_PREFIX_HEADER, is_aws_host

#: For a client in another process, how a service's hosts may begin, where that is not as its signature names it.
_HOST_PREFIXES = {
    "ses": ["email"],
    "ecr": ["api.ecr"],
    "eventbridge": ["events"],
    "iotdata": ["data-ats.iot"],
    "sagemaker": ["api.sagemaker", "runtime.sagemaker"],
    "timestream": ["ingest.timestream"],
}
#: The simulator words this answer for a client, and takes it as no news for a call of its own.
_NOT_MOCKED = (501, {"x-emr-sim-not-mocked": "true"}, "")
#: This is moto 5's answer for a host that it does not know.
_UNKNOWN_HOST = (404, b"Not yet implemented")


@cache
def bridge_url() -> str:
    """Starts the bridge, once for the process."""
    server = _Listener(("127.0.0.1", 0), _Bridge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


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

        for host in self._aws_hosts():
            headers = HeadersDict(self.headers.items())
            headers["host"] = host
            request = AWSPreparedRequest(self.command, f"https://{host}{self.path}", headers, body, False)
            if response := _moto.stubber()("before-send", request):
                content = response.raw.read()
                if (response.status_code, content) != _UNKNOWN_HOST:
                    return response.status_code, response.headers, content
        return _NOT_MOCKED

    def _aws_hosts(self) -> list[str]:
        """Returns the hosts that the request may have gone to on AWS, by which moto knows the service."""
        if is_aws_host(host := self.headers.get("host", "")):
            return [host]
        scope = re.search(r"/([^/]+)/([^/]+)/aws4_request", self.headers.get("authorization", ""))
        region, service = scope.groups() if scope else ("us-east-1", "s3")
        if self.path.startswith("/v20180820/"):
            return [f"{host.partition('.')[0]}.s3-control.{region}.amazonaws.com"]
        prefixes = [*self.headers.get_all(HOST_PREFIX_HEADER, []), *_HOST_PREFIXES.get(service, []), service]
        endings = [f"{region}.amazonaws.com", "amazonaws.com", f"{region}.api.aws"]
        return [f"{prefix}.{ending}" for prefix in prefixes for ending in endings]
