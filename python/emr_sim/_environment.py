"""Points AWS clients at a simulator, and hides the user's own settings from them."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

Changes = Mapping[str, str | None]

#: The variables that simulators which have ended had set or hidden.
_changed_names: set[str] = set()
#: The user's own values of the variables that are changed now.
_users_values: dict[str, str | None] = {}


def _apply(changes: Changes) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _forget_boto3_session() -> None:
    """`boto3.client` keeps the keys and the region that it first saw."""
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None


def _urllibs_opener() -> object:
    """`urlopen` makes one at its first call, and keeps the proxy that it then saw."""
    return getattr(sys.modules.get("urllib.request"), "_opener", None)


@contextmanager
def changed_by(changes: Changes) -> Iterator[None]:
    """Sets the variables that the server has asked for, and removes those that have no value."""
    _users_values.update({name: os.environ.get(name) for name in changes})
    _apply(changes)
    _forget_boto3_session()
    had_opener = _urllibs_opener() is not None
    try:
        yield
    finally:
        _apply(_users_values)
        _users_values.clear()
        _changed_names.update(changes)
        if _urllibs_opener() and not had_opener:
            sys.modules["urllib.request"].install_opener(None)
        _forget_boto3_session()


def users_environment() -> dict[str, str]:
    """Returns the variables as they would be with no simulator."""
    merged = {**os.environ, **_users_values}
    return {name: value for name, value in merged.items() if value is not None}


def restore(before: Mapping[str, str]) -> None:
    """Gives each variable that a simulator has changed the value that it had `before`."""
    _apply({name: before.get(name) for name in _changed_names})
    _changed_names.clear()
