//! Gets hold of the companion that `--companion` names: a URL, or a moto server that is started.

use std::{str::FromStr, sync::Arc};

use parking_lot::Mutex;

use super::{client::Companion, moto::Moto};
use crate::BoxFuture;

/// Where companions come from.
#[derive(Clone, Default)]
pub struct CompanionSource {
    /// An emulator that is already running, which is never reset. Without one, moto is started.
    running: Option<Companion>,
    idle_motos: Arc<Mutex<Vec<Moto>>>,
}

impl FromStr for CompanionSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut source = Self::default();
        if text != "moto" {
            source.running = Some(Companion::new(text)?);
        }
        Ok(source)
    }
}

impl CompanionSource {
    /// Returns a companion that is ready for calls. A moto server is empty, and is nobody else's.
    pub fn lease(&self) -> BoxFuture<'_, Result<CompanionLease, String>> {
        Box::pin(async {
            let (companion, moto) = match &self.running {
                Some(companion) => {
                    companion.check_listens().await.map_err(|error| {
                        let url = companion.url();
                        format!(
                            "the companion at {url} cannot be reached ({error}); start it first"
                        )
                    })?;
                    (companion.clone(), None)
                }
                None => {
                    let moto = self.empty_moto().await?;
                    (moto.companion.clone(), Some(moto))
                }
            };
            Ok(CompanionLease {
                companion,
                moto,
                source: self.clone(),
            })
        })
    }

    async fn empty_moto(&self) -> Result<Moto, String> {
        let used = self.idle_motos.lock().pop();
        match used {
            Some(moto) if moto.companion.reset_moto().await => Ok(moto),
            _ => Moto::start(),
        }
    }

    /// Returns the URL of an emulator that was already running.
    pub fn url(&self) -> Option<String> {
        self.running.as_ref().map(Companion::url)
    }

    /// Returns whether runs that use this source at the same time can disturb each other.
    pub fn has_one_for_all(&self) -> bool {
        self.running.is_some()
    }
}

/// The use of one companion. A moto server ends when its source and all its leases have gone.
pub struct CompanionLease {
    pub(crate) companion: Companion,
    moto: Option<Moto>,
    source: CompanionSource,
}

impl CompanionLease {
    /// Returns the companion's URL.
    pub fn url(&self) -> String {
        self.companion.url()
    }

    /// Says how the moto server ended, if it has.
    pub(crate) fn exit_error(&self) -> Option<String> {
        self.moto.as_ref()?.exit_error()
    }
}

impl Drop for CompanionLease {
    fn drop(&mut self) {
        self.source.idle_motos.lock().extend(self.moto.take());
    }
}
