"""What each of EMR's tasks takes, as AWS's guide describes it, and how its values differ from the API's own."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache
from typing import Any

import botocore.session

_RESOURCE = re.compile(r"arn:[\w-]+:states:::(?P<service>elasticmapreduce|aws-sdk:emr):(?P<action>\w*)(?P<pattern>.*)")
_WITH_SYNC = ("createCluster", "addStep", "terminateCluster")


@dataclass(frozen=True)
class Structure:
    """Has as much of botocore's shape of a structure as is needed here."""

    members: Mapping[str, Any]
    required_members: list[str]
    type_name = "structure"


@dataclass(frozen=True)
class Resource:
    """The `Resource` of a task for EMR."""

    #: Whether this is `aws-sdk:emr:`, which is the plain API, as against `elasticmapreduce:`.
    is_sdk: bool
    action: str
    #: This is empty, or is such as `.sync`.
    pattern: str

    @staticmethod
    def parse(arn: Any) -> Resource | None:
        found = _RESOURCE.fullmatch(arn) if isinstance(arn, str) else None
        return found and Resource(found["service"] == "aws-sdk:emr", found["action"], found["pattern"])

    def operation(self) -> str:
        """Returns the operation of a task that is the plain API."""
        return self.action[:1].upper() + self.action[1:]

    def exists(self) -> bool:
        if self.is_sdk:
            is_known = self.action[:1].islower() and self.operation() in _model().operation_names
            return is_known and self.pattern in ("", ".waitForTaskToken")
        is_waiting = self.pattern == ".sync" and self.action in _WITH_SYNC
        return is_waiting or (not self.pattern and self.action in _inputs())

    def input_shape(self) -> Any:
        return _input_of(self.operation()) if self.is_sdk else _inputs()[self.action]


@cache
def _model() -> Any:
    return botocore.session.get_session().get_service_model("emr")


def _input_of(operation: str) -> Any:
    return _model().operation_model(operation).input_shape


def _without(shape: Any, name: str) -> Structure:
    members = {key: member for key, member in shape.members.items() if key != name}
    return Structure(members, [key for key in shape.required_members if key != name])


@cache
def _inputs() -> dict[str, Structure]:
    steps = _input_of("AddJobFlowSteps").members
    text = steps["JobFlowId"]
    flag = _input_of("SetTerminationProtection").members["TerminationProtected"]
    group = _without(_input_of("ModifyInstanceGroups").members["InstanceGroups"].member, "InstanceGroupId")
    fleet = _without(_input_of("ModifyInstanceFleet").members["InstanceFleet"], "InstanceFleetId")

    def on_cluster(*optional_texts: str, **required: Any) -> Structure:
        members = {"ClusterId": text, **required}
        return Structure(members | dict.fromkeys(optional_texts, text), list(members))

    return {
        "createCluster": _without(_input_of("RunJobFlow"), "Steps"),
        "addStep": on_cluster("ExecutionRoleArn", Step=steps["Steps"].member),
        "terminateCluster": on_cluster(),
        "cancelStep": on_cluster("StepCancellationOption", StepId=text),
        "setClusterTerminationProtection": on_cluster(TerminationProtected=flag),
        "modifyInstanceGroupByName": on_cluster(InstanceGroupName=text, InstanceGroup=group),
        "modifyInstanceFleetByName": on_cluster(InstanceFleetName=text, InstanceFleet=fleet),
    }


def _member_named(key: str, shape: Any) -> str | None:
    """The SDK's tasks spell an abbreviation in their own way, as in `SizeInGb`."""
    return next((name for name in shape.members if name.lower() == key.lower() and key[:1].isupper()), None)


def mistakes(value: Any, shape: Any) -> Iterator[str]:
    """Finds the fields that are unknown or missing. A part that is still an expression has none."""
    if shape.type_name == "list" and isinstance(value, list):
        for item in value:
            yield from mistakes(item, shape.member)
    elif shape.type_name == "structure" and isinstance(value, dict):
        names = {key: _member_named(key.removesuffix(".$"), shape) for key in value}
        for key, name in names.items():
            if name is None:
                yield f'The field "{key.removesuffix(".$")}" is not supported by Step Functions'
            else:
                yield from mistakes(value[key], shape.members[name])
        for name in shape.required_members:
            if name not in names.values():
                yield f"The field '{name}' is required but was missing"


def to_request(value: Any, shape: Any) -> Any:
    """Returns a task's input as the API takes it. It must have no `mistakes`."""
    kind = shape.type_name
    if kind == "structure" and isinstance(value, dict):
        members = {_member_named(key, shape): item for key, item in value.items() if item is not None}
        return {name: to_request(item, shape.members[name]) for name, item in members.items()}
    if kind == "list" and isinstance(value, list):
        return [to_request(item, shape.member) for item in value]
    if kind == "map" and isinstance(value, dict):
        return {key: to_request(item, shape.value) for key, item in value.items()}
    if kind == "string" and not isinstance(value, str):
        return json.dumps(value)
    return _from_text(value, kind) if isinstance(value, str) else value


def _from_text(text: str, kind: str) -> Any:
    """Text that is no such value is left for EMR to refuse."""
    try:
        if kind == "timestamp":
            return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
        return json.loads(text) if kind in ("boolean", "integer", "long", "double", "float") else text
    except ValueError:
        return text


def to_result(answer: Any, operation: str, *, is_sdk: bool) -> Any:
    """Returns an answer with its times as a task gives them: as text from the SDK, and else in milliseconds."""

    def convert(value: Any, shape: Any) -> Any:
        if shape is None:
            return value
        if shape.type_name == "structure":
            return {name: convert(item, shape.members.get(name)) for name, item in value.items()}
        if shape.type_name == "list":
            return [convert(item, shape.member) for item in value]
        if shape.type_name != "timestamp":
            return value
        text = datetime.fromtimestamp(value, timezone.utc).isoformat(timespec="milliseconds")
        return text.replace("+00:00", "Z") if is_sdk else round(value * 1000)

    return convert(answer, _model().operation_model(operation).output_shape)


def is_modelled_error(code: str) -> bool:
    return any(shape.name == code for shape in _model().error_shapes)
