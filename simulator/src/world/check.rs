//! Checks that the parts of a world share.

use std::collections::BTreeMap;

use emr_sim_document::{Mistake, Path, require, unknown};

use crate::{
    catalogue::{self, InstanceType},
    id::looks_like_id,
    limits::MAX_MESSAGE_BYTES,
};

const MAX_PRICE_DOLLARS: f64 = 1e6;
/// Each of these is made again for every account or region.
const MAX_NAMES_TO_MAKE: usize = 100;

/// Checks each item of the list at `key`, and puts the item's path in front of a mistake's.
pub(super) fn check_each<T, Parsed>(
    key: &str,
    items: &[T],
    check: impl Fn(&T) -> Result<Parsed, Mistake>,
) -> Result<(), Mistake> {
    for (index, item) in items.iter().enumerate() {
        check(item).map_err(|mistake| mistake.under(Path::from(key).join(index)))?;
    }
    Ok(())
}

/// Does the same for each entry of the map at `key`.
pub(super) fn check_each_named<T>(
    key: &str,
    entries: &BTreeMap<String, T>,
    check: impl Fn(&str, &T) -> Result<(), Mistake>,
) -> Result<(), Mistake> {
    for (name, entry) in entries {
        check(name, entry).map_err(|mistake| mistake.under(Path::from(key).join(name)))?;
    }
    Ok(())
}

/// Checks the id of something in EC2. `kind` is what such an id starts with.
pub(super) fn check_id(kind: &str, id: &str, path: Path) -> Result<(), Mistake> {
    let prefix = format!("{kind}-");
    let advice = format!("this id must be `{prefix}` and then digits");
    require(looks_like_id(&prefix, id), path, &advice)
}

/// Checks the length of a list of things that are to be made.
pub(super) fn check_count(key: &str, names: &[String]) -> Result<(), Mistake> {
    let advice = format!("`{key}` has more than the limit of {MAX_NAMES_TO_MAKE} names");
    require(names.len() <= MAX_NAMES_TO_MAKE, key, &advice)
}

/// Capitals and underscores are let through, since buckets from before 2018 may have them.
pub(super) fn check_bucket_name(name: &str) -> Result<(), Mistake> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    let is_name = (3..=63).contains(&name.len()) && name.bytes().all(is_allowed);
    let advice = "a bucket's name is 3 to 63 letters, digits, dots and hyphens, with no `s3://`";
    require(is_name, Path::default(), advice)
}

pub(super) fn check_instance_type(name: &str, path: Path) -> Result<(), Mistake> {
    if InstanceType::named(name).is_none() {
        let message = unknown("instance type", name, InstanceType::names());
        return Err(Mistake::new(path, message));
    }
    Ok(())
}

pub(super) fn check_zone_name(name: &str, path: Path) -> Result<(), Mistake> {
    let region = catalogue::region_of_zone(name);
    let advice = format!("`{name}` is not the name of a zone, such as `us-west-2d`");
    require(region != name, path.clone(), &advice)?;
    if !catalogue::has_zone(region, name) {
        let zones = catalogue::zone_names(region);
        let message = unknown("zone", name, zones.iter().map(String::as_str));
        return Err(Mistake::new(path, message));
    }
    Ok(())
}

pub(super) fn check_length(key: &str, text: Option<&str>) -> Result<(), Mistake> {
    let fits = text.is_none_or(|text| text.len() <= MAX_MESSAGE_BYTES);
    let advice = format!("`{key}` is longer than the limit of 16 KiB");
    require(fits, key, &advice)
}

pub(super) fn check_price(dollars: f64, path: Path) -> Result<(), Mistake> {
    let advice = "a price is in dollars an hour, from 0 to 1,000,000";
    require((0.0..=MAX_PRICE_DOLLARS).contains(&dollars), path, advice)
}

/// Returns the mistake of something that would pass one of the simulator's own limits.
pub(crate) fn past_limit(limit: &str) -> Mistake {
    Mistake::new(Path::default(), format!("emr-sim takes at most {limit}"))
}
