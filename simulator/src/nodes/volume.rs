//! The EBS volumes of a node: those asked for, or EMR's defaults.

use crate::{
    catalogue::{InstanceType, Version},
    rules::*,
    wire::{EbsConfiguration, VolumeSpecification, items},
};

/// One entry for each volume.
pub(super) fn resolve(
    given: Option<&EbsConfiguration>,
    kind: &InstanceType,
    version: Version,
) -> Result<Vec<VolumeSpecification>, Refusal> {
    let optimized = given.is_some_and(|ebs| ebs.ebs_optimized == Some(true));
    if optimized && !kind.ebs_optimizable && !kind.ebs_optimized {
        return Err(EBS_OPTIMIZATION_UNSUPPORTED.refuse_with([&kind.name]));
    }
    let mut volumes = Vec::new();
    for config in given.map_or(&[][..], |ebs| items(&ebs.ebs_block_device_configs)) {
        check(&config.volume_specification)?;
        let count = usize::try_from(config.volumes_per_instance.unwrap_or(1)).unwrap_or(usize::MAX);
        VOLUMES_TOO_MANY.refuse_if(count > 25 - volumes.len())?;
        volumes.extend(std::iter::repeat_n(
            config.volume_specification.clone(),
            count,
        ));
    }
    Ok(if volumes.is_empty() && kind.ebs_only {
        defaults(kind, version)
    } else {
        volumes
    })
}

fn check(volume: &VolumeSpecification) -> Result<(), Refusal> {
    let kind = volume.volume_type.to_lowercase();
    let kind = kind.as_str();
    VOLUME_TYPE_UNKNOWN
        .refuse_if(!["gp2", "gp3", "io1", "io2", "st1", "sc1", "standard"].contains(&kind))?;
    VOLUME_SIZE.refuse_if(volume.size_in_gb < 1)?;
    match volume.iops {
        Some(_) if !["gp3", "io1", "io2"].contains(&kind) => {
            return Err(VOLUME_IOPS_UNSUPPORTED.refuse_with([&kind]));
        }
        Some(iops) => VOLUME_IOPS_TOO_LOW.refuse_if(iops < 100)?,
        None => {
            if kind.starts_with("io") {
                Err(VOLUME_IOPS_MISSING.refuse_with([&kind]))
            } else {
                Ok(())
            }?
        }
    }
    VOLUME_THROUGHPUT.refuse_if(
        volume
            .throughput
            .is_some_and(|rate| kind != "gp3" || !(125..=1000).contains(&rate)),
    )
}

/// One volume of 32 GiB before 5.22.0. From then on, 64 GiB for each `xlarge`, in at most four
/// volumes.
fn defaults(kind: &InstanceType, version: Version) -> Vec<VolumeSpecification> {
    let total = if version < Version(5, 22, 0) {
        32
    } else {
        (kind.normalization_factor() as i32 * 8).max(32)
    };
    let count = (total / 32).min(4);
    let volume = VolumeSpecification {
        volume_type: "gp2".into(),
        size_in_gb: total / count,
        iops: None,
        throughput: None,
    };
    vec![volume; count as usize]
}

pub(super) fn device(index: usize) -> String {
    format!("/dev/sd{}", char::from(b'b' + index as u8))
}
