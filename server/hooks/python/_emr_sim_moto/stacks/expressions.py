"""Works out a template's functions and conditions, and which resource needs which."""

from __future__ import annotations

import base64
import graphlib
import ipaddress
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from moto.cloudformation.models import cloudformation_backends
from moto.ec2.models import ec2_backends
from moto.ssm.models import ssm_backends
from moto.utilities.utils import get_partition

from ..emr import Json
from . import parameters, template
from .parameters import as_text
from .template import TemplateError

#: Takes a resource's logical id, and gives one of its attributes or, for `None`, its `Ref`.
Lookup = Callable[[str, "str | None"], Any]

_VARIABLE = re.compile(r"\$\{([^!}][^}]*)\}")
_FROM_SSM = re.compile(r"\{\{resolve:ssm(?:-secure)?:([^}]+)\}\}")


@dataclass(frozen=True)
class Place:
    """Where a stack is."""

    account: str
    region: str
    stack_name: str
    stack_id: str

    @property
    def partition(self) -> str:
        return str(get_partition(self.region))


class Blueprint:
    """A template with its parameters and the stack's tags: all that says what a stack should hold."""

    def __init__(self, place: Place, text: str, given: dict[str, str], tags: dict[str, str]) -> None:
        self.place = place
        self.text = text
        self.tags = tags
        self.document = template.parse(text)
        declared = self.document["Parameters"]
        self.parameters = parameters.with_defaults(declared, given)
        self._values = _pseudo_parameters(place)
        for name, one in declared.items():
            self._values[name] = parameters.value_of(name, one, self.parameters[name], self._read_ssm)
        #: The resources and the outputs whose condition holds.
        self.resources = self._wanted("Resources")
        self.outputs = self._wanted("Outputs")

    def check_references(self) -> None:
        needs = {name: self.needs_of(name) for name in self.resources}
        outputs = {name for name, _ in self.references(list(self.outputs.values()))}
        for section, named in (("Resources", set().union(*needs.values())), ("Outputs", outputs)):
            if unknown := sorted(named - self.resources.keys()):
                raise TemplateError(
                    f"Template format error: Unresolved resource dependencies [{', '.join(unknown)}] "
                    f"in the {section} block of the template"
                )
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            raise TemplateError(f"Circular dependency between resources: [{', '.join(error.args[1][1:])}]") from None

    def needs_of(self, name: str) -> set[str]:
        """Returns the resources that must be made before this one."""
        resource = self.resources[name]
        declared = resource.get("DependsOn", [])
        names = set(map(str, declared if isinstance(declared, list) else [declared]))
        left_out = set(self.document["Resources"]) - set(self.resources)
        return (names - left_out) | {other for other, _ in self.references(resource.get("Properties"))}

    def references(self, value: Any) -> Iterator[tuple[str, str | None]]:
        """Finds what a value asks of resources, as a `Lookup` would be asked."""
        name, argument = _function_in(value)
        if name == "Fn::If":
            yield from self.references(self._guarded(name, lambda: self._branch(argument)))
        elif name in ("Ref", "Fn::GetAtt"):
            resource, attribute = _resource_and_attribute(argument)
            if resource not in self._values:
                yield resource, attribute
        elif name == "Fn::Sub":
            text, own = self._guarded(name, lambda: _text_and_variables(argument))
            for variable in _VARIABLE.findall(text):
                yield from self.references(own.get(variable, {"Ref": variable}))
        elif isinstance(value, (dict, list)):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from self.references(inner)

    def resolve(self, value: Any, lookup: Lookup) -> Any:
        """Returns a value with its functions worked out. `AWS::NoValue` leaves its member or its item out."""
        name, argument = _function_in(value)
        if name:
            return self._guarded(name, lambda: self._call(name, argument, lookup))
        if isinstance(value, list):
            return list(self._members(enumerate(value), lookup).values())
        if isinstance(value, dict):
            return self._members(value.items(), lookup)
        return self._with_ssm_values(value) if isinstance(value, str) and "${" not in value else value

    def _members(self, members: Iterable[tuple[Any, Any]], lookup: Lookup) -> Json:
        """A null that is written out stays, since a state machine's definition may have one."""
        resolved = ((key, member, self.resolve(member, lookup)) for key, member in members)
        return {as_text(key): value for key, member, value in resolved if value is not None or member is None}

    def _guarded(self, name: str, work_out: Callable[[], Any]) -> Any:
        try:
            return work_out()
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise TemplateError(f"Template error: {name} cannot take its arguments ({error!r})") from None

    def _call(self, name: str, argument: Any, lookup: Lookup) -> Any:
        if name == "Fn::If":
            return self.resolve(self._branch(argument), lookup)
        if name == "Fn::Sub":
            return self._substitute(*_text_and_variables(argument), lookup)
        argument = self.resolve(argument, lookup)
        if name in ("Ref", "Fn::GetAtt"):
            resource, attribute = _resource_and_attribute(argument)
            return self._values[resource] if resource in self._values else lookup(resource, attribute)
        functions: dict[str, Callable[[], Any]] = {
            "Fn::Base64": lambda: base64.b64encode(as_text(argument).encode()).decode(),
            "Fn::Cidr": lambda: _blocks(*argument),
            "Fn::FindInMap": lambda: self._find_in_map(*argument),
            "Fn::GetAZs": lambda: self._zones(argument or self.place.region),
            "Fn::ImportValue": lambda: self._import(argument),
            "Fn::Join": lambda: argument[0].join(map(as_text, argument[1])),
            "Fn::Length": lambda: len(argument),
            "Fn::Select": lambda: argument[1][int(argument[0])],
            "Fn::Split": lambda: argument[1].split(argument[0]),
            "Fn::ToJsonString": lambda: json.dumps(argument, separators=(",", ":")),
        }
        if name not in functions:
            raise TemplateError(f"Template Error: Encountered unsupported function: {name}")
        return functions[name]()

    def _substitute(self, text: str, own: Json, lookup: Lookup) -> str:
        def value_of(variable: re.Match[str]) -> str:
            return as_text(self.resolve(own.get(variable[1], {"Ref": variable[1]}), lookup))

        return self._with_ssm_values(_VARIABLE.sub(value_of, text).replace("${!", "${"))

    def _branch(self, argument: Any) -> Any:
        condition, if_true, if_false = argument
        return if_true if self._is_met(condition) else if_false

    def _wanted(self, section: str) -> Json:
        def wanted() -> Json:
            entries = self.document[section].items()
            return {str(name): one for name, one in entries if "Condition" not in one or self._is_met(one["Condition"])}

        return dict(self._guarded("Condition", wanted))

    def _is_met(self, name: str) -> bool:
        if name not in self.document["Conditions"]:
            raise TemplateError(f"Template format error: Unresolved dependencies [{name}].")
        return self._holds(self.document["Conditions"][name])

    def _holds(self, condition: Any) -> bool:
        if not isinstance(condition, dict):
            return as_text(condition) == "true"
        [(name, argument)] = condition.items()
        if name == "Condition":
            return self._is_met(argument)
        if name == "Fn::Equals":
            first, second = (self.resolve(side, _no_resources) for side in argument)
            return as_text(first) == as_text(second)
        if name == "Fn::Not":
            return not self._holds(argument[0])
        if name in ("Fn::And", "Fn::Or"):
            return (all if name == "Fn::And" else any)(map(self._holds, argument))
        return self._holds(self.resolve(condition, _no_resources))

    def _find_in_map(self, name: str, first: Any, second: Any, options: Json | None = None) -> Any:
        mapping = self.resolve(self.document["Mappings"].get(name, {}), _no_resources)
        value = mapping.get(as_text(first), {}).get(as_text(second), (options or {}).get("DefaultValue"))
        if value is None and options is None:
            raise TemplateError(f"Template error: Unable to get mapping for {name}::{first}::{second}")
        return value

    def _zones(self, region: str) -> list[str]:
        return [zone.name for zone in ec2_backends[self.place.account][region].describe_availability_zones()]

    def _import(self, name: str) -> Any:
        exports = cloudformation_backends[self.place.account][self.place.region].exports
        if name not in exports:
            raise TemplateError(f"No export named {name} found.")
        return exports[name].value

    def _with_ssm_values(self, text: str) -> str:
        return _FROM_SSM.sub(lambda found: self._read_ssm(found[1]), text)

    def _read_ssm(self, name: str) -> str:
        found = ssm_backends[self.place.account][self.place.region].get_parameter(name)
        if found is None:
            raise TemplateError(f"Unable to fetch parameters [{name}] from parameter store for this account.")
        return str(found.response_object(decrypt=True)["Value"])


def _pseudo_parameters(place: Place) -> Json:
    return {
        "AWS::AccountId": place.account,
        "AWS::NoValue": None,
        "AWS::NotificationARNs": [],
        "AWS::Partition": place.partition,
        "AWS::Region": place.region,
        "AWS::StackId": place.stack_id,
        "AWS::StackName": place.stack_name,
        "AWS::URLSuffix": "amazonaws.com.cn" if place.partition == "aws-cn" else "amazonaws.com",
    }


def _no_resources(resource: str, _attribute: str | None) -> Any:
    raise TemplateError(f"Template format error: Unresolved dependencies [{resource}].")


def _function_in(value: Any) -> tuple[str, Any]:
    """Returns the name and the argument of the function that a value is. The name is empty if it is none."""
    if isinstance(value, dict) and len(value) == 1:
        [(name, argument)] = value.items()
        if name == "Ref" or str(name).startswith("Fn::"):
            return name, argument
    return "", None


def _resource_and_attribute(argument: Any) -> tuple[str, str | None]:
    text = ".".join(map(str, argument)) if isinstance(argument, list) else str(argument)
    resource, _, attribute = text.partition(".")
    return resource, attribute or None


def _text_and_variables(argument: Any) -> tuple[str, Json]:
    text, variables = (argument, {}) if isinstance(argument, str) else argument
    return str(text), dict(variables)


def _blocks(block: str, count: Any, host_bits: Any) -> list[str]:
    network = ipaddress.ip_network(block)
    subnets = network.subnets(new_prefix=network.max_prefixlen - int(host_bits))
    return [str(subnet) for subnet in itertools.islice(subnets, min(int(count), 256))]
