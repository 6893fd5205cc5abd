"""Starts a server on loopback, calls it, and reads what that cost it."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SIGNATURE = "AWS4-HMAC-SHA256 Credential=fake/20260101/us-east-1/elasticmapreduce/aws4_request, Signature=0"
CONNECTIONS = 8


def headers(operation: str) -> dict[str, str]:
    target = f"ElasticMapReduce.{operation}"
    return {"X-Amz-Target": target, "Authorization": SIGNATURE, "Content-Type": "application/x-amz-json-1.1"}


@dataclass
class Server:
    pid: int
    port: int
    startup: float = 0.0

    def cpu(self) -> float:
        """Seconds, user and system, of every thread. The number is Linux's id for a process's CPU clock."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def memory(self, kind: str = "VmRSS") -> float:
        """Resident MiB: now, or with "VmHWM" at its peak."""
        return int(re.findall(kind + r":\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024

    def repeat(self, operation: str, request: object, count: int) -> bytes:
        """Makes the call `count` times, several at once, and gives the last answer."""
        body, head, answer = json.dumps(request).encode(), headers(operation), b""
        pool = [http.client.HTTPConnection("127.0.0.1", self.port) for _ in range(CONNECTIONS)]
        for done in range(0, count, CONNECTIONS):
            for connection in pool[: count - done]:
                connection.request("POST", "/", body, head)
            for connection in pool[: count - done]:
                response = connection.getresponse()
                answer = response.read()
                if response.status != 200:
                    raise RuntimeError(f"{operation}: {response.status} {answer[:200]!r}")
        for connection in pool:
            connection.close()
        return answer

    def control(self, method: str, route: str, body: bytes | None = None) -> None:
        """Calls the control API, and drops the answer as it arrives."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, f"/_sim/{route}", body)
            response = connection.getresponse()
            if response.status != 200:
                raise RuntimeError(f"{route}: {response.status} {response.read()[:200]!r}")
            while response.read(1 << 20):
                pass

    def flood(self, operation: str, request: object, seconds: int = 1) -> tuple[int, float]:
        """Calls as fast as the server answers. Gives how many calls that was, and the CPU microseconds of each."""
        with tempfile.NamedTemporaryFile("w") as script:
            script.write(f"wrk.method = 'POST'; wrk.body = [==[{json.dumps(request)}]==]")
            script.flush()
            flags = [f"-H{name}: {value}" for name, value in headers(operation).items()]
            command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script.name, *flags]
            before = self.cpu()
            report = subprocess.check_output([*command, f"http://127.0.0.1:{self.port}/"], text=True)
        if "Non-2xx" in report:
            raise RuntimeError(f"{operation}: {report}")
        count = int(re.findall(r"(\d+) requests in", report)[0])
        return count, (self.cpu() - before) / count * 1e6

    def cost(self, operation: str, request: object, count: int) -> float:
        """Microseconds of the server's CPU for one call."""
        before = self.cpu()
        self.repeat(operation, request, count)
        return (self.cpu() - before) / count * 1e6


@contextmanager
def started(command: list[str]) -> Iterator[Server]:
    """`{port}` in the command stands for a free port. The server's log is discarded."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "AWS_EC2_METADATA_DISABLED": "true", "PATH": os.environ["PATH"]}
        words, nothing = [word.format(port=port) for word in command], subprocess.DEVNULL
        began = time.perf_counter()
        process = subprocess.Popen(
            words, env=environment, cwd=home, stdout=nothing, stderr=nothing, start_new_session=True
        )
        server = Server(process.pid, port)
        try:
            while not server.startup:
                try:
                    server.repeat("ListClusters", {}, 1)
                    server.startup = time.perf_counter() - began
                except ConnectionError:
                    if process.poll() is not None:
                        raise
                    time.sleep(0.0005)
            yield server
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class _Sink(BaseHTTPRequestHandler):
    """It closes each connection, as moto does."""

    def answer(self) -> None:
        left = int(self.headers.get("content-length", 0))
        while left:
            left -= len(self.rfile.read(min(left, 1 << 20)))
        self.send_response_only(404 if "missing" in self.path else 200)
        self.send_header("content-length", "0")
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = answer


class _SinkServer(ThreadingHTTPServer):
    """Its queue is as long as moto's. A connection that finds the queue full waits a second."""

    request_queue_size = 128


@contextmanager
def sink() -> Iterator[int]:
    """Gives the port of a companion that answers at once. It has every object but those with "missing" in their key."""
    with _SinkServer(("127.0.0.1", 0), _Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()
