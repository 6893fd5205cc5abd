"""Takes the calls to Step Functions and CloudFormation that have come through a simulator.

The server's `companion::workflows` describes the headers. A call that has none of them is moto's alone.
"""

from __future__ import annotations

import json
from typing import Any

from . import fit, workflows

_CONTEXT_HEADER = "x-emr-sim-context"
_NOTE_HEADER = "x-emr-sim-note"
_ORDER_HEADER = "x-emr-sim-order"
#: A header has room for the ids of this many workflows.
_MAX_SHOWN = 200


class Call:
    """What the simulator has said of a call, and what it is to be told."""

    def __init__(self, context: dict[str, Any], headers: Any) -> None:
        self._context = context
        #: A session token of the caller's.
        self.token: str = context["token"]
        #: The workflow that has made the call, if a client has not.
        self.parent = workflows.find(context["simulator"], headers.get(workflows.ID_HEADER))
        self.is_simulated = False
        self.obstacle: str | None = None
        self._shown: list[int] = []

    def scheduler(self, account: str) -> workflows.Scheduler:
        """Returns the simulator's scheduler, which has been told the account's time."""
        scheduler = workflows.scheduler_of(self._context["simulator"])
        scheduler.set_time(account, self._context["now"])
        return scheduler

    def show(self, workflow: workflows.Workflow) -> None:
        """Notes that the answer has a workflow's state in it."""
        self._shown.append(workflow.id)

    def note(self) -> str:
        shown = sorted(set(self._shown))[-_MAX_SHOWN:]
        return json.dumps({"is_simulated": self.is_simulated, "obstacle": self.obstacle, "shown": shown})


def take_step_functions(responses: Any) -> None:
    _take(getattr(responses, "StepFunctionResponse", None), "machines.response")


def take_cloudformation(responses: Any) -> None:
    _take(getattr(responses, "CloudFormationResponse", None), "stacks.response")


def _take(motos_class: Any, module_name: str) -> None:
    """Has the class `Response` of a module, which extends moto's, answer in its place."""
    real_dispatch = getattr(motos_class, "_dispatch", None)
    if real_dispatch is None:
        return

    def dispatch(motos_response: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        if order := request.headers.get(_ORDER_HEADER):
            # Under `@mock_aws`, an older moto is given botocore's own request.
            details = json.loads(request.body if hasattr(request, "body") else request.data)
            return 200, {"content-type": "application/json"}, json.dumps(_obey(order, details))
        if not (context := request.headers.get(_CONTEXT_HEADER)):
            return real_dispatch(motos_response, request, *arguments, **options)
        call = Call(json.loads(context), request.headers)
        try:
            response = fit.load(module_name).Response(call)
        except fit.Obstacle as obstacle:
            call.obstacle = str(obstacle)
            response = motos_response
        status, headers, body = real_dispatch(response, request, *arguments, **options)
        return status, {**headers, _NOTE_HEADER: call.note()}, body

    motos_class._dispatch = dispatch


def _obey(order: str, details: dict[str, Any]) -> dict[str, Any]:
    if order == "abandon":
        workflows.abandon_all(details["simulator"])
        return {}
    return workflows.scheduler_of(details["simulator"]).run(details["endpoint"], details["now"], details["lead"])
