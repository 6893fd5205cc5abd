//! Checks that the parts of a world share.

use emr_sim_document::{Mistake, Path, unknown};

use crate::{
    catalogue::{self, InstanceType},
    limits::MAX_MESSAGE_BYTES,
};

const MAX_PRICE_DOLLARS: f64 = 1e6;

pub(super) fn mistake(path: impl Into<Path>, message: impl Into<String>) -> Result<(), Mistake> {
    Err(Mistake::new(path, message))
}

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

pub(super) fn check_instance_type(name: &str, path: Path) -> Result<(), Mistake> {
    if InstanceType::named(name).is_none() {
        return mistake(path, unknown("instance type", name, InstanceType::names()));
    }
    Ok(())
}

pub(super) fn check_zone_name(name: &str, path: Path) -> Result<(), Mistake> {
    let region = catalogue::region_of_zone(name);
    if region == name {
        return mistake(
            path,
            format!("`{name}` is not the name of a zone, such as `us-west-2d`"),
        );
    }
    if !catalogue::has_zone(region, name) {
        let zones = catalogue::zone_names(region);
        return mistake(
            path,
            unknown("zone", name, zones.iter().map(String::as_str)),
        );
    }
    Ok(())
}

pub(super) fn check_length(key: &str, text: Option<&str>) -> Result<(), Mistake> {
    if text.is_some_and(|text| text.len() > MAX_MESSAGE_BYTES) {
        return mistake(key, format!("`{key}` is longer than the limit of 16 KiB"));
    }
    Ok(())
}

pub(super) fn check_price(dollars: f64, path: Path) -> Result<(), Mistake> {
    if !(0.0..=MAX_PRICE_DOLLARS).contains(&dollars) {
        return mistake(path, "a price is in dollars an hour, from 0 to 1,000,000");
    }
    Ok(())
}

/// Returns the mistake of something that would pass one of the simulator's own limits.
pub(crate) fn past_limit(limit: &str) -> Mistake {
    Mistake::new(Path::default(), format!("emr-sim takes at most {limit}"))
}
