"""Gives a stack's roles, users and subnets what its template says of them.

moto leaves out `ManagedPolicyArns`, keeps `Policies` in a form that IAM cannot give back, and associates no subnet with
its route table. A sound stack, as CDK makes it, would then seem to have no permissions and no way out. And its VPC
could not be deleted, since moto deletes no route table.
"""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

#: An entity has in this attribute the properties that its policies were last taken from.
_GIVEN = "_emr_sim_properties"


def mend_subnets(subnets: Any, is_wanted: Callable[[], bool]) -> None:
    def associate(real: Callable[[], Any], arguments: dict[str, Any]) -> Any:
        made = real()
        ec2 = sys.modules["moto.ec2.models"].ec2_backends[arguments["account_id"]][arguments["region_name"]]
        # A template may name a table or a subnet that only the real account has.
        if is_wanted() and made.route_table_id in ec2.route_tables:
            with suppress(subnets.InvalidSubnetIdError):
                ec2.associate_route_table(made.route_table_id, subnet_id=made.subnet_id)
        return made

    _wrap(subnets.SubnetRouteTableAssociation, "create_from_cloudformation_json", associate)


def mend_route_tables(route_tables: Any, is_wanted: Callable[[], bool]) -> None:
    def delete(_kind: type, resource_name: str, _entry: Any, account_id: str, region_name: str) -> None:
        if is_wanted():
            sys.modules["moto.ec2.models"].ec2_backends[account_id][region_name].route_tables.pop(resource_name, None)

    if "delete_from_cloudformation_json" not in vars(route_tables.RouteTable):
        route_tables.RouteTable.delete_from_cloudformation_json = classmethod(delete)


def mend_roles_and_users(iam: Any, is_wanted: Callable[[], bool]) -> None:
    if not hasattr(iam, "get_partition"):
        return

    def backend_of(arguments: dict[str, Any]) -> Any:
        return iam.iam_backends[arguments["account_id"]][iam.get_partition(arguments["region_name"])]

    def make_or_update(real: Callable[[], Any], arguments: dict[str, Any]) -> Any:
        if original := arguments.get("original_resource"):
            _take_policies(original)
        entity = real()
        if is_wanted():
            _give_policies(backend_of(arguments), entity, arguments["cloudformation_json"].get("Properties", {}))
        return entity

    def delete(real: Callable[[], Any], arguments: dict[str, Any]) -> Any:
        backend = backend_of(arguments)
        for entity in [*backend.roles.values(), *backend.users.values()]:
            if entity.name == arguments["resource_name"]:
                _take_policies(entity)
        return real()

    for kind in (iam.Role, iam.User):
        _wrap(kind, "create_from_cloudformation_json", make_or_update)
        _wrap(kind, "update_from_cloudformation_json", make_or_update)
        _wrap(kind, "delete_from_cloudformation_json", delete)


def _wrap(kind: type, name: str, around: Callable[[Callable[[], Any], dict[str, Any]], Any]) -> None:
    """Has `around` called in place of a class method, with the real call and with its arguments by name."""
    if name not in vars(kind):
        return
    real = getattr(kind, name)

    def method(_kind: type, *positional: Any, **named: Any) -> Any:
        arguments = inspect.signature(real).bind(*positional, **named).arguments
        return around(lambda: real(*positional, **named), dict(arguments))

    setattr(kind, name, classmethod(method))


def _give_policies(backend: Any, entity: Any, properties: dict[str, Any]) -> None:
    for arn in properties.get("ManagedPolicyArns", []):
        # moto may lack a policy that AWS has, and that must not fail the stack.
        if isinstance(arn, str) and arn in backend.managed_policies and arn not in entity.managed_policies:
            backend.managed_policies[arn].attach_to(entity)
    for name, document in _inline_policies(properties).items():
        entity.put_policy(name, _as_text(document))
    if trust := properties.get("AssumeRolePolicyDocument"):
        entity.assume_role_policy_document = _as_text(trust)
    setattr(entity, _GIVEN, properties)


def _take_policies(entity: Any) -> None:
    properties = vars(entity).pop(_GIVEN, {})
    for arn in properties.get("ManagedPolicyArns", []):
        if isinstance(arn, str) and arn in entity.managed_policies:
            entity.managed_policies[arn].detach_from(entity)
    for name in _inline_policies(properties):
        entity.policies.pop(name, None)


def _inline_policies(properties: dict[str, Any]) -> dict[str, Any]:
    # An entry whose condition is false has become `None`.
    policies = (policy for policy in properties.get("Policies", []) if policy)
    return {policy["PolicyName"]: policy["PolicyDocument"] for policy in policies}


def _as_text(document: Any) -> str:
    # YAML reads the policy's `Version` as a date.
    return document if isinstance(document, str) else json.dumps(document, default=str)
