"""The way in which moto's interpreter is changed: for workflows alone, so that it stays as it is for everyone else."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from _emr_sim_patches import replace_everywhere

from .. import fit, workflows

Function = Callable[..., Any]


def module(name: str) -> Any:
    return importlib.import_module(f"moto.stepfunctions.parser.{name}")


def in_workflows(real: Function, own: Function) -> Function:
    """Returns a function that is `own` inside a workflow, and `real` outside."""

    def chosen(*arguments: Any, **options: Any) -> Any:
        return (own if workflows.current() else real)(*arguments, **options)

    return chosen


def instead_of(owner: Any, name: str) -> Callable[[Function], None]:
    """Has the decorated function called in place of a method."""
    return lambda own: fit.replace(owner, name, in_workflows(getattr(owner, name), own))


def around(owner: Any, name: str) -> Callable[[Function], None]:
    """Does the same, and gives it the real method as its first argument."""
    real = getattr(owner, name)
    return lambda own: instead_of(owner, name)(lambda *arguments, **options: own(real, *arguments, **options))


def everywhere_instead_of(real: Function) -> Callable[[Function], None]:
    """Has the decorated function called in place of one that many modules have imported."""
    return lambda own: replace_everywhere({id(real): in_workflows(real, own)})
