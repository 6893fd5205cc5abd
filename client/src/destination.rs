//! The account and region that the reconciler's calls go to.

use serde::Serialize;

use crate::{error::Error, spec::Spec};

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Destination {
    /// EMR has no call that names the account, so it is known only if the caller has given it.
    pub(crate) account: Option<String>,
    pub(crate) region: Option<String>,
}

impl Destination {
    /// Refuses a spec that pins another account or region, or one that cannot be confirmed.
    pub(crate) fn admit(&self, spec: &Spec) -> Result<(), Error> {
        check_pin("account", &spec.account, &self.account)?;
        check_pin("region", &spec.region, &self.region)
    }
}

fn check_pin(
    field: &'static str,
    pinned: &Option<String>,
    actual: &Option<String>,
) -> Result<(), Error> {
    match pinned {
        Some(pinned) if actual.as_ref() != Some(pinned) => Err(Error::WrongDestination {
            field,
            pinned: pinned.clone(),
            actual: actual.clone(),
        }),
        _ => Ok(()),
    }
}
