//! Reading the catalogue.

use super::{
    ApiResult, Call,
    page::{LARGE_PAGE_SIZE, page_size},
};
use crate::{
    catalogue::{self, NamedType, Release, Software},
    rules,
    wire::*,
};

pub(super) fn list(
    call: &mut Call,
    input: ListReleaseLabelsInput,
) -> ApiResult<ListReleaseLabelsOutput> {
    let filters = input.filters.unwrap_or_default();
    // A token is good only with the filters of the request that gave it.
    let list = format!(
        "{} {}",
        non_empty(&filters.prefix).unwrap_or_default(),
        non_empty(&filters.application).unwrap_or_default()
    );
    let pager = call.pager(&list, &input.next_token, page_size(input.max_results))?;
    let releases = call.world.listed_releases(call.region_name());
    let numbered = releases.into_iter().enumerate();
    let page = pager.ascending(numbered.filter(|(_, release)| passes_filters(release, &filters)));
    let labels = page.items.iter().map(|release| release.label().to_owned());
    Ok(ListReleaseLabelsOutput {
        release_labels: Some(labels.collect()),
        next_token: page.marker,
    })
}

/// The filter by application is a name, or `name@version`.
fn passes_filters(release: &Software, filters: &ReleaseLabelFilter) -> bool {
    let prefix = filters.prefix.as_deref().unwrap_or_default();
    if !release.label().starts_with(prefix) {
        return false;
    }
    let Some(wanted) = non_empty(&filters.application) else {
        return true;
    };
    let (name, version) = wanted.split_once('@').unwrap_or((wanted, ""));
    release.applications().iter().any(|application| {
        application.name.eq_ignore_ascii_case(name)
            && (version.is_empty() || application.version == version)
    })
}

fn find(call: &Call, label: &str) -> Option<&'static Release> {
    call.world.release(label, call.region_name())?.release
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeReleaseLabelInput,
) -> ApiResult<DescribeReleaseLabelOutput> {
    let label = input.release_label.as_deref().unwrap_or_default();
    let Some(release) = find(call, label) else {
        return Err(rules::DESCRIBED_RELEASE_UNKNOWN.refusal());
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
) -> ApiResult<ListSupportedInstanceTypesOutput> {
    let label = &input.release_label;
    let Some(release) = find(call, label) else {
        return Err(rules::LISTED_RELEASE_UNKNOWN.refusal_with([label]));
    };
    let pager = call.pager(label, &input.marker, LARGE_PAGE_SIZE)?;
    let mut types = call.world.supported_types(release);
    types.retain(|instance_type| catalogue::region_offers(call.region_name(), instance_type));
    let page = pager.ascending(types.iter().enumerate());
    Ok(ListSupportedInstanceTypesOutput {
        supported_instance_types: Some(page.items.into_iter().map(view).collect()),
        marker: page.marker,
    })
}

fn view(instance_type: &NamedType) -> SupportedInstanceType {
    SupportedInstanceType {
        kind: Some(instance_type.name().into()),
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
