"""A stack and its resources. moto keeps it among its own, and describes it by the names of its attributes."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from typing import Any

from moto.cloudformation.models import Event, cloudformation_backends
from moto.cloudformation.parsing import Export

from .. import fit
from ..emr import Json
from ..workflows import Scheduler, Workflow
from .expressions import Blueprint, Place
from .template import NESTED_STACK

fit.require(Event, "sendToSns")

_MILLISECOND = timedelta(milliseconds=1)


@dataclass(eq=False)
class Resource:
    logical_id: str
    type: str
    #: Its properties as they were last given to it, with their functions worked out.
    properties: Json
    #: The resources that it was made after, and so is deleted before.
    needs: set[str]
    #: Its entry in the template.
    entry: Json
    #: This is empty until it exists.
    physical_id: str = ""
    attributes: Json = field(default_factory=dict)
    #: moto's own object, for a resource that moto has made.
    made: Any = None
    status: str = ""
    reason: str | None = None
    updated: datetime | None = None

    def describe(self, stack: Stack) -> Json:
        return {
            "StackName": stack.name,
            "StackId": stack.stack_id,
            "LogicalResourceId": self.logical_id,
            "PhysicalResourceId": self.physical_id or None,
            "ResourceType": self.type,
            "ResourceStatus": self.status,
            "ResourceStatusReason": self.reason,
            "Timestamp": self.updated,
            "LastUpdatedTimestamp": self.updated,
        }


class Stack:
    class Meta:
        serialization_aliases = {"Parameters": "parameter_list"}  # noqa: RUF012 (moto only reads it)

    def __init__(self, place: Place, scheduler: Scheduler, parent: Stack | None = None) -> None:
        self.place = place
        self.name = place.stack_name
        self.stack_id = place.stack_id
        self.parent_id = parent.stack_id if parent else None
        self.depth: int = parent.depth + 1 if parent else 0
        self.root_id: str | None = (parent.root_id or parent.stack_id) if parent else None
        self.workflow: Workflow = parent.workflow if parent else self._new_workflow(scheduler)
        #: This is `None` while the stack has only a change set.
        self.blueprint: Blueprint | None = None
        self.resources: dict[str, Resource] = {}
        self.outputs: list[Json] | None = None
        self.events: list[Any] = []
        self.status = "REVIEW_IN_PROGRESS"
        self.status_reason: str | None = None
        self.creation_time = self.workflow.date()
        self.last_updated_time: datetime | None = None
        self.deletion_time: datetime | None = None
        self.change_set_id: str | None = None
        self.role_arn: str | None = None
        self.notification_arns: list[str] = []
        self.disable_rollback = False
        self.enable_termination_protection = False
        self.timeout_in_minutes: int | None = None
        self.policy = ""
        #: The token that the client gave with the operation that is under way.
        self.request_token: str | None = None
        #: The operation that was started last.
        self.operation: Any = None

    @property
    def backend(self) -> Any:
        return cloudformation_backends[self.place.account][self.place.region]

    @property
    def template(self) -> str:
        return self.blueprint.text if self.blueprint else ""

    @property
    def tags(self) -> dict[str, str]:
        return self.blueprint.tags if self.blueprint else {}

    @property
    def parameters(self) -> dict[str, str]:
        return self.blueprint.parameters if self.blueprint else {}

    @property
    def description(self) -> str | None:
        return self.blueprint.document.get("Description") if self.blueprint else None

    @property
    def parameter_list(self) -> list[Json]:
        shown = shown_parameters(self.blueprint) if self.blueprint else {}
        return [{"ParameterKey": name, "ParameterValue": text} for name, text in shown.items()]

    @property
    def stack_resources(self) -> list[Any]:
        """moto asks for this, and for the next two, in a call that has not come through a simulator."""
        return [
            SimpleNamespace(logical_resource_id=name, physical_resource_id=one.physical_id, cf_resource_type=one.type)
            for name, one in list(self.resources.items())
        ]

    @property
    def exports(self) -> list[Any]:
        return [export for export in self.backend.exports.values() if export.exporting_stack_id == self.stack_id]

    def delete(self) -> None:
        self.status = "DELETE_COMPLETE"

    def _new_workflow(self, scheduler: Scheduler) -> Workflow:
        def exists() -> bool:
            return self.stack_id in self.backend.stacks

        workflow = Workflow(scheduler, f"stack {self.name}", self.place.account, self.place.region, exists)
        workflow.stack_clusters = self.clusters
        return workflow

    def follow(self, scheduler: Scheduler) -> None:
        """A moto may outlive the simulator in which its stack was made."""
        if self.workflow.scheduler is not scheduler:
            self.workflow = self._new_workflow(scheduler)

    def clusters(self) -> list[str]:
        """Returns the ids of its clusters, and of those of the stacks inside it."""
        clusters = []
        for resource in list(self.resources.values()):
            if resource.type == "AWS::EMR::Cluster" and resource.status != "DELETE_SKIPPED":
                clusters.append(resource.physical_id)
            elif isinstance(resource.made, Stack):
                clusters += resource.made.clusters()
        return [] if self.status == "DELETE_COMPLETE" else clusters

    def set_status(self, status: str, reason: str | None = None) -> None:
        self._add_event(self.name, self.stack_id, NESTED_STACK, status, reason)
        self.status, self.status_reason = status, reason

    def set_status_of(self, resource: Resource, status: str, reason: str | None = None) -> None:
        resource.status, resource.reason, resource.updated = status, reason, self.workflow.date()
        self._add_event(resource.logical_id, resource.physical_id, resource.type, status, reason)

    def _add_event(self, logical_id: str, physical_id: str, kind: str, status: str, reason: str | None) -> None:
        event = Event(self.stack_id, self.name, logical_id, physical_id, kind, status, reason, None)
        # CDK puts events in order by their times.
        after_last = [last.timestamp.replace(tzinfo=timezone.utc) + _MILLISECOND for last in self.events[-1:]]
        event.timestamp = max([self.workflow.date(), *after_last])
        event.client_request_token = self.request_token
        self.events.append(event)
        event.sendToSns(self.place.account, self.place.region, self.notification_arns)

    def set_outputs(self, outputs: list[Json]) -> None:
        self.outputs = outputs or None
        exports = self.backend.exports
        for export in self.exports:
            del exports[export.name]
        for output in outputs:
            if name := output["ExportName"]:
                exports[name] = Export(self.stack_id, name, output["OutputValue"])

    def forget(self) -> None:
        """From now on, only its id finds the stack."""
        self.set_outputs([])
        self.deletion_time = self.workflow.date()
        self.set_status("DELETE_COMPLETE")
        self.backend.deleted_stacks[self.stack_id] = self
        self.backend.stacks.pop(self.stack_id, None)
        change_sets = self.backend.change_sets
        for own in [key for key, one in change_sets.items() if one.stack_id == self.stack_id]:
            del change_sets[own]


def shown_parameters(blueprint: Blueprint) -> dict[str, str]:
    declared = blueprint.document["Parameters"]
    hidden = {name for name, one in declared.items() if str(one.get("NoEcho")).lower() == "true"}
    return {name: "****" if name in hidden else text for name, text in blueprint.parameters.items()}
