"""Sends the tasks for other services through the simulator, as the machine's role, and mends what they share."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError

from .. import fit
from ..emr import token_of_role
from . import timing
from .seams import around, everywhere_instead_of, in_workflows, instead_of, module

#: The simulator checks that a role whose session has this name trusts that service.
SERVICE = "states.amazonaws.com"
_LONGEST_PAUSE = 60

_services = "asl.component.state.exec.state_task.service"
_service_task = module(f"{_services}.state_task_service").StateTaskService
_callback_task = module(f"{_services}.state_task_service_callback").StateTaskServiceCallback
_to_json = module("asl.utils.encoding").to_json_str
fit.require(_service_task, "_to_boto_request", "_from_boto_response", "_get_boto_service_name")
fit.require(_callback_task, "_build_sync_resolver", "_build_sync2_resolver")

#: A session is not safe for threads, and each simulator's workers run beside those of the others.
_session_lock = threading.Lock()
_session = botocore.session.get_session()


def token_for(credentials: Any) -> str:
    """Returns the session token of the machine's role, or of the one that a task names in its `Credentials`."""
    role = getattr(credentials, "role_arn", "")
    if isinstance(credentials, _OtherRole):
        return token_of_role(role, "task", role.split(":")[4])
    return token_of_role(role, SERVICE, timing.workflow().account)


@dataclass(frozen=True)
class _OtherRole:
    """The machine's role assumes this one, which may be in another account."""

    role_arn: str


@around(module("asl.component.state.exec.state_task.state_task").StateTask, "_eval_state_credentials")
def _credentials_of(real: Any, task: Any, env: Any) -> Any:
    credentials = real(task, env=env)
    return _OtherRole(credentials.role_arn) if task.credentials else credentials


def _mark_as_workflows(request: Any, **_details: Any) -> None:
    request.headers.update(timing.workflow().headers())


@lru_cache(maxsize=64)
def _client(endpoint: str, service: str, region: str, account: str, token: str) -> Any:
    config = Config(
        inject_host_prefix=False,
        parameter_validation=False,
        proxies={},
        retries={"total_max_attempts": 1},
        s3={"addressing_style": "path"},
    )
    with _session_lock:
        client = _session.create_client(
            service,
            region_name=region,
            endpoint_url=endpoint,
            aws_access_key_id=account,
            aws_secret_access_key="fake",
            aws_session_token=token,
            config=config,
        )
    client.meta.events.register("before-send", _mark_as_workflows)
    return client


@everywhere_instead_of(module("asl.utils.boto_client").boto_client_for)
def _client_for(region: str, service: str, state_credentials: Any = None) -> Any:
    workflow = timing.workflow()
    return _client(workflow.scheduler.endpoint, service, region, workflow.account, token_for(state_credentials))


@lru_cache(maxsize=256)
def _operation(service: str, method: str) -> Any:
    """Returns the model of the operation that a client's method calls, if there is one."""
    try:
        with _session_lock:
            model = _session.get_service_model(service)
    except BotoCoreError:
        return None
    names = {name.lower(): name for name in model.operation_names}
    name = names.get(method.replace("_", ""))
    return name and model.operation_model(name)


def _operation_of(task: Any, service: str | None, action: str | None) -> Any:
    return _operation(task._get_boto_service_name(service), task._get_boto_service_action(action))


@instead_of(_service_task, "_normalise_parameters")
def _name_as_api_does(
    task: Any, parameters: Any, boto_service_name: str | None = None, service_action_name: str | None = None
) -> None:
    """A task's members start with a capital, and moto leaves them so for a service whose own do not."""
    operation = _operation_of(task, boto_service_name, service_action_name)
    if operation and operation.input_shape:
        task._to_boto_request(parameters, operation.input_shape)


@instead_of(_service_task, "_normalise_response")
def _name_as_task_does(
    task: Any, response: Any, boto_service_name: str | None = None, service_action_name: str | None = None
) -> None:
    operation = _operation_of(task, boto_service_name, service_action_name)
    if operation and operation.output_shape and isinstance(response, dict):
        task._from_boto_response(response, operation.output_shape)
        # A date must become text.
        response.update(json.loads(_to_json(response)))


def _name_in_errors(service: str) -> str:
    """Returns how the SDK for Java spells a service, as in `S3.NoSuchKeyException`. moto leaves it in lower case."""
    return {"dynamodb": "DynamoDb", "secretsmanager": "SecretsManager"}.get(service, service.capitalize())


_sdk_task = module(f"{_services}.state_task_service_aws_sdk").StateTaskServiceAwsSdk
_sdk_task._normalise_service_error_name = staticmethod(
    in_workflows(_sdk_task._normalise_service_error_name, _name_in_errors)
)


def _growing_pauses() -> Iterator[float]:
    """AWS hears of most jobs' ends by an event. So the end is noticed a tenth of the wait later at most."""
    waited = 0.0
    while True:
        pause = min(max(waited / 10, 1), _LONGEST_PAUSE)
        waited += pause
        yield pause


@around(_callback_task, "_eval_integration_pattern")
def _wait_for_job(real: Any, task: Any, env: Any, **details: Any) -> None:
    if task.resource.condition == "waitForTaskToken":
        _wait_for_token(real, task, env, details)
        return
    build = task._build_sync_resolver if task.resource.condition == "sync" else task._build_sync2_resolver
    look = build(env=env, **details)
    env.stack.append(timing.poll(env, _growing_pauses(), look))


def _wait_for_token(real: Any, task: Any, env: Any, details: dict[str, Any]) -> None:
    token = env.states.context_object.context_object_data["Task"]["Token"]
    try:
        real(task, env=env, **details)
    finally:
        # A retry has the same token, and would find the first attempt's answer.
        env.callback_pool_manager.get(token).__init__(token)
