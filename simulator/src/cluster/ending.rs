//! The ways in which a cluster ends.

use std::collections::BTreeMap;

use super::{Cluster, Due, Env, Reason, Trigger};
use crate::{
    nodes::{self, instance},
    rules::*,
    wire::{ClusterStateChangeReasonCode as Code, ErrorDetail, StepState},
};

impl Cluster {
    pub(super) fn settle_ending(&mut self, env: &Env) {
        let no_steps = !self.has_active_steps();
        self.course.while_true(
            no_steps && !self.settings.keep_alive,
            env.world.timings.wind_down(),
            Due::WindDown,
        );

        let in_use = self.sessions.iter().any(|it| it.is_live())
            || self.notebooks.iter().any(|it| !it.has_ended());
        let timeout = self
            .settings
            .idle_timeout
            .filter(|_| no_steps && !in_use && !self.settings.protected);
        self.course.while_true(
            timeout.is_some(),
            std::time::Duration::from_secs(timeout.unwrap_or(0).unsigned_abs()),
            Due::IdleTimeout,
        );
    }

    pub(super) fn wind_down(&mut self, env: &Env) {
        let failed = self
            .steps
            .iter()
            .any(|step| step.state() == StepState::Failed);
        let message = if failed {
            "Steps completed with errors"
        } else {
            "Steps completed"
        };
        self.shut_down(
            Reason {
                code: Some(Code::AllStepsCompleted),
                message: Some(message.into()),
                detail: None,
            },
            None,
            env,
        );
    }

    /// The code is a guess: it is only known not to be a failure's.
    pub(super) fn time_out(&mut self, env: &Env) {
        let idle = self.settings.idle_timeout.unwrap_or(0);
        let message = format!(
            "Terminated according to the attached auto-termination policy after {idle} idle seconds"
        );
        self.shut_down(
            Reason {
                code: Some(Code::UserRequest),
                message: Some(message.into()),
                detail: None,
            },
            None,
            env,
        );
    }

    pub(crate) fn terminate(&mut self, env: &Env) {
        let message = Some("Terminated by user request".into());
        self.shut_down(
            Reason {
                code: Some(Code::UserRequest),
                message,
                detail: None,
            },
            None,
            env,
        );
    }

    pub(crate) fn fail(&mut self, failure: Failure, env: &Env) {
        let Effect::EndsCluster(code, error_code) = failure.rule.effect() else {
            return;
        };
        let detail = error_code.map(|error_code| {
            let page =
                format!("https://docs.aws.amazon.com/emr/latest/ManagementGuide/{error_code}.html");
            let entries = failure.data.iter().cloned().chain([("public-doc", page)]);
            Box::new(ErrorDetail {
                error_code: Some(error_code.to_owned()),
                error_data: Some(
                    entries
                        .map(|(key, value)| BTreeMap::from([(key.to_owned(), value)]))
                        .collect(),
                ),
                error_message: Some(failure.message.clone()),
            })
        });
        let reason = Reason {
            code: Some(code),
            message: Some(failure.message.into()),
            detail,
        };
        self.shut_down(reason, Some(failure.rule), env);
    }

    fn shut_down(&mut self, reason: Reason, rule: Option<&'static Rule>, env: &Env) {
        if !self.course.fire(&mut self.status, Trigger::Terminate, || {
            ("cluster", self.id.to_string())
        }) {
            return;
        }
        self.course
            .explain(reason.message.as_deref().unwrap_or_default(), rule);
        self.reason = reason;
        self.course.cancel(|due| !matches!(due, Due::Ui(_)));
        for set in &mut self.sets {
            set.fire(nodes::Trigger::ClusterEnding, &mut self.course);
        }
        self.cancel_unfinished_steps();
        (0..self.sessions.len()).for_each(|session| self.terminate_session(session));
        (0..self.notebooks.len()).for_each(|notebook| {
            self.fail_notebook(notebook, "The cluster was terminated.".into())
        });
        self.course
            .cancel(|due| matches!(due, Due::Session(_) | Due::Notebook(_)));

        // With no instance to stop it is quicker: a launch in the wrong zone has ended within 74 s.
        let usual = env.world.timings.terminate();
        self.course.after(
            if self.instances_made == 0 {
                env.world.timings.terminate_without_instances()
            } else {
                usual
            },
            Due::End,
        );
    }

    pub(super) fn end(&mut self) {
        for set in &mut self.sets {
            set.fire_instances(instance::Trigger::Terminate, &mut self.course);
            set.fire(nodes::Trigger::ClusterEnded, &mut self.course);
        }
        (0..self.sessions.len()).for_each(|session| self.end_session(session));
        (0..self.notebooks.len()).for_each(|notebook| self.end_notebook(notebook));
        let clean = matches!(
            self.reason.code,
            Some(Code::UserRequest | Code::AllStepsCompleted)
        );
        let trigger = if clean {
            Trigger::End
        } else {
            Trigger::EndAfterFailure
        };
        self.course.fire(&mut self.status, trigger, || {
            ("cluster", self.id.to_string())
        });
    }
}
