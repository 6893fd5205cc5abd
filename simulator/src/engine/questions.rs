//! Gathers what the core would like to know from the companion about a request or a cluster.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    cluster::Cluster,
    protocol::Principal,
    wire::untyped::{list, texts},
    world::{
        Command, World, bucket_in, buckets_in,
        facts::{Question, Subject},
        is_emrs_bucket, s3_path,
    },
};

/// The members of RunJobFlow's `Instances` that name things in EC2.
const EC2_MEMBERS: [(&str, Subject); 8] = [
    ("Ec2SubnetId", Subject::Subnet),
    ("Ec2SubnetIds", Subject::Subnet),
    ("Ec2KeyName", Subject::KeyPair),
    ("EmrManagedMasterSecurityGroup", Subject::SecurityGroup),
    ("EmrManagedSlaveSecurityGroup", Subject::SecurityGroup),
    ("ServiceAccessSecurityGroup", Subject::SecurityGroup),
    ("AdditionalMasterSecurityGroups", Subject::SecurityGroup),
    ("AdditionalSlaveSecurityGroups", Subject::SecurityGroup),
];

/// The members of any request that name things in IAM or EC2.
const TOP_MEMBERS: [(&str, Subject); 9] = [
    ("SubnetIds", Subject::Subnet),
    ("WorkspaceSecurityGroupId", Subject::SecurityGroup),
    ("EngineSecurityGroupId", Subject::SecurityGroup),
    ("JobFlowRole", Subject::InstanceProfile),
    ("ServiceRole", Subject::Role),
    ("AutoScalingRole", Subject::Role),
    ("UserRole", Subject::Role),
    ("ExecutionRoleArn", Subject::Role),
    ("StepExecutionRoleArn", Subject::Role),
];

/// No request that EMR accepts names more things than this.
const MAX_QUESTIONS: usize = 1000;

/// The questions so far. None is asked twice, and none that the world has answered.
pub(super) struct Gathered<'a> {
    world: &'a World,
    questions: BTreeSet<Question>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            world,
            questions: BTreeSet::new(),
        }
    }

    pub(super) fn into_questions(self) -> impl Iterator<Item = Question> {
        self.questions.into_iter().take(MAX_QUESTIONS)
    }

    fn add(&mut self, subject: Subject, name: &str) {
        self.questions
            .extend(Question::about(subject, name, self.world));
    }

    pub(super) fn add_caller(&mut self, caller: &Principal) {
        self.questions.extend(about_caller(caller, self.world));
    }

    /// Adds what a request names. It has not been checked yet, and may be anything.
    pub(super) fn add_request(&mut self, body: &Value) {
        for (member, subject) in TOP_MEMBERS {
            texts(&body[member]).for_each(|name| self.add(subject, name));
        }
        for (member, subject) in EC2_MEMBERS {
            texts(&body["Instances"][member]).for_each(|name| self.add(subject, name));
        }
        texts(&body["LogUri"]).for_each(|url| self.add_buckets_in(url));

        for action in list(&body["BootstrapActions"]) {
            for url in texts(&action["ScriptBootstrapAction"]["Path"]) {
                self.questions.extend(about_object(url, self.world));
                self.add_buckets_in(url);
            }
        }
        for step in list(&body["Steps"]) {
            let jar_step = &step["HadoopJarStep"];
            let command = Command {
                name: String::new(),
                program: jar_step["Jar"].as_str().unwrap_or_default().to_owned(),
                args: texts(&jar_step["Args"]).map(str::to_owned).collect(),
            };
            for url in command.needed_objects() {
                self.questions.extend(about_object(&url, self.world));
            }
            self.add_buckets_of(&command);
            let logs = &step["StepMonitoringConfiguration"]["S3MonitoringConfiguration"];
            texts(&logs["LogUri"]).for_each(|url| self.add_buckets_in(url));
        }
    }

    fn add_buckets_of(&mut self, command: &Command) {
        for word in [&command.program].into_iter().chain(&command.args) {
            self.add_buckets_in(word);
        }
    }

    fn add_buckets_in(&mut self, text: &str) {
        for bucket in buckets_in(text).filter(|bucket| !is_emrs_bucket(bucket)) {
            self.add(Subject::Bucket, bucket);
        }
    }

    /// Adds the roles with which a cluster gets more nodes.
    pub(super) fn add_service_roles(&mut self, cluster: &Cluster) {
        let launch = &cluster.launch;
        for role in [&launch.service_role]
            .into_iter()
            .chain(&launch.auto_scaling_role)
        {
            self.add(Subject::Role, role);
        }
    }

    /// Adds the roles with which a cluster runs its steps.
    pub(super) fn add_node_roles(&mut self, cluster: &Cluster) {
        self.add(Subject::InstanceProfile, &cluster.launch.instance_profile);
        for role in cluster
            .steps
            .pending()
            .filter_map(|step| step.runtime_role())
        {
            self.add(Subject::Role, role);
        }
    }

    pub(super) fn add_network(&mut self, cluster: &Cluster) {
        let network = &cluster.launch.network;
        if let Some(id) = &network.subnet {
            self.add(Subject::Subnet, id);
        }
        for id in network.security_groups.own_ids() {
            self.add(Subject::SecurityGroup, id);
        }
    }

    pub(super) fn add_logs(&mut self, cluster: &Cluster) {
        self.add_buckets_in(cluster.launch.log_uri.as_deref().unwrap_or_default());
    }

    /// Adds the buckets that a cluster has yet to use.
    pub(super) fn add_buckets(&mut self, cluster: &Cluster) {
        self.add_logs(cluster);
        let actions = cluster.launch.bootstrap_actions.iter();
        for command in actions.chain(cluster.steps.pending().map(|step| step.command())) {
            self.add_buckets_of(command);
        }
    }
}

/// Returns the question about a caller's policies. A caller that the companion lacks still exists.
pub(super) fn about_caller(caller: &Principal, world: &World) -> Option<Question> {
    let (subject, name) = caller.in_iam()?;
    Question::lenient(subject, name, world)
}

/// Returns the question for a URL, unless it is not in S3, it is in one of EMR's own buckets, or
/// the world lists the objects that exist.
pub(super) fn about_object(url: &str, world: &World) -> Option<Question> {
    if is_emrs_bucket(bucket_in(s3_path(url)?)) {
        return None;
    }
    Question::about(Subject::S3Object, url, world)
}
