//! The public items of `emr-sim-scenarios`.

use std::fmt::{Debug, Display};
use std::time::Duration;

use emr_sim_scenarios::aws_sdk_emr::Client;
use emr_sim_scenarios::aws_sdk_emr::types::JobFlowInstancesConfig;
use emr_sim_scenarios::{
    Clock, Config, Event, EventKind, Fault, FaultKind, Finding, Journal, Operation, Options,
    Outcome, Scenario, TestEmr, Verdict, World, findings,
};
use emr_sim_simulator::{AccountId, Time};
use serde::Serialize;

use super::{assert_implements, version_1};

#[test]
fn types_keep_their_traits() {
    assert_implements!(Finding: Debug + Display + Clone + Eq + Serialize + Send + Sync);
    assert_implements!(Options: Clone + Default + Send + Sync);
    assert_implements!(Outcome: Debug + Clone + Send + Sync);
    assert_implements!(Scenario: Debug + Clone + Send + Sync);
    assert_implements!(TestEmr: Default + Send + Sync);
    assert_implements!(Verdict: Debug + Clone + Eq);
}

#[test]
fn a_scenario_is_read_and_run() {
    let scenarios: Vec<Scenario> = Scenario::read(&version_1("scenario.yaml")).unwrap();
    let scenario = &scenarios[0];
    assert_eq!(scenario.name(), "every-verb");
    assert_eq!(scenario.about(), "Uses every verb and key of the format.");
    assert_eq!(Scenario::schema()["title"], "Scenario");

    let mut options = Options::default();
    options.seed = Some(3_u64);
    options.keep_journal = true;
    let outcome: Outcome = scenario.run(&options);

    match outcome.verdict {
        Verdict::Passed => {}
        Verdict::Failed(text) | Verdict::Skipped(text) => panic!("{}", String::as_str(&text)),
        other => panic!("{other:?}"),
    }
    assert_eq!(outcome.name, String::from("every-verb"));
    assert_eq!(outcome.origin, scenario.origin());
    assert_eq!(outcome.seed, 3_u64);
    assert!(outcome.simulated > Duration::ZERO && outcome.real > Duration::ZERO);
    assert_eq!(
        outcome.journal.map(|journal: Journal| journal.seed),
        Some(3)
    );
    assert_eq!(outcome.findings, Vec::<Finding>::new());
}

async fn launch(client: &Client) {
    let instances = JobFlowInstancesConfig::builder()
        .master_instance_type("m5.xlarge")
        .instance_count(1)
        .keep_job_flow_alive_when_no_steps(true)
        .build();
    let request = client
        .run_job_flow()
        .name("etl")
        .release_label("emr-7.2.0")
        .service_role("EMR_DefaultRole")
        .job_flow_role("EMR_EC2_DefaultRole")
        .instances(instances);
    request.send().await.unwrap();
}

#[tokio::test]
async fn a_test_emr_is_controlled_and_checked() {
    let mut config = Config::default();
    config.clock = Clock::Manual;
    let emr = TestEmr::with(config, "eu-west-1");
    emr.set_world(World::default());
    emr.fault(Fault::once(Operation::AddTags, FaultKind::Throttle));
    emr.calm();
    emr.advance(Duration::from_secs(1));
    assert_eq!(emr.now(), Time::DEFAULT_START + Duration::from_secs(1));

    launch(emr.client()).await;

    let found: Vec<Finding> = emr.findings();
    assert_eq!(found, findings(&emr.journal()));
    let finding = &found[0];
    let texts: [&'static str; 3] = [finding.check, finding.why, finding.advice];
    assert!(!texts.contains(&""));
    assert_eq!(finding.check, "left-running");
    assert!(String::as_str(&finding.message).contains("STARTING"));
    assert_eq!(finding.account, AccountId::default());
    let (_seq, operation): &(u64, String) = &finding.calls[0];
    assert_eq!(operation, "RunJobFlow");

    emr.event(Event::new(EventKind::Terminate));
    assert_eq!(emr.findings(), []);
    assert_eq!(TestEmr::new().journal().calls().count(), 0);
}
