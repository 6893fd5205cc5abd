"""Gives each step that starts to a test's function, and tells the simulator how that went."""

import json
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from ._process import SimulatorError
from ._server import Server

#: A log keeps this many characters of the end of a traceback.
_MAX_TRACEBACK = 100_000


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step that has just started. `environment` holds what its cluster's `spark-env` exports."""

    id: str
    name: str
    jar: str
    args: list[str]
    cluster_id: str
    environment: dict[str, str]


StepFunction = Callable[[Step], int | None]


class Callback:
    """It ends with its server. Steps that run at the same time each get a thread."""

    def __init__(self, server: Server, function: StepFunction) -> None:
        self.function = function
        #: The assertions that have failed inside the function. Each fails the test.
        self.failed_assertions: list[BaseException] = []
        self._server = server
        server.control("PUT", "callback")
        threading.Thread(target=self._fetch_steps, name="emr-sim steps", daemon=True).start()

    def _fetch_steps(self) -> None:
        try:
            while True:
                if members := self._server.control("POST", "callback/next"):
                    threading.Thread(target=self._run, args=[Step(**members)], name="emr-sim step", daemon=True).start()
        except SimulatorError:
            pass  # The server has ended.

    def _run(self, step: Step) -> None:
        __tracebackhide__ = True
        stderr = ""
        try:
            exit_code = _exit_code(self.function(step))
        except SystemExit as stop:
            is_number = stop.code is None or isinstance(stop.code, int)
            exit_code = _exit_code(stop.code) if is_number else 1
            stderr = "" if is_number else str(stop.code)
        except BaseException as error:  # noqa: BLE001 (pytest.fail raises one of these, and must fail the step too)
            if _is_assertion(error):
                self.failed_assertions.append(error)
            exit_code = 1
            stderr = traceback.format_exc()[-_MAX_TRACEBACK:]
        # JSON cannot carry half of a surrogate pair.
        result = {"exit_code": exit_code, "stderr": stderr.encode(errors="replace").decode()}
        try:
            self._server.control("POST", f"callback/result/{step.id}", json.dumps(result).encode())
        except SimulatorError:
            pass  # The test has ended before its step did.


def _is_assertion(error: BaseException) -> bool:
    """Tells what a test has checked from what a job has raised. `pytest.fail` and `pytest.raises` count too."""
    pytest = sys.modules.get("pytest")
    return isinstance(error, AssertionError) or (pytest is not None and isinstance(error, pytest.fail.Exception))


def _exit_code(returned: object) -> int:
    if returned is None:
        return 0
    if isinstance(returned, bool) or not isinstance(returned, int):
        raise TypeError(f"an on_step function returns nothing or an exit code, and not {returned!r}")
    # A process's status has eight bits, and a failure must stay one.
    return returned % 256 or int(returned != 0)
