"""Reads a template's text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from .. import fit
from ..emr import Json
from ..machines.definition import has_emr_task

STATE_MACHINE = "AWS::StepFunctions::StateMachine"
NESTED_STACK = "AWS::CloudFormation::Stack"

#: With these, a template's resources are still the ones that it shows, unless it has one of `_NOT_EXPANDED`.
_KNOWN_TRANSFORMS = ("AWS::LanguageExtensions", "AWS::Serverless-2016-10-31")
_NOT_EXPANDED = re.compile(r"Fn::ForEach|Fn::Transform|AWS::Serverless::StateMachine")
#: A template holds at most this many values, once YAML's aliases are spelt out. AWS takes 1 MB of text.
_MAX_VALUES = 1_000_000
_MAX_DEPTH = 100


class TemplateError(Exception):
    """A mistake in a template or its parameters, in the words that CloudFormation has for it."""


class _Loader(yaml.SafeLoader):
    """Reads the short forms of functions. A date stays text, and so does a number such as `0.30`."""


def _function(loader: _Loader, name: str, node: yaml.Node) -> Json:
    key = name if name in ("Ref", "Condition") else f"Fn::{name}"
    if isinstance(node, yaml.SequenceNode):
        return {key: loader.construct_sequence(node, deep=True)}
    if isinstance(node, yaml.MappingNode):
        return {key: loader.construct_mapping(node, deep=True)}
    return {key: node.value}


def _number(text: str) -> Any:
    try:
        number = json.loads(text)
    except ValueError:
        return text
    return number if str(number) == text else text


_Loader.add_multi_constructor("!", _function)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: _number(node.value))
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: _number(node.value))


def parse(text: str) -> Json:
    document = load(text)
    _check_sections(document)
    return dict(document)


def load(text: str) -> Any:
    """Reads JSON or YAML."""
    text = text.removeprefix("\ufeff")
    try:
        try:
            document = json.loads(text, parse_float=_number)
        except ValueError:
            document = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise TemplateError(f"Template format error: YAML not well-formed. ({error})") from None
    for count, _ in enumerate(_values_in(document, 0)):
        if count > _MAX_VALUES:
            raise TemplateError(f"Template format error: a template holds at most {_MAX_VALUES} values")
    return document


def _values_in(value: Any, depth: int) -> Iterator[Any]:
    if depth > _MAX_DEPTH:
        raise TemplateError(f"Template format error: a template is nested at most {_MAX_DEPTH} deep")
    yield value
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_in(inner, depth + 1)


def _check_sections(document: Any) -> None:
    if not isinstance(document, dict) or not document.get("Resources"):
        raise TemplateError("Template format error: At least one Resources member must be defined.")
    for section in ("Parameters", "Resources", "Outputs", "Mappings", "Conditions"):
        if not isinstance(document.setdefault(section, {}), dict):
            raise TemplateError(f"Template format error: the section {section} must be an object.")
    for section, member in (("Parameters", "Type"), ("Resources", "Type"), ("Outputs", "Value")):
        for name, entry in document[section].items():
            is_whole = isinstance(entry, dict) and member in entry and isinstance(entry.get("Type", ""), str)
            if not is_whole and not _NOT_EXPANDED.match(str(name)):
                raise TemplateError(
                    f"Template format error: [/{section}/{name}] Every {section} object must contain a {member} member."
                )


def as_object(value: Any) -> Json:
    """Returns a part of a template that must be an object, if it is there at all."""
    if not isinstance(value, dict) and value is not None:
        raise TemplateError(f"Template format error: {value!r:.100} must be an object.")
    return value or {}


def tags_in(properties: Json) -> dict[str, str]:
    tags = properties.get("Tags", [])
    objects = map(as_object, tags if isinstance(tags, list) else [tags])
    return {str(tag.get("Key")): str(tag.get("Value")) for tag in objects}


def resources_of_type(document: Json, start: str) -> list[Json]:
    resources = (one for one in document["Resources"].values() if isinstance(one, dict))
    return [one for one in resources if str(one.get("Type")).startswith(start)]


def has_own_work_for_emr(document: Json) -> bool:
    """A machine whose definition is in S3 counts, since moto could not even make it."""
    machines = str(resources_of_type(document, STATE_MACHINE))
    return bool(resources_of_type(document, "AWS::EMR::")) or has_emr_task(machines) or "DefinitionS3Loc" in machines


def check_needs_no_macro(document: Json) -> None:
    transforms = document.get("Transform", [])
    for name in transforms if isinstance(transforms, list) else [transforms]:
        if name not in _KNOWN_TRANSFORMS:
            raise fit.Obstacle(f"its template needs the transform {name}, which is not simulated")
    if found := _NOT_EXPANDED.search(str(document)):
        raise fit.Obstacle(f"its template has {found[0]}, which is not simulated")
