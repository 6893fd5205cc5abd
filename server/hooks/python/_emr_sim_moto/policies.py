"""Gives moto AWS's managed policies, which the checks of roles depend on, but only when they are first needed.

moto would either leave them out, or load them for each account and after every reset, which takes a third of a second.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

IAM_MODULE = "moto.iam.models"

_loading = threading.RLock()


def mend(iam: ModuleType, is_wanted: Callable[[], bool]) -> None:
    _turn_policies_on(iam, is_wanted)
    _put_off_policies(iam)


def load_policies_where_left_out() -> None:
    """Gives the policies to the accounts that have used IAM's policies before those were wanted."""
    for partitions in getattr(sys.modules.get(IAM_MODULE), "iam_backends", {}).values():
        for backend in dict.values(partitions) if isinstance(partitions, dict) else []:
            if vars(backend).get("aws_managed_policies") == [] and "aws_managed_policies" in vars(type(backend)):
                del backend.aws_managed_policies
                backend.managed_policies.update({policy.arn: policy for policy in backend.aws_managed_policies})


def _turn_policies_on(module: Any, is_wanted: Callable[[], bool]) -> None:
    # Up to version 4, moto has no such setting, and always loads them.
    is_set = getattr(module, "load_iam_aws_managed_policies", None)
    if is_set and "MOTO_IAM_LOAD_MANAGED_POLICIES" not in os.environ:
        module.load_iam_aws_managed_policies = lambda: is_wanted() or is_set()


class _OnFirstUse:
    """An attribute that is worked out once. `functools.cached_property` lets two threads each get their own."""

    def __init__(self, name: str, load: Callable[[Any], object]) -> None:
        self._name = name
        self._load = load

    def __get__(self, instance: Any, _owner: type) -> object:
        if instance is None:
            return self
        with _loading:
            if self._name not in vars(instance):
                vars(instance)[self._name] = self._load(instance)
            return vars(instance)[self._name]


def _put_off_policies(module: ModuleType) -> None:
    backend = module.IAMBackend
    loaders = {"aws_managed_policies": "_init_aws_policies", "managed_policies": "_init_managed_policies"}
    # A moto that does this in another way is only slower.
    if not all(hasattr(backend, loader) for loader in loaders.values()):
        return
    real_init = backend.__init__

    def init(self: Any, *arguments: Any, **options: Any) -> None:
        real_init(self, *arguments, **options)
        for name in loaders:
            vars(self).pop(name, None)

    for name, loader in loaders.items():
        setattr(backend, name, _OnFirstUse(name, getattr(backend, loader)))
        setattr(backend, loader, lambda self: None)
    backend.__init__ = init
