//! The steps of a request.

use std::collections::BTreeMap;

use crate::{
    api::ApiResult,
    catalogue::{Software, Version},
    cluster::steps::{MAX_ACTIVE_STEPS, StepDefinition},
    rules,
    wire::{self, items},
    world::{Command, World},
};

/// The most characters in all the strings of one step.
const MAX_STEP_CHARACTERS: usize = 10_240;

/// The most steps that can run at once.
pub(crate) const MAX_CONCURRENCY: u16 = 256;

/// EMR words its refusal of a level above this differently, since no execution mode allows it.
pub(crate) const MAX_DISTRIBUTED_CONCURRENCY: u16 = 6400;

/// Checks steps that are to join `already_active` others.
pub(crate) fn check(
    steps: &[wire::StepConfig],
    already_active: usize,
    world: &World,
) -> ApiResult<()> {
    for step in steps {
        world.refuse_if(
            &rules::STEP_TOO_LONG,
            count_characters(&step.hadoop_jar_step) > MAX_STEP_CHARACTERS,
        )?;
    }
    world.refuse_if(
        &rules::STEPS_TOO_MANY,
        already_active + steps.len() > MAX_ACTIVE_STEPS,
    )
}

pub(crate) fn check_concurrency_release(
    level: u16,
    software: &Software,
    world: &World,
) -> ApiResult<()> {
    if level > 1 && software.version < Version(5, 28, 0) {
        let setting = "A StepConcurrencyLevel above 1";
        world.enforce(&rules::SETTING_NEEDS_RELEASE, [&setting, &software.label()])?;
    }
    Ok(())
}

fn count_characters(jar_step: &wire::HadoopJarStepConfig) -> usize {
    let mut strings = vec![&jar_step.jar];
    strings.extend(&jar_step.main_class);
    strings.extend(items(&jar_step.args));
    for property in items(&jar_step.properties) {
        strings.extend(&property.key);
        strings.extend(&property.value);
    }
    strings.iter().map(|text| text.chars().count()).sum()
}

pub(crate) fn definition(config: wire::StepConfig, execution_role: Option<&str>) -> StepDefinition {
    let jar_step = config.hadoop_jar_step;
    let mut properties = BTreeMap::new();
    for property in jar_step.properties.unwrap_or_default() {
        if let Some(key) = property.key {
            properties.insert(key, property.value.unwrap_or_default());
        }
    }
    let logs = config
        .step_monitoring_configuration
        .and_then(|monitoring| monitoring.s3_monitoring_configuration)
        .unwrap_or_default();
    StepDefinition {
        command: Command {
            name: config.name,
            program: jar_step.jar,
            args: jar_step.args.unwrap_or_default(),
        },
        main_class: jar_step.main_class,
        properties,
        action_on_failure: config.action_on_failure,
        execution_role: execution_role.map(str::to_owned),
        log_uri: logs.log_uri,
        log_encryption_key: logs.encryption_key_arn,
    }
}
