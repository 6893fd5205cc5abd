"""Evaluates JSONata, for which moto has no evaluator, with the functions that Step Functions adds."""

from __future__ import annotations

import hashlib
import json
import random
import uuid
from collections.abc import Callable
from typing import Any

from jsonata import Jsonata
from jsonata.utils import Utils

from . import timing
from .language import failure, variables_at_entry
from .seams import instead_of, module

_ERROR = "States.QueryEvaluationError"
#: The library's own `$now` reads the real clock.
_PRELUDE = "$now := function($picture, $zone) { $fromMillis($millis(), $picture, $zone) }"


def _range(first: int, last: int, step: int = 1) -> list[int]:
    return list(range(int(first), int(last) + (1 if step > 0 else -1), int(step)))


def _partition(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + int(size)] for start in range(0, len(items), int(size))]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "hash": lambda text, algorithm: hashlib.new(algorithm.replace("-", "").lower(), text.encode()).hexdigest(),
    "millis": lambda: timing.workflow().now(),
    "parse": json.loads,
    "partition": _partition,
    "random": lambda seed=None: random.Random(seed).random(),
    "range": _range,
    "uuid": lambda: str(uuid.uuid4()),
}


def _as_json(value: Any) -> Any:
    """The library has lists and a null of its own."""

    def as_null(other: Any) -> None:
        if other is not Utils.NULL_VALUE:
            raise TypeError("The result has a type that JSON lacks")

    return json.loads(json.dumps(value, default=as_null))


@instead_of(module("asl.component.common.string.string_expression").StringJSONata, "_eval_body")
def _evaluate(string: Any, env: Any) -> None:
    variables = {**variables_at_entry(env), "states": env.states._states_data}
    bindings = {name: Utils.NULL_VALUE if value is None else value for name, value in variables.items()}
    about = f"The JSONata expression '{string.expression}'"
    try:
        expression = Jsonata(f"({_PRELUDE}; {string.expression}\n)")
        expression.set_output_convert_nulls(False)
        for name, function in _FUNCTIONS.items():
            expression.register_lambda(name, function)
        result = expression.evaluate(None, bindings)
        value = _as_json(result)
    except Exception as error:  # noqa: BLE001 (the library lets a function's own errors through)
        raise failure(env, _ERROR, f"{about} threw an error during evaluation. {error}") from None
    if result is None:
        raise failure(env, _ERROR, f"{about} returned nothing (undefined).")
    env.stack.append(value)
