//! A value that has been read, and cannot work.

use std::fmt;

use crate::locate::Path;

/// A value that cannot work. [`Source::error`](crate::Source::error) finds its line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    /// The way to the value from whatever was checked, such as a world or a fault.
    pub path: Path,
    /// Why it cannot work.
    pub message: String,
}

impl Mistake {
    /// Makes a mistake.
    pub fn new(path: impl Into<Path>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }

    /// Puts `parent` in front of the path.
    #[must_use]
    pub fn under(self, parent: impl Into<Path>) -> Self {
        Self::new(parent.into().extend(&self.path), self.message)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.path != Path::default() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

/// Returns a mistake unless `holds`.
pub fn require(holds: bool, path: impl Into<Path>, message: &str) -> Result<(), Mistake> {
    if holds {
        Ok(())
    } else {
        Err(Mistake::new(path, message))
    }
}
