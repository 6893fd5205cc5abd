"""The stacks that have no work for EMR, and are moto's own."""

from __future__ import annotations

from typing import Any

from moto.cloudformation.models import Stack as PlainStack

from .. import fit
from ..workflows import Scheduler
from .expressions import Blueprint, Place
from .moto_kinds import MotosOwn
from .operation import Operation
from .parameters import as_text
from .stack import Resource, Stack
from .template import NESTED_STACK

fit.require(PlainStack, "_parse_template", "_create_output_map")

_KEPT = (
    "creation_time",
    "enable_termination_protection",
    "events",
    "notification_arns",
    "outputs",
    "policy",
    "role_arn",
    "status",
)


def let_import(stack: Any, backend: Any) -> None:
    """moto's stack sees no other's exports if a change set has made it, or if there were none at its start."""
    stack.resource_map.cross_stack_resources = backend.exports


def renew_outputs(stack: Any, backend: Any) -> None:
    """moto forgets this after a change set, so a CDK app's other stacks could not import from this one."""
    stack._parse_template()
    stack.output_map = stack._create_output_map()
    for export in stack.exports:
        backend.exports[export.name] = export


def as_simulated(plain: Any, place: Place, scheduler: Scheduler) -> Stack:
    """Returns a stack that can take the place of one of moto's, which is being given work for EMR."""
    stack = Stack(place, scheduler)
    for name in _KEPT:
        setattr(stack, name, getattr(plain, name))
    if plain.template:
        stack.blueprint = Blueprint(place, plain.template, parameters_of(plain), dict(plain.tags))
    return stack


def parameters_of(stack: Any) -> dict[str, str]:
    given = stack.parameters if isinstance(stack, Stack) else stack.resource_map.input_parameters
    return {name: as_text(value) for name, value in given.items()}


def take_resources(plain: Any, stack: Stack, operation: Operation) -> None:
    """Gives the new stack what moto has made for the old one."""
    blueprint = stack.blueprint
    if blueprint is None:
        return
    for name, entry in blueprint.resources.items():
        if entry["Type"] == NESTED_STACK or entry["Type"].startswith("AWS::EMR::"):
            raise fit.Obstacle(f"moto has already made the stack's {entry['Type']} by itself")
        resource = stack.resources[name] = Resource(name, entry["Type"], {}, blueprint.needs_of(name), entry)
        resource.status, resource.updated = "CREATE_COMPLETE", stack.creation_time
        MotosOwn.take(resource, plain.resource_map._parsed_resources.get(name))
    for name, resource in list(stack.resources.items()):
        resource.properties = operation.properties_of(name, blueprint, operation.look_up)
        # moto has skipped it, so the update makes it.
        if resource.made is None:
            resource.properties = {}
