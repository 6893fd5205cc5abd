"""Makes the moto of `@mock_aws`, which lives in this process, the simulator's companion while a mock is active.

Up to version 4, moto has a mock for each service, such as `@mock_s3`. Those work in the same way.
"""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from ._hooks import import_hook, keep_files_of
from ._server import Server

_MOCKS_MODULE = "moto.core.models"
_HOOKS_PACKAGE = "_emr_sim_moto"

#: Each of these is told when a mock starts or stops.
_followers: list[Callable[[bool], object]] = []
_is_watching = False


def stubber() -> Any:
    """Returns what answers botocore's requests, or `None` until the test has imported moto, which takes a second."""
    return getattr(sys.modules.get(_MOCKS_MODULE), "botocore_stubber", None)


@cache
def is_installed() -> bool:
    return "moto" in sys.modules or importlib.util.find_spec("moto") is not None


def flags_for_hooks() -> list[str]:
    """Asks a server for the files that `following_mocks` imports. Writing them for every test would slow it."""
    return [] if _HOOKS_PACKAGE in sys.modules else ["--moto-hooks"]


@contextmanager
def following_mocks(server: Server, set_attached: Callable[[bool], object]) -> Iterator[None]:
    """Calls `set_attached` as a mock starts and stops, in whichever order it and the simulator were started."""
    global _is_watching
    hook = import_hook(_HOOKS_PACKAGE, server)
    if not _is_watching:
        _is_watching = True
        keep_files_of(hook)
        hook.install(lambda: bool(_followers))
        import_hook("_emr_sim_patches", server).Patches().after_import(_MOCKS_MODULE, _watch_mocks)
    if getattr(stubber(), "enabled", False):
        set_attached(True)
    _followers.append(set_attached)
    try:
        hook.load_policies_where_left_out()
        yield
    finally:
        _followers.remove(set_attached)


def _watch_mocks(module: ModuleType) -> None:
    mock_class: Any = getattr(module, "MockAWS", None)
    # Version 5 has made these methods private.
    for prefix in ("_", ""):
        if hasattr(mock_class, f"{prefix}enable_patching"):
            _wrap(mock_class, f"{prefix}enable_patching", f"{prefix}disable_patching")


def _wrap(mock_class: type, enable_name: str, disable_name: str) -> None:
    real_enable = getattr(mock_class, enable_name)
    real_disable = getattr(mock_class, disable_name)

    def enable(*arguments: Any, **options: Any) -> None:
        real_enable(*arguments, **options)
        for follower in _followers:
            follower(True)

    def disable(*arguments: Any, **options: Any) -> None:
        try:
            for follower in _followers:
                follower(False)
        finally:
            real_disable(*arguments, **options)

    setattr(mock_class, enable_name, enable)
    setattr(mock_class, disable_name, disable)
