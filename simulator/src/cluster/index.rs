//! Positions in lists that only grow. Each list has its own type, so they cannot be mixed up.

macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(usize);

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            fn from(index: $name) -> Self {
                index.0
            }
        }
    };
}

index! {
    /// A cluster within its region.
    ClusterIndex
}

index! {
    /// A group or fleet within its cluster.
    NodeSetIndex
}

index! {
    /// A session within its cluster.
    SessionIndex
}

index! {
    /// A notebook execution within its cluster.
    NotebookIndex
}

index! {
    /// A persistent application UI within its cluster.
    UiIndex
}

index! {
    /// A scheduled outside event within its cluster.
    EventIndex
}
