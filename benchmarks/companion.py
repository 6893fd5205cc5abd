"""Prints what forwarding to a companion costs, as a Markdown table.

The companion here is a sink that answers at once, so that its own time does not hide the simulator's.
"""

import http.client
import statistics
import time
from collections.abc import Iterable

from measure import SERVE
from servers import sink, started

SIGNATURE = "AWS4-HMAC-SHA256 Credential=fake/20260101/us-east-1/s3/aws4_request, Signature=0"
CALLS = 2000
MIB = 1 << 20
UPLOAD_MIB = 1024


def put(connection: http.client.HTTPConnection, body: bytes | Iterable[bytes], length: int) -> float:
    """Returns the milliseconds that one PutObject takes."""
    began = time.perf_counter()
    connection.request("PUT", "/bucket/key", body, {"authorization": SIGNATURE, "content-length": str(length)})
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise RuntimeError(f"PutObject: {response.status}")
    return (time.perf_counter() - began) * 1000


def main() -> None:
    with sink() as port, started([*SERVE, f"--companion=http://127.0.0.1:{port}"]) as server:
        direct = http.client.HTTPConnection("127.0.0.1", port)
        forwarded = http.client.HTTPConnection("127.0.0.1", server.port)
        added = statistics.median(put(forwarded, b"a", 1) - put(direct, b"a", 1) for _ in range(CALLS))
        before = server.memory()
        put(forwarded, (bytes(MIB) for _ in range(UPLOAD_MIB)), UPLOAD_MIB * MIB)
        grown = server.memory("VmHWM") - before
    print("\n| measure | result |\n|---|--:|")
    print(f"| added to a forwarded call | {added:.2f} ms |")
    print(f"| added to peak memory by an upload of 1 GiB | {grown:.1f} MiB |")


if __name__ == "__main__":
    main()
