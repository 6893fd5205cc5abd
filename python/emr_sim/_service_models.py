"""Keeps botocore from reading its models again for each test, which would take most of a short test's time."""

import importlib.util
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

#: What has been read, by the settings of the loaders that would read the same.
_caches: defaultdict[object, dict[object, object]] = defaultdict(dict)


def _cache_of(loader: Any) -> dict[object, object]:
    extras = getattr(loader, "extras_types", ())
    return _caches[type(loader), type(loader.file_loader), tuple(loader.search_paths), tuple(extras)]


@contextmanager
def kept_between_sessions() -> Iterator[None]:
    """Each session has a loader of its own. Inside this, they share one cache."""
    if importlib.util.find_spec("botocore") is None:
        yield
        return
    from botocore.loaders import Loader

    shared = property(_cache_of, lambda loader, own: vars(loader).update(_cache=own))
    with mock.patch.object(Loader, "_cache", shared, create=True):
        yield
