"""The `emr-sim serve` process, and its control API."""

import itertools
import json
import os
import subprocess
import threading
import urllib.error
import urllib.request
import warnings
from dataclasses import dataclass
from importlib import metadata
from typing import Any


class SimulatorError(Exception):
    """The simulator could not start, or refused a world, a fault or an event."""


def _binary() -> str:
    """The wheel's own, whether or not its environment is on the path."""
    return next(str(file.locate()) for file in metadata.files("emr-sim") or [] if file.name == "emr-sim")


@dataclass(frozen=True)
class Settings:
    """What cannot be changed once a server has started."""

    clock: str
    seed: int
    start_time: str | None

    def flags(self) -> list[str]:
        start = [f"--start-time={self.start_time}"] if self.start_time else []
        return [f"--clock={self.clock}", f"--seed={self.seed}", *start]


class Server:
    """It ends when its standard input closes, so it cannot outlive this process, however that ends."""

    def __init__(self, settings: Settings) -> None:
        command = [_binary(), "serve", "--port=0", "--quiet", "--exit-with-stdin", *settings.flags()]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("EMR_SIM_")}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment)
        assert self._process.stdout
        _, _, self.url = self._process.stdout.readline().strip().partition("listening on ")
        if not self.url:
            raise SimulatorError(self._process.communicate()[1].strip())

        #: The environment variables that put a process on the server's clock, if that is shared.
        self.clock_variables: dict[str, str] = {}
        if settings.clock == "shared":
            self.clock_variables = json.loads(self._process.stdout.readline().removeprefix("environment: "))
        self._warner = threading.Thread(target=self._pass_on_warnings, daemon=True)
        self._warner.start()
        self._accounts = itertools.count(100_000_000_001)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def _pass_on_warnings(self) -> None:
        assert self._process.stderr
        for line in self._process.stderr:
            warnings.warn(line.strip(), stacklevel=1)

    def new_account(self) -> str:
        return str(next(self._accounts))

    def control(self, method: str, route: str, account: str, body: bytes | None = None) -> Any:
        request = urllib.request.Request(f"{self.url}/_sim/{route}?account={account}", body, method=method)
        try:
            with self._opener.open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                problem = json.load(error)
            line = f"line {problem['line']}: " if problem.get("line", 1) > 1 else ""
            raise SimulatorError(line + problem["error"]) from None

    def close(self) -> None:
        self._process.terminate()
        # Leaving the `with` closes the pipes, and waits for the process.
        with self._process:
            self._warner.join()
