"""One create, update or delete of a stack, with its rollback.

Each `begin_` method sets the stack's status, which the caller's next read must show, and returns the work that is left.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from ..emr import Json
from ..workflows import Signal
from . import emr_kinds, moto_kinds
from .expressions import Blueprint
from .kind import Cancelled, Kind, ResourceError, Site
from .nested import NestedStack
from .parameters import as_text
from .stack import Resource
from .template import NESTED_STACK, TemplateError, as_object

Work = Callable[[], None]
Item = TypeVar("Item")

_BY_USER = "User Initiated"
_NOT_ALL_DELETED = "Update successful. One or more resources could not be deleted."
_REPLACING = "Requested update requires the creation of a new physical resource; hence creating one."


class Operation:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._stack = site.stack
        #: The resources that this operation has made, and those that they have replaced.
        self._made: list[Resource] = []
        self._replaced: list[Resource] = []
        #: The resources that it has changed in place, each with a copy of what it was.
        self._changed: dict[Resource, Resource] = {}
        self._failed: list[str] = []
        #: Why the operation has failed, if no resource is the cause.
        self._reason: str | None = None
        self._is_superseded = False
        self._ended = Signal()

    def kind_of(self, type_name: str) -> Kind:
        if type_name == NESTED_STACK:
            return NestedStack(self._site, Operation)
        return (emr_kinds.KINDS.get(type_name) or moto_kinds.kind_of(type_name))(self._site, type_name)

    def check(self, blueprint: Blueprint) -> None:
        """Finds the mistakes for which the call itself is refused."""
        blueprint.check_references()
        types = {name: one["Type"] for name, one in blueprint.resources.items()}
        if unknown := {one for one in types.values() if one.startswith("AWS::EMR::")} - emr_kinds.KINDS.keys():
            raise TemplateError(f"Template format error: Unrecognized resource types: [{', '.join(sorted(unknown))}]")
        values = [one.get("Properties") for one in blueprint.resources.values()] + list(blueprint.outputs.values())
        for name, attribute in blueprint.references(values):
            if attribute and not self.kind_of(types[name]).has_attribute(attribute):
                raise TemplateError(
                    f"Template error: resource {name} does not support attribute type {attribute} in Fn::GetAtt"
                )

    def start(self, work: Work) -> None:
        """Does the work in the stack's workflow. An operation that is under way is called off first."""
        earlier, self._stack.operation = self._stack.operation, self

        def run() -> None:
            if earlier:
                earlier._is_superseded = True
                earlier.cancel(None)
                earlier._ended.wait()
            try:
                work()
            finally:
                self._ended.set()
            stack = self._stack
            if "ROLLBACK" in stack.status or "FAILED" in stack.status:
                stack.workflow.fail(f"ended {stack.status}")

        self._stack.workflow.start(run)

    def cancel(self, reason: str | None) -> None:
        self._reason = reason
        self._site.cancellation.set()

    def begin_create(self, blueprint: Blueprint, *, deletes_on_failure: bool = False) -> Work:
        self._stack.blueprint = blueprint
        self._stack.set_status("CREATE_IN_PROGRESS", _BY_USER)
        return lambda: self._create(blueprint, deletes_on_failure=deletes_on_failure)

    def begin_update(self, blueprint: Blueprint) -> Work:
        before, self._stack.blueprint = self._stack.blueprint, blueprint
        self._stack.last_updated_time = self._stack.workflow.date()
        self._stack.set_status("UPDATE_IN_PROGRESS", _BY_USER)
        return lambda: self._update(blueprint, before)

    def begin_delete(self, retained: list[str]) -> Work:
        self._stack.set_status("DELETE_IN_PROGRESS", _BY_USER)
        return lambda: self._delete(retained)

    def _create(self, blueprint: Blueprint, *, deletes_on_failure: bool) -> None:
        stack = self._stack
        if stack.timeout_in_minutes:
            stack.workflow.start(functools.partial(self._watch_time, stack.timeout_in_minutes * 60))
        is_made = self._apply(blueprint)
        if self._is_superseded:
            return
        if is_made:
            stack.set_status("CREATE_COMPLETE")
        elif stack.disable_rollback:
            stack.set_status("CREATE_FAILED", self._why("create"))
        elif deletes_on_failure:
            stack.set_status("DELETE_IN_PROGRESS", self._why("create") + "Delete requested by user.")
            stack.workflow.fail("failed, and was deleted")
            self._delete([])
        else:
            self._roll_creation_back()

    def _roll_creation_back(self) -> None:
        stack = self._stack
        stack.set_status("ROLLBACK_IN_PROGRESS", self._why("create") + "Rollback requested by user.")
        is_undone = self._delete_all(stack.resources.values(), _is_kept_when_undone)
        if self._is_superseded:
            return
        if is_undone:
            stack.set_status("ROLLBACK_COMPLETE")
        else:
            stack.set_status("ROLLBACK_FAILED", self._why("delete"))

    def _watch_time(self, seconds: float) -> None:
        if not self._ended.wait(seconds) and self._stack.status == "CREATE_IN_PROGRESS":
            self.cancel("Stack creation time exceeded the specified timeout. ")

    def _update(self, blueprint: Blueprint, before: Blueprint | None) -> None:
        stack = self._stack
        if not self._apply(blueprint):
            self._roll_update_back(before)
            return
        stack.set_status("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
        removed = [stack.resources.pop(name) for name in list(stack.resources) if name not in blueprint.resources]

        def is_kept(resource: Resource) -> bool:
            return _is_kept(resource) if resource in removed else resource.entry.get("UpdateReplacePolicy") == "Retain"

        is_clean = self._delete_all([*removed, *self._replaced], is_kept)
        stack.set_status("UPDATE_COMPLETE", None if is_clean else _NOT_ALL_DELETED)

    def _roll_update_back(self, before: Blueprint | None) -> None:
        stack = self._stack
        stack.blueprint = before
        stack.set_status("UPDATE_ROLLBACK_IN_PROGRESS", self._why("update"))
        self._start_afresh()
        for resource in self._made:
            del stack.resources[resource.logical_id]
        for resource in self._replaced:
            stack.resources[resource.logical_id] = resource
            stack.set_status_of(resource, "UPDATE_COMPLETE")
        for resource, was in self._changed.items():
            self._attempt(resource, "UPDATE", functools.partial(self._change, resource, was))
        if self._failed:
            stack.set_status("UPDATE_ROLLBACK_FAILED", self._why("update"))
            return
        stack.set_status("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS")
        self._delete_all(self._made, _is_kept_when_undone)
        stack.set_status("UPDATE_ROLLBACK_COMPLETE")

    def _delete(self, retained: list[str]) -> None:
        stack = self._stack
        if self._delete_all(stack.resources.values(), lambda one: _is_kept(one) or one.logical_id in retained):
            stack.forget()
        else:
            stack.set_status("DELETE_FAILED", self._why("delete"))

    def _why(self, verb: str) -> str:
        return self._reason or f"The following resource(s) failed to {verb}: [{', '.join(self._failed)}]. "

    def _start_afresh(self) -> None:
        """What has called the work off must not stop its undoing."""
        self._site = replace(self._site, cancellation=Signal())
        self._failed, self._reason = [], None

    def _apply(self, blueprint: Blueprint) -> bool:
        """Makes or changes each resource of a blueprint, and then the outputs. Returns whether all went well."""

        def bring_about(name: str) -> bool:
            # On AWS, a role or a policy is there long before a cluster that starts with it needs it.
            if blueprint.resources[name]["Type"] in emr_kinds.KINDS:
                Signal().pause(0)
            if self._site.cancellation.is_set() or not self._bring_about(name, blueprint):
                self._site.cancellation.set()
            return not self._site.cancellation.is_set()

        if not self._in_order({name: blueprint.needs_of(name) for name in blueprint.resources}, bring_about):
            return False
        try:
            self._stack.set_outputs([self._output(name, blueprint) for name in blueprint.outputs])
        except TemplateError as error:
            self._reason = f"{error} "
            return False
        return True

    def _output(self, name: str, blueprint: Blueprint) -> Json:
        output = blueprint.resolve(blueprint.outputs[name], self.look_up)
        export = as_object(output.get("Export"))
        return {
            "OutputKey": name,
            "OutputValue": as_text(output.get("Value", "")),
            "Description": output.get("Description"),
            "ExportName": as_text(export["Name"]) if "Name" in export else None,
        }

    def look_up(self, name: str, attribute: str | None) -> Any:
        resource = self._stack.resources[name]
        return self.kind_of(resource.type).attribute(resource, attribute) if attribute else resource.physical_id

    def properties_of(self, name: str, blueprint: Blueprint, look_up: Callable[[str, str | None], Any]) -> Json:
        entry = blueprint.resources[name]
        properties = as_object(blueprint.resolve(entry.get("Properties"), look_up))
        return self.kind_of(entry["Type"]).prepare(name, properties, blueprint.tags)

    def _bring_about(self, name: str, blueprint: Blueprint) -> bool:
        entry, old = blueprint.resources[name], self._stack.resources.get(name)
        new = Resource(name, entry["Type"], {}, blueprint.needs_of(name), entry)
        kind = self.kind_of(new.type)
        try:
            new.properties = self.properties_of(name, blueprint, self.look_up)
            is_replaced = old is not None and (
                old.type != new.type or kind.needs_replacement(old.properties, new.properties)
            )
            if old and is_replaced:
                _check_has_new_name(kind, old, new)
        except (ResourceError, TemplateError) as error:
            if old is None:
                self._add(new)
            self._fail(old or new, "UPDATE" if old else "CREATE", str(error))
            return False

        if old is None or is_replaced:
            self._add(new)
            verb, reason = ("UPDATE", _REPLACING) if old else ("CREATE", None)
            return self._attempt(new, verb, lambda: kind.create(new), reason)
        if old.properties == new.properties:
            old.needs, old.entry = new.needs, new.entry
            return True
        self._changed[old] = replace(old)
        return self._attempt(old, "UPDATE", lambda: self._change(old, new))

    def _add(self, resource: Resource) -> None:
        if old := self._stack.resources.get(resource.logical_id):
            self._replaced.append(old)
        self._made.append(resource)
        self._stack.resources[resource.logical_id] = resource

    def _change(self, resource: Resource, model: Resource) -> None:
        """Makes a resource like another, in place."""
        old = resource.properties
        resource.properties, resource.needs, resource.entry = model.properties, model.needs, model.entry
        self.kind_of(resource.type).update(resource, old)

    def _delete_all(self, resources: Iterable[Resource], is_kept: Callable[[Resource], bool]) -> bool:
        self._start_afresh()
        doomed = list(resources)

        def delete(resource: Resource) -> bool:
            if resource.physical_id and is_kept(resource):
                self._stack.set_status_of(resource, "DELETE_SKIPPED")
            elif not resource.physical_id:
                self._stack.set_status_of(resource, "DELETE_COMPLETE")
            elif not self._attempt(resource, "DELETE", lambda: self.kind_of(resource.type).delete(resource)):
                return False
            return True

        left = [one for one in doomed if one.status not in ("DELETE_COMPLETE", "DELETE_SKIPPED")]
        return self._in_order({one: [other for other in left if one.logical_id in other.needs] for one in left}, delete)

    def _attempt(self, resource: Resource, verb: str, work: Work, reason: str | None = None) -> bool:
        self._stack.set_status_of(resource, f"{verb}_IN_PROGRESS", reason)
        try:
            work()
        except (ResourceError, TemplateError) as error:
            self._fail(resource, verb, str(error))
            return False
        except Cancelled:
            noun = {"CREATE": "creation", "UPDATE": "update", "DELETE": "deletion"}[verb]
            self._fail(resource, verb, f"Resource {noun} cancelled")
            return False
        self._stack.set_status_of(resource, f"{verb}_COMPLETE")
        return True

    def _fail(self, resource: Resource, verb: str, reason: str) -> None:
        self._failed.append(resource.logical_id)
        self._stack.set_status_of(resource, f"{verb}_FAILED", reason)

    def _in_order(self, needs: dict[Item, Any], act: Callable[[Item], bool]) -> bool:
        """Acts on all items side by side, each once that has worked for all that it needs."""
        ended = {item: Signal() for item in needs}
        done: set[Item] = set()

        def work(item: Item) -> None:
            try:
                for other in needs[item]:
                    ended[other].wait()
                if done.issuperset(needs[item]) and act(item):
                    done.add(item)
            finally:
                ended[item].set()

        for item in needs:
            self._stack.workflow.start(functools.partial(work, item))
        for signal in ended.values():
            signal.wait()
        return len(done) == len(needs)


def _is_kept(resource: Resource) -> bool:
    return resource.entry.get("DeletionPolicy") in ("Retain", "RetainExceptOnCreate")


def _is_kept_when_undone(resource: Resource) -> bool:
    return resource.entry.get("DeletionPolicy") == "Retain"


def _check_has_new_name(kind: Kind, old: Resource, new: Resource) -> None:
    name = kind.custom_name(new.properties)
    if name and name == kind.custom_name(old.properties):
        raise ResourceError(
            "CloudFormation cannot update a stack when a custom-named resource requires replacing. "
            f"Rename {name} and update the stack again."
        )
