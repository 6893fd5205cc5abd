"""Checks the properties of EMR's resources against AWS's schemas, and gives each value its type."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..emr import Json
from .parameters import as_text

_TYPES: Json = json.loads(Path(__file__).with_name("schemas.json").read_text())["types"]
#: The API has another name for these members, at every depth.
_API_NAMES = {"ConfigurationProperties": "Properties", "StepProperties": "Properties"}
_JSON_NAMES = {
    bool: "Boolean",
    dict: "JSONObject",
    float: "Double",
    int: "Integer",
    list: "JSONArray",
    str: "String",
}


class Schema:
    def __init__(self, type_name: str) -> None:
        self.attributes: list[str] = _TYPES[type_name]["attributes"]
        #: A change of one of these replaces the resource.
        self.create_only: list[str] = _TYPES[type_name]["create_only"]
        self._structures: Json = _TYPES[type_name]["structures"]
        #: What `typed` has found wrong, in the words of CloudFormation's validator.
        self.mistakes: list[str] = []

    def typed(self, value: Any, kind: str = "Properties", place: str = "#") -> Any:
        """Returns a value as the API takes it. A parameter gives text, where the API may want a number."""
        if kind.startswith("["):
            items = enumerate(self._expect(value, list, place))
            return [self.typed(item, kind[1:-1], f"{place}/{index}") for index, item in items]
        if kind.startswith("{"):
            members = self._expect(value, dict, place).items()
            return {key: self.typed(member, kind[1:-1], f"{place}/{key}") for key, member in members}
        if kind in self._structures:
            return self._structure(self._expect(value, dict, place), self._structures[kind], place)
        if kind == "json":
            return value if isinstance(value, str) else json.dumps(value)
        return self._scalar(value, kind, place)

    def _structure(self, value: Json, structure: Json, place: str) -> Json:
        members = structure["members"]
        self.mistakes += [
            f"{place}: required key [{key}] not found" for key in structure["required"] if key not in value
        ]
        self.mistakes += [f"{place}: extraneous key [{key}] is not permitted" for key in value if key not in members]
        known = (key for key in value if key in members)
        return {_API_NAMES.get(key, key): self.typed(value[key], members[key], f"{place}/{key}") for key in known}

    def _scalar(self, value: Any, kind: str, place: str) -> Any:
        text = as_text(value)
        try:
            if kind == "string" and isinstance(value, (str, int, float)):
                return text
            if kind == "boolean":
                return {"true": True, "false": False}[text.lower()]
            if kind != "string":
                return int(text) if kind == "integer" else float(text)
        except (KeyError, ValueError):
            pass
        self._note_wrong_type(value, kind.title(), place)
        return None

    def _expect(self, value: Any, wanted: type, place: str) -> Any:
        if isinstance(value, wanted):
            return value
        self._note_wrong_type(value, _JSON_NAMES[wanted], place)
        return wanted()

    def _note_wrong_type(self, value: Any, wanted: str, place: str) -> None:
        self.mistakes.append(f"{place}: expected type: {wanted}, found: {_JSON_NAMES.get(type(value), 'Null')}")
