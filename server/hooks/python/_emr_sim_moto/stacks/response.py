"""Answers the calls to CloudFormation. A stack that has no work for EMR is left to moto."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from moto.cloudformation.exceptions import AlreadyExistsException, ValidationError
from moto.cloudformation.responses import CloudFormationResponse
from moto.cloudformation.utils import validate_create_change_set
from moto.core.exceptions import ServiceException
from moto.core.responses import ActionResult, EmptyResult

from .. import fit
from ..dispatch import Call
from ..emr import Json, token_of_role
from ..workflows import Signal
from . import nested, plain, template
from .change_set import ChangeSet, changes, changes_nothing
from .expressions import Blueprint, Place
from .kind import Site
from .operation import Operation
from .stack import Stack
from .template import TemplateError

fit.require(CloudFormationResponse, "cloudformation_backend", "_get_params", "_get_stack_from_s3_url")

_SESSION_NAME = "AWSCloudFormation"
_UPDATABLE = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE")


class _LeftToMoto(Exception):
    """The call is about a stack that has no work for EMR."""


def _unless_plain(method: Callable[[Response], Any]) -> Callable[[Response], Any]:
    """Has moto's method of the same name answer, if this one finds that it must."""

    def answer(response: Response) -> Any:
        call = response.call
        try:
            call.is_simulated = True
            return method(response)
        except TemplateError as error:
            raise ValidationError(message=str(error)) from None
        except fit.Obstacle as obstacle:
            if isinstance(response.find_stack(), Stack):
                raise ValidationError(message=f"emr-sim cannot update this stack: {obstacle}") from None
            call.obstacle = str(obstacle)
        except _LeftToMoto:
            pass
        call.is_simulated = False
        motos_method = getattr(CloudFormationResponse, method.__name__, None)
        if motos_method is None:
            raise NotImplementedError(f"The {method.__name__} action has not been implemented")
        return motos_method(response)

    return answer


class Response(CloudFormationResponse):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call = call

    @_unless_plain
    def create_stack(self) -> Any:
        if stack := self._stack_of_repeated_call():
            return ActionResult({"StackId": stack.stack_id})
        name = self._get_param("StackName")
        blueprint = self._blueprint(nested.new_place(self.current_account, self.region, name), None)
        if self.find_stack():
            raise AlreadyExistsException(f"Stack [{name}] already exists")
        stack = Stack(blueprint.place, self.call.scheduler(self.current_account))
        self._operation(stack).check(blueprint)
        self._create(stack, blueprint, self._get_params())
        return ActionResult({"StackId": stack.stack_id})

    @_unless_plain
    def update_stack(self) -> Any:
        if stack := self._stack_of_repeated_call():
            return ActionResult({"StackId": stack.stack_id})
        stack, blueprint = self._stack_and_new_blueprint()
        if changes_nothing(stack, blueprint, changes(stack, blueprint, self._operation(stack))):
            raise ValidationError(message="No updates are to be performed.")
        self._update(stack, blueprint, self._get_params())
        return ActionResult({"StackId": stack.stack_id})

    @_unless_plain
    def cancel_update_stack(self) -> Any:
        stack = self._simulated_stack()
        if stack.status != "UPDATE_IN_PROGRESS":
            raise ValidationError(message="CancelUpdateStack cannot be called from current stack status")
        stack.operation.cancel("User Initiated")
        return EmptyResult()

    @_unless_plain
    def update_termination_protection(self) -> Any:
        stack = self._simulated_stack()
        stack.enable_termination_protection = self._get_param("EnableTerminationProtection")
        return ActionResult({"StackId": stack.stack_id})

    @_unless_plain
    def delete_stack(self) -> Any:
        stack = self._simulated_stack()
        if stack.enable_termination_protection:
            raise ValidationError(
                message=f"Stack [{stack.name}] cannot be deleted while TerminationProtection is enabled"
            )
        if stack.status.startswith("UPDATE") and stack.status.endswith("IN_PROGRESS"):
            raise ValidationError(message=f"Stack [{stack.name}] cannot be deleted while in status {stack.status}")
        if stack.status not in ("DELETE_IN_PROGRESS", "DELETE_COMPLETE"):
            self._take_settings(stack, self._get_params())
            operation = self._operation(stack)
            operation.start(operation.begin_delete(self._get_param("RetainResources", [])))
        return EmptyResult()

    @_unless_plain
    def create_change_set(self) -> Any:
        name = self._get_param("ChangeSetName")
        validate_create_change_set(name)
        if self._get_param("ChangeSetType") == "CREATE":
            stack, blueprint = self._stack_for_review()
        else:
            stack, blueprint = self._stack_and_new_blueprint()
        if any(
            isinstance(one, ChangeSet) and one.execution_status == "AVAILABLE" for one in self._change_sets(stack, name)
        ):
            raise AlreadyExistsException(f"ChangeSet {name} already exists")
        change_set = ChangeSet(name, stack, blueprint, self._operation(stack), self._get_params())
        self.cloudformation_backend.change_sets[change_set.change_set_id] = change_set
        return ActionResult({"Id": change_set.change_set_id, "StackId": stack.stack_id})

    def describe_change_set(self) -> Any:
        self._change_set()
        return super().describe_change_set()

    def delete_change_set(self) -> Any:
        # moto fails on one that is not there, and AWS does not.
        return super().delete_change_set() if self._name_change_set_by_id() else EmptyResult()

    def execute_change_set(self) -> Any:
        backend = self.cloudformation_backend
        change_set = self._change_set()
        if isinstance(change_set, ChangeSet):
            self.call.is_simulated = True
            if not self._stack_of_repeated_call():
                self._execute(change_set)
            return EmptyResult()
        plain.let_import(change_set.stack, backend)
        answer = super().execute_change_set()
        plain.renew_outputs(change_set.stack, backend)
        return answer

    def describe_stacks(self) -> Any:
        self._show(self.cloudformation_backend.describe_stacks(self._get_param("StackName")))
        return super().describe_stacks()

    def list_stacks(self) -> Any:
        self._show(self.cloudformation_backend.list_stacks())
        return super().list_stacks()

    def describe_stack_events(self) -> Any:
        self._show([self.find_stack()])
        return super().describe_stack_events()

    @_unless_plain
    def describe_stack_resource(self) -> Any:
        stack, name = self._simulated_stack(), self._get_param("LogicalResourceId")
        if name not in stack.resources:
            raise ValidationError(message=f"Resource {name} does not exist for stack {stack.name}")
        self._show([stack])
        return ActionResult({"StackResourceDetail": stack.resources[name].describe(stack)})

    @_unless_plain
    def describe_stack_resources(self) -> Any:
        name = self._get_param("LogicalResourceId")
        chosen = [one for one in self._resources() if name in (None, one["LogicalResourceId"])]
        return ActionResult({"StackResources": chosen})

    @_unless_plain
    def list_stack_resources(self) -> Any:
        return ActionResult({"StackResourceSummaries": self._resources()})

    def find_stack(self) -> Any:
        """Returns the stack that the call names, be it moto's own or not."""
        try:
            return self.cloudformation_backend.get_stack(self._get_param("StackName"))
        except ValidationError:
            return None

    def _simulated_stack(self) -> Stack:
        stack = self.find_stack()
        if not isinstance(stack, Stack):
            raise _LeftToMoto
        return stack

    def _stack_of_repeated_call(self) -> Stack | None:
        """Returns the call's stack, if its last operation was started with the same token."""
        stack, token = self.find_stack(), self._get_param("ClientRequestToken")
        return stack if isinstance(stack, Stack) and token and token == stack.request_token else None

    def _resources(self) -> list[Json]:
        stack = self._simulated_stack()
        self._show([stack])
        return [resource.describe(stack) for resource in list(stack.resources.values())]

    def _show(self, stacks: list[Any]) -> None:
        for stack in stacks:
            if isinstance(stack, Stack):
                self.call.show(stack.workflow)
        self.call.is_simulated = all(isinstance(stack, Stack) for stack in stacks)

    def _operation(self, stack: Stack) -> Operation:
        stack.follow(self.call.scheduler(self.current_account))
        role = stack.role_arn
        token = token_of_role(role, _SESSION_NAME, self.current_account) if role else self.call.token
        return Operation(Site(stack, token, Signal()))

    def _blueprint(self, place: Place, stack: Any) -> Blueprint:
        """Reads what the call wants of a new stack, or of one that is there."""
        text = self._get_param("TemplateBody") or ""
        if url := self._get_param("TemplateURL"):
            text = self._get_stack_from_s3_url(url)
        elif stack and self._get_param("UsePreviousTemplate"):
            text = stack.template
        previous = plain.parameters_of(stack) if stack else {}
        given = {}
        for one in self._get_param("Parameters", []):
            name = one.get("ParameterKey", "")
            value = previous.get(name) if one.get("UsePreviousValue") else one.get("ParameterValue", "")
            if value is not None:
                given[name] = value
        if not (isinstance(stack, Stack) or nested.has_work_for_emr(place, text, given, set())):
            raise _LeftToMoto
        template.check_needs_no_macro(template.parse(text))
        tags = {tag["Key"]: tag["Value"] for tag in self._get_param("Tags", [])}
        keeps_tags = stack and self._get_param("Tags") is None
        return Blueprint(place, text, given, dict(stack.tags) if keeps_tags else tags)

    def _stack_and_new_blueprint(self) -> tuple[Stack, Blueprint]:
        found = self.find_stack()
        if found is None:
            # This leaves the call to moto, unless its template has work for EMR.
            self._blueprint(nested.new_place(self.current_account, self.region, ""), None)
            raise ValidationError(message=f"Stack [{self._get_param('StackName')}] does not exist")
        blueprint = self._blueprint(self._place_of(found), found)
        if found.status not in _UPDATABLE:
            raise ValidationError(message=f"Stack:{found.stack_id} is in {found.status} state and can not be updated.")
        return self._checked(found, blueprint), blueprint

    def _stack_for_review(self) -> tuple[Stack, Blueprint]:
        found, name = self.find_stack(), self._get_param("StackName")
        place = self._place_of(found) if found else nested.new_place(self.current_account, self.region, name)
        blueprint = self._blueprint(place, None)
        if found and found.status != "REVIEW_IN_PROGRESS":
            raise ValidationError(
                message=f"Stack [{name}] already exists and cannot be created again with the changeSet "
                f"[{self._get_param('ChangeSetName')}]."
            )
        stack = self._checked(found or Stack(place, self.call.scheduler(self.current_account)), blueprint)
        if not found:
            stack.set_status("REVIEW_IN_PROGRESS", "User Initiated")
        return stack, blueprint

    def _place_of(self, stack: Any) -> Place:
        return Place(self.current_account, self.region, stack.name, stack.stack_id)

    def _checked(self, found: Any, blueprint: Blueprint) -> Stack:
        """Checks a blueprint, and returns the stack that is to have it. That takes the place of one of moto's own."""
        stack: Stack = found
        if not isinstance(found, Stack):
            stack = plain.as_simulated(found, blueprint.place, self.call.scheduler(self.current_account))
            plain.take_resources(found, stack, self._operation(stack))
        self._operation(stack).check(blueprint)
        self.cloudformation_backend.stacks[stack.stack_id] = stack
        return stack

    def _take_settings(self, stack: Stack, request: Json) -> None:
        stack.role_arn = request.get("RoleARN") or stack.role_arn
        stack.notification_arns = request.get("NotificationARNs", stack.notification_arns)
        stack.request_token = request.get("ClientRequestToken")

    def _create(self, stack: Stack, blueprint: Blueprint, request: Json) -> None:
        on_failure = request.get("OnFailure") or request.get("OnStackFailure")
        self._take_settings(stack, request)
        stack.disable_rollback = bool(request.get("DisableRollback")) or on_failure == "DO_NOTHING"
        stack.enable_termination_protection |= bool(request.get("EnableTerminationProtection"))
        stack.timeout_in_minutes = request.get("TimeoutInMinutes")
        stack.policy = request.get("StackPolicyBody", "")
        self.cloudformation_backend.stacks[stack.stack_id] = stack
        operation = self._operation(stack)
        operation.start(operation.begin_create(blueprint, deletes_on_failure=on_failure == "DELETE"))

    def _update(self, stack: Stack, blueprint: Blueprint, request: Json) -> None:
        self._take_settings(stack, request)
        operation = self._operation(stack)
        operation.start(operation.begin_update(blueprint))

    def _execute(self, change_set: ChangeSet) -> None:
        stack = change_set.stack
        is_new = stack.status == "REVIEW_IN_PROGRESS"
        if change_set.execution_status != "AVAILABLE" or not (is_new or stack.status in _UPDATABLE):
            message = f"ChangeSet [{change_set.change_set_id}] cannot be executed in its current execution status of "
            raise ServiceException("InvalidChangeSetStatus", f"{message}[{change_set.execution_status}]")
        change_sets = self.cloudformation_backend.change_sets
        for other in self._change_sets(stack, None):
            del change_sets[other.change_set_id]
        # Its id still finds it, and its name is free again.
        change_sets[change_set.change_set_id] = change_set
        change_set.execution_status = "EXECUTE_COMPLETE"
        stack.change_set_id = change_set.change_set_id
        (self._create if is_new else self._update)(stack, change_set.blueprint, change_set.request | self._get_params())

    def _change_set(self) -> Any:
        """CDK waits for AWS's own error, after it has deleted a change set."""
        name = self._get_param("ChangeSetName")
        if not self._name_change_set_by_id():
            raise ServiceException("ChangeSetNotFound", f"ChangeSet [{name}] does not exist")
        return self.cloudformation_backend.describe_change_set(self._get_param("ChangeSetName"))

    def _change_sets(self, stack: Any, name: str | None) -> list[Any]:
        all_sets = self.cloudformation_backend.change_sets.values()
        return [one for one in all_sets if one.stack_id == stack.stack_id and name in (None, one.change_set_name)]

    def _name_change_set_by_id(self) -> bool:
        """moto takes a name for any stack's change set. Returns whether the call's own is there."""
        name, stack = self._get_param("ChangeSetName"), self.find_stack()
        if stack and (own := self._change_sets(stack, name)):
            self.params["ChangeSetName"] = own[-1].change_set_id
            return True
        return not stack or name in self.cloudformation_backend.change_sets
