"""EMR's seven types of resource. `docs/recipes/cloudformation.md` says what of this is inferred."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from moto.cloudformation.parsing import generate_resource_name

from ..emr import ENDED_STATES, EmrError, Json
from .emr_nodes import CHANGEABLE, FLEET, GROUP, NodeSet, failure_to_stabilize, list_node_sets
from .kind import Kind, ResourceError, Site
from .schema import Schema
from .stack import Resource
from .template import tags_in

_UP_STATES = ("RUNNING", "WAITING")
#: These switches of a cluster's `Instances` can change in place, each by a call of its own.
_SWITCHES = {
    "TerminationProtected": "SetTerminationProtection",
    "UnhealthyNodeReplacement": "SetUnhealthyNodeReplacement",
}


def _only(properties: Json, names: Iterable[str]) -> Json:
    return {name: properties[name] for name in names if name in properties}


def _without(properties: Json, names: Iterable[str]) -> Json:
    return _only(properties, [name for name in properties if name not in set(names)])


class _EmrKind(Kind):
    has_tags = False

    def __init__(self, site: Site, type_name: str) -> None:
        super().__init__(site, type_name)
        self._schema = Schema(type_name)

    def prepare(self, logical_id: str, properties: Json, stack_tags: dict[str, str]) -> Json:
        typed = _without(self._schema.typed(properties), self._schema.attributes)
        if self._schema.mistakes:
            lines = "\n".join(self._schema.mistakes)
            raise ResourceError(f"Properties validation failed for resource {logical_id} with message:\n{lines}")
        tags = stack_tags | tags_in(typed)
        if self.has_tags and tags:
            typed["Tags"] = [{"Key": key, "Value": value} for key, value in tags.items()]
        return typed

    def has_attribute(self, name: str) -> bool:
        return name in self._schema.attributes

    def needs_replacement(self, old: Json, new: Json) -> bool:
        return _only(old, self._schema.create_only) != _only(new, self._schema.create_only)

    def _update_tags(self, resource: Resource, old: Json) -> None:
        before, after = tags_in(old), tags_in(resource.properties)
        if removed := [key for key in before if key not in after]:
            self.site.call("RemoveTags", {"ResourceId": resource.physical_id, "TagKeys": removed})
        if added := [{"Key": key, "Value": value} for key, value in after.items() if before.get(key) != value]:
            self.site.call("AddTags", {"ResourceId": resource.physical_id, "Tags": added})

    def _describe_cluster(self, cluster: str) -> Json:
        described: Json = self.site.call("DescribeCluster", {"ClusterId": cluster})["Cluster"]
        return described

    def _state_of(self, cluster: str) -> str:
        """A cluster that EMR does not know counts as ended."""
        try:
            return str(self._describe_cluster(cluster)["Status"]["State"])
        except ResourceError as error:
            if _is_missing(error):
                return "TERMINATED"
            raise

    def _delete_with(self, operation: str, request: Json) -> None:
        try:
            self.site.call(operation, request)
        except ResourceError as error:
            if not _is_missing(error):
                raise


def _is_missing(error: ResourceError) -> bool:
    """Tells whether EMR has said that it has no such thing."""
    refusal = error.__cause__
    return isinstance(refusal, EmrError) and any(words in refusal.message for words in ("is not valid", "not exist"))


def _node_sets(instances: Json, form: str) -> list[Json]:
    """Returns the groups or the fleets of a template's `Instances`, each with its role, as RunJobFlow takes them."""
    role_member = "InstanceRole" if form == GROUP else "InstanceFleetType"
    by_role = [(role.upper(), instances.get(role + form)) for role in ("Master", "Core")]
    by_role += [("TASK", one) for one in instances.get(f"Task{form}s", [])]
    return [{role_member: role, **one} for role, one in by_role if one is not None]


def _other_instance_settings(instances: Json) -> Json:
    names = [name for form in (GROUP, FLEET) for name in (f"Master{form}", f"Core{form}", f"Task{form}s")]
    return {"KeepJobFlowAliveWhenNoSteps": True, **_without(instances, names)}


def _fixed_part_of(instances: Json) -> Any:
    """Returns what cannot change in a cluster's `Instances` without a new cluster."""
    fixed: list[Any] = [_without(_other_instance_settings(instances), _SWITCHES)]
    for form in (GROUP, FLEET):
        fixed += [
            instances.get(f"Master{form}"),
            [_without(one, CHANGEABLE[form]) for one in _node_sets(instances, form)],
        ]
    return fixed


class Cluster(_EmrKind):
    has_tags = True

    def needs_replacement(self, old: Json, new: Json) -> bool:
        is_laid_out_anew = _fixed_part_of(old["Instances"]) != _fixed_part_of(new["Instances"])
        return is_laid_out_anew or super().needs_replacement(old, new)

    def create(self, resource: Resource) -> None:
        given = resource.properties["Instances"]
        instances = _other_instance_settings(given)
        for form in (GROUP, FLEET):
            if node_sets := _node_sets(given, form):
                instances[f"{form}s"] = node_sets
        request = {"VisibleToAllUsers": False, **resource.properties, "Instances": instances}
        resource.physical_id = resource.attributes["Id"] = self.site.call("RunJobFlow", request)["JobFlowId"]
        self.site.stack.set_status_of(resource, "CREATE_IN_PROGRESS", "Resource creation Initiated")
        self.site.wait_until(lambda: self._has_started(resource))

    def _has_started(self, resource: Resource) -> bool:
        described = self._describe_cluster(resource.physical_id)
        status = described["Status"]
        resource.attributes["MasterPublicDNS"] = described.get("MasterPublicDnsName", "")
        # One that is not kept alive may have done its work between two looks.
        has_done_its_work = status.get("StateChangeReason", {}).get("Code") == "ALL_STEPS_COMPLETED"
        if status["State"] in ENDED_STATES and not has_done_its_work:
            raise failure_to_stabilize("Cluster", described)
        return status["State"] in _UP_STATES or has_done_its_work

    def update(self, resource: Resource, old: Json) -> None:
        cluster, new = resource.physical_id, resource.properties
        self._update_tags(resource, old)
        if (level := new.get("StepConcurrencyLevel", 1)) != old.get("StepConcurrencyLevel", 1):
            self.site.call("ModifyCluster", {"ClusterId": cluster, "StepConcurrencyLevel": level})
        self._update_switch(cluster, "VisibleToAllUsers", "SetVisibleToAllUsers", old, new)
        for name, operation in _SWITCHES.items():
            self._update_switch(cluster, name, operation, old["Instances"], new["Instances"])
        policies = [
            name for name in ("ManagedScalingPolicy", "AutoTerminationPolicy") if new.get(name) != old.get(name)
        ]
        # The two kinds of scaling exclude each other, so one goes before the other comes.
        for name in (name for name in policies if name not in new):
            self.site.call(f"Remove{name}", {"ClusterId": cluster})
        resized = [one for form in (GROUP, FLEET) for one in self._update_node_sets(cluster, form, old, new)]
        for name in (name for name in policies if name in new):
            self.site.call(f"Put{name}", {"ClusterId": cluster, name: new[name]})
        for node_set in resized:
            node_set.wait_until_running()

    def _update_switch(self, cluster: str, name: str, operation: str, old: Json, new: Json) -> None:
        if new.get(name) != old.get(name):
            self.site.call(operation, {"JobFlowIds": [cluster], name: new.get(name, False)})

    def _update_node_sets(self, cluster: str, form: str, old: Json, new: Json) -> list[NodeSet]:
        before, after = _node_sets(old["Instances"], form), _node_sets(new["Instances"], form)
        if before == after:
            return []
        listed = list_node_sets(self.site, cluster, form)
        # Those of other resources were made later.
        unmatched = sorted(listed, key=lambda one: one["Status"].get("Timeline", {}).get("CreationDateTime", 0))
        changed = []
        for was, wanted in zip(before, after, strict=True):
            described = next((one for one in unmatched if _is_made_from(one, was)), None)
            if described is None:
                raise ResourceError(f"The cluster {cluster} no longer has each {form} that it was made with")
            unmatched.remove(described)
            if was != wanted:
                changed.append(NodeSet(self.site, cluster, form, described["Id"]))
                changed[-1].change(was, wanted)
        return changed

    def delete(self, resource: Resource) -> None:
        cluster = resource.physical_id
        state = self._state_of(cluster)
        if not state.startswith("TERMINAT"):
            self.site.call("TerminateJobFlows", {"JobFlowIds": [cluster]})
        if state not in ENDED_STATES:
            self.site.wait_until(lambda: self._state_of(cluster) in ENDED_STATES)


def _is_made_from(described: Json, config: Json) -> bool:
    comparable = {**described, "InstanceRole": described.get("InstanceGroupType")}
    names = [name for name in ("InstanceRole", "InstanceFleetType", "InstanceType", "Name") if name in config]
    return _only(comparable, names) == _only(config, names)


class Step(_EmrKind):
    def create(self, resource: Resource) -> None:
        step = _only(resource.properties, ("Name", "ActionOnFailure", "HadoopJarStep"))
        if logs := _only(resource.properties, ("LogUri", "EncryptionKeyArn")):
            step["StepMonitoringConfiguration"] = {"S3MonitoringConfiguration": logs}
        added = self.site.call("AddJobFlowSteps", {"JobFlowId": resource.properties["JobFlowId"], "Steps": [step]})
        resource.physical_id = resource.attributes["Id"] = added["StepIds"][0]

    def delete(self, resource: Resource) -> None:
        """A step stays in its cluster."""


class _NodeSetKind(_EmrKind):
    form: str
    cluster_member: str

    def _add(self, cluster: str, config: Json) -> str:
        raise NotImplementedError

    def _node_set(self, resource: Resource) -> NodeSet:
        return NodeSet(self.site, resource.properties[self.cluster_member], self.form, resource.physical_id)

    def create(self, resource: Resource) -> None:
        config = _without(resource.properties, [self.cluster_member])
        resource.physical_id = self._add(resource.properties[self.cluster_member], config)
        resource.attributes[f"{self.form}Id"] = resource.physical_id
        self._node_set(resource).wait_until_running()

    def update(self, resource: Resource, old: Json) -> None:
        self._node_set(resource).change(old, resource.properties)
        self._node_set(resource).wait_until_running()

    def delete(self, resource: Resource) -> None:
        def is_up() -> bool:
            return self._state_of(resource.properties[self.cluster_member]) in _UP_STATES

        try:
            if is_up():
                self._node_set(resource).empty(resource.properties)
        except ResourceError:
            # The cluster may have ended in between.
            if is_up():
                raise


class InstanceGroupConfig(_NodeSetKind):
    form = GROUP
    cluster_member = "JobFlowId"

    def _add(self, cluster: str, config: Json) -> str:
        added = self.site.call("AddInstanceGroups", {"JobFlowId": cluster, "InstanceGroups": [config]})
        return str(added["InstanceGroupIds"][0])


class InstanceFleetConfig(_NodeSetKind):
    form = FLEET
    cluster_member = "ClusterId"

    def _add(self, cluster: str, config: Json) -> str:
        added = self.site.call("AddInstanceFleet", {"ClusterId": cluster, "InstanceFleet": config})
        return str(added["InstanceFleetId"])


class SecurityConfiguration(_EmrKind):
    def custom_name(self, properties: Json) -> str | None:
        return properties.get("Name")

    def create(self, resource: Resource) -> None:
        name = generate_resource_name(resource.type, self.site.stack.name, resource.logical_id)
        resource.physical_id = self.site.call("CreateSecurityConfiguration", {"Name": name, **resource.properties})[
            "Name"
        ]

    def delete(self, resource: Resource) -> None:
        self._delete_with("DeleteSecurityConfiguration", {"Name": resource.physical_id})


class Studio(_EmrKind):
    has_tags = True

    def create(self, resource: Resource) -> None:
        made = self.site.call("CreateStudio", resource.properties)
        resource.physical_id = made["StudioId"]
        place = self.site.stack.place
        arn = f"arn:{place.partition}:elasticmapreduce:{place.region}:{place.account}:studio/{made['StudioId']}"
        resource.attributes = {"StudioId": made["StudioId"], "Url": made["Url"], "Arn": arn}

    def update(self, resource: Resource, old: Json) -> None:
        self._update_tags(resource, old)
        new = _without(resource.properties, ["Tags"])
        if changed := {name: value for name, value in new.items() if value != old.get(name)}:
            self.site.call("UpdateStudio", {"StudioId": resource.physical_id, **changed})

    def delete(self, resource: Resource) -> None:
        self._delete_with("DeleteStudio", {"StudioId": resource.physical_id})


class StudioSessionMapping(_EmrKind):
    _IDENTIFIER = ("StudioId", "IdentityType", "IdentityName")

    def create(self, resource: Resource) -> None:
        self.site.call("CreateStudioSessionMapping", resource.properties)
        resource.physical_id = "|".join(_only(resource.properties, self._IDENTIFIER).values())

    def update(self, resource: Resource, old: Json) -> None:
        self.site.call("UpdateStudioSessionMapping", resource.properties)

    def delete(self, resource: Resource) -> None:
        self._delete_with("DeleteStudioSessionMapping", _only(resource.properties, self._IDENTIFIER))


KINDS: dict[str, type[Kind]] = {
    "AWS::EMR::Cluster": Cluster,
    "AWS::EMR::InstanceFleetConfig": InstanceFleetConfig,
    "AWS::EMR::InstanceGroupConfig": InstanceGroupConfig,
    "AWS::EMR::SecurityConfiguration": SecurityConfiguration,
    "AWS::EMR::Step": Step,
    "AWS::EMR::Studio": Studio,
    "AWS::EMR::StudioSessionMapping": StudioSessionMapping,
}
