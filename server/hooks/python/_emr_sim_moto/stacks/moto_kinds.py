"""The types of resource that are not EMR's. They are made in moto, at once."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from moto.cloudformation import parsing
from moto.ec2.models import ec2_backends
from moto.ec2.models.core import TaggedEC2Resource
from moto.iam.models import iam_backends
from moto.s3.models import s3_backends
from moto.stepfunctions.responses import get_backend as get_step_functions

from .. import fit
from ..emr import Json
from ..machines import definition
from . import template
from .kind import Kind, ResourceError
from .parameters import as_text
from .stack import Resource

fit.require(parsing, "get_model_map", "generate_resource_name", "resource_name_property_from_type")
fit.require(parsing.ResourceMap, "_delete_resource")

#: Nothing depends on these, so it is no news that they are left out.
_WITHOUT_EFFECT = ("AWS::CDK::Metadata", "AWS::CloudFormation::WaitConditionHandle")


@contextmanager
def _in_moto() -> Iterator[None]:
    try:
        yield
    except ResourceError:
        raise
    except Exception as error:
        raise ResourceError(f"moto has failed on it: {getattr(error, 'message', None) or repr(error)}") from error


class Skipped(Kind):
    """A type that moto lacks, or a custom resource, whose handler would have to be run."""

    def attribute(self, resource: Resource, name: str) -> Any:
        return f"{resource.physical_id}.{name}"

    def create(self, resource: Resource) -> None:
        stack = self.site.stack
        resource.physical_id = parsing.generate_resource_name(resource.type, stack.name, resource.logical_id)
        if resource.type not in _WITHOUT_EFFECT:
            stack.workflow.warn(f"{resource.logical_id} was not made, because moto cannot make a {resource.type}")

    def update(self, resource: Resource, old: Json) -> None:
        """There is nothing to change."""

    def delete(self, resource: Resource) -> None:
        """There is nothing to delete."""


class MotosOwn(Skipped):
    """A type that one of moto's classes makes."""

    def attribute(self, resource: Resource, name: str) -> Any:
        # moto has several ways to say that it lacks an attribute.
        with suppress(Exception):
            return resource.made.get_cfn_attribute(name)
        if name.endswith("Arn") and isinstance(arn := getattr(resource.made, "arn", None), str):
            return arn
        if name in ("Id", resource.type.rpartition(":")[2] + "Id"):
            return resource.physical_id
        self.site.stack.workflow.warn(f"moto lacks the attribute {name} of {resource.logical_id}, so it is made up")
        return super().attribute(resource, name)

    def create(self, resource: Resource) -> None:
        stack = self.site.stack
        with _in_moto():
            made = self._model().create_from_cloudformation_json(
                *self._arguments(resource),
                LogicalId=resource.logical_id,
                StackId=stack.stack_id,
                ResourceType=resource.type,
            )
            self.take(resource, made)
            if isinstance(made, TaggedEC2Resource):
                ec2_backends[stack.place.account][stack.place.region].create_tags([resource.physical_id], stack.tags)

    def update(self, resource: Resource, old: Json) -> None:
        update = self._model().update_from_cloudformation_json
        if getattr(update, "__isabstractmethod__", False):
            self.site.stack.workflow.warn(f"{resource.logical_id} has not changed, because moto cannot update it")
            return
        with _in_moto():
            self.take(resource, update(resource.made, *self._arguments(resource)) or resource.made)

    def delete(self, resource: Resource) -> None:
        """moto's gaps make many a deletion fail that works on AWS, so this one never does."""
        place = self.site.stack.place
        owner = parsing.ResourceMap(place.stack_id, place.stack_name, {}, {}, place.region, place.account, {}, None)
        try:
            with _in_moto():
                owner._delete_resource(resource.made, self._arguments(resource)[1])
        except ResourceError as error:
            self.site.stack.workflow.warn(f"{resource.logical_id} is still there. {error}")

    @staticmethod
    def take(resource: Resource, made: Any) -> None:
        resource.made = made
        resource.physical_id = str(getattr(made, "physical_resource_id", resource.logical_id))

    def _model(self) -> Any:
        return parsing.get_model_map()[self.type_name]

    def _arguments(self, resource: Resource) -> tuple[str, Json, str, str]:
        place = self.site.stack.place
        name = resource.properties.get(parsing.resource_name_property_from_type(resource.type))
        name = name or parsing.generate_resource_name(resource.type, place.stack_name, resource.logical_id)
        entry = {"Type": resource.type, "Properties": copy.deepcopy(resource.properties)}
        return name, entry, place.account, place.region


class _Policy(Skipped):
    """moto lacks these types, and the checks of permissions would miss what they allow."""

    def _put(self, properties: Json, document: str) -> str:
        raise NotImplementedError

    def _remove(self, properties: Json) -> None:
        raise NotImplementedError

    def create(self, resource: Resource) -> None:
        document = resource.properties.get("PolicyDocument")
        with _in_moto():
            text = document if isinstance(document, str) else json.dumps(document)
            resource.physical_id = self._put(resource.properties, text)

    def update(self, resource: Resource, old: Json) -> None:
        with suppress(Exception):
            self._remove(old)
        self.create(resource)

    def delete(self, resource: Resource) -> None:
        # Its role or its bucket may have gone.
        with suppress(Exception):
            self._remove(resource.properties)

    def _backend(self, backends: Any) -> Any:
        return backends[self.site.stack.place.account][self.site.stack.place.partition]


class RolePolicy(_Policy):
    def _put(self, properties: Json, document: str) -> str:
        self._backend(iam_backends).put_role_policy(properties["RoleName"], properties["PolicyName"], document)
        return f"{properties['PolicyName']}|{properties['RoleName']}"

    def _remove(self, properties: Json) -> None:
        self._backend(iam_backends).delete_role_policy(properties["RoleName"], properties["PolicyName"])


class BucketPolicy(_Policy):
    def _put(self, properties: Json, document: str) -> str:
        self._backend(s3_backends).put_bucket_policy(properties["Bucket"], document.encode())
        return str(properties["Bucket"])

    def _remove(self, properties: Json) -> None:
        self._backend(s3_backends).delete_bucket_policy(properties["Bucket"])


class StateMachine(Kind):
    """moto's own class takes a definition in only one of its three forms, and has no `Arn`."""

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.made.name if name == "Name" else resource.physical_id

    def needs_replacement(self, old: Json, new: Json) -> bool:
        return any(old.get(name) != new.get(name) for name in ("StateMachineName", "StateMachineType"))

    def custom_name(self, properties: Json) -> str | None:
        return properties.get("StateMachineName")

    def create(self, resource: Resource) -> None:
        properties = resource.properties
        made_up = parsing.generate_resource_name(resource.type, "", resource.logical_id[:60]).removeprefix("-")
        tags = [{"key": key, "value": value} for key, value in template.tags_in(properties).items()]
        with _in_moto():
            made = self._backend().create_state_machine(
                properties.get("StateMachineName", made_up),
                self._definition(properties),
                properties["RoleArn"],
                tags=tags,
                sm_type=properties.get("StateMachineType"),
            )
        MotosOwn.take(resource, made)

    def update(self, resource: Resource, old: Json) -> None:
        with _in_moto():
            text = self._definition(resource.properties)
            self._backend().update_state_machine(resource.physical_id, text, resource.properties["RoleArn"])

    def delete(self, resource: Resource) -> None:
        self._backend().delete_state_machine(resource.physical_id)

    def _backend(self) -> Any:
        return get_step_functions(self.site.stack.place.account, self.site.stack.place.region)

    def _definition(self, properties: Json) -> str:
        text: str = properties.get("DefinitionString") or json.dumps(
            properties.get("Definition") or self._read(properties)
        )
        values = properties.get("DefinitionSubstitutions", {})
        text = re.sub(r"\$\{([^}]+)\}", lambda found: as_text(values.get(found[1], found[0])), text)
        if definition.has_emr_task(text) and (message := definition.refusal(text)):
            raise ResourceError(message)
        return text

    def _read(self, properties: Json) -> Any:
        place, location = self.site.stack.place, properties["DefinitionS3Location"]
        s3 = s3_backends[place.account][place.partition]
        found = s3.get_object(location["Bucket"], location["Key"], location.get("Version"))
        if found is None:
            raise ResourceError(f"The definition s3://{location['Bucket']}/{location['Key']} does not exist")
        return template.load(found.value.decode())


_OWN_KINDS: dict[str, type[Kind]] = {
    "AWS::IAM::RolePolicy": RolePolicy,
    "AWS::S3::BucketPolicy": BucketPolicy,
    template.STATE_MACHINE: StateMachine,
}


def kind_of(type_name: str) -> type[Kind]:
    return _OWN_KINDS.get(type_name) or (MotosOwn if type_name in parsing.get_model_map() else Skipped)
