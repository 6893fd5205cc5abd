"""Keeps botocore from working the same things out again for each test, which would take most of a short test's time.

Each test gets a session of its own, and botocore's caches last only as long as a session.
"""

import importlib.util
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import FunctionType
from typing import Any
from unittest import mock

Cache = dict[object, object]

#: The models that have been read, by the settings of the loaders that would read the same.
_models: defaultdict[object, Cache] = defaultdict(dict)
#: The present names of events, by their older ones.
_event_names: Cache = {}


@contextmanager
def shared_by_sessions() -> Iterator[None]:
    with ExitStack() as stack:
        if importlib.util.find_spec("botocore"):
            _patch(stack)
        yield


def _patch(stack: ExitStack) -> None:
    from botocore import hooks
    from botocore.loaders import Loader

    _share(stack, Loader, "_cache", _models_of)
    if hasattr(hooks, "EventAliaser"):
        _share(stack, hooks.EventAliaser, "_alias_name_cache", _event_names_of)
    stack.enter_context(mock.patch.object(hooks, "accepts_kwargs", _remembering(hooks.accepts_kwargs)))


def _share(stack: ExitStack, kind: type, name: str, cache_of: Callable[[Any], Cache]) -> None:
    """Each instance still gets a cache of its own, for the time after the test."""
    shared = property(cache_of, lambda instance, own: vars(instance).update({name: own}))
    stack.enter_context(mock.patch.object(kind, name, shared, create=True))


def _models_of(loader: Any) -> Cache:
    extras = getattr(loader, "extras_types", ())
    return _models[type(loader), type(loader.file_loader), tuple(loader.search_paths), tuple(extras)]


def _event_names_of(aliaser: Any) -> Cache:
    own: Cache = vars(aliaser)["_alias_name_cache"]
    return _event_names if aliaser._event_aliases is sys.modules["botocore.utils"].EVENT_ALIASES else own


@cache
def _remembering(check: Callable[[object], object]) -> Callable[[object], object]:
    """Every session checks the signatures of botocore's own handlers, most of which are a module's functions."""
    remembered = cache(check)

    def check_once(handler: object) -> object:
        lasts = isinstance(handler, FunctionType) and "<locals>" not in handler.__qualname__
        return remembered(handler) if lasts else check(handler)

    return check_once
