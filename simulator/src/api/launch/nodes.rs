//! The nodes of a launch, in any of the three forms, and what must hold of them together.

use super::Answer;
use crate::{
    catalogue::Version,
    nodes::{
        Draft, Role, noun,
        request::{Context, fleet_role},
    },
    rules::*,
    wire::*,
};

pub(super) fn masters(drafts: &[Draft]) -> u32 {
    drafts
        .iter()
        .filter(|draft| draft.role == Role::Master)
        .map(|draft| draft.target.total())
        .sum()
}

/// Never empty: there is always a master.
pub(super) fn drafts(
    instances: &mut JobFlowInstancesConfig,
    placement: &[PlacementGroupConfig],
    context: &Context,
) -> Answer<Vec<Draft>> {
    let (mut groups, fleets) = (
        instances.instance_groups.take().unwrap_or_default(),
        instances.instance_fleets.take().unwrap_or_default(),
    );
    let by_count = non_empty(&instances.master_instance_type).is_some()
        || non_empty(&instances.slave_instance_type).is_some()
        || instances.instance_count.is_some_and(|count| count != 0);
    CAPACITY_FORMS_MIXED.refuse_if(
        [!groups.is_empty(), !fleets.is_empty(), by_count]
            .into_iter()
            .filter(|&used| used)
            .count()
            != 1,
    )?;
    if by_count {
        groups = groups_by_count(instances);
    }

    let version = context.software.version;
    let drafts: Vec<Draft> = if fleets.is_empty() {
        check_roles(
            &groups
                .iter()
                .map(|group| group.instance_role)
                .collect::<Vec<_>>(),
            false,
        )?;
        GROUP_EMPTY_AT_LAUNCH.refuse_if(groups.iter().any(|group| group.instance_count < 1))?;
        groups
            .into_iter()
            .map(|group| context.group(group))
            .collect::<Answer<_>>()?
    } else {
        let too_old = version < Version(4, 8, 0) || matches!(version, Version(5, 0, _));
        if too_old {
            return Err(FLEETS_NEED_RELEASE.refuse_with([&context.software.label()]));
        }
        check_roles(
            &fleets
                .iter()
                .map(|fleet| fleet_role(fleet.instance_fleet_type))
                .collect::<Vec<_>>(),
            true,
        )?;
        fleets
            .into_iter()
            .map(|fleet| context.fleet(fleet))
            .collect::<Answer<_>>()?
    };

    let masters = masters(&drafts);
    THREE_MASTERS_NEED_RELEASE.refuse_if(masters > 1 && version < Version(5, 23, 0))?;
    THREE_MASTERS_WITHOUT_CORE.refuse_if(masters == 3 && drafts.len() == 1)?;
    check_placement(placement, masters)?;
    Ok(drafts)
}

/// InstanceCount includes the master.
fn groups_by_count(instances: &JobFlowInstancesConfig) -> Vec<InstanceGroupConfig> {
    let group =
        |name: &str, instance_role, kind: &Option<String>, instance_count| InstanceGroupConfig {
            name: Some(name.to_owned()),
            instance_role,
            instance_type: kind.clone().unwrap_or("null".into()),
            instance_count,
            ..Default::default()
        };
    let count = instances.instance_count.unwrap_or(1);
    let core = (count > 1).then(|| {
        group(
            "slave",
            Role::Core,
            &instances.slave_instance_type,
            count - 1,
        )
    });
    [group(
        "master",
        Role::Master,
        &instances.master_instance_type,
        count.min(1),
    )]
    .into_iter()
    .chain(core)
    .collect()
}

fn check_roles(roles: &[Role], fleets: bool) -> Answer<()> {
    let count = |role| roles.iter().filter(|&&it| it == role).count();
    let (masters, cores, tasks) = (count(Role::Master), count(Role::Core), count(Role::Task));
    (if fleets {
        &MASTER_FLEET_MISSING
    } else {
        &MASTER_GROUP_MISSING
    })
    .refuse_if(masters == 0)?;
    MASTER_GROUP_REPEATED.refuse_if(!fleets && masters > 1)?;
    for &role in Role::ALL {
        if count(role) > 1 && (fleets || role == Role::Core) {
            return Err(NODE_SET_REPEATED.refuse_with([&role.name(), &noun(fleets)]));
        }
    }
    (if fleets {
        &TASK_FLEET_WITHOUT_CORE
    } else {
        &TASK_GROUP_WITHOUT_CORE
    })
    .refuse_if(tasks > 0 && cores == 0)?;
    TASK_GROUPS_TOO_MANY.refuse_if(tasks > 48)
}

fn check_placement(configs: &[PlacementGroupConfig], masters: u32) -> Answer<()> {
    use PlacementGroupStrategy::{Cluster, Partition};
    PLACEMENT_ROLE.refuse_if(configs.iter().any(|it| it.instance_role != Role::Master))?;
    PLACEMENT_REPEATED.refuse_if(configs.len() > 1)?;
    PLACEMENT_STRATEGY.refuse_if(
        configs
            .iter()
            .any(|it| matches!(it.placement_strategy, Some(Cluster | Partition))),
    )?;
    PLACEMENT_NEEDS_THREE_MASTERS.refuse_if(!configs.is_empty() && masters != 3)
}
