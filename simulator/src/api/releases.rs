//! Reading the catalogue.

use super::{Answer, Call, page::*};
use crate::{
    catalogue::{InstanceType, Release},
    rules::*,
    wire::*,
};

pub(super) fn list(
    call: &mut Call,
    input: ListReleaseLabelsInput,
) -> Answer<ListReleaseLabelsOutput> {
    let pager = call.pager(
        "",
        input.next_token.as_deref(),
        page_size(input.max_results),
    )?;
    let filters = input.filters.unwrap_or_default();
    let application = non_empty(&filters.application)
        .map(|filter| filter.split_once('@').unwrap_or((filter, "")));
    let wanted = |(_, release): &(usize, &Release)| {
        let has = |(name, version): (&str, &str)| {
            release.applications.iter().any(|it| {
                it.name.eq_ignore_ascii_case(name) && (version.is_empty() || it.version == version)
            })
        };
        release
            .label
            .starts_with(filters.prefix.as_deref().unwrap_or_default())
            && application.is_none_or(has)
    };
    let Page {
        items: page,
        marker: next_token,
    } = pager.ascending(
        Release::listed_in(&call.region.scope.region)
            .into_iter()
            .enumerate()
            .filter(wanted),
    );
    Ok(ListReleaseLabelsOutput {
        release_labels: Some(page.iter().map(|it| it.label.to_owned()).collect()),
        next_token,
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeReleaseLabelInput,
) -> Answer<DescribeReleaseLabelOutput> {
    let release = Release::find(
        input.release_label.as_deref().unwrap_or_default(),
        &call.region.scope.region,
    );
    let release = release.ok_or_else(|| DESCRIBED_RELEASE_UNKNOWN.refuse())?;
    let pager = call.pager(
        release.label,
        input.next_token.as_deref(),
        page_size(input.max_results),
    )?;
    let Page {
        items: page,
        marker: next_token,
    } = pager.ascending(release.applications.iter().enumerate());
    let application =
        |&crate::catalogue::ReleaseApplication { name, version }| SimplifiedApplication {
            name: Some(name.into()),
            version: Some(version.into()),
        };
    Ok(DescribeReleaseLabelOutput {
        release_label: input.release_label,
        applications: Some(page.into_iter().map(application).collect()),
        next_token,
        available_os_releases: Some(
            release
                .os_release()
                .iter()
                .map(|&label| OSRelease {
                    label: Some(label.into()),
                })
                .collect(),
        ),
    })
}

pub(super) fn list_instance_types(
    call: &mut Call,
    input: ListSupportedInstanceTypesInput,
) -> Answer<ListSupportedInstanceTypesOutput> {
    let label = &input.release_label;
    let release = Release::find(label, &call.region.scope.region)
        .ok_or_else(|| LISTED_RELEASE_UNKNOWN.refuse_with([label]))?;
    let Page {
        items: page,
        marker,
    } = call
        .pager(label, input.marker.as_deref(), LARGE_PAGE_SIZE)?
        .ascending(release.instance_types().enumerate());
    Ok(ListSupportedInstanceTypesOutput {
        supported_instance_types: Some(page.into_iter().map(view).collect()),
        marker,
    })
}

fn view(it: &InstanceType) -> SupportedInstanceType {
    SupportedInstanceType {
        kind: Some(it.name.into()),
        memory_gb: Some(it.memory_gb),
        storage_gb: Some(it.storage_gb),
        vcpu: Some(it.vcpu as i32),
        is64_bits_only: Some(it.only_64_bits),
        instance_family_id: Some(it.family.into()),
        ebs_optimized_available: Some(it.ebs_optimizable),
        ebs_optimized_by_default: Some(it.ebs_optimized),
        number_of_disks: Some(it.disks),
        ebs_storage_only: Some(it.ebs_only),
        architecture: Some(it.architecture.into()),
    }
}
