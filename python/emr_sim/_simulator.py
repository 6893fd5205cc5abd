"""One empty account of a simulator, and the controls on it."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from ._clock import on_shared_clock
from ._environment import pointed_at
from ._server import Server, Settings, SimulatorError


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A mistake that a client check found. Each of `calls` is a journal entry's `seq`, and its operation."""

    check: str
    message: str
    why: str
    advice: str
    calls: list[tuple[int, str]]

    def __str__(self) -> str:
        return f"{self.check}: {self.message}\n  why: {self.why}\n  fix: {self.advice}"


def _span(length: timedelta) -> str:
    if not isinstance(length, timedelta):
        raise TypeError(f"{length!r} cannot be sent to the simulator")
    return f"{length // timedelta(milliseconds=1)}ms"


def _start_time(start: str | date | None) -> str | None:
    """Returns the time in RFC 3339. One with no zone is local, as it is everywhere in Python."""
    if start is None:
        return None
    text = start if isinstance(start, str) else start.isoformat()
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone(timezone.utc).isoformat()
    except ValueError:
        raise SimulatorError(f"start_time {text!r} is not a time such as 2026-01-01T00:00:00Z") from None


def _describe(call: Mapping[str, Any]) -> str:
    answer = call["response"] or {}
    error = f" {answer.get('__type')}: {answer.get('Message', answer.get('message'))}" if "rule" in call else ""
    notes = "".join(f" [{key}: {call[key]}]" for key in ("rule", "fault") if key in call)
    return " ".join(filter(None, [call["operation"], call.get("cluster"), f"-> {call['status']}{error}{notes}"]))


class EmrSim:
    """Inside its `with`, AWS clients that are made from the environment reach an empty, simulated account."""

    url: str
    account: str

    def __init__(
        self, *, region: str = "us-east-1", clock: str = "auto", seed: int = 0, start_time: str | date | None = None
    ) -> None:
        self.region = region
        self._settings = Settings(clock, seed, _start_time(start_time))
        #: The fixture sets this, so that tests can use one server between them.
        self._reusable_server: Callable[[Settings], Server] | None = None
        self._server: Server | None = None

    def __enter__(self) -> "EmrSim":  # noqa: PYI034 (typing.Self needs Python 3.11)
        with ExitStack() as stack:
            # A shared clock moves all of a server's accounts, so each timeline needs a server of its own.
            if self._reusable_server and self._settings.clock != "shared":
                server = self._reusable_server(self._settings)
            else:
                server = Server(self._settings)
                stack.callback(server.close)
            self._server = server
            self.url = server.url
            self.account = server.new_account()
            stack.callback(self._control, "POST", "reset")
            stack.enter_context(pointed_at(self.url, self.account, self.region, server.clock_variables))
            if server.clock_variables:
                stack.enter_context(on_shared_clock(Path(server.clock_variables["EMR_SIM_TIMELINE"])))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._server = None

    def _control(self, method: str, route: str, body: Mapping[str, Any] | bytes | None = None) -> Any:
        if not self._server:
            raise SimulatorError("the simulator is not running: use it inside `with EmrSim() as sim`")
        if isinstance(body, Mapping):
            body = json.dumps(dict(body), default=_span, ensure_ascii=False).encode()
        return self._server.control(method, route, self.account, body)

    def now(self) -> datetime:
        """The account's time. Under the `auto` clock a cluster that is being polled runs ahead of it."""
        return datetime.fromisoformat(self._control("GET", "health")["now"].replace("Z", "+00:00"))

    def advance(self, by: str | float | timedelta) -> None:
        """Moves time on: by `"10m"`, a `timedelta`, or a number of seconds. A shared clock shows it at once."""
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

    def journal(self) -> dict[str, Any]:
        """Everything that has happened in the account. Saved as JSON, it suits `emr-sim to-scenario`."""
        return dict(self._control("GET", "journal"))

    def calls(self, operation: str | None = None) -> list[dict[str, Any]]:
        """The journal's calls, or those of one operation."""
        calls = (entry for entry in self.journal()["entries"] if entry["kind"] == "call")
        return [call for call in calls if operation in (None, call["operation"])]

    def findings(self) -> list[Finding]:
        """What the client checks would say if the client exited now."""
        return [
            Finding(
                check=found["check"],
                message=found["message"],
                why=found["why"],
                advice=found["advice"],
                calls=[(seq, operation) for seq, operation in found["calls"]],
            )
            for found in self._control("GET", "findings")
        ]

    def assert_no_findings(self, *, allow: Iterable[str] = ()) -> None:
        __tracebackhide__ = True
        allowed = {allow} if isinstance(allow, str) else set(allow)
        if found := [str(finding) for finding in self.findings() if finding.check not in allowed]:
            raise AssertionError("\n".join(found))

    def last_calls(self, count: int = 12) -> str:
        """A line for each, with repeats folded, and with the rule behind any refusal."""
        runs = [(line, len(list(same))) for line, same in itertools.groupby(map(_describe, self.calls()))]
        return "\n".join(line + (f" (x{times})" if times > 1 else "") for line, times in runs[-count:])
