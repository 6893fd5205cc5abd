//! The public items of `emr-sim-client`.

use std::fmt::{Debug, Display};
use std::sync::mpsc;
use std::time::Duration;

use emr_sim_client::{Error, OWNER_TAG, Outcome, Plan, REPLACES_TAG, Reconciler, Spec};
use emr_sim_document::{Path, Source, Span};
use emr_sim_scenarios::TestEmr;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::assert_implements;

const SPEC: &str = "
name: etl
release_label: emr-7.2.0
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
master: {instance_type: m5.xlarge}
";

/// Compiles only if the future can be given to `tokio::spawn`.
fn sendable<F: Future + Send>(future: F) -> F {
    future
}

#[test]
fn types_keep_their_traits() {
    assert_implements!(Error: std::error::Error + Clone + PartialEq + Send + Sync);
    assert_implements!(Outcome: Debug + Clone + Eq + Serialize);
    assert_implements!(Plan: Debug + Display + Clone + Default + Serialize + Send + Sync);
    assert_implements!(Reconciler: Clone + Send + Sync);
    assert_implements!(Spec: Debug + Clone + Default + PartialEq + Send + Sync);
    assert_implements!(Spec: Serialize + DeserializeOwned + JsonSchema);
}

#[test]
fn the_tags_keep_their_keys() {
    assert_eq!(OWNER_TAG, "emr-sim:cluster");
    assert_eq!(REPLACES_TAG, "emr-sim:replaces");
}

#[test]
fn a_spec_is_read_and_written() {
    let spec = Spec::parse(&Source::new("spec", SPEC)).unwrap();
    assert_eq!(spec.name(), "etl");
    assert_eq!(spec.to_json()["name"], "etl");
    assert_eq!(spec.check(), Ok::<(), (Path, String)>(()));
    let reread: Result<Spec, emr_sim_document::Error> = spec.to_yaml().parse();
    assert_eq!(reread.unwrap(), spec);
}

#[tokio::test]
async fn a_cluster_is_planned_applied_imported_and_destroyed() -> Result<(), Error> {
    let emr = TestEmr::new();
    let spec: Spec = SPEC.parse().unwrap();
    let (sender, progress) = mpsc::channel();
    let reconciler = Reconciler::new(emr.client())
        .timeout(Duration::from_secs(3600))
        .on_progress(move |line: &str| sender.send(line.to_owned()).unwrap());

    let plan: Plan = sendable(reconciler.plan(&spec)).await?;
    assert!(!plan.is_empty() && plan.launches_cluster());
    assert_eq!(plan.cluster_id(), None::<&str>);

    let outcome: Outcome = sendable(reconciler.apply(&spec)).await?;
    assert!(outcome.changed);
    assert!(progress.try_recv().is_ok());
    let id: String = outcome.cluster_id.unwrap();

    assert_eq!(sendable(reconciler.import(&id)).await?.name(), "etl");
    assert_eq!(
        sendable(reconciler.plan_destroy(&spec)).await?.cluster_id(),
        Some(id.as_str())
    );
    assert_eq!(
        sendable(reconciler.destroy(&spec)).await?.cluster_id,
        Some(id)
    );
    Ok(())
}

#[tokio::test]
async fn an_approved_plan_is_carried_out() -> Result<(), Error> {
    let emr = TestEmr::new();
    let spec: Spec = SPEC.parse().unwrap();
    let reconciler = Reconciler::new(emr.client()).wait_for_steps(true);

    let plan = reconciler.plan(&spec).await?;
    plan.check()?;
    let outcome = sendable(reconciler.apply_approved(&spec, &plan)).await?;
    let import = sendable(reconciler.import_with_notes(&outcome.cluster_id.unwrap())).await?;
    assert_eq!(import.notes, [""; 0]);

    let plan = reconciler.plan_destroy(&import.spec).await?;
    assert!(plan.terminates_cluster());
    assert!(
        sendable(reconciler.destroy_approved(&spec, &plan))
            .await?
            .changed
    );
    Ok(())
}

#[test]
fn errors_keep_their_fields() {
    let text = || String::from("the detail");
    let errors = [
        Error::Refused {
            operation: "AddTags",
            code: text(),
            message: text(),
        },
        Error::Unanswered {
            operation: "AddTags",
            cause: text(),
        },
        Error::Failed {
            what: text(),
            state: text(),
            reason: text(),
        },
        Error::TimedOut {
            after: Span::seconds(1),
            waiting_for: text(),
        },
        Error::Ambiguous {
            name: text(),
            clusters: vec![text()],
        },
        Error::Forbidden(text()),
        Error::NoEffect(text()),
    ];
    for error in errors {
        assert!(error.to_string().contains("the detail"));
    }
}
