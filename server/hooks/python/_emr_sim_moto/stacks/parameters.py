"""Checks the parameters that a template is given, and works out their values."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..emr import Json
from .template import TemplateError

_FROM_SSM = "AWS::SSM::Parameter::Value<"


def as_text(value: Any) -> str:
    """Returns a scalar as CloudFormation holds it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_defaults(declared: Json, given: dict[str, str]) -> dict[str, str]:
    """Returns the text of every parameter."""
    if unknown := [name for name in given if name not in declared]:
        raise TemplateError(f"Parameters: [{', '.join(unknown)}] do not exist in the template")
    defaults = {name: as_text(one["Default"]) for name, one in declared.items() if one.get("Default") is not None}
    texts = defaults | given
    if missing := [name for name in declared if name not in texts]:
        raise TemplateError(f"Parameters: [{', '.join(missing)}] must have values")
    return texts


def value_of(name: str, declaration: Json, text: str, read_ssm: Callable[[str], str]) -> Any:
    kind = declaration["Type"]
    if kind.startswith(_FROM_SSM):
        return _typed(name, kind.removeprefix(_FROM_SSM).removesuffix(">"), {}, read_ssm(text))
    try:
        return _typed(name, kind, declaration, text)
    except (TypeError, ValueError):
        raise TemplateError(f"Template format error: a constraint of the parameter '{name}' is not valid.") from None


def _typed(name: str, kind: str, declaration: Json, text: str) -> Any:
    if kind == "CommaDelimitedList" or kind.startswith("List<"):
        item_kind = "Number" if kind == "List<Number>" else "String"
        return [_typed(name, item_kind, declaration, item.strip()) for item in text.split(",")]
    if "AllowedValues" in declaration and text not in map(as_text, declaration["AllowedValues"]):
        raise TemplateError(f"Parameter '{name}' must be one of AllowedValues")
    if kind != "Number":
        return text
    if not re.fullmatch(r"-?\d+(\.\d+)?", text):
        raise TemplateError(f"Parameter '{name}' must be a number.")
    if float(text) < float(declaration.get("MinValue", "-inf")):
        raise TemplateError(f"Parameter '{name}' must be a number not less than {declaration['MinValue']}")
    if float(text) > float(declaration.get("MaxValue", "inf")):
        raise TemplateError(f"Parameter '{name}' must be a number not greater than {declaration['MaxValue']}")
    # A fraction stays text, so that a price keeps its digits.
    return text if "." in text else int(text)
