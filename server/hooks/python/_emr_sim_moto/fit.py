"""Finds out whether this moto has the private names that `machines` and `stacks` rely on.

moto has no way to be extended. So a module of those names all that it needs as it is imported, and `load` turns a name
that is missing into an obstacle. An older moto is one too: some have every name, and behave in other ways.
"""

from __future__ import annotations

import importlib
import re
import sys
import threading
from typing import Any

TESTED_MOTO = "5.2.7"

_loading = threading.RLock()
_obstacles: dict[str, str] = {}


class Obstacle(Exception):
    """Says why work for EMR cannot be given to the simulator. The work is then left to moto, and is a finding."""


def load(name: str) -> Any:
    """Imports a module of this package."""
    if _numbers_of(_found_version()) < _numbers_of(TESTED_MOTO):
        raise Obstacle(_with_versions("this moto is too old"))
    with _loading:
        if name not in _obstacles:
            try:
                return importlib.import_module(f"{__package__}.{name}")
            except (ImportError, AttributeError) as error:
                _obstacles[name] = _with_versions(_explain(error))
    raise Obstacle(_obstacles[name])


def require(owner: Any, *names: str) -> None:
    for name in names:
        getattr(owner, name)


def replace(owner: Any, name: str, value: Any) -> None:
    require(owner, name)
    setattr(owner, name, value)


def _found_version() -> str:
    return str(sys.modules["moto"].__version__)


def _numbers_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _explain(error: Exception) -> str:
    package = str(getattr(error, "name", None)).partition(".")[0]
    if isinstance(error, ModuleNotFoundError) and package != "moto":
        return f"the Python module `{package}` is missing"
    # The rest of an ImportError is a path.
    return f"emr-sim does not fit this moto ({str(error).partition(' (')[0]})"


def _with_versions(problem: str) -> str:
    return (
        f"{problem}. This is moto {_found_version()}, and emr-sim was tested with moto {TESTED_MOTO}. "
        "The extra `moto` of emr-sim's wheel installs what is needed"
    )
