//! A value that its copies share until one of them changes it.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

/// A cluster is copied before each write, since a `stale-read` fault can be added after the write
/// that it hides. Its long lists are kept in this, so that only a list that changes is copied.
#[derive(Debug, Clone, Default)]
pub(crate) struct CopyOnWrite<T>(Arc<T>);

impl<T> Deref for CopyOnWrite<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for CopyOnWrite<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_shares_its_value_until_it_changes() {
        let mut original = CopyOnWrite::<Vec<u8>>::default();
        original.push(1);
        let mut copy = original.clone();
        assert_eq!(copy.as_ptr(), original.as_ptr());

        copy.push(2);
        assert_eq!(*original, [1]);
        assert_eq!(*copy, [1, 2]);
    }
}
