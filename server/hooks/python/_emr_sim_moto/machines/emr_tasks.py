"""Runs EMR's tasks. `docs/recipes/step-functions.md` says which of their outputs and errors are second hand."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from .. import fit
from ..emr import ENDED_STATES, Emr, EmrError, Json
from . import emr_api, timing
from .language import failure
from .other_tasks import SERVICE, token_for
from .seams import around, module

_FAILED_STEP_STATES = ("FAILED", "CANCELLED", "INTERRUPTED")
#: The optimised tasks have an error name of their own for these codes alone.
_NAMED_ERRORS = ("InvalidRequestException", "InternalServerException", "SdkClientException")

_callbacks = module("asl.component.state.exec.state_task.service.state_task_service_callback")
_CallbackTask: Any = _callbacks.StateTaskServiceCallback
fit.require(_CallbackTask, "_eval_service_task", "_eval_integration_pattern", "_get_sfn_resource")


class _TaskError(Exception):
    def __init__(self, error: str, cause: str) -> None:
        super().__init__(cause)
        self.error = error
        self.cause = cause


def _documented_pauses() -> Iterator[float]:
    """Step Functions polls EMR each minute for ten minutes, and then each five."""
    return itertools.chain([60] * 10, itertools.repeat(300))


class _Calls:
    """The calls of one attempt at one of the seven optimised tasks."""

    def __init__(self, emr: Emr, request: Json) -> None:
        self._emr = emr
        self._request = request
        self._cluster = request.get("ClusterId", "")

    def start(self, action: str) -> Json:
        """Makes a task's call, and returns its result."""
        actions: dict[str, Callable[[], Json]] = {
            "createCluster": self._create_cluster,
            "addStep": self._add_step,
            "terminateCluster": lambda: self._emr.call("TerminateJobFlows", {"JobFlowIds": [self._cluster]}),
            "cancelStep": self._cancel_step,
            "setClusterTerminationProtection": self._set_protection,
            "modifyInstanceGroupByName": self._modify_group,
            "modifyInstanceFleetByName": self._modify_fleet,
        }
        return actions[action]()

    def wait(self, action: str, started: Json, env: Any) -> Json:
        """Does the rest of a `.sync` task, whose call has given `started`."""
        if action == "addStep":
            return self._wait_for_step(started["StepId"], env)
        if action == "createCluster":
            return self._wait_for(env, "Cluster", started, ("WAITING",), ENDED_STATES)
        return self._wait_for(env, "Cluster", {"ClusterId": self._cluster}, ENDED_STATES, ())

    def _create_cluster(self) -> Json:
        instances = self._request.get("Instances")
        if not isinstance(instances, dict) or instances.get("KeepJobFlowAliveWhenNoSteps") is not True:
            cause = "The field 'Instances.KeepJobFlowAliveWhenNoSteps' is mandatory, and must be true"
            raise _TaskError("States.Runtime", cause)
        return {"ClusterId": self._emr.call("RunJobFlow", self._request)["JobFlowId"]}

    def _add_step(self) -> Json:
        request = {"JobFlowId": self._cluster, "Steps": [self._request["Step"]], **self._own("ExecutionRoleArn")}
        return {"StepId": self._emr.call("AddJobFlowSteps", request)["StepIds"][0]}

    def _cancel_step(self) -> Json:
        request = {"StepIds": [self._request["StepId"]], **self._own("ClusterId", "StepCancellationOption")}
        return {"CancelStepsInfo": self._emr.call("CancelSteps", request)["CancelStepsInfoList"][0]}

    def _set_protection(self) -> Json:
        request = {"JobFlowIds": [self._cluster], **self._own("TerminationProtected")}
        return self._emr.call("SetTerminationProtection", request)

    def _modify_group(self) -> Json:
        group = {**self._request["InstanceGroup"], "InstanceGroupId": self._id_by_name("InstanceGroup")}
        return self._emr.call("ModifyInstanceGroups", {"ClusterId": self._cluster, "InstanceGroups": [group]})

    def _modify_fleet(self) -> Json:
        fleet = {**self._request["InstanceFleet"], "InstanceFleetId": self._id_by_name("InstanceFleet")}
        return self._emr.call("ModifyInstanceFleet", {"ClusterId": self._cluster, "InstanceFleet": fleet})

    def _own(self, *names: str) -> Json:
        return {name: self._request[name] for name in names if name in self._request}

    def _id_by_name(self, kind: str) -> str:
        name = self._request[f"{kind}Name"]
        ids: list[str] = [one["Id"] for one in self._emr.list_all(f"{kind}s", self._cluster) if one.get("Name") == name]
        if len(ids) != 1:
            cause = f"Cluster {self._cluster} has {len(ids)} {kind}s with the name '{name}', and must have exactly one"
            raise _TaskError("States.TaskFailed", cause)
        return ids[0]

    def _wait_for_step(self, step: str, env: Any) -> Json:
        request = {"ClusterId": self._cluster, "StepId": step}
        try:
            return self._wait_for(env, "Step", request, ("COMPLETED",), _FAILED_STEP_STATES)
        except timing.CutShort:
            with suppress(EmrError):
                self._emr.call("CancelSteps", {"ClusterId": self._cluster, "StepIds": [step]})
            raise

    def _wait_for(self, env: Any, kind: str, request: Json, good: tuple[str, ...], bad: tuple[str, ...]) -> Json:
        def look() -> Json | None:
            try:
                described = self._describe(kind, request)
            except EmrError as error:
                if error.is_passing():
                    return None
                raise
            state = described[kind]["Status"]["State"]
            if state in bad:
                raise _TaskError("States.TaskFailed", json.dumps(described, separators=(",", ":")))
            return described | {f"{kind}Id": request[f"{kind}Id"]} if state in good else None

        result: Json = timing.poll(env, _documented_pauses(), look)
        return result

    def _describe(self, kind: str, request: Json) -> Json:
        answer = self._emr.call(f"Describe{kind}", request)
        return {
            **emr_api.to_result(answer, f"Describe{kind}", is_sdk=False),
            "SdkHttpMetadata": {"HttpHeaders": self._emr.answer_headers, "HttpStatusCode": 200},
            "SdkResponseMetadata": {"RequestId": self._emr.request_id()},
        }


def _error_of_optimised_task(error: EmrError) -> _TaskError:
    name = error.code if error.code in _NAMED_ERRORS else "AmazonElasticMapReduceException"
    return _TaskError(f"EMR.{name}", error.in_words_of_java())


def _error_of_sdk_task(error: EmrError) -> _TaskError:
    if error.status == 0:
        return _TaskError("Emr.SdkClientException", error.message)
    name = error.code.removesuffix("Exception") if emr_api.is_modelled_error(error.code) else "Emr"
    cause = f"{error.message} (Service: Emr, Status Code: {error.status}, Request ID: {error.request_id})"
    return _TaskError(f"Emr.{name}Exception", cause)


def _emr_as(credentials: Any) -> Emr:
    return Emr(timing.workflow(), token_for(credentials))


class _EmrTask(_CallbackTask):
    def __init__(self, resource: emr_api.Resource) -> None:
        super().__init__({"waitForTaskToken"} if resource.is_sdk else {"sync"})
        self._resource = resource

    def _validate_service_integration_is_supported(self) -> None:
        """`definition` has done that."""

    def _normalise_parameters(self, *_arguments: Any) -> None:
        """This is done as the task starts, where a mistake can fail it."""

    def _normalise_response(self, *_arguments: Any) -> None:
        """Its result is in its final form already."""

    def _get_sfn_resource_type(self) -> str:
        return "aws-sdk:emr" if self._resource.is_sdk else "elasticmapreduce"

    def _eval_service_task(self, env: Any, normalised_parameters: Any, state_credentials: Any, **_details: Any) -> None:
        emr, request = _emr_as(state_credentials), self._request(normalised_parameters)
        if self._resource.is_sdk:
            operation = self._resource.operation()
            env.stack.append(emr_api.to_result(emr.call(operation, request), operation, is_sdk=True))
        else:
            env.stack.append(_Calls(emr, request).start(self._resource.action))

    def _eval_integration_pattern(self, env: Any, **details: Any) -> None:
        if self._resource.is_sdk:
            super()._eval_integration_pattern(env=env, **details)
            return
        calls = _Calls(_emr_as(details["state_credentials"]), self._request(details["normalised_parameters"]))
        env.stack.append(calls.wait(self._resource.action, env.stack.pop(), env))

    def _from_error(self, env: Any, ex: Exception) -> Any:
        if isinstance(ex, EmrError) and ex.message.startswith(f"User: {SERVICE} "):
            cause = f"The principal {SERVICE} is not authorized to assume the provided role."
            ex = _TaskError("States.TaskFailed", cause)
        if isinstance(ex, EmrError):
            ex = _error_of_sdk_task(ex) if self._resource.is_sdk else _error_of_optimised_task(ex)
        if isinstance(ex, _TaskError):
            names = {"resource": self._get_sfn_resource(), "resourceType": self._get_sfn_resource_type()}
            ex = failure(env, ex.error, ex.cause, **names)
        return super()._from_error(env=env, ex=ex)

    def _request(self, parameters: Any) -> Json:
        shape = self._resource.input_shape()
        given = {key: value for key, value in parameters.items() if value is not None}
        if mistakes := list(emr_api.mistakes(given, shape)):
            cause = f"The Parameters '{json.dumps(parameters)}' could not be used to start the Task: "
            raise _TaskError("States.Runtime", f"{cause}[{', '.join(mistakes)}]")
        request: Json = emr_api.to_request(given, shape)
        return request


@around(module("asl.parse.preprocessor"), "state_task_for")
def _task_for(real: Any, resource: Any) -> Any:
    of_emr = emr_api.Resource.parse(getattr(resource, "resource_arn", None))
    return _EmrTask(of_emr) if of_emr else real(resource)
