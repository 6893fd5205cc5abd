//! Reading the catalogue.

use super::{
    Answer, Call,
    page::{LARGE_PAGE_SIZE, page_size},
};
use crate::{
    catalogue::{InstanceType, Release},
    rules,
    wire::*,
};

pub(super) fn list(
    call: &mut Call,
    input: ListReleaseLabelsInput,
) -> Answer<ListReleaseLabelsOutput> {
    let pager = call.pager("", &input.next_token, page_size(input.max_results))?;
    let filters = input.filters.unwrap_or_default();
    let releases = Release::listed_in(call.region_name())
        .into_iter()
        .enumerate();
    let page = pager.ascending(releases.filter(|(_, release)| passes_filters(release, &filters)));
    let labels = page.items.iter().map(|release| release.label.to_owned());
    Ok(ListReleaseLabelsOutput {
        release_labels: Some(labels.collect()),
        next_token: page.marker,
    })
}

/// The filter by application is a name, or `name@version`.
fn passes_filters(release: &Release, filters: &ReleaseLabelFilter) -> bool {
    if !release
        .label
        .starts_with(filters.prefix.as_deref().unwrap_or_default())
    {
        return false;
    }
    let Some(wanted) = non_empty(&filters.application) else {
        return true;
    };
    let (name, version) = wanted.split_once('@').unwrap_or((wanted, ""));
    release.applications.iter().any(|application| {
        application.name.eq_ignore_ascii_case(name)
            && (version.is_empty() || application.version == version)
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeReleaseLabelInput,
) -> Answer<DescribeReleaseLabelOutput> {
    let label = input.release_label.as_deref().unwrap_or_default();
    let Some(release) = Release::find(label, call.region_name()) else {
        return Err(rules::DESCRIBED_RELEASE_UNKNOWN.refuse());
    };
    let pager = call.pager(label, &input.next_token, page_size(input.max_results))?;
    let page = pager.ascending(release.applications.iter().enumerate());
    let applications = page.items.iter().map(|application| SimplifiedApplication {
        name: Some(application.name.into()),
        version: Some(application.version.into()),
    });
    let os_release = release.os_release().map(|label| OSRelease {
        label: Some(label.into()),
    });
    Ok(DescribeReleaseLabelOutput {
        release_label: input.release_label,
        applications: Some(applications.collect()),
        next_token: page.marker,
        available_os_releases: Some(os_release.into_iter().collect()),
    })
}

pub(super) fn list_instance_types(
    call: &mut Call,
    input: ListSupportedInstanceTypesInput,
) -> Answer<ListSupportedInstanceTypesOutput> {
    let label = &input.release_label;
    let Some(release) = Release::find(label, call.region_name()) else {
        return Err(rules::LISTED_RELEASE_UNKNOWN.refuse_with([label]));
    };
    let pager = call.pager(label, &input.marker, LARGE_PAGE_SIZE)?;
    let page = pager.ascending(release.instance_types().enumerate());
    Ok(ListSupportedInstanceTypesOutput {
        supported_instance_types: Some(page.items.into_iter().map(view).collect()),
        marker: page.marker,
    })
}

fn view(instance_type: &InstanceType) -> SupportedInstanceType {
    SupportedInstanceType {
        kind: Some(instance_type.name.into()),
        memory_gb: Some(instance_type.memory_gb),
        storage_gb: Some(instance_type.storage_gb),
        vcpu: Some(instance_type.vcpu as i32),
        is64_bits_only: Some(instance_type.only_64_bits),
        instance_family_id: Some(instance_type.family.into()),
        ebs_optimized_available: Some(instance_type.ebs_optimizable),
        ebs_optimized_by_default: Some(instance_type.ebs_optimized),
        number_of_disks: Some(instance_type.disks),
        ebs_storage_only: Some(instance_type.ebs_only),
        architecture: Some(instance_type.architecture.into()),
    }
}
