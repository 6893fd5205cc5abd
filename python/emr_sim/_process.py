"""The process `emr-sim fixture`, which runs one simulator at a time. Its source describes what is said to it."""

import json
import os
import queue
import subprocess
import threading
import warnings
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ._environment import users_environment

#: Any line of its output that does not start so is a warning.
_ANSWER = "answer: "
_ENDED = {"error": "the process emr-sim has ended"}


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


def _is_inherited(variable: str) -> bool:
    """Most of emr-sim's own variables stand for flags, which are the test's to give."""
    is_flag = variable.startswith("EMR_SIM_") and variable != "EMR_SIM_PROXY"
    return not is_flag and variable != "PYTEST_CURRENT_TEST"


def _inheritance() -> tuple[int, int, dict[str, str]]:
    """Returns the parent, the folder and the variables that a process would have if it started now."""
    variables = {name: value for name, value in users_environment().items() if _is_inherited(name)}
    return os.getpid(), os.stat(os.curdir).st_ino, variables


class Process:
    """It ends when its standard input closes, so it cannot outlive this process, however that ends."""

    def __init__(self) -> None:
        self._inheritance = _inheritance()
        # In a session of its own, it is spared a terminal's Ctrl-C, and is there for the teardown.
        self._child = subprocess.Popen(
            [_binary(), "fixture"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=self._inheritance[2],
            start_new_session=True,
        )
        self._is_answering = False
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read_output, name="emr-sim output", daemon=True)
        self._reader.start()

    def is_as_new(self) -> bool:
        """Tells whether it would serve the next test just as a new process would."""
        return self._child.poll() is None and not self._is_answering and self._inheritance == _inheritance()

    def ask(self, line: str) -> dict[str, Any]:
        """Returns the answer, which has `error` if the process has ended."""
        assert self._child.stdin
        self._is_answering = True
        with suppress(OSError):
            print(line, file=self._child.stdin, flush=True)
        answer = self._answers.get()
        if answer is _ENDED:
            self._answers.put(answer)
        self._is_answering = answer is _ENDED
        return answer

    def _read_output(self) -> None:
        assert self._child.stdout
        try:
            for line in self._child.stdout:
                if line.startswith(_ANSWER):
                    self._answers.put(json.loads(line.removeprefix(_ANSWER)))
                else:
                    _warn(line.strip())
        finally:
            self._answers.put(_ENDED)

    def close(self) -> None:
        """Call this once its last simulator has ended."""
        # A child that was forked from this process would keep the input open.
        self._child.kill()
        self._reader.join()
        # Leaving the `with` closes the pipes, and waits for the process.
        with suppress(OSError), self._child:
            pass


def _warn(message: str) -> None:
    """Where warnings are errors, one ends its thread. So each has its own, and the answers are still read."""
    warner = threading.Thread(target=warnings.warn, args=[message, SimulatorWarning], name="emr-sim warning")
    warner.start()
    warner.join()
