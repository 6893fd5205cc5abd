"""The `emr-sim serve` process, and its control API."""

import itertools
import json
import os
import subprocess
import urllib.error
import urllib.request
from importlib import metadata
from typing import Any


class SimulatorError(Exception):
    """The simulator could not start, or refused a world, a fault or an event."""


def _binary() -> str:
    """The wheel's own, whether or not its environment is on the path."""
    return next(str(file.locate()) for file in metadata.files("emr-sim") or [] if file.name == "emr-sim")


class Server:
    """It ends when its standard input closes, so it cannot outlive this process, however that ends."""

    def __init__(self, clock: str = "auto", seed: int = 0) -> None:
        command = [_binary(), "serve", "--port=0", "--quiet", "--exit-with-stdin", f"--clock={clock}", f"--seed={seed}"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("EMR_SIM_")}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment)
        assert self._process.stdout
        _, _, self.url = self._process.stdout.readline().strip().partition("listening on ")
        if not self.url:
            raise SimulatorError(self._process.communicate()[1].strip())
        self._accounts = itertools.count(100_000_000_001)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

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
        self._process.communicate()
