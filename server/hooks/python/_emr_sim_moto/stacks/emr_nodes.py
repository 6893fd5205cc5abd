"""Changes a group or a fleet in place, be it a part of a cluster's resource or a resource of its own."""

from __future__ import annotations

from dataclasses import dataclass

from ..emr import Json
from .kind import ResourceError, Site

_STUCK_STATES = ("ARRESTED", "SUSPENDED", "TERMINATING", "TERMINATED", "SHUTTING_DOWN", "ENDED")
_TARGETS = ("TargetOnDemandCapacity", "TargetSpotCapacity")

GROUP = "InstanceGroup"
FLEET = "InstanceFleet"
#: These members can change in place.
CHANGEABLE = {
    GROUP: ("InstanceCount", "AutoScalingPolicy"),
    FLEET: (*_TARGETS, "InstanceTypeConfigs", "ResizeSpecifications"),
}


def failure_to_stabilize(what: str, described: Json) -> ResourceError:
    """These words were seen for a cluster, and are borrowed for a group and a fleet."""
    status = described["Status"]
    reason = status.get("StateChangeReason", {})
    return ResourceError(
        f"ElasticMapReduce {what} with Id {described['Id']}, is in state {status['State']} and failed to stabilize "
        f"due to the following reason: {{Code: {reason.get('Code')},Message: {reason.get('Message')}}}"
    )


def list_node_sets(site: Site, cluster: str, form: str) -> list[Json]:
    return site.with_retries(lambda emr: emr.list_all(f"{form}s", cluster))


@dataclass(frozen=True)
class NodeSet:
    site: Site
    cluster: str
    #: This is `GROUP` or `FLEET`.
    form: str
    id: str

    def change(self, old: Json, new: Json) -> None:
        if self.form == GROUP:
            self._change_group(old, new)
        else:
            self._change_fleet(old, new)

    def empty(self, properties: Json) -> None:
        """Neither a group nor a fleet can be taken out of its cluster, so it is left with no nodes."""
        self.change(properties, {"InstanceCount": 0} if self.form == GROUP else {})

    def wait_until_running(self) -> None:
        self.site.wait_until(self._is_running)

    def _change_group(self, old: Json, new: Json) -> None:
        own = {"ClusterId": self.cluster, "InstanceGroupId": self.id}
        policy = new.get("AutoScalingPolicy")
        has_other_policy = policy != old.get("AutoScalingPolicy")
        if has_other_policy and not policy:
            self.site.call("RemoveAutoScalingPolicy", own)
        elif has_other_policy:
            self.site.call("PutAutoScalingPolicy", {**own, "AutoScalingPolicy": policy})
        if new["InstanceCount"] != old["InstanceCount"]:
            group = {"InstanceGroupId": self.id, "InstanceCount": new["InstanceCount"]}
            self.site.call("ModifyInstanceGroups", {"ClusterId": self.cluster, "InstanceGroups": [group]})

    def _change_fleet(self, old: Json, new: Json) -> None:
        changed = {key: new.get(key) for key in CHANGEABLE[FLEET] if new.get(key) != old.get(key)}
        fleet = {key: value for key, value in changed.items() if value}
        if changed.keys() & _TARGETS:
            fleet |= {key: new.get(key, 0) for key in _TARGETS}
        if fleet:
            request = {"ClusterId": self.cluster, "InstanceFleet": {"InstanceFleetId": self.id, **fleet}}
            self.site.call("ModifyInstanceFleet", request)

    def _is_running(self) -> bool:
        # A read that is stale may not have it yet.
        for described in list_node_sets(self.site, self.cluster, self.form):
            if described["Id"] != self.id:
                continue
            state = described["Status"]["State"]
            if state in _STUCK_STATES:
                raise failure_to_stabilize(self.form, described)
            return bool(state == "RUNNING" and _has_its_size(described))
        return False


def _has_its_size(described: Json) -> bool:
    if "RequestedInstanceCount" in described:
        return bool(described.get("RunningInstanceCount", 0) == described["RequestedInstanceCount"])
    provisioned = described.get("ProvisionedOnDemandCapacity", 0) + described.get("ProvisionedSpotCapacity", 0)
    return bool(provisioned >= sum(described.get(key, 0) for key in _TARGETS))
