"""One execution, in moto's interpreter. Importing this makes every change to that interpreter."""

from __future__ import annotations

import copy
from functools import lru_cache
from typing import Any

from .. import fit
from ..workflows import Workflow
from . import definition, emr_tasks, language, other_tasks, timing
from .seams import instead_of, module

#: These modules change the interpreter as they are imported.
CHANGES = (emr_tasks, language, other_tasks, timing)

_parser = module("asl.parse.asl_parser").AmazonStateLanguageParser
_callbacks = module("asl.eval.callback.callback")
_executions = module("backend.execution")
_MotosExecution: Any = _executions.Execution
fit.require(_callbacks, "CallbackOutcomeSuccess", "CallbackOutcomeFailure")
fit.require(_MotosExecution, "start", "stop", "to_history_output", "_get_start_execution_worker_comm")


@lru_cache(maxsize=32)
def _program(text: str) -> Any:
    return _parser.parse(text)[0]


@instead_of(module("backend.execution_worker").ExecutionWorker, "_get_evaluation_entrypoint")
def _program_of(worker: Any) -> Any:
    return _program(worker._evaluation_details.state_machine_details.definition)


def check_can_run(text: str, workflow: Workflow) -> None:
    """Raises an obstacle for a definition that AWS may well accept, but that cannot be run here."""
    if definition.uses_jsonata(text):
        fit.load("machines.jsonata_expressions")
    if ":states:::apigateway:" in text:
        raise fit.Obstacle("moto would send its task for API Gateway to AWS")
    try:
        with workflow.entered():
            _program(text)
    except Exception as error:  # noqa: BLE001 (the parser raises errors of every kind)
        raise fit.Obstacle(f"moto cannot read its definition: {error!r:.500}") from None


class Execution(_MotosExecution):
    def __init__(self, workflow: Workflow, machine: Any, name: str, given: str, *, is_nested: bool) -> None:
        super().__init__(
            name=name,
            sm_type=machine.sm_type,
            role_arn=machine.roleArn,
            exec_arn=f"{machine.arn.partition(':stateMachine:')[0]}:execution:{machine.name}:{name}",
            account_id=workflow.account,
            region_name=workflow.region,
            # An update of the machine does not change an execution that has started.
            state_machine=copy.copy(machine),
            start_date=workflow.date(),
            cloud_watch_logging_session=None,
            activity_store={},
            input_data=given,
        )
        self.workflow = workflow
        self._is_nested = is_nested

    def start(self) -> None:
        with self.workflow.entered():
            super().start()

    def stop(self, stop_date: Any, error: str | None, cause: str | None) -> None:
        if self.status == "RUNNING":
            self.stop_date, self.error, self.cause = self.workflow.date(), error, cause
            # A worker of its own stops it, so that nothing else runs meanwhile.
            self.workflow.start(lambda: _MotosExecution.stop(self, self.stop_date, error, cause))

    def describe(self) -> dict[str, Any]:
        description = dict(self.to_describe_output(), input=self.execution_input, status=self.status)
        return description | {"inputDetails": self.input_details}

    def get_execution_history(self, _role_arn: str) -> list[Any]:
        """moto's plain backend asks for it under this name."""
        return list(self.to_history_output()["events"])

    def answer_task(self, token: str, output: str | None, error: str | None, cause: str | None) -> bool:
        """Ends the task that waits with this token, if there is one here. With no output, it fails."""
        if output is None:
            outcome = _callbacks.CallbackOutcomeFailure(token, error, cause)
        else:
            outcome = _callbacks.CallbackOutcomeSuccess(token, output)
        env = self.exec_worker.env
        return bool(env and env.callback_pool_manager.notify(token, outcome))

    def take_heartbeat(self, token: str) -> None:
        if env := self.exec_worker.env:
            env.callback_pool_manager.heartbeat(token)

    def get_start_execution_details(self) -> Any:
        details = super().get_start_execution_details()
        details.start_time = self.start_date.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return details

    def _get_start_execution_worker_comm(self) -> Any:
        self._motos_listener = super()._get_start_execution_worker_comm()
        return self

    def terminated(self) -> None:
        """The interpreter calls this at the end."""
        self._motos_listener.terminated()
        if self.status in ("FAILED", "TIMED_OUT") and not self._is_nested:
            self.workflow.fail(f"ended {self.status}" + (f" ({self.error})" if self.error else ""))
