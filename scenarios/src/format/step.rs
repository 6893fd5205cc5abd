//! A step as the runner sees it: exactly one action, with what belongs to it.

use std::{collections::BTreeMap, path::PathBuf};

use emr_sim_client::Spec;
use emr_sim_document::{Mistake, Path, Span};
use emr_sim_simulator::{AccountId, Event, Fault, World, facts::Fact};
use serde_json::{Map, Value};

use super::{
    trouble::Trouble,
    written::{Calls, WantedError, WrittenStep},
};

#[derive(Debug, Clone)]
pub(crate) struct Step {
    /// The key that gave the action, such as `launch`.
    pub(crate) verb: &'static str,
    pub(crate) action: StepAction,
    pub(crate) region: Option<String>,
    pub(crate) account: Option<AccountId>,
    pub(crate) caller: Option<String>,
    pub(crate) expect: Map<String, Value>,
    pub(crate) error: Option<WantedError>,
    pub(crate) save: BTreeMap<String, String>,
    pub(crate) may_fail: bool,
    pub(crate) if_failed: bool,
    pub(crate) trouble: Option<Vec<Trouble>>,
}

#[derive(Debug, Clone)]
pub(crate) enum StepAction {
    /// The scenario makes calls itself.
    Api(ApiAction),
    /// A client under test makes calls.
    Client {
        client: ClientAction,
        timeout: Option<Span>,
    },
    /// The scenario works the simulator's controls.
    Control(ControlStep),
    AssertCalls(Calls),
    /// The client checks must find exactly these.
    AssertFindings(Vec<String>),
}

#[derive(Debug, Clone)]
pub(crate) enum ApiAction {
    /// These members are laid over the default RunJobFlow.
    Launch(Map<String, Value>),
    Call {
        operation: String,
        body: Body,
        service: Option<String>,
        is_from_waiter: bool,
        only_looks: bool,
    },
    Poll {
        operation: String,
        body: Body,
        until: Map<String, Value>,
    },
    /// `${cluster}` must reach one of these states.
    Wait(Vec<String>),
}

#[derive(Debug, Clone)]
pub(crate) enum Body {
    Json(Value),
    /// Text is sent as it is, even if it is not JSON.
    Text(String),
}

#[derive(Debug, Clone)]
pub(crate) enum ClientAction {
    Reconcile(Reconcile, Box<Spec>),
    Import { cluster: String, adopt: bool },
    Program(ProgramStep),
}

#[derive(Debug, Clone)]
pub(crate) struct ProgramStep {
    pub(crate) words: Vec<String>,
    pub(crate) dir: Option<PathBuf>,
    pub(crate) profiles: Vec<String>,
    pub(crate) runs_steps: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reconcile {
    Plan,
    Apply,
    Destroy,
}

#[derive(Debug, Clone)]
pub(crate) enum ControlStep {
    Advance(Span),
    Event(Event),
    Fact(Box<Fact>),
    Fault(Fault),
    World(Box<World>),
    Calm,
}

struct Verb {
    key: &'static str,
    /// The other keys that may go with it, in groups.
    companions: &'static [&'static [&'static str]],
    /// Returns the action, if the step has this verb.
    read: fn(&WrittenStep) -> Option<StepAction>,
}

/// These keys go with every verb.
const COMMON: &[&str] = &["note", "may_fail", "if_failed"];

/// These keys go with every verb that makes calls.
const CALLING: &[&str] = &["expect", "error", "save", "region", "account"];

/// These keys go with every verb that runs a client.
const OF_CLIENTS: &[&str] = &["timeout", "trouble"];

/// This is the one list of verbs.
const VERBS: [Verb; 17] = [
    Verb {
        key: "launch",
        companions: &[CALLING, &["caller"]],
        read: |step| Some(StepAction::Api(ApiAction::Launch(step.launch.clone()?))),
    },
    Verb {
        key: "call",
        companions: &[
            CALLING,
            &["with", "body", "service", "waiter", "look", "caller"],
        ],
        read: |step| {
            Some(StepAction::Api(ApiAction::Call {
                operation: step.call.clone()?,
                body: body(step),
                service: step.service.clone(),
                is_from_waiter: step.waiter,
                only_looks: step.look,
            }))
        },
    },
    Verb {
        key: "poll",
        companions: &[CALLING, &["with", "until", "caller"]],
        read: |step| {
            Some(StepAction::Api(ApiAction::Poll {
                operation: step.poll.clone()?,
                body: body(step),
                until: step.until.clone(),
            }))
        },
    },
    Verb {
        key: "wait",
        companions: &[CALLING, &["caller"]],
        read: |step| {
            Some(StepAction::Api(ApiAction::Wait(
                step.wait.as_ref()?.all().to_vec(),
            )))
        },
    },
    Verb {
        key: "plan",
        companions: &[CALLING, OF_CLIENTS],
        read: |step| Some(reconcile(step, Reconcile::Plan, step.plan.clone()?)),
    },
    Verb {
        key: "apply",
        companions: &[CALLING, OF_CLIENTS],
        read: |step| Some(reconcile(step, Reconcile::Apply, step.apply.clone()?)),
    },
    Verb {
        key: "destroy",
        companions: &[CALLING, OF_CLIENTS],
        read: |step| Some(reconcile(step, Reconcile::Destroy, step.destroy.clone()?)),
    },
    Verb {
        key: "import",
        companions: &[CALLING, OF_CLIENTS, &["adopt"]],
        read: |step| {
            let client = ClientAction::Import {
                cluster: step.import.clone()?,
                adopt: step.adopt,
            };
            Some(StepAction::Client {
                client,
                timeout: step.timeout,
            })
        },
    },
    Verb {
        key: "run",
        companions: &[CALLING, OF_CLIENTS, &["dir", "profiles", "run_steps"]],
        read: |step| {
            let client = ClientAction::Program(ProgramStep {
                words: step.run.clone()?,
                dir: step.dir.clone(),
                profiles: step.profiles.clone(),
                runs_steps: step.run_steps,
            });
            Some(StepAction::Client {
                client,
                timeout: step.timeout,
            })
        },
    },
    Verb {
        key: "advance",
        companions: &[&["account"]],
        read: |step| Some(StepAction::Control(ControlStep::Advance(step.advance?))),
    },
    Verb {
        key: "event",
        companions: &[&["account"]],
        read: |step| Some(StepAction::Control(ControlStep::Event(step.event.clone()?))),
    },
    Verb {
        key: "fault",
        companions: &[&["account"]],
        read: |step| Some(StepAction::Control(ControlStep::Fault(step.fault.clone()?))),
    },
    Verb {
        key: "fact",
        companions: &[&["region", "account"]],
        read: |step| {
            Some(StepAction::Control(ControlStep::Fact(
                step.fact.clone()?.into(),
            )))
        },
    },
    Verb {
        key: "world",
        companions: &[&["account"]],
        read: |step| {
            Some(StepAction::Control(ControlStep::World(
                step.world.clone()?.into(),
            )))
        },
    },
    Verb {
        key: "calm",
        companions: &[&["account"]],
        read: |step| step.calm.then_some(StepAction::Control(ControlStep::Calm)),
    },
    Verb {
        key: "calls",
        companions: &[&["expect", "save"]],
        read: |step| Some(StepAction::AssertCalls(step.calls.clone()?)),
    },
    Verb {
        key: "checks",
        companions: &[],
        read: |step| Some(StepAction::AssertFindings(step.checks.clone()?)),
    },
];

fn body(step: &WrittenStep) -> Body {
    match &step.body {
        Some(text) => Body::Text(text.clone()),
        None => Body::Json(step.with.clone().unwrap_or_else(|| Map::new().into())),
    }
}

fn reconcile(step: &WrittenStep, command: Reconcile, spec: Spec) -> StepAction {
    StepAction::Client {
        client: ClientAction::Reconcile(command, Box::new(spec)),
        timeout: step.timeout,
    }
}

impl Step {
    pub(super) fn parse(written: &WrittenStep) -> Result<Self, Mistake> {
        let mut found = VERBS
            .iter()
            .filter_map(|verb| Some((verb, (verb.read)(written)?)));
        let Some((verb, action)) = found.next() else {
            return Err(Mistake::new(Path::default(), exactly_one_verb()));
        };
        if let Some((second, _)) = found.next() {
            return Err(Mistake::new(second.key, exactly_one_verb()));
        }
        let account = written.account.as_deref().map(str::parse).transpose();
        Ok(Self {
            verb: verb.key,
            action,
            region: written.region.clone(),
            account: account.map_err(|message| Mistake::new("account", message))?,
            caller: written.caller.clone(),
            expect: written.expect.clone(),
            error: written.error.clone(),
            save: written.save.clone(),
            may_fail: written.may_fail,
            if_failed: written.if_failed,
            trouble: written.trouble.clone(),
        })
    }

    /// Returns whether a key may stand in this step.
    pub(super) fn allows_key(&self, key: &str) -> bool {
        let verb = VERBS.iter().find(|verb| verb.key == self.verb);
        let companions = verb.map_or(&[][..], |verb| verb.companions);
        key == self.verb
            || COMMON.contains(&key)
            || companions.iter().any(|keys| keys.contains(&key))
    }

    /// Returns the client under test that the step runs, if it runs one.
    pub(crate) fn client(&self) -> Option<&ClientAction> {
        match &self.action {
            StepAction::Client { client, .. } => Some(client),
            _ => None,
        }
    }

    pub(crate) fn is_apply(&self) -> bool {
        matches!(
            self.client(),
            Some(ClientAction::Reconcile(Reconcile::Apply, _))
        )
    }

    pub(crate) fn client_must_succeed(&self) -> bool {
        self.client().is_some() && self.error.is_none() && !self.may_fail
    }

    pub(crate) fn runs_program(&self) -> bool {
        matches!(self.client(), Some(ClientAction::Program(_)))
    }

    /// Returns the key, if any, that keeps the step from running against another endpoint.
    pub(crate) fn key_needing_simulator(&self) -> Option<&'static str> {
        match &self.action {
            StepAction::Control(_) | StepAction::AssertCalls(_) | StepAction::AssertFindings(_) => {
                Some(self.verb)
            }
            _ if self.runs_program() => Some(self.verb),
            _ if self.trouble.is_some() => Some("trouble"),
            _ if self.account.is_some() => Some("account"),
            _ if self.caller.is_some() => Some("caller"),
            StepAction::Api(ApiAction::Call {
                service: Some(_), ..
            }) => Some("service"),
            _ => None,
        }
    }
}

fn exactly_one_verb() -> String {
    let keys: Vec<&str> = VERBS.iter().map(|verb| verb.key).collect();
    format!("a step has exactly one of: {}", keys.join(", "))
}
