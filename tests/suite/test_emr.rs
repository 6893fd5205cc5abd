//! `TestEmr` can do in a Rust test what the fixture can do in Python.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    time::Duration,
};

use emr_sim_scenarios::{
    Clock, Config, Event, Fault, Operation, TestEmr, World,
    aws_sdk_emr::{
        client::Waiters,
        types::{
            ActionOnFailure, HadoopJarStepConfig, JobFlowInstancesConfig, StepConfig, StepState,
        },
    },
};

use crate::support::{block_on, config_with, every_clock, seeded};

const HOUR: Duration = Duration::from_secs(3600);

/// Launches a cluster that stays up, with a step of each name.
async fn launch(emr: &TestEmr, step_names: &[&str]) -> String {
    let nodes = JobFlowInstancesConfig::builder()
        .master_instance_type("m5.xlarge")
        .instance_count(1)
        .keep_job_flow_alive_when_no_steps(true);
    let mut call = emr
        .client()
        .run_job_flow()
        .name("etl")
        .release_label("emr-7.2.0");
    for name in step_names {
        let jar = HadoopJarStepConfig::builder()
            .jar("command-runner.jar")
            .args("load");
        let step = StepConfig::builder()
            .name(*name)
            .hadoop_jar_step(jar.build());
        call = call.steps(step.action_on_failure(ActionOnFailure::Continue).build());
    }
    let call = call
        .instances(nodes.build())
        .service_role("role")
        .job_flow_role("profile");
    call.send().await.unwrap().job_flow_id.unwrap()
}

/// Returns the id and state of each step, oldest first.
async fn steps(emr: &TestEmr, cluster: &str) -> Vec<(String, StepState)> {
    let listed = emr.client().list_steps().cluster_id(cluster).send().await;
    let steps = listed.unwrap().steps.unwrap().into_iter().rev();
    steps
        .map(|step| (step.id.unwrap(), step.status.unwrap().state.unwrap()))
        .collect()
}

#[tokio::test]
async fn two_looks_move_nothing_and_a_waiter_gives_up_on_a_long_step_as_on_aws() {
    let emr = TestEmr::new();
    emr.set_world("steps: [{duration: 3h}]".parse().unwrap());
    let cluster = launch(&emr, &["load"]).await;
    let (step, _) = steps(&emr, &cluster).await.remove(0);
    assert_eq!(steps(&emr, &cluster).await[0].1, StepState::Pending);

    let wait = async |limit| {
        let waiter = emr.client().wait_until_step_complete();
        waiter.cluster_id(&cluster).step_id(&step).wait(limit).await
    };
    assert!(wait(HOUR).await.is_err());
    assert!(wait(3 * HOUR).await.is_ok());
}

proptest::proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_callback_decides_each_step_under_every_clock(clock in every_clock(), waits: bool) {
        let emr = TestEmr::with(config_with(clock), "us-east-1");
        let (sender, seen) = mpsc::channel();
        emr.on_step(move |step| {
            sender.send((step.name.clone(), step.args.clone())).unwrap();
            if step.name == "second" { 3 } else { 0 }
        });

        let ended = block_on(async {
            let cluster = launch(&emr, &["first", "second", "third"]).await;
            if waits {
                let (last, _) = steps(&emr, &cluster).await.pop().unwrap();
                let waiter = emr.client().wait_until_step_complete();
                waiter.cluster_id(&cluster).step_id(last).wait(HOUR).await.unwrap();
            } else {
                emr.advance(HOUR);
            }
            steps(&emr, &cluster).await
        });

        let states: Vec<StepState> = ended.into_iter().map(|(_, state)| state).collect();
        assert_eq!(states, [StepState::Completed, StepState::Failed, StepState::Completed]);
        let expected = ["first", "second", "third"].map(|name| (name.into(), vec!["load".into()]));
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn it_gives_calls_events_findings_and_what_never_happened() {
    let world = "steps: [{name: load, exit_code: 1}, {name: laod, exit_code: 1}]";
    let config = Config {
        clock: Clock::Manual,
        account: "111122223333".parse().unwrap(),
        start: "2030-01-01T00:00:00Z".parse().unwrap(),
        world: world.parse().unwrap(),
        ..Config::default()
    };
    let emr = TestEmr::with(config, "eu-west-1");
    emr.fault(
        "{fault: throttle, operation: RunJobFlow, times: 1}"
            .parse()
            .unwrap(),
    );

    let cluster = launch(&emr, &["load"]).await;
    emr.advance(HOUR);

    let statuses: Vec<u16> = emr
        .calls(Operation::RunJobFlow)
        .iter()
        .map(|call| call.status)
        .collect();
    assert_eq!(statuses, [400, 200]);
    assert!(emr.last_calls().contains("ThrottlingException"));
    assert!(emr.now().to_string().starts_with("2030-01-01T01:00"));
    let assert_clean = AssertUnwindSafe(|| emr.assert_no_findings(&["left-running"]));
    assert!(catch_unwind(assert_clean).is_err());

    let events = emr.eventbridge_events();
    let failure = events
        .iter()
        .find(|event| event["detail"]["state"] == "FAILED")
        .unwrap();
    assert_eq!(failure["account"], emr.account().to_string());
    assert_eq!(failure["region"], emr.region());
    let terminate = emr.client().terminate_job_flows().job_flow_ids(cluster);
    terminate.send().await.unwrap();
    emr.assert_no_findings(&[]);
    let [misspelt] = &emr.never_happened()[..] else {
        panic!("{:?}", emr.never_happened());
    };
    assert!(misspelt.contains("laod"), "{misspelt}");
    emr.allow(&["never-happened"]);
}

#[test]
#[should_panic(expected = "never-happened: this entry of the world's `steps`")]
fn an_entry_of_the_world_that_never_matched_fails_the_test() {
    TestEmr::new().set_world("steps: [{name: laod, exit_code: 1}]".parse().unwrap());
}

#[test]
fn a_mistake_in_a_text_is_refused_at_its_line() {
    let errors = [
        "\u{feff}rate_limits: true\r\nno_capacity: [m5.xlarg]"
            .parse::<World>()
            .unwrap_err(),
        "fault: throttle\nchance: 2".parse::<Fault>().unwrap_err(),
        "event: terminate\ncount: 2".parse::<Event>().unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.line()), [Some(2); 3]);
}
