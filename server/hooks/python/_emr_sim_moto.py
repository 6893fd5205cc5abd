"""Makes the moto server that emr-sim starts load AWS's managed policies only when they are needed.

moto would load them for each account, on its first call to any service, and again after every reset. That takes a third
of a second.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from _emr_sim_patches import Patches

_loading = threading.RLock()


def install() -> None:
    Patches().after_import("moto.iam.models", _put_off_policies)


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
