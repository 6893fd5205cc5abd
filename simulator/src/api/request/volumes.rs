//! The EBS volumes of a node: those that a request asks for, or EMR's defaults.

use crate::{
    api::ApiResult,
    catalogue::{InstanceType, NamedType, Version},
    rules,
    wire::{EbsConfiguration, VolumeSpecification, items},
    world::World,
};

const VOLUME_TYPES: [&str; 7] = ["gp2", "gp3", "io1", "io2", "st1", "sc1", "standard"];
const MAX_VOLUMES: usize = 25;
const MIN_IOPS: i32 = 100;
const THROUGHPUT_RANGE: std::ops::RangeInclusive<i32> = 125..=1000;

/// Returns one entry for each volume.
pub(super) fn resolve(
    ebs: Option<&EbsConfiguration>,
    instance_type: &NamedType,
    version: Version,
    world: &World,
) -> ApiResult<Vec<VolumeSpecification>> {
    let volumes = match ebs {
        Some(ebs) => requested_volumes(ebs, instance_type, world)?,
        None => Vec::new(),
    };
    if volumes.is_empty() && instance_type.ebs_only {
        return Ok(default_volumes(instance_type, version));
    }
    Ok(volumes)
}

fn requested_volumes(
    ebs: &EbsConfiguration,
    instance_type: &NamedType,
    world: &World,
) -> ApiResult<Vec<VolumeSpecification>> {
    let can_be_optimized = instance_type.ebs_optimizable || instance_type.ebs_optimized;
    if ebs.ebs_optimized == Some(true) && !can_be_optimized {
        world.enforce(
            &rules::EBS_OPTIMIZATION_UNSUPPORTED,
            [&instance_type.name()],
        )?;
    }
    let mut volumes = Vec::new();
    for config in items(&ebs.ebs_block_device_configs) {
        check_volume(&config.volume_specification, world)?;
        let count = match usize::try_from(config.volumes_per_instance.unwrap_or(1)) {
            Ok(count) if volumes.len() + count <= MAX_VOLUMES => count,
            _ => return Err(rules::VOLUMES_TOO_MANY.refusal()),
        };
        volumes.extend(std::iter::repeat_n(
            config.volume_specification.clone(),
            count,
        ));
    }
    Ok(volumes)
}

fn check_volume(volume: &VolumeSpecification, world: &World) -> ApiResult<()> {
    let volume_type = &*volume.volume_type.to_lowercase();
    world.refuse_if(
        &rules::VOLUME_TYPE_UNKNOWN,
        !VOLUME_TYPES.contains(&volume_type),
    )?;
    world.refuse_if(&rules::VOLUME_SIZE, volume.size_in_gb < 1)?;
    match (volume_type, volume.iops) {
        ("gp3" | "io1" | "io2", Some(iops)) => {
            world.refuse_if(&rules::VOLUME_IOPS_TOO_LOW, iops < MIN_IOPS)?
        }
        (_, Some(_)) => world.enforce(&rules::VOLUME_IOPS_UNSUPPORTED, [&volume_type])?,
        ("io1" | "io2", None) => world.enforce(&rules::VOLUME_IOPS_MISSING, [&volume_type])?,
        (_, None) => {}
    }
    if let Some(throughput) = volume.throughput {
        let is_allowed = volume_type == "gp3" && THROUGHPUT_RANGE.contains(&throughput);
        world.refuse_if(&rules::VOLUME_THROUGHPUT, !is_allowed)?;
    }
    Ok(())
}

/// Before 5.22.0 a node gets one volume of 32 GiB. From then on it gets 64 GiB for each `xlarge`
/// of its size, in at most four volumes of at least 32 GiB.
fn default_volumes(instance_type: &InstanceType, version: Version) -> Vec<VolumeSpecification> {
    const SMALLEST_GIB: i32 = 32;
    const GIB_PER_XLARGE: i32 = 64;
    const FACTOR_OF_XLARGE: i32 = 8;
    const MOST_VOLUMES: i32 = 4;

    let total_gib = if version < Version(5, 22, 0) {
        SMALLEST_GIB
    } else {
        let factor = instance_type.normalization_factor() as i32;
        (GIB_PER_XLARGE * factor / FACTOR_OF_XLARGE).max(SMALLEST_GIB)
    };
    let count = (total_gib / SMALLEST_GIB).min(MOST_VOLUMES);
    let volume = VolumeSpecification {
        volume_type: "gp2".into(),
        size_in_gb: total_gib / count,
        iops: None,
        throughput: None,
    };
    vec![volume; count as usize]
}
