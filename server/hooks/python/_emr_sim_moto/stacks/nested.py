"""A stack that is a resource of another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from moto.cloudformation import utils
from moto.cloudformation.parsing import generate_resource_name

from .. import fit
from ..emr import Json
from . import template
from .expressions import Blueprint, Place
from .kind import Kind, ResourceError, Site
from .parameters import as_text
from .stack import Resource, Stack
from .template import TemplateError

fit.require(utils, "generate_stack_id", "get_stack_from_s3_url")

#: A template that holds itself is stopped at this depth.
_MAX_DEPTH = 10


def new_place(account: str, region: str, name: str) -> Place:
    return Place(account, region, name, utils.generate_stack_id(name, region, account))


def read_template(url: str, place: Place) -> str:
    try:
        return str(utils.get_stack_from_s3_url(url, place.account, place.partition))
    except Exception:  # noqa: BLE001 (moto fails in another way for each part of the URL)
        raise TemplateError(f"S3 error: The template {url} cannot be read.") from None


def has_work_for_emr(place: Place, text: str, given: dict[str, str], seen: set[str]) -> bool:
    """Looks into the nested stacks too, whose URLs are not in `seen`."""
    try:
        document = template.parse(text)
        if template.has_own_work_for_emr(document):
            return True
        for resource in template.resources_of_type(document, template.NESTED_STACK):
            blueprint = Blueprint(place, text, given, {})
            properties = template.as_object(blueprint.resolve(resource.get("Properties"), lambda name, _: name))
            url = str(properties.get("TemplateURL"))
            if url not in seen:
                seen.add(url)
                if has_work_for_emr(place, read_template(url, place), _parameters_in(properties), seen):
                    return True
    except TemplateError:
        # Its mistake is then reported in AWS's way.
        return "AWS::EMR::" in text
    return False


def _parameters_in(properties: Json) -> dict[str, str]:
    return {name: as_text(value) for name, value in template.as_object(properties.get("Parameters")).items()}


class NestedStack(Kind):
    """Its operations are a part of its parent's."""

    def __init__(self, site: Site, new_operation: Callable[[Site], Any]) -> None:
        super().__init__(site, template.NESTED_STACK)
        self._new_operation = new_operation

    def prepare(self, logical_id: str, properties: Json, stack_tags: dict[str, str]) -> Json:
        return {**properties, "Tags": stack_tags | template.tags_in(properties)}

    def attribute(self, resource: Resource, name: str) -> Any:
        for output in resource.made.outputs or []:
            if name == f"Outputs.{output['OutputKey']}":
                return output["OutputValue"]
        raise TemplateError(f"Output '{name.removeprefix('Outputs.')}' not found in stack '{resource.physical_id}'")

    def create(self, resource: Resource) -> None:
        parent = self.site.stack
        if parent.depth >= _MAX_DEPTH:
            raise ResourceError(f"Stacks are nested more than {_MAX_DEPTH} deep")
        name = generate_resource_name(resource.type, parent.name, resource.logical_id)
        stack = Stack(new_place(parent.place.account, parent.place.region, name), parent.workflow.scheduler, parent)
        # Its parent's rollback deletes it.
        stack.disable_rollback = True
        operation, blueprint = self._operation_and_blueprint(stack, resource.properties)
        resource.made, resource.physical_id = stack, stack.stack_id
        stack.backend.stacks[stack.stack_id] = stack
        operation.begin_create(blueprint)()
        self._expect(stack, "CREATE_COMPLETE", "created")

    def update(self, resource: Resource, old: Json) -> None:
        operation, blueprint = self._operation_and_blueprint(resource.made, resource.properties)
        operation.begin_update(blueprint)()
        self._expect(resource.made, "UPDATE_COMPLETE", "updated")

    def delete(self, resource: Resource) -> None:
        self._operation_on(resource.made).begin_delete([])()
        self._expect(resource.made, "DELETE_COMPLETE", "deleted")

    def _operation_on(self, stack: Stack) -> Any:
        stack.workflow = self.site.stack.workflow
        return self._new_operation(replace(self.site, stack=stack))

    def _operation_and_blueprint(self, stack: Stack, properties: Json) -> tuple[Any, Blueprint]:
        text = read_template(str(properties.get("TemplateURL")), stack.place)
        try:
            template.check_needs_no_macro(template.parse(text))
        except fit.Obstacle as obstacle:
            raise ResourceError(f"emr-sim cannot make this stack: {obstacle}") from None
        operation = self._operation_on(stack)
        blueprint = Blueprint(stack.place, text, _parameters_in(properties), properties["Tags"])
        operation.check(blueprint)
        return operation, blueprint

    def _expect(self, stack: Stack, status: str, verb: str) -> None:
        if stack.status != status:
            reason = stack.status_reason or f"Currently in {stack.status}."
            raise ResourceError(f"Embedded stack {stack.stack_id} was not successfully {verb}: {reason}")
