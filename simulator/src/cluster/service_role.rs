//! What a cluster asks of its service role.
//!
//! AWS does not publish the calls that EMR makes with that role. These are inferred from what
//! AmazonEMRServicePolicy_v2 grants, and none is asked for that AmazonElasticMapReduceRole lacks
//! without AWS's saying so.

use std::collections::BTreeSet;

use super::{
    context::Context,
    launch::{ChosenGroup, Launch},
    nodes::{NodeSets, NodeType, SetKind},
};
use crate::{
    catalogue::Version,
    iam::{Access, Denial, Judge, KeyValue, Resource, TagMap, service_names},
    rules::{self, Failure},
    time::Time,
    wire::{items, non_empty},
    world::facts::Subject,
};

const RUN_INSTANCES: &str = "ec2:RunInstances";

/// `why` names at most this many denials.
const MAX_DENIALS_NAMED: usize = 3;

/// A cluster's service role, at one moment.
pub(super) struct ServiceRole<'a> {
    launch: &'a Launch,
    /// EMR gives these to what it makes in EC2.
    cluster_tags: &'a TagMap,
    context: &'a Context<'a>,
    judge: Judge<'a>,
}

impl<'a> ServiceRole<'a> {
    pub(super) fn new(
        launch: &'a Launch,
        cluster_tags: &'a TagMap,
        context: &'a Context,
        now: Time,
    ) -> Self {
        let surroundings = context.surroundings();
        let actor = surroundings.role(&launch.service_role);
        Self {
            launch,
            cluster_tags,
            context,
            judge: surroundings.judge(actor, context.scope, now),
        }
    }

    /// Checks that the role exists, and that EMR may assume it.
    pub(super) fn check_is_valid(&self) -> Result<(), Failure> {
        let Context { world, scope, .. } = self.context;
        let role = &self.launch.service_role;
        if !self.context.surroundings().has(Subject::Role, role) {
            let arn = scope.iam_arn("role", role);
            return world.unless_disabled(rules::SERVICE_ROLE_INVALID.failure_with([&arn]));
        }
        let trusted = self.check_trust(role, service_names::EMR, Some(&self.launch.arn));
        trusted.or_else(|why| {
            let failure = rules::SERVICE_ROLE_INVALID.failure_with([role]);
            world.unless_disabled(failure.because(why))
        })
    }

    /// Checks that Application Auto Scaling can be given the cluster's AutoScalingRole.
    pub(super) fn check_scaling_role(&self) -> Result<(), Failure> {
        let role = self.launch.auto_scaling_role.as_deref().unwrap_or_default();
        let arn = self.context.scope.iam_arn("role", role);
        let mut failure = rules::SCALING_ROLE_INVALID.failure_with([&arn]);
        let service = service_names::AUTO_SCALING;
        if let Err(why) = self.check_trust(role, service, None) {
            failure = failure.because(why);
        } else if let Err(denial) = self.judge.check(&self.passing(role, service)) {
            failure = failure.because(denial.why());
        } else if self.context.surroundings().has(Subject::Role, role) {
            return Ok(());
        }
        self.context.world.unless_disabled(failure)
    }

    fn check_trust(&self, role: &str, service: &str, source: Option<&str>) -> Result<(), String> {
        let role = self.context.surroundings().role(role);
        self.judge.check_role_trusts(role, service, source)
    }

    /// Checks that the role may do all that the launch needs.
    pub(super) fn check_may_launch(
        &self,
        nodes: &NodeSets,
        has_scaling_policy: bool,
    ) -> Result<(), Failure> {
        if self.judge.allows_everything() {
            return Ok(());
        }
        let mut denials = Vec::new();
        for set in nodes.iter().filter(|set| set.target().total() > 0) {
            denials.extend(self.denial_of_all(set.types()));
        }
        let mut accesses = self.for_any_instance();
        accesses.extend(self.passed_roles(has_scaling_policy));
        accesses.extend(self.for_managed_groups());
        accesses.extend(self.for_private_subnet());
        accesses.extend(self.for_placement(nodes));
        denials.extend(accesses.iter().filter_map(|access| self.denial_of(access)));
        self.fail_for(&denials)
    }

    /// Checks that the role may add instances of at least one of these types.
    pub(super) fn check_may_add(&self, types: &[NodeType]) -> Result<(), Failure> {
        if self.judge.allows_everything() {
            return Ok(());
        }
        self.fail_for(self.denial_of_all(types).as_slice())
    }

    fn denial_of(&self, access: &Access) -> Option<Denial> {
        self.judge.check(access).err()
    }

    /// A fleet can do without some of its types. Returns the first denial, if each type has one.
    fn denial_of_all(&self, types: &[NodeType]) -> Option<Denial> {
        let mut first = None;
        for node_type in types {
            let accesses = self.for_type(node_type);
            let denial = accesses.iter().find_map(|access| self.denial_of(access))?;
            first.get_or_insert(denial);
        }
        first
    }

    /// Each mistake would cost a launch of its own on AWS, so `why` names several.
    fn fail_for(&self, denials: &[Denial]) -> Result<(), Failure> {
        if denials.is_empty() {
            return Ok(());
        }
        let mut causes = BTreeSet::new();
        let distinct = denials.iter().filter(|denial| causes.insert(&denial.cause));
        let whys = Vec::from_iter(distinct.take(MAX_DENIALS_NAMED).map(Denial::why));
        let role = &self.launch.service_role;
        let failure = rules::SERVICE_ROLE_LACKS_EC2_PERMISSIONS.failure_with([role]);
        let failure = failure.because(whys.join("; "));
        self.context.world.unless_disabled(failure)
    }
}

/// The accesses that a launch makes.
impl<'a> ServiceRole<'a> {
    fn for_type(&self, node_type: &NodeType) -> Vec<Access<'a>> {
        let name = KeyValue::one(node_type.instance_type.name());
        let instance = self.making(RUN_INSTANCES, "instance");
        let mut accesses = vec![instance.with_key("ec2:InstanceType", name)];
        for same in node_type.volumes.chunk_by(PartialEq::eq) {
            let volume_type = same[0].volume_type.to_lowercase();
            accesses.push(self.volume(Some(same[0].size_in_gb), Some(&volume_type)));
        }
        let of_cluster = non_empty(&self.launch.reported.custom_ami);
        let image = non_empty(&node_type.custom_ami).or(of_cluster);
        let Context { scope, .. } = self.context;
        let images = format!("arn:{}:ec2:{}::image/", scope.partition(), scope.region);
        let image = match image {
            Some(id) => Resource::Exact(images + id),
            None => Resource::StartingWith(images + "ami-"),
        };
        accesses.push(Access::new(RUN_INSTANCES, image));
        accesses
    }

    fn for_any_instance(&self) -> Vec<Access<'a>> {
        let network = &self.launch.network;
        let groups = &network.security_groups;
        let mut accesses = vec![
            self.volume(self.launch.reported.root_volume_size, None),
            self.making(RUN_INSTANCES, "network-interface")
                .with_request_tags(None),
            self.on_subnet(RUN_INSTANCES),
        ];
        for managed in [&groups.master, &groups.worker] {
            accesses.push(self.on_group(RUN_INSTANCES, managed.own_id()));
        }
        let additional = items(&groups.additional_master).iter();
        let additional = additional.chain(items(&groups.additional_worker));
        for id in additional.filter(|id| !id.is_empty()) {
            accesses.push(self.on_group(RUN_INSTANCES, Some(id)));
        }
        if let Some(name) = non_empty(&network.key_pair) {
            let key_pair = self.resource("key-pair", Some(name));
            accesses.push(Access::new(RUN_INSTANCES, key_pair));
        }
        accesses
    }

    fn passed_roles(&self, has_scaling_policy: bool) -> Vec<Access<'a>> {
        let surroundings = self.context.surroundings();
        let of_nodes = surroundings.role_of_profile(&self.launch.instance_profile);
        let mut accesses = vec![self.passing(of_nodes, service_names::EC2)];
        if has_scaling_policy && let Some(role) = non_empty(&self.launch.auto_scaling_role) {
            accesses.push(self.passing(role, service_names::AUTO_SCALING));
        }
        accesses
    }

    /// EMR makes its own groups once in a VPC. It writes the rules of the caller's too.
    fn for_managed_groups(&self) -> Vec<Access<'a>> {
        const CREATE: &str = "ec2:CreateSecurityGroup";
        let network = &self.launch.network;
        let groups = &network.security_groups;
        let authorize = |group: &ChosenGroup| {
            self.on_group("ec2:AuthorizeSecurityGroupIngress", group.own_id())
        };
        let mut accesses = vec![authorize(&groups.master), authorize(&groups.worker)];
        let made_already = &self.context.common.networks_with_emr_groups;
        if !groups.has_own_managed_groups() && !made_already.contains(network.name()) {
            let id = network.vpc.as_deref();
            let tags = id.and_then(|id| self.context.surroundings().vpc(id)?.tags.as_ref());
            let in_vpc = Access::new(CREATE, self.resource("vpc", id));
            accesses.push(in_vpc.with_resource_tags(tags));
            // EMR gives these groups tags of its own, whatever the cluster's are.
            let group = self.making(CREATE, "security-group");
            accesses.push(group.with_request_tags(None));
        }
        accesses
    }

    /// Up to emr-8.0.0, EMR reaches a private subnet through an interface that it puts there.
    fn for_private_subnet(&self) -> Vec<Access<'a>> {
        const CREATE: &str = "ec2:CreateNetworkInterface";
        let network = &self.launch.network;
        if !network.is_private || self.launch.software.version >= Version(8, 0, 0) {
            return Vec::new();
        }
        vec![
            self.making(CREATE, "network-interface")
                .with_request_tags(None),
            self.on_subnet(CREATE),
            self.on_group(CREATE, network.security_groups.own_service_access_id()),
        ]
    }

    /// Returns what an allocation strategy and a placement group need.
    fn for_placement(&self, nodes: &NodeSets) -> Vec<Access<'a>> {
        let mut accesses = Vec::new();
        let has_strategy = nodes.iter().any(|set| match set.kind() {
            SetKind::Fleet(fleet) => fleet.launch.strategies.is_any_given(),
            SetKind::Group(_) => false,
        });
        if has_strategy {
            accesses.push(self.making("ec2:CreateLaunchTemplate", "launch-template"));
            let fleet = self.making("ec2:CreateFleet", "fleet");
            accesses.push(fleet.with_request_tags(None));
        }
        if !self.launch.reported.placement_groups.is_empty() {
            let group = self.making("ec2:CreatePlacementGroup", "placement-group");
            accesses.push(group.with_request_tags(None));
        }
        accesses
    }

    /// Returns a resource in EC2, whose id may not be known.
    fn resource(&self, kind: &str, id: Option<&str>) -> Resource {
        let scope = self.context.scope;
        let (partition, region, account) = (scope.partition(), &scope.region, scope.account);
        let start = format!("arn:{partition}:ec2:{region}:{account}:{kind}/");
        match id {
            Some(id) => Resource::Exact(start + id),
            None => Resource::StartingWith(start),
        }
    }

    fn making(&self, action: &'a str, kind: &str) -> Access<'a> {
        Access::new(action, self.resource(kind, None)).with_request_tags(Some(self.cluster_tags))
    }

    fn volume(&self, size: Option<i32>, volume_type: Option<&str>) -> Access<'a> {
        self.making(RUN_INSTANCES, "volume")
            .with_key("ec2:VolumeSize", KeyValue::if_known(size))
            .with_key("ec2:VolumeType", KeyValue::if_known(volume_type))
    }

    fn on_subnet(&self, action: &'a str) -> Access<'a> {
        let id = self.launch.network.subnet.as_deref();
        let tags = id.and_then(|id| self.context.surroundings().subnet(id)?.tags.as_ref());
        Access::new(action, self.resource("subnet", id)).with_resource_tags(tags)
    }

    /// `None` stands for a group that EMR has made.
    fn on_group(&self, action: &'a str, id: Option<&str>) -> Access<'a> {
        let surroundings = self.context.surroundings();
        let tags = id.and_then(|id| surroundings.security_group(id)?.tags.as_ref());
        Access::new(action, self.resource("security-group", id)).with_resource_tags(tags)
    }

    fn passing(&self, role: &str, service: &str) -> Access<'a> {
        let scope = self.context.scope;
        let arn = self.context.surroundings().role_arn(role, scope);
        Access::pass_role(arn, Some(service), scope)
    }
}
