"""Gives each rule of EventBridge the events that it would get on AWS.

moto gives up on an event at the first target of a kind that it lacks, such as a Lambda function, so every later target
and rule goes without. And it sends every event to a rule that has only a schedule, or is disabled.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def mend(events: Any, is_wanted: Callable[[], bool]) -> None:
    real_send = getattr(getattr(events, "Rule", None), "send_to_targets", None)
    if real_send is None:
        return

    def send_to_targets(rule: Any, *arguments: Any, **options: Any) -> None:
        if not is_wanted():
            real_send(rule, *arguments, **options)
        elif rule.event_pattern.dump() and rule.state != "DISABLED":
            for target in rule.targets:
                with_one_target = copy.copy(rule)
                with_one_target.targets = [target]
                with suppress(NotImplementedError):
                    real_send(with_one_target, *arguments, **options)

    events.Rule.send_to_targets = send_to_targets
