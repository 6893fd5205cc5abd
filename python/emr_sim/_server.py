"""The `emr-sim serve` process, and its control API."""

import http.client
import json
import os
import subprocess
import threading
import urllib.error
import urllib.request
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ._environment import users_environment

# The simulator is on loopback, whatever proxy the environment names.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class SimulatorError(Exception):
    """The simulator could not start, refused a world, a fault or an event, or lost its companion."""


class SimulatorWarning(UserWarning):
    """Something went wrong that need not fail a test: the companion refused an event, for example."""


@cache
def _binary() -> str:
    """The wheel's own, whether or not its environment is on the path."""
    name = "emr-sim.exe" if os.name == "nt" else "emr-sim"
    # `pip install --target` puts it here, and records another place.
    beside_package = Path(__file__).parent.parent / "bin" / name
    if beside_package.is_file():
        return str(beside_package)
    for file in metadata.files("emr-sim") or []:
        if file.name == name and os.path.isfile(recorded := str(file.locate())):
            return recorded
    raise SimulatorError(f"the command {name} is not where its wheel was installed; install emr-sim again")


def _stands_for_flag(variable: str) -> bool:
    return variable.startswith("EMR_SIM_") and variable != "EMR_SIM_PROXY"


class Server:
    """It ends when its standard input closes, so it cannot outlive this process, however that ends."""

    def __init__(self, region: str, flags: Sequence[str]) -> None:
        command = [_binary(), "serve", "--port=0", "--quiet", "--exit-with-stdin", f"--test-region={region}", *flags]
        environment = {name: value for name, value in users_environment().items() if not _stands_for_flag(name)}
        pipe = subprocess.PIPE
        # In a session of its own, the server is spared a terminal's Ctrl-C, and is there for the teardown.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment, start_new_session=True
        )
        self.url = self.read_line("listening on ")
        #: The variables that point a process at the server. One with no value is to be removed.
        self.variables: dict[str, str | None] = json.loads(self.read_line("environment: "))
        self.is_running = True
        self._warner = threading.Thread(target=self._pass_on_warnings, daemon=True)
        self._warner.start()

    def read_line(self, start: str) -> str:
        """Returns the rest of the server's next line of output."""
        assert self._process.stdout
        line = self._process.stdout.readline().strip()
        if not line.startswith(start):
            raise SimulatorError(self._process.communicate()[1].strip())
        return str(line.removeprefix(start))

    def _pass_on_warnings(self) -> None:
        assert self._process.stderr
        for line in self._process.stderr:
            warnings.warn(line.strip(), SimulatorWarning, stacklevel=1)

    def control(self, method: str, route: str, body: bytes | None = None) -> Any:
        request = urllib.request.Request(f"{self.url}/_sim/{route}", body, method=method)
        try:
            with _OPENER.open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                problem = json.load(error)
            line = f"line {problem['line']}: " if problem.get("line", 1) > 1 else ""
            raise SimulatorError(line + problem["error"]) from None
        except (OSError, http.client.HTTPException) as error:
            raise SimulatorError(f"the simulator does not answer: {error}") from None

    def close(self) -> None:
        self.is_running = False
        self._process.terminate()
        # Leaving the `with` closes the pipes, and waits for the process.
        with self._process:
            self._warner.join()


class SessionMoto:
    """One moto server that simulators use in turn, since it takes seconds to start. A simulator keeps it alive."""

    def __init__(self) -> None:
        self._keeper: Server | None = None
        self._url = ""

    def empty_url(self) -> str:
        """Returns the URL of a moto that holds nothing."""
        if self._keeper:
            try:
                _OPENER.open(f"{self._url}/moto-api/reset", b"").close()
                return self._url
            except (OSError, http.client.HTTPException):
                self.close()  # It has died, and the test in which it did has said so.
        self._keeper = Server("us-east-1", ["--companion=moto", "--clock=manual"])
        self._url = self._keeper.read_line("companion: ")
        return self._url

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()
            self._keeper = None
