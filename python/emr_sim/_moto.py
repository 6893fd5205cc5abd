"""Makes the moto of `@mock_aws`, which lives in this process, the simulator's companion while a mock is active.

Every moto from version 1 to 5 mocks botocore with one object, the stubber, and sets its `enabled` for as long as it does.
"""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from ._hooks import import_hook
from ._server import Server

_STUBBERS_MODULE = "moto.core.models"

#: Each of these is told when a mock starts or stops.
_followers: list[Callable[[bool], object]] = []
_is_watching = False


def stubber() -> Any:
    """Returns `None` until the test has imported moto. Doing that here would cost a second."""
    return getattr(sys.modules.get(_STUBBERS_MODULE), "botocore_stubber", None)


@cache
def is_installed() -> bool:
    return "moto" in sys.modules or importlib.util.find_spec("moto") is not None


@contextmanager
def following_mocks(server: Server, set_attached: Callable[[bool], object]) -> Iterator[None]:
    """Calls `set_attached` as a mock starts and stops, in whichever order it and the simulator were started."""
    global _is_watching
    if not _is_watching:
        _is_watching = True
        import_hook("_emr_sim_patches", server).Patches().after_import(_STUBBERS_MODULE, _watch_stubber)
    if getattr(stubber(), "enabled", False):
        set_attached(True)
    _followers.append(set_attached)
    try:
        yield
    finally:
        _followers.remove(set_attached)


def _watch_stubber(module: ModuleType) -> None:
    if hasattr(module, "botocore_stubber"):
        type(module.botocore_stubber).enabled = property(_is_enabled, _set_enabled)


def _is_enabled(stubber: object) -> bool:
    return bool(vars(stubber).get("enabled"))


def _set_enabled(stubber: object, is_enabled: bool) -> None:
    """The simulator delivers when it is attached and before it is detached, so the stubber answers at both times."""
    has_changed = is_enabled != _is_enabled(stubber)
    vars(stubber)["enabled"] = is_enabled or has_changed
    try:
        for follower in list(_followers) if has_changed else []:
            follower(is_enabled)
    finally:
        vars(stubber)["enabled"] = is_enabled
