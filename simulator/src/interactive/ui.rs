//! A persistent application UI, which outlives its cluster.

use crate::{
    cluster::{Cluster, Env, course::Due},
    time::Time,
    wire,
};

#[derive(Debug, Clone)]
pub(crate) struct Ui {
    /// The members that never change.
    described: wire::PersistentAppUI,
    pub(crate) attached: Option<Time>,
}

impl Ui {
    pub(crate) fn view(&self) -> wire::PersistentAppUI {
        wire::PersistentAppUI {
            persistent_app_ui_status: Some(
                if self.attached.is_some() {
                    "ATTACHED"
                } else {
                    "CREATING"
                }
                .into(),
            ),
            last_modified_time: self.attached.or(self.described.creation_time),
            ..self.described.clone()
        }
    }
}

impl Cluster {
    pub(crate) fn create_ui(&mut self, described: wire::PersistentAppUI, env: &Env) -> usize {
        let at = self.uis.len();
        self.uis.push(Ui {
            described: wire::PersistentAppUI {
                creation_time: Some(self.now()),
                ..described
            },
            attached: None,
        });
        self.course
            .after(env.world.timings.interactive(), Due::Ui(at));
        at
    }

    pub(crate) fn attach_ui(&mut self, at: usize) {
        self.uis[at].attached = Some(self.now());
    }
}
