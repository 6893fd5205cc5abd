//! The writes that a plan can call for.

use std::{collections::BTreeMap, fmt};

use crate::{
    observed::Cluster,
    spec::{self, Capacity, Nodes},
};

/// One write. Unless it names a cluster, it is to the plan's.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum PlannedWrite {
    /// Launch the spec's cluster, perhaps to take the place of one that is still live.
    Launch {
        replaces: Option<String>,
    },
    Terminate {
        cluster: String,
    },
    Protect {
        cluster: String,
        on: bool,
    },
    Tag(BTreeMap<String, String>),
    Untag(Vec<String>),
    KeepAlive(bool),
    ReplaceUnhealthy(bool),
    ExtendedSupport(bool),
    Concurrency(i32),
    IdleTimeout(Option<spec::AutoTermination>),
    ManagedScaling(Option<spec::ManagedScaling>),
    AddSteps {
        steps: Vec<spec::Step>,
        /// How many more are left for later calls. It tells two batches of the same steps apart.
        left: usize,
    },
    /// Cancel the steps with these ids.
    CancelSteps(Vec<String>),
    /// Add a task group or a task fleet.
    AddNodes {
        name: String,
        nodes: Box<Nodes>,
    },
    Resize {
        set: String,
        to: Capacity,
    },
    /// Give a fleet other instance types, and set its target in the same call.
    Retype {
        fleet: String,
        types: Vec<spec::FleetType>,
        target: Capacity,
        /// Whether the configurations of a type change, which EMR may revert.
        reconfigures: bool,
        /// The types that are to have no configuration, each with the classifications that it has.
        cleared: BTreeMap<String, Vec<String>>,
    },
    FleetSettings {
        fleet: String,
        resize: Option<spec::ResizeSpecifications>,
        context: Option<String>,
    },
    Reconfigure {
        group: String,
        to: Vec<spec::Configuration>,
    },
    /// Set or remove a group's scaling policy.
    Policy {
        group: String,
        to: Option<spec::ScalingPolicy>,
    },
}

impl PlannedWrite {
    /// Returns the calls that end a cluster, with its protection lifted first.
    pub(crate) fn to_terminate(cluster: &Cluster) -> Vec<Self> {
        let mut actions = Vec::new();
        if cluster.is_protected() {
            actions.push(Self::Protect {
                cluster: cluster.id.clone(),
                on: false,
            });
        }
        actions.push(Self::Terminate {
            cluster: cluster.id.clone(),
        });
        actions
    }

    pub(crate) fn is_launch(&self) -> bool {
        matches!(self, Self::Launch { .. })
    }

    /// Returns the cluster that this ends, or takes the protection off.
    pub(crate) fn endangered_cluster(&self) -> Option<&str> {
        match self {
            Self::Terminate { cluster } | Self::Protect { cluster, on: false } => Some(cluster),
            _ => None,
        }
    }

    /// Returns the live cluster whose successor this launches.
    pub(crate) fn replaced_cluster(&self) -> Option<&str> {
        match self {
            Self::Launch { replaces } => replaces.as_deref(),
            _ => None,
        }
    }

    /// Returns the group or fleet whose configurations this changes.
    pub(crate) fn reconfigured_set(&self) -> Option<&str> {
        match self {
            Self::Reconfigure { group, .. } => Some(group),
            Self::Retype {
                fleet,
                reconfigures: true,
                ..
            } => Some(fleet),
            _ => None,
        }
    }

    /// For a change that takes a type's last configuration away, returns another way to ask for it.
    ///
    /// By one reading of AWS's guide, a type that is sent with no configuration keeps what it has.
    /// So this sends each of its classifications, with no properties.
    pub(crate) fn with_blank_configurations(&self) -> Option<Self> {
        let mut action = self.clone();
        let Self::Retype { types, cleared, .. } = &mut action else {
            return None;
        };
        if cleared.is_empty() {
            return None;
        }
        for config in types {
            if let Some(classifications) = cleared.remove(&config.instance_type) {
                let blanks = classifications.into_iter().map(spec::Configuration::blank);
                config.configurations = blanks.collect();
            }
        }
        Some(action)
    }

    /// Returns whether doing it twice is the same as doing it once. EMR has no idempotency token
    /// for the others.
    pub(crate) fn is_idempotent(&self) -> bool {
        !matches!(
            self,
            Self::Launch { .. } | Self::AddNodes { .. } | Self::AddSteps { .. }
        )
    }
}

/// The text completes the sentence "asking EMR to …".
impl fmt::Display for PlannedWrite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Launch { .. } => write!(f, "launch the cluster"),
            Self::Terminate { cluster } => write!(f, "terminate {cluster}"),
            Self::Protect { cluster, on: true } => {
                write!(f, "set the termination protection of {cluster}")
            }
            Self::Protect { cluster, on: false } => {
                write!(f, "remove the termination protection of {cluster}")
            }
            Self::Tag(tags) => write!(f, "set the tags {:?}", tags.keys()),
            Self::Untag(keys) => write!(f, "remove the tags {keys:?}"),
            Self::KeepAlive(on) => write!(f, "set keep-alive to {on}"),
            Self::ReplaceUnhealthy(on) => write!(f, "set unhealthy node replacement to {on}"),
            Self::ExtendedSupport(on) => write!(f, "set extended support to {on}"),
            Self::Concurrency(level) => write!(f, "set step concurrency to {level}"),
            Self::IdleTimeout(Some(_)) => write!(f, "set the idle timeout"),
            Self::IdleTimeout(None) => write!(f, "remove the idle timeout"),
            Self::ManagedScaling(Some(_)) => write!(f, "set managed scaling"),
            Self::ManagedScaling(None) => write!(f, "remove managed scaling"),
            Self::AddSteps { steps, .. } => {
                let names: Vec<&String> = steps.iter().map(|step| &step.name).collect();
                write!(f, "add the steps {names:?}")
            }
            Self::CancelSteps(ids) => {
                write!(
                    f,
                    "cancel {ids:?}, which repeat steps that another run has added"
                )
            }
            Self::AddNodes { name, .. } => write!(f, "add the task nodes {name:?}"),
            Self::Resize { set, to } if to.spot == 0 => write!(f, "resize {set} to {}", to.total()),
            Self::Resize {
                set,
                to: Capacity { on_demand, spot },
            } => write!(f, "resize {set} to {on_demand} on demand and {spot} spot"),
            Self::Retype { fleet, .. } => write!(f, "change the instance types of {fleet}"),
            Self::FleetSettings { fleet, .. } => write!(f, "change how {fleet} resizes"),
            Self::Reconfigure { group, .. } => write!(f, "reconfigure {group}"),
            Self::Policy { group, to: Some(_) } => write!(f, "set the scaling policy of {group}"),
            Self::Policy { group, to: None } => write!(f, "remove the scaling policy of {group}"),
        }
    }
}
