//! A notebook execution.

use std::sync::Arc;

use crate::{
    cluster::{Cluster, Env, course::Due},
    machine::{Machine, Status, triggers},
    rules::*,
    wire::{self, NotebookExecutionStatus as State, items},
};

triggers!(Trigger: Progress, Stop, Fail, End);

impl Machine for State {
    type Trigger = Trigger;
    const START: Self = Self::StartPending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use State::*;
        Some(match (self, trigger) {
            (StartPending, Trigger::Progress) => Starting,
            (Starting, Trigger::Progress) => Running,
            (Running, Trigger::Progress) => Finishing,
            (StopPending, Trigger::Progress) => Stopping,
            (StartPending | Starting | Running, Trigger::Stop) => StopPending,
            (StartPending | Starting | Running, Trigger::Fail) => Failing,
            (Finishing, Trigger::End) => Finished,
            (Failing, Trigger::End) => Failed,
            (StopPending | Stopping, Trigger::End) => Stopped,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Notebook {
    /// The members that never change.
    pub(crate) described: Arc<wire::NotebookExecution>,
    status: Status<State>,
    failure: Option<String>,
}

impl Notebook {
    pub(crate) fn state(&self) -> State {
        self.status.state()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(
            self.state(),
            State::Finished | State::Failed | State::Stopped
        )
    }

    pub(crate) fn view(&self, cluster: &Cluster) -> wire::NotebookExecution {
        let doing = match self.state() {
            State::StartPending | State::Starting => "starting",
            State::Running | State::Finishing => "running",
            State::Finished => "finished",
            _ => "stopped",
        };
        let usual = format!("Execution is {doing} for cluster {}.", cluster.id);
        wire::NotebookExecution {
            status: Some(self.state()),
            start_time: Some(self.status.created),
            end_time: self.has_ended().then_some(self.status.changed),
            last_state_change_reason: self.failure.clone().or(Some(usual)),
            ..(*self.described).clone()
        }
    }
}

impl Cluster {
    pub(crate) fn start_notebook(&mut self, described: wire::NotebookExecution) -> usize {
        let (id, at) = (
            described.notebook_execution_id.clone().unwrap_or_default(),
            self.notebooks.len(),
        );
        let status = self.course.create(
            ("notebook", id),
            described.notebook_execution_name.as_deref(),
        );
        self.notebooks.push(Notebook {
            described: Arc::new(described),
            status,
            failure: None,
        });
        self.course
            .after(std::time::Duration::from_secs(5), Due::Notebook(at));
        at
    }

    /// Makes a move, and schedules the next unless that was the last.
    fn fire_notebook(&mut self, at: usize, trigger: Trigger) -> bool {
        let notebook = &mut self.notebooks[at];
        let id = || {
            (
                "notebook",
                notebook
                    .described
                    .notebook_execution_id
                    .clone()
                    .unwrap_or_default(),
            )
        };
        let moved = self.course.fire(&mut notebook.status, trigger, id);
        if moved && trigger != Trigger::End {
            self.course
                .after(std::time::Duration::from_secs(10), Due::Notebook(at));
        }
        moved
    }

    pub(crate) fn advance_notebook(&mut self, at: usize, env: &Env) {
        let is_gateway = |name: &String| name.eq_ignore_ascii_case("JupyterEnterpriseGateway");
        let gateway = items(&self.launch.described.applications)
            .iter()
            .any(|it| it.name.as_ref().is_some_and(is_gateway));
        match self.notebooks[at].state() {
            // It waits for the cluster, which takes it up again once ready.
            State::Starting if !self.state().is_up() => {}
            State::Starting if !gateway => {
                let failure = NOTEBOOK_WITHOUT_GATEWAY.fail_with([&self.id]);
                self.fail_notebook(at, failure.message.clone());
                self.course.explain(&failure.message, Some(failure.rule));
            }
            State::Starting => {
                self.fire_notebook(at, Trigger::Progress);
                self.course
                    .after(env.world.timings.interactive(), Due::Notebook(at));
            }
            _ if self.fire_notebook(at, Trigger::Progress) => {}
            _ => self.end_notebook(at),
        }
    }

    pub(crate) fn stop_notebook(&mut self, at: usize) {
        self.fire_notebook(at, Trigger::Stop);
    }

    pub(crate) fn fail_notebook(&mut self, at: usize, reason: String) {
        if self.fire_notebook(at, Trigger::Fail) {
            self.notebooks[at].failure = Some(reason);
        }
    }

    pub(crate) fn end_notebook(&mut self, at: usize) {
        self.fire_notebook(at, Trigger::End);
    }
}
