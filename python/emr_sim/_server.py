"""A simulator that is running, and its control API."""

import http.client
import json
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from typing import Any

from ._process import Process, SimulatorError


def _send(url: str, method: str, path: str, body: bytes | None) -> tuple[int, bytes]:
    """Goes straight to a server on loopback, whatever proxy the environment names."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()


class Server:
    def __init__(self, process: Process, flags: Sequence[str]) -> None:
        answer = process.ask(json.dumps(flags))
        if "error" in answer:
            raise SimulatorError(answer["error"])
        self._process = process
        self.url: str = answer["url"]
        #: The variables that point a process at the server. One with no value is to be removed.
        self.variables: dict[str, str | None] = answer["variables"]
        self.companion_url: str | None = answer["companion"]
        self.is_running = True

    def control(self, method: str, route: str, body: bytes | None = None) -> Any:
        try:
            status, answer = _send(self.url, method, f"/_sim/{route}", body)
        except (OSError, http.client.HTTPException) as error:
            raise SimulatorError(f"the simulator does not answer: {error}") from None
        members = json.loads(answer)
        if status != HTTPStatus.OK:
            line = f"line {members['line']}: " if members.get("line", 1) > 1 else ""
            raise SimulatorError(line + members["error"])
        return members

    def close(self) -> None:
        self.is_running = False
        self._process.ask("end")


class Spares:
    """What one simulator after another may use, since it is slow to start: a process, and a moto server."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._moto = ExitStack()
        self._moto_url = ""

    def process(self) -> Process:
        if not (self._process and self._process.is_as_new()):
            self._close_process()
            self._process = Process()
        return self._process

    def empty_moto_url(self) -> str:
        if self._moto_url:
            with suppress(OSError, http.client.HTTPException):
                if _send(self._moto_url, "POST", "/moto-api/reset", b"")[0] == HTTPStatus.OK:
                    return self._moto_url
        self._moto.close()  # If there was one, it has died, and the test in which it did has said so.
        # A simulator that nobody calls keeps it alive.
        process = self._moto.enter_context(closing(Process()))
        flags = ["--region=us-east-1", "--clock=manual", "--companion=moto"]
        self._moto_url = str(self._moto.enter_context(closing(Server(process, flags))).companion_url)
        return self._moto_url

    def _close_process(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def close(self) -> None:
        self._close_process()
        self._moto.close()
        self._moto_url = ""
