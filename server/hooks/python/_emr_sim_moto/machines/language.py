"""Mends the interpreter where it departs from the States Language in ways that EMR's machines meet."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from .. import fit
from .seams import around, everywhere_instead_of, instead_of, module

#: AWS fails an execution whose history is this long, which also ends a loop that never waits.
_MAX_HISTORY_EVENTS = 25_000
#: No `Retry` or `Catch` takes the first of these, and only one that names it takes the second.
_TERMINAL_ERRORS = ("States.Runtime", "States.DataLimitExceeded")

_errors = "asl.component.common.error_name"
_failures = module(f"{_errors}.failure_event")
_error_name = module(f"{_errors}.error_name").ErrorName
_paths = module("asl.utils.json_path")
_expressions = module("asl.component.common.string.string_expression")
_ExecutionState = module("asl.component.state.exec.execute_state").ExecutionState
_event_types = module("api").HistoryEventType
_parse_path = lru_cache(maxsize=1024)(_paths.parse)
fit.require(_paths, "NoSuchJsonPathError")
fit.require(_failures, "FailureEvent", "FailureEventException")


def failure(env: Any, error: str, cause: str, **details: str) -> Exception:
    """Returns the exception that fails a state."""
    event_details = {"taskFailedEventDetails": {"error": error, "cause": cause, **details}}
    event = _failures.FailureEvent(env, _error_name(error), _event_types.TaskFailed, event_details)
    exception: Exception = _failures.FailureEventException(event)
    return exception


def variables_at_entry(env: Any) -> dict[str, Any]:
    """A state's `Output` does not see what its own `Assign` has done."""
    at_entry: dict[str, Any] | None = getattr(env, "emr_sim_variables", None)
    return _variables(env) if at_entry is None else at_entry


def _variables(env: Any) -> dict[str, Any]:
    return {**env.variable_store._outer_scope, **env.variable_store._inner_scope}


@around(module("asl.component.state.state").CommonStateField, "_eval_body")
def _enter_state(real: Any, state: Any, env: Any) -> None:
    if len(env.event_manager._history_event_list) >= _MAX_HISTORY_EVENTS:
        cause = f"The execution reached the maximum number of history events ({_MAX_HISTORY_EVENTS})."
        raise failure(env, "States.Runtime", cause)
    env.emr_sim_variables = _variables(env)
    real(state, env)


@around(_ExecutionState, "from_state_props")
def _read_state(real: Any, state: Any, state_props: Any) -> None:
    """moto gives a task a time limit of a minute, if it has a heartbeat and no limit of its own."""
    no_limit = state.timeout
    real(state, state_props)
    if state.timeout.is_default_value():
        state.timeout = no_limit


@around(_ExecutionState, "_evaluate_with_timeout")
def _attempt(real: Any, state: Any, env: Any) -> None:
    """What a task raises once it has been stopped would turn ABORTED or TIMED_OUT into FAILED."""
    try:
        real(state, env)
    except Exception:
        if env.is_running():
            raise


@instead_of(module("asl.component.eval_component").EvalComponent, "_log_failure_event_exception")
def _log_nothing(_component: Any, **_details: Any) -> None:
    """A state that fails is no error of moto's, which would log the whole machine for it."""


@instead_of(module(f"{_errors}.custom_error_name").CustomErrorName, "__init__")
def _name_error(name: Any, error_name: str | None) -> None:
    """moto refuses a name such as States.TaskFailed here, and so loses every such error in a Parallel or a Map."""
    _error_name.__init__(name, error_name)


@instead_of(module(f"{_errors}.error_equals_decl").ErrorEqualsDecl, "_eval_body")
def _match_error(declaration: Any, env: Any) -> None:
    error = getattr(env.stack.pop(), "error_name", None)
    names = [name.error_name for name in declaration.error_names]
    has_wildcard = "States.ALL" in names or ("States.TaskFailed" in names and error != "States.Timeout")
    is_named = error in names and error != "States.Runtime"
    env.stack.append(is_named or (has_wildcard and error not in _TERMINAL_ERRORS))


def _read_path(path: str, data: Any) -> Any:
    """Only a path that may have several matches gives a list. moto gives one for `$.Clusters[0].Id` too."""
    values = [match.value for match in _parse_path(path).find(data)]
    without_names = re.sub(r"'[^']*'|\"[^\"]*\"", "", path)
    if re.search(r"\*|\.\.|\[[^\]]*[?:,]", without_names):
        return values
    if not values:
        raise _paths.NoSuchJsonPathError(json_path=path, data=data)
    return values[0]


everywhere_instead_of(_paths.extract_json)(_read_path)


@instead_of(_expressions.StringVariableSample, "_eval_body")
def _read_variable(sample: Any, env: Any) -> None:
    """moto reads a variable in a JSONPath as JSONata, for which it has no evaluator."""
    env.stack.append(_read_path("$." + sample.expression.removeprefix("$"), variables_at_entry(env)))
