"""Fits moto to emr-sim, in the server that emr-sim starts and under `@mock_aws`.

| part | job |
|---|---|
| `policies`, `roles_and_subnets`, `event_rules`, `template_urls` | mend what moto leaves out or gets wrong |
| `dispatch` | takes the calls to Step Functions and CloudFormation that have come through a simulator |
| `machines`, `stacks` | run a state machine or a stack that has work for EMR. Each is imported when it is first needed |
| `workflows`, `emr` | what those two share: simulated time, and EMR over the wire |
| `fit` | finds out whether this moto has the private names that they rely on |
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType

from _emr_sim_patches import Patches

from . import dispatch, event_rules, policies, roles_and_subnets, template_urls
from .policies import load_policies_where_left_out

__all__ = ["install", "load_policies_where_left_out"]


def install(is_wanted: Callable[[], bool] = lambda: True) -> None:
    """While `is_wanted` gives false, moto answers as it does without emr-sim."""

    def patch_iam(module: ModuleType) -> None:
        policies.mend(module, is_wanted)
        roles_and_subnets.mend_roles_and_users(module, is_wanted)

    after_import = Patches().after_import
    after_import(policies.IAM_MODULE, patch_iam)
    after_import("moto.ec2.models.subnets", lambda module: roles_and_subnets.mend_subnets(module, is_wanted))
    after_import("moto.events.models", lambda module: event_rules.mend(module, is_wanted))
    after_import("moto.cloudformation.utils", lambda module: template_urls.mend(module, is_wanted))
    after_import("moto.stepfunctions.responses", dispatch.take_step_functions)
    after_import("moto.cloudformation.responses", dispatch.take_cloudformation)
