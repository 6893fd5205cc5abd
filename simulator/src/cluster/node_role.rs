//! What the nodes ask of their instance profile's role, and a step of its runtime role.

use super::{configuration, context::Context, launch::Launch};
use crate::{
    iam::{Access, Judge, Resource, service_names},
    rules::{self, Failure},
    time::Time,
    world::{Command, Direction, FileUse, bucket_in, facts::Subject, iam_name, is_emrs_bucket},
};

/// A property or an argument with one of these in it may give a step other keys than its role's.
const SIGNS_OF_OTHER_KEYS: [&str; 7] = [
    "CredentialsProvider",
    "credentials.provider",
    "AccessKey",
    "access.key",
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "s3AccessGrants",
];

/// The role with which something on a cluster's nodes acts, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct NodeRole<'a> {
    launch: &'a Launch,
    context: &'a Context<'a>,
    judge: Judge<'a>,
}

impl<'a> NodeRole<'a> {
    /// Returns the role of the cluster's instance profile.
    pub(crate) fn new(launch: &'a Launch, context: &'a Context, now: Time) -> Self {
        let surroundings = context.surroundings();
        let name = surroundings.role_of_profile(&launch.instance_profile);
        Self {
            launch,
            context,
            judge: surroundings.judge(surroundings.role(name), context.scope, now),
        }
    }

    /// Returns the role with which a step acts.
    fn for_step(mut self, runtime_role: Option<&'a str>) -> Self {
        if let Some(role) = runtime_role {
            self.judge.actor = self.context.surroundings().role(role);
        }
        self
    }

    pub(super) fn check_is_in_profile(&self) -> Result<(), Failure> {
        let profile = &self.launch.instance_profile;
        let surroundings = self.context.surroundings();
        if !surroundings.is_profile_empty(profile, &self.launch.service_role) {
            return Ok(());
        }
        let why = format!("no role has been added to {}", iam_name(profile));
        let failure = rules::INSTANCE_PROFILE_EMPTY.failure_with([profile]);
        self.context.world.unless_disabled(failure.because(why))
    }

    pub(super) fn check_trusts_ec2(&self) -> Result<(), Failure> {
        let world = self.context.world;
        let profile = &self.launch.instance_profile;
        let failure = || rules::INSTANCE_PROFILE_WITHOUT_TRUST.failure_with([profile]);
        let is_this_profile = |name: &String| iam_name(name) == iam_name(profile);
        if world.untrusted_profiles.iter().any(is_this_profile) {
            return world.unless_disabled(failure());
        }
        let judge = &self.judge;
        let trusted = judge.check_role_trusts(judge.actor, service_names::EC2, None);
        trusted.or_else(|why| world.unless_disabled(failure().because(why)))
    }

    /// Checks that a step can get its role, and with it the files that it needs.
    pub(super) fn check_step(
        &self,
        command: &Command,
        runtime_role: Option<&'a str>,
    ) -> Result<(), Failure> {
        if let Some(role) = runtime_role {
            self.check_may_assume(role)?;
        }
        let role = self.for_step(runtime_role);
        let denial_of = |file: FileUse| {
            let why = role.check_file(file).err()?;
            let failure = rules::STEP_FILE_DENIED.failure_with([&file.path]);
            Some(failure.because(why))
        };
        // Which of the two roles fetches the step's jar is not known, so either will do.
        let jar = FileUse::of_object(&command.program, Direction::Read);
        let jar = jar.filter(|&jar| self.check_file(jar).is_err());
        let failure = jar.and_then(denial_of).or_else(|| {
            let failure = command.failure_on_files(denial_of)?;
            (!self.may_have_other_keys(command)).then_some(failure)
        });
        failure.map_or(Ok(()), |failure| {
            self.context.world.unless_disabled(failure)
        })
    }

    fn check_may_assume(&self, role: &str) -> Result<(), Failure> {
        let surroundings = self.context.surroundings();
        let assumed = if surroundings.has(Subject::Role, role) {
            let arn = surroundings.role_arn(role, self.context.scope);
            let role = surroundings.role(role);
            self.judge.check_may_assume(role, arn, None)
        } else {
            Err(format!("the role {} does not exist", iam_name(role)))
        };
        assumed.or_else(|why| {
            let failure = rules::RUNTIME_ROLE_INVALID.failure_with([&role]);
            self.context.world.unless_disabled(failure.because(why))
        })
    }

    fn may_have_other_keys(&self, command: &Command) -> bool {
        let configurations = &self.launch.reported.configurations;
        self.launch.maps_roles_for_s3
            || SIGNS_OF_OTHER_KEYS.iter().any(|sign| {
                configuration::mentions(configurations, sign)
                    || command.args.iter().any(|arg| arg.contains(sign))
            })
    }

    /// Checks that logs can be written at a URL, or under it.
    pub(crate) fn check_logs(&self, url: &str) -> Result<(), Failure> {
        let Some(logs) = FileUse::of_prefix(url, Direction::Write) else {
            return Ok(());
        };
        self.check_file(logs).or_else(|why| {
            let failure = rules::LOGS_DENIED.failure().because(why);
            self.context.world.unless_disabled(failure)
        })
    }

    /// Does the same for a step. Which of its two roles writes its logs is not known.
    pub(crate) fn check_step_logs(
        &self,
        url: &str,
        runtime_role: Option<&'a str>,
    ) -> Result<(), Failure> {
        let by_runtime_role = self.for_step(runtime_role).check_logs(url);
        by_runtime_role.or_else(|_| self.check_logs(url))
    }

    /// The error says why the file may not be used.
    pub(super) fn check_file(&self, file: FileUse) -> Result<(), String> {
        let bucket = bucket_in(file.path);
        let bucket_policy = self.context.surroundings().bucket_policy(bucket);
        if is_emrs_bucket(bucket) || (self.judge.allows_everything() && bucket_policy.is_none()) {
            return Ok(());
        }
        let partition = self.context.scope.partition();
        let slash = if file.path == bucket { "/" } else { "" };
        let arn = format!("arn:{partition}:s3:::{}{slash}", file.path);
        let resource = if file.is_prefix {
            Resource::StartingWith(arn)
        } else {
            Resource::Exact(arn)
        };
        let action = match file.direction {
            Direction::Read => "s3:GetObject",
            Direction::Write => "s3:PutObject",
        };
        let access = Access::new(action, resource);
        let checked = self.judge.check_on_resource(&access, bucket_policy);
        checked.map_err(|denial| denial.why())
    }
}
