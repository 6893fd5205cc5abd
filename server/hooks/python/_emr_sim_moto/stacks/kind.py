"""What it takes to make, change and delete one type of resource."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ..emr import Emr, EmrError, Json
from ..workflows import Signal
from .stack import Resource, Stack

Answer = TypeVar("Answer")

#: How often CloudFormation polls EMR, how long it waits, and how it retries are not known.
_POLL_SECONDS = 30
_LONGEST_WAIT_SECONDS = 2 * 3600
_RETRY_PAUSES = (1, 2, 4, 8, 16)


class ResourceError(Exception):
    """Says why a resource has failed, as its event will."""


class Cancelled(Exception):
    """The operation has been called off, or another resource has failed."""


@dataclass(frozen=True)
class Site:
    """All that a resource is made with."""

    stack: Stack
    #: The session token with which EMR is called.
    token: str
    cancellation: Signal

    def call(self, operation: str, request: Json) -> Json:
        return self.with_retries(lambda emr: emr.call(operation, request))

    def with_retries(self, use: Callable[[Emr], Answer]) -> Answer:
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return use(Emr(self.stack.workflow, self.token))
            except EmrError as error:
                if not (pauses and error.is_passing()):
                    raise ResourceError(error.in_words_of_java()) from error
            self.pause(pauses.pop(0))

    def pause(self, seconds: float) -> None:
        if self.cancellation.pause(seconds):
            raise Cancelled

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        for _ in range(_LONGEST_WAIT_SECONDS // _POLL_SECONDS):
            self.pause(_POLL_SECONDS)
            if is_done():
                return
        raise ResourceError("Resource timed out waiting for completion")


class Kind:
    """Each method raises a `ResourceError` if it fails."""

    def __init__(self, site: Site, type_name: str) -> None:
        self.site = site
        self.type_name = type_name

    def prepare(self, logical_id: str, properties: Json, stack_tags: dict[str, str]) -> Json:
        """Checks a resource's properties, and returns them in the form that the other methods take."""
        return properties

    def has_attribute(self, name: str) -> bool:
        return True

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.attributes[name]

    def needs_replacement(self, old: Json, new: Json) -> bool:
        return False

    def custom_name(self, properties: Json) -> str | None:
        """Returns the name that the template gives to a resource, if no two may share one."""
        return None

    def create(self, resource: Resource) -> None:
        """Sets the resource's `physical_id` as soon as it exists, so that a rollback deletes it."""
        raise NotImplementedError

    def update(self, resource: Resource, old: Json) -> None:
        """Changes a resource in place, from the `old` properties to its own."""
        raise NotImplementedError

    def delete(self, resource: Resource) -> None:
        raise NotImplementedError
