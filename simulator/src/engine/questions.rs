//! Works out what the core would like to know from the companion about a request.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    protocol::message::Request,
    wire::{
        Operation,
        untyped::{list, texts},
    },
    world::{
        Command, World, bucket_in,
        facts::{Question, Subject},
        s3_path,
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
const TOP_MEMBERS: [(&str, Subject); 6] = [
    ("SubnetIds", Subject::Subnet),
    ("WorkspaceSecurityGroupId", Subject::SecurityGroup),
    ("EngineSecurityGroupId", Subject::SecurityGroup),
    ("JobFlowRole", Subject::InstanceProfile),
    ("ServiceRole", Subject::Role),
    ("AutoScalingRole", Subject::Role),
];

/// No request that EMR accepts names more things than this.
const MAX_QUESTIONS: usize = 1000;

/// Returns the questions for a request. It has not been checked yet, and may be anything.
pub(crate) fn for_request(request: &Request, world: &World) -> Vec<Question> {
    if request.operation.is_none_or(Operation::is_read) {
        return Vec::new();
    }
    let body: Value = serde_json::from_slice(request.body).unwrap_or_default();
    let mut questions = BTreeSet::new();
    let mut ask = |subject: Subject, value: &Value| {
        let decides_existence = world.exists.from_companion && !subject.is_listed_in(world);
        if subject.has_details() || decides_existence {
            questions.extend(texts(value).map(|name| Question::new(subject, name, world)));
        }
    };
    for (member, subject) in TOP_MEMBERS {
        ask(subject, &body[member]);
    }
    for (member, subject) in EC2_MEMBERS {
        ask(subject, &body["Instances"][member]);
    }

    for action in list(&body["BootstrapActions"]) {
        let paths = texts(&action["ScriptBootstrapAction"]["Path"]);
        questions.extend(paths.filter_map(|url| for_object(url, world)));
    }
    for step in list(&body["Steps"]) {
        let jar_step = &step["HadoopJarStep"];
        let command = Command {
            name: String::new(),
            program: jar_step["Jar"].as_str().unwrap_or_default().to_owned(),
            args: texts(&jar_step["Args"]).map(str::to_owned).collect(),
        };
        questions.extend(
            command
                .needed_objects()
                .filter_map(|url| for_object(url, world)),
        );
    }
    questions.into_iter().take(MAX_QUESTIONS).collect()
}

/// Returns the question for a URL, unless it is not in S3, it is in one of EMR's own buckets, or
/// the world lists the objects that exist.
pub(crate) fn for_object(url: &str, world: &World) -> Option<Question> {
    let bucket = bucket_in(s3_path(url)?);
    let is_emrs_own = bucket == "elasticmapreduce" || bucket.ends_with(".elasticmapreduce");
    let is_known = is_emrs_own || Subject::S3Object.is_listed_in(world);
    (!is_known).then(|| Question::new(Subject::S3Object, url, world))
}
