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

import functools
from collections.abc import Callable

from _emr_sim_patches import Patches

from . import dispatch, event_rules, policies, roles_and_subnets, template_urls
from .policies import load_policies_where_left_out

__all__ = ["install", "load_policies_where_left_out"]


def install(is_wanted: Callable[[], bool] = lambda: True) -> None:
    """While `is_wanted` gives false, moto answers as it does without emr-sim."""
    after_import = Patches().after_import
    for module_name, mend in (
        (policies.IAM_MODULE, policies.mend),
        (policies.IAM_MODULE, roles_and_subnets.mend_roles_and_users),
        ("moto.ec2.models.subnets", roles_and_subnets.mend_subnets),
        ("moto.ec2.models.route_tables", roles_and_subnets.mend_route_tables),
        ("moto.events.models", event_rules.mend),
        ("moto.cloudformation.utils", template_urls.mend),
    ):
        after_import(module_name, functools.partial(mend, is_wanted=is_wanted))
    after_import("moto.stepfunctions.responses", dispatch.take_step_functions)
    after_import("moto.cloudformation.responses", dispatch.take_cloudformation)
