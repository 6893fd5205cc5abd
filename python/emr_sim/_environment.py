"""Points AWS clients at a simulator, and hides the user's own settings from them."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from unittest import mock

#: The variables that simulators which have ended had set or hidden.
changed_names: set[str] = set()


def _forget_boto3_session() -> None:
    """`boto3.client` keeps the keys and the region that it first saw."""
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None


@contextmanager
def changed_by(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Sets the variables that the server has asked for, and removes those that have no value."""
    merged = {**os.environ, **changes}
    with mock.patch.dict(os.environ, {name: value for name, value in merged.items() if value is not None}, clear=True):
        _forget_boto3_session()
        try:
            yield
        finally:
            changed_names.update(changes)
            _forget_boto3_session()


def restore(before: Mapping[str, str]) -> None:
    """Gives each variable that a simulator has changed the value that it had `before`."""
    while changed_names:
        name = changed_names.pop()
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)
