//! A persistent application UI, which outlives its cluster.

use crate::{
    cluster::{
        index::UiIndex,
        tags::Tags,
        timers::{Timer, Timers},
    },
    time::Time,
    wire,
    world::Timings,
};

/// A UI as its caller asked for it.
#[derive(Debug, Clone)]
pub(crate) struct UiDefinition {
    pub(crate) id: String,
    pub(crate) kind: wire::PersistentAppUIType,
    /// The ARN of the caller.
    pub(crate) author: String,
    pub(crate) tags: Tags,
}

#[derive(Debug, Clone)]
pub(crate) struct Ui {
    definition: UiDefinition,
    created: Time,
    attached: Option<Time>,
}

impl Ui {
    pub(crate) fn create(
        index: UiIndex,
        definition: UiDefinition,
        timings: &Timings,
        timers: &mut Timers,
    ) -> Self {
        timers.schedule_in(Timer::AttachUi(index), timings.interactive());
        Self {
            definition,
            created: timers.now(),
            attached: None,
        }
    }

    pub(crate) fn attach(&mut self, timers: &Timers) {
        self.attached = Some(timers.now());
    }

    pub(crate) fn is_attached(&self) -> bool {
        self.attached.is_some()
    }

    pub(crate) fn view(&self) -> wire::PersistentAppUI {
        let status = if self.is_attached() {
            "ATTACHED"
        } else {
            "CREATING"
        };
        wire::PersistentAppUI {
            persistent_app_ui_id: Some(self.definition.id.clone()),
            persistent_app_ui_type_list: Some(vec![self.definition.kind]),
            persistent_app_ui_status: Some(status.to_owned()),
            author_id: Some(self.definition.author.clone()),
            creation_time: Some(self.created),
            last_modified_time: Some(self.attached.unwrap_or(self.created)),
            last_state_change_reason: None,
            tags: Some(self.definition.tags.view()),
        }
    }
}
