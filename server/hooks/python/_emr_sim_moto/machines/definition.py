"""Reads a machine's definition, without moto's parser, which takes a second to load."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from . import emr_api

_EMR_TASK = re.compile(r":states:::(elasticmapreduce|aws-sdk:emr):")
_MACHINE_ARN = re.compile(r"arn:[\w-]+:states:[\w-]+:\d+:stateMachine:[\w-]+")


def has_emr_task(text: str) -> bool:
    """The text may also be that of a template."""
    return bool(_EMR_TASK.search(text))


def machines_named_in(definition: str) -> list[str]:
    return _MACHINE_ARN.findall(definition)


def uses_jsonata(definition: str) -> bool:
    return bool(re.search(r'"QueryLanguage"\s*:\s*"JSONata"', definition))


def refusal(definition: str) -> str | None:
    """Returns the message with which AWS refuses a definition, if it has one of the mistakes that are known here."""
    try:
        mistakes = list(_mistakes_of_machine(json.loads(definition), ""))
    except (ValueError, RecursionError) as error:
        mistakes = [f"INVALID_JSON_DESCRIPTION: {error}"]
    return f"Invalid State Machine Definition: '{', '.join(mistakes)}'" if mistakes else None


def _mistakes_of_machine(machine: Any, place: str) -> Iterator[str]:
    states = machine.get("States") if isinstance(machine, dict) else None
    if not isinstance(states, dict) or not all(isinstance(state, dict) for state in states.values()):
        yield f"SCHEMA_VALIDATION_FAILED: The field 'States' is required but was missing at {place or '/'}"
        return
    targets = {f"{place}/StartAt": machine.get("StartAt")}
    for name, state in states.items():
        here = f"{place}/States/{name}"
        targets |= _transitions(state, here)
        yield from _mistakes_of_task(state, here)
        for index, branch in enumerate(_objects(state, "Branches")):
            yield from _mistakes_of_machine(branch, f"{here}/Branches[{index}]")
        for field in ("ItemProcessor", "Iterator"):
            if field in state:
                yield from _mistakes_of_machine(state[field], f"{here}/{field}")
    for where, target in targets.items():
        if str(target) not in states:
            yield f"MISSING_TRANSITION_TARGET: Missing 'Next' target: {target} at {where}"


def _objects(state: dict[str, Any], field: str) -> list[dict[str, Any]]:
    items = state.get(field)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _transitions(state: dict[str, Any], place: str) -> dict[str, Any]:
    """Returns the names of the states that may come next, by the place of each."""
    targets = {f"{place}/{field}": state[field] for field in ("Next", "Default") if field in state}
    for field in ("Choices", "Catch"):
        for index, rule in enumerate(_objects(state, field)):
            targets[f"{place}/{field}[{index}]/Next"] = rule.get("Next")
    return targets


def _mistakes_of_task(state: dict[str, Any], place: str) -> Iterator[str]:
    resource = emr_api.Resource.parse(state.get("Resource"))
    if resource is None:
        return
    if not resource.exists():
        yield (
            f"SCHEMA_VALIDATION_FAILED: The resource provided {state['Resource']} is not recognized. The value is not a "
            f"valid resource ARN, or the resource is not available in this region. at {place}/Resource"
        )
        return
    for field in ("Parameters", "Arguments"):
        for mistake in emr_api.mistakes(state.get(field), resource.input_shape()):
            yield f"SCHEMA_VALIDATION_FAILED: {mistake} at {place}/{field}"
