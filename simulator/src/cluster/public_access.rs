//! Block public access: the ports on which a cluster's security groups may be open to the world.

use std::fmt;

/// The setting of one account in one region.
#[derive(Debug, Clone)]
pub(crate) struct PublicAccess {
    pub(crate) is_blocked: bool,
    /// The ports that may be open even when access is blocked.
    pub(crate) permitted: Vec<PortRange>,
}

/// A new account blocks every port but that of SSH.
impl Default for PublicAccess {
    fn default() -> Self {
        Self {
            is_blocked: true,
            permitted: vec![PortRange {
                first: 22,
                last: Some(22),
            }],
        }
    }
}

impl PublicAccess {
    pub(crate) fn forbids(&self, port: u16) -> bool {
        self.is_blocked && !self.permitted.iter().any(|range| range.contains(port))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct PortRange {
    pub(crate) first: i32,
    /// Without this, the range is the first port alone.
    pub(crate) last: Option<i32>,
}

impl PortRange {
    pub(crate) fn last_port(self) -> i32 {
        self.last.unwrap_or(self.first)
    }

    fn contains(self, port: u16) -> bool {
        (self.first..=self.last_port()).contains(&port.into())
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.first == self.last_port() {
            write!(f, "{}", self.first)
        } else {
            write!(f, "{}-{}", self.first, self.last_port())
        }
    }
}
