"""An empty simulator, and the controls on it."""

import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any
from urllib.parse import quote

from . import _moto
from ._bridge import bridge_url
from ._callback import Callback, StepFunction
from ._current import make_current, pointed_at
from ._process import Process, SimulatorError
from ._server import Server, Spares

#: A test asks about all its calls, so its journal is larger than a server's.
_JOURNAL_MIB = 256
#: This is moto's usual account too.
_USUAL_ACCOUNT = "123456789012"
_FIRST_ACCOUNT = 100_000_000_001
_ACCOUNTS_FOR_A_WORKER = 1_000_000
_accounts_used = itertools.count()


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A client's mistake, or a gap in the test. Each of `calls` is a journal entry's `seq`, and its operation."""

    check: str
    message: str
    why: str
    advice: str
    calls: list[tuple[int, str]]

    def __str__(self) -> str:
        return f"{self.check}: {_printable(self.message)}\n  why: {self.why}\n  fix: {self.advice}"


def _finding(members: Mapping[str, Any]) -> Finding:
    return Finding(
        check=members["check"],
        message=members["message"],
        why=members["why"],
        advice=members["advice"],
        calls=[(seq, operation) for seq, operation in members["calls"]],
    )


def _ids(allow: Iterable[str]) -> list[str]:
    return [allow] if isinstance(allow, str) else list(allow)


def _printable(text: str) -> str:
    """Spells out control characters, so that a name cannot drive a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _new_account() -> str:
    """Each xdist worker has its own range, so that tests stay apart in a companion that they share."""
    worker = os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw")
    offset = int(worker) * _ACCOUNTS_FOR_A_WORKER if worker.isdigit() else 0
    return str(_FIRST_ACCOUNT + offset + next(_accounts_used))


def _span(length: timedelta) -> str:
    if not isinstance(length, timedelta):
        raise TypeError(f"{length!r} cannot be sent to the simulator")
    return f"{length // timedelta(milliseconds=1)}ms"


def _start_time(start: str | date) -> str:
    """Returns the time in RFC 3339. One with no zone is local, as it is everywhere in Python."""
    text = start if isinstance(start, str) else start.isoformat()
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone(timezone.utc).isoformat()
    except ValueError:
        raise SimulatorError(f"start_time {text!r} is not a time such as 2026-01-01T00:00:00Z") from None


class EmrSim:
    """Inside its `with`, AWS clients that are made from the environment reach an empty, simulated account."""

    url: str
    account: str

    def __init__(
        self,
        *,
        region: str = "us-east-1",
        clock: str = "auto",
        seed: int = 0,
        start_time: str | date | None = None,
        companion: str | None = None,
        run_steps: bool = False,
        allow: Iterable[str] = (),
    ) -> None:
        self.region = region
        self._flags = [f"--region={region}", f"--clock={clock}", f"--seed={seed}"]
        self._flags.append(f"--journal-bytes={_JOURNAL_MIB << 20}")
        self._flags += [f"--allow={check}" for check in _ids(allow)]
        if start_time is not None:
            self._flags.append(f"--start-time={_start_time(start_time)}")
        if run_steps:
            self._flags.append("--run-steps")
        self._companion = os.environ.get("EMR_SIM_COMPANION") if companion is None else companion
        self._server: Server | None = None
        self._callback: Callback | None = None

    def __enter__(self) -> "EmrSim":  # noqa: PYI034 (typing.Self needs Python 3.11)
        self._start(spares=None)
        return self

    def _start(self, spares: Spares | None) -> None:
        """With `spares`, its process and its moto server are ones that outlive it."""
        self.account = self._choose_account()
        flags = [*self._flags, f"--account={self.account}"]
        follows_mocks = not self._companion and _moto.is_installed()
        if spares and self._companion == "moto":
            flags.append(f"--companion={spares.empty_moto_url()}")
        elif self._companion:
            flags.append(f"--companion={self._companion}")
        elif follows_mocks:
            flags += [f"--companion={bridge_url()}", "--companion-detached", *_moto.flags_for_hooks()]

        with ExitStack() as stack:
            process = spares.process() if spares else stack.enter_context(closing(Process()))
            server = self._server = stack.enter_context(closing(Server(process, flags)))
            self.url = server.url
            if follows_mocks:
                stack.enter_context(_moto.following_mocks(server, self._attach_companion))
            stack.enter_context(pointed_at(server))
            self._stack = stack.pop_all()

    def _choose_account(self) -> str:
        # Other tests may have left things in a companion that is named by its URL, or be using it now.
        if self._companion and self._companion != "moto":
            return _new_account()
        # The moto in this process puts every call in the account that this variable names.
        chosen = os.environ.get("MOTO_ACCOUNT_ID", "")
        return chosen if re.fullmatch("[0-9]{12}", chosen) else _USUAL_ACCOUNT

    def _make_current(self) -> None:
        make_current(self._running_server())

    def __exit__(self, _kind: object, exception: BaseException | None, _traceback: object) -> None:
        __tracebackhide__ = True
        try:
            if exception is None:
                self._verify()
            elif isinstance(exception, Exception):
                self._raise_failed_assertion()
        finally:
            self._close()

    def _close(self) -> None:
        self._stack.close()
        self._server = None
        self._callback = None

    def _verify(self, *, is_last_test: bool = True) -> None:
        """Raises an error if a test that has passed so far did not test what it meant to.

        A later test may still close a gap, so those count only after the last.
        """
        __tracebackhide__ = True
        if self._callback:
            self._control("POST", "callback/settle")
        self._raise_failed_assertion()
        if problem := self._control("GET", "health").get("problem"):
            raise SimulatorError(problem)
        if is_last_test and (gaps := [str(_finding(gap)) for gap in self._control("GET", "gaps")]):
            raise AssertionError("\n".join(gaps))

    def _raise_failed_assertion(self) -> None:
        """Raises the first assertion that has failed inside `on_step`, with its own traceback."""
        __tracebackhide__ = True
        if self._callback and self._callback.failed_assertions:
            raise self._callback.failed_assertions[0]

    def _running_server(self) -> Server:
        if not self._server:
            raise SimulatorError("the simulator is not running: use it inside `with EmrSim() as sim`")
        return self._server

    def _control(self, method: str, route: str, body: Mapping[str, Any] | bytes | None = None) -> Any:
        server = self._running_server()
        if isinstance(body, Mapping):
            body = json.dumps(dict(body), default=_span, ensure_ascii=False).encode()
        return server.control(method, f"{route}?account=all", body)

    def _attach_companion(self, attached: bool) -> None:
        self._control("PUT", "companion", {"attached": attached})

    def now(self) -> datetime:
        """The simulator's time."""
        return datetime.fromisoformat(self._control("GET", "health")["now"].replace("Z", "+00:00"))

    def advance(self, by: str | float | timedelta) -> None:
        """Moves time on: by `"10m"`, a `timedelta`, or a number of seconds. The test's own clocks move too."""
        self._control("POST", "advance", {"by": by if isinstance(by, str | timedelta) else timedelta(seconds=by)})

    def set_world(self, world: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        """Takes a world, or the path of a world file."""
        self._control("PUT", "world", world if isinstance(world, Mapping) else Path(world).read_bytes())

    def fault(self, fault: str, **settings: Any) -> None:
        """For example `fault("throttle", operation="RunJobFlow", times=2)`."""
        self._control("POST", "faults", {"fault": fault, **settings})

    def event(self, event: str, **settings: Any) -> None:
        """For example `event("terminate", before="AddJobFlowSteps")`."""
        self._control("POST", "events", {"event": event, **settings})

    def on_step(self, function: StepFunction) -> StepFunction:
        """Calls `function(step)` when a step starts, unless an entry of the world matches it.

        Returning nothing completes the step, and an integer is its exit code. An exception fails it, with the traceback
        as its stderr. A failed `assert` also fails the test. This works as a decorator too.
        """
        if self._callback:
            self._callback.function = function
        else:
            self._callback = Callback(self._running_server(), function)
        return function

    def eventbridge_events(self) -> list[dict[str, Any]]:
        """The events that EMR has sent to EventBridge, oldest first. This needs no companion."""
        return list(self._control("GET", "eventbridge"))

    def journal(self) -> dict[str, Any]:
        """Everything that has happened, in any account. Saved as JSON, it suits `emr-sim to-scenario`."""
        return dict(self._control("GET", "journal"))

    def calls(self, operation: str | None = None) -> list[dict[str, Any]]:
        """The journal's calls, or those of one operation. It is an error if the journal could not keep them all."""
        journal = self.journal()
        if journal["dropped"]:
            raise SimulatorError(f"the journal keeps {_JOURNAL_MIB} MiB and has dropped its oldest calls")
        calls = (entry for entry in journal["entries"] if entry["kind"] == "call")
        return [call for call in calls if operation in (None, call["operation"])]

    def findings(self) -> list[Finding]:
        """What the client checks would say if the client exited now."""
        return [_finding(found) for found in self._control("GET", "findings")]

    def assert_no_findings(self, *, allow: Iterable[str] = ()) -> None:
        __tracebackhide__ = True
        allowed = [self._control("GET", "checks/" + quote(check, safe="")) for check in _ids(allow)]
        if found := [str(finding) for finding in self.findings() if finding.check not in allowed]:
            raise AssertionError("\n".join(found))

    def last_calls(self, count: int = 12) -> str:
        """A line for each, with repeats folded, and with the rule behind any refusal."""
        return str(self._control("GET", f"last-calls/{count:d}"))
