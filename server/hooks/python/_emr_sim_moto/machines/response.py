"""Answers the calls to Step Functions. A machine that has no work for EMR is left to moto."""

from __future__ import annotations

import uuid
from typing import Any

from moto.core.exceptions import ServiceException
from moto.core.responses import ActionResult, EmptyResult
from moto.stepfunctions.models import StateMachine, StepFunctionBackend
from moto.stepfunctions.responses import StepFunctionResponse

from .. import fit
from ..dispatch import Call
from ..workflows import Workflow
from . import definition

fit.require(StateMachine, "_handle_name_input_idempotency", "_validate_execution_input")
fit.require(StepFunctionBackend, "_validate_name", "describe_state_machine", "describe_execution")
fit.require(StepFunctionResponse, "stepfunction_backend", "_get_param")


def _is_simulated(execution: Any) -> bool:
    return isinstance(getattr(execution, "workflow", None), Workflow)


class Response(StepFunctionResponse):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call = call

    def create_state_machine(self) -> Any:
        self._check_new_definition()
        return super().create_state_machine()

    def update_state_machine(self) -> Any:
        self._check_new_definition()
        return super().update_state_machine()

    def start_execution(self) -> Any:
        backend = self.stepfunction_backend
        version = backend.describe_state_machine(self._get_param("stateMachineArn"))
        machine = backend.describe_state_machine(getattr(version, "source_arn", version.arn))
        name = self._get_param("name") or str(uuid.uuid4())
        given = self._get_param("input") or "{}"
        workflow = self._call.parent or self._new_workflow(f"execution {machine.name}:{name}", machine)
        is_wanted = self._call.parent or self._has_work_for_emr(version.definition, set())
        if not (is_wanted and self._can_run(version.definition, workflow)):
            return super().start_execution()

        backend._validate_name(name)
        machine._validate_execution_input(given)
        execution = machine._handle_name_input_idempotency(name, given)
        if execution is None:
            is_nested = self._call.parent is not None
            execution = fit.load("machines.execution").Execution(workflow, version, name, given, is_nested=is_nested)
            execution.start()
            machine.executions.append(execution)
        return ActionResult({"executionArn": execution.execution_arn, "startDate": execution.start_date})

    def describe_execution(self) -> Any:
        if execution := self._named_execution():
            self._call.show(execution.workflow)
            return ActionResult(execution.describe())
        return super().describe_execution()

    def list_executions(self) -> Any:
        machine = self.stepfunction_backend.describe_state_machine(self._get_param("stateMachineArn"))
        for execution in filter(_is_simulated, machine.executions):
            self._call.show(execution.workflow)
        return super().list_executions()

    def get_execution_history(self) -> Any:
        if not (execution := self._named_execution()):
            return super().get_execution_history()
        self._call.show(execution.workflow)
        events = execution.get_execution_history(execution.role_arn)
        if self._get_param("reverseOrder"):
            events.reverse()
        token = self._get_param("nextToken") or ""
        start = int(token) if token.isdecimal() else 0
        end = start + (self._get_param("maxResults") or 100)
        return ActionResult({"events": events[start:end], "nextToken": str(end) if end < len(events) else None})

    def stop_execution(self) -> Any:
        if not (execution := self._named_execution()):
            return super().stop_execution()
        # This tells the scheduler the time, which becomes the stop date.
        self._call.scheduler(self.current_account)
        execution.stop(None, self._get_param("error"), self._get_param("cause"))
        return ActionResult({"stopDate": execution.stop_date})

    def send_task_success(self) -> Any:
        return self._answer_task(self._get_param("output")) or super().send_task_success()

    def send_task_failure(self) -> Any:
        return self._answer_task(None) or super().send_task_failure()

    def send_task_heartbeat(self) -> Any:
        running = self._running_executions()
        for execution in running:
            execution.take_heartbeat(self._get_param("taskToken"))
        self._call.is_simulated = bool(running)
        return EmptyResult() if running else super().send_task_heartbeat()

    def _answer_task(self, output: str | None) -> Any:
        token, error, cause = map(self._get_param, ("taskToken", "error", "cause"))
        for execution in self._running_executions():
            if execution.answer_task(token, output, error, cause):
                self._call.is_simulated = True
                return EmptyResult()
        return None

    def _running_executions(self) -> list[Any]:
        executions = (one for machine in self.stepfunction_backend.state_machines for one in machine.executions)
        return [one for one in executions if _is_simulated(one) and one.status == "RUNNING"]

    def _named_execution(self) -> Any:
        """Returns the execution that the call is about, if that is a simulated one."""
        execution = self.stepfunction_backend.describe_execution(self._get_param("executionArn"))
        self._call.is_simulated = _is_simulated(execution)
        return execution if self._call.is_simulated else None

    def _new_workflow(self, name: str, machine: Any) -> Workflow:
        def exists() -> bool:
            return machine in self.stepfunction_backend.state_machines

        scheduler = self._call.scheduler(self.current_account)
        return Workflow(scheduler, name, self.current_account, self.region, exists)

    def _check_new_definition(self) -> None:
        text = self._get_param("definition") or ""
        if not definition.has_emr_task(text):
            return
        if message := definition.refusal(text):
            self._call.is_simulated = True
            raise ServiceException("InvalidDefinition", message)
        self._can_run(text, self._new_workflow("a definition", None))

    def _can_run(self, text: str, workflow: Workflow) -> bool:
        try:
            fit.load("machines.execution").check_can_run(text, workflow)
        except fit.Obstacle as obstacle:
            self._call.obstacle = str(obstacle)
        self._call.is_simulated = self._call.obstacle is None
        return self._call.is_simulated

    def _has_work_for_emr(self, text: str, seen: set[str]) -> bool:
        """A machine also has if it starts one that has."""
        if definition.has_emr_task(text):
            return True
        named = set(definition.machines_named_in(text)) - seen
        started = [machine for machine in self.stepfunction_backend.state_machines if machine.arn in named]
        return any(self._has_work_for_emr(machine.definition, seen | named) for machine in started)
