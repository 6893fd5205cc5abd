//! Reads a world, a fault or an event from YAML or JSON text, as in `"fault: throttle".parse()`.

use std::str::FromStr;

use emr_sim_document::{Error, Mistake, Source};
use serde::de::DeserializeOwned;

use crate::world::{Event, Fault, World};

/// Reads a value. One that cannot work is refused at the line of its mistake.
fn parse_checked<T: DeserializeOwned>(
    source: &Source,
    check: fn(&T) -> Result<(), Mistake>,
) -> Result<T, Error> {
    let value = source.parse()?;
    check(&value).map_err(|mistake| source.error(0, mistake))?;
    Ok(value)
}

impl World {
    /// Reads a world. One that cannot work is refused at the line of its mistake.
    pub fn parse(source: &Source) -> Result<Self, Error> {
        parse_checked(source, Self::check)
    }
}

impl FromStr for World {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(&Source::new("the world", text))
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse_checked(&Source::new("the fault", text), Self::check)
    }
}

impl FromStr for Event {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse_checked(&Source::new("the event", text), Self::check)
    }
}
