//! Asks the companion which user or role it has issued a key to.

use std::collections::HashMap;

use emr_sim_simulator::{Principal, Request};
use parking_lot::Mutex;

use super::Driver;
use crate::companion::lookup;

/// Past this many answers, they are all forgotten and asked for again.
const MAX_ANSWERS_KEPT: usize = 10_000;

/// What the companion has said of each key. `None` is a key that it has not issued.
pub(super) type KeyOwners = Mutex<HashMap<String, Option<Principal>>>;

impl Driver {
    /// Asks the companion who signed a request, unless the request itself says so.
    /// An error means that the companion has failed, and has been reported.
    pub(crate) async fn identify(&self, request: &mut Request<'_>) -> Result<(), String> {
        let (None, Some(key), Some(companion)) =
            (&request.principal, request.key, self.companion())
        else {
            return Ok(());
        };
        if !could_be_issued(key) {
            return Ok(());
        }
        if let Some(owner) = self.key_owners.lock().get(key) {
            request.principal = owner.clone();
            return Ok(());
        }
        match lookup::owner_of_key(companion, key, request.region).await {
            Ok(owner) => request.principal = owner,
            Err(error) => self.problems.report(error)?,
        }
        let mut owners = self.key_owners.lock();
        if owners.len() >= MAX_ANSWERS_KEPT {
            owners.clear();
        }
        owners.insert(key.to_owned(), request.principal.clone());
        Ok(())
    }
}

/// Returns whether a key has the form that IAM and STS give theirs.
fn could_be_issued(key: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    (16..=128).contains(&key.len()) && key.bytes().all(is_plain)
}
