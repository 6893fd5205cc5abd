"""What an update would change. moto keeps a change set among its own, and describes it by its attributes' names."""

from __future__ import annotations

import graphlib
from typing import Any

from moto.cloudformation.utils import generate_changeset_id

from ..emr import Json
from .expressions import Blueprint
from .kind import ResourceError
from .operation import Operation
from .stack import Stack, shown_parameters
from .template import TemplateError

_NO_CHANGES = "The submitted information didn't contain changes. Submit different information to create a change set."


class _NotKnownYet(Exception):
    """A value depends on a resource that has yet to be made."""


class ChangeSet:
    def __init__(self, name: str, stack: Stack, blueprint: Blueprint, operation: Operation, request: Json) -> None:
        self.change_set_name = name
        self.change_set_id = generate_changeset_id(name, stack.place.region, stack.place.account)
        self.stack = stack
        self.stack_id = stack.stack_id
        self.stack_name = stack.name
        self.blueprint = blueprint
        #: The members of CreateChangeSet, some of which count only once it is executed.
        self.request = request
        self.description = request.get("Description")
        self.creation_time = stack.workflow.date()
        self.parameters = shown_parameters(blueprint)
        self.changes = changes(stack, blueprint, operation)
        is_empty = changes_nothing(stack, blueprint, self.changes)
        self.status = "FAILED" if is_empty else "CREATE_COMPLETE"
        self.status_reason = _NO_CHANGES if is_empty else None
        self.execution_status = "UNAVAILABLE" if is_empty else "AVAILABLE"


def changes_nothing(stack: Stack, blueprint: Blueprint, resource_changes: list[Json]) -> bool:
    def settings(one: Blueprint) -> Any:
        return one.resources, one.outputs, one.parameters, one.tags

    return not resource_changes and stack.blueprint is not None and settings(stack.blueprint) == settings(blueprint)


def changes(stack: Stack, blueprint: Blueprint, operation: Operation) -> list[Json]:
    found: dict[str, Json] = {}

    def look_up(name: str, attribute: str | None) -> Any:
        is_new_or_replaced = name in found and found[name].get("Replacement") != "False"
        if is_new_or_replaced:
            raise _NotKnownYet
        return operation.look_up(name, attribute)

    def replacement_of(name: str) -> str | None:
        """Returns `None` if the resource does not change."""
        old, type_name = stack.resources[name], blueprint.resources[name]["Type"]
        try:
            new = operation.properties_of(name, blueprint, look_up)
        except (_NotKnownYet, ResourceError, TemplateError):
            return "Conditional"
        if (old.type, old.properties) == (type_name, new):
            return None
        return str(old.type != type_name or operation.kind_of(type_name).needs_replacement(old.properties, new))

    def add(name: str, action: str, type_name: str, **details: str) -> None:
        old = stack.resources.get(name)
        physical_id = old.physical_id if old else None
        found[name] = {"LogicalResourceId": name, "PhysicalResourceId": physical_id, "ResourceType": type_name}
        found[name] |= {"Action": action, **details}

    needs = {name: sorted(blueprint.needs_of(name)) for name in blueprint.resources}
    for name in graphlib.TopologicalSorter(needs).static_order():
        if name not in stack.resources:
            add(name, "Add", blueprint.resources[name]["Type"])
        elif replacement := replacement_of(name):
            add(name, "Modify", blueprint.resources[name]["Type"], Replacement=replacement)
    for name, resource in stack.resources.items():
        if name not in blueprint.resources:
            add(name, "Remove", resource.type)
    return list(found.values())
