//! Every journal becomes a scenario that passes and a page that is whole, and gives the same
//! findings however it is kept.

use std::time::Duration;

use emr_sim_report::page::LivePage;
use emr_sim_scenarios::generate::scenario_from;
use emr_sim_simulator::{Clock, Control, Input, Journal, Request, journal::EntryKind};
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    moves::{Move, moves},
    support::{
        Core, Folder, command_step, config_with, every_clock, every_program, items, launch_request,
        seeded, signature,
    },
};

/// Something that a test does to the simulator, between the moves of a client.
#[derive(Debug, Clone)]
enum TestControl {
    World(Value),
    Fault(Value),
    Event(Value),
    Calm,
    /// Another account launches a cluster, and its own time moves.
    OtherAccount,
}

fn worlds() -> Vec<Value> {
    vec![
        json!({}),
        json!({"exists": {"instance_profiles": ["other"]}}),
        json!({"late_profiles": {"EMR_EC2_DefaultRole": "5m"}, "quotas": {"vcpus": 24}}),
        json!({"rate_limits": true, "steps": [{"exit_code": 3, "times": 1}]}),
        json!({"launches": [{"failure": "application-provisioning-failed", "times": 1}]}),
        json!({"failing_configurations": ["number=2"], "timings": {"launch": "1m"}}),
        json!({"events": [{"event": "lose-core-node", "at": "9m"}], "clusters": [{"age": "2h"}]}),
        json!({
            "faults": [{"fault": "throttle", "chance": 0.3}],
            "events": [{"event": "terminate", "before": "AddJobFlowSteps"}],
        }),
    ]
}

fn controls() -> impl Strategy<Value = TestControl> {
    let faults = vec![
        json!({"fault": "lose-response", "times": 2}),
        json!({"fault": "drop-connection", "after": 1, "times": 1}),
        json!({"fault": "internal-error", "operation": "RunJobFlow", "times": 1}),
        json!({"fault": "stale-read", "by": "10m", "times": 4}),
        json!({"fault": "short-page", "times": 5}),
        json!({"fault": "delay", "times": 1}),
        json!({"fault": "access-denied", "cluster": "random", "times": 2}),
        json!({"fault": "error", "status": 409, "code": "Busy", "message": "${x}", "times": 1}),
    ];
    let events = vec![
        json!({"event": "terminate", "cluster": "random", "at": "7m"}),
        json!({"event": "terminate", "code": "INTERNAL_ERROR", "message": "${y}", "at": "2m"}),
        json!({"event": "fail-step", "before": "ListSteps", "after": 2}),
        json!({"event": "resize", "group": "core", "count": 5, "at": "400s"}),
        json!({"event": "metric", "name": "ContainerPending", "value": 9}),
        json!({"event": "spot-price", "name": "m5.xlarge", "value": 9}),
    ];
    prop_oneof![
        2 => select(worlds()).prop_map(TestControl::World),
        4 => select(faults).prop_map(TestControl::Fault),
        4 => select(events).prop_map(TestControl::Event),
        1 => Just(TestControl::Calm),
        1 => Just(TestControl::OtherAccount),
    ]
}

fn apply(control: &TestControl, core: &mut Core) {
    match control.clone() {
        TestControl::World(world) => core.set_world(parsed(world)).unwrap(),
        TestControl::Fault(fault) => core.add_fault(parsed(fault)).unwrap(),
        // An event that finds no cluster is no mistake here.
        TestControl::Event(event) => drop(core.add_event(parsed(event))),
        TestControl::Calm => core.0.control(None, Control::Calm).unwrap(),
        TestControl::OtherAccount => {
            let other = "222222222222";
            let signed = signature(other, "elasticmapreduce");
            let header = |name: &str| match name {
                "authorization" => Some(signed.as_str()),
                "x-amz-target" => Some("ElasticMapReduce.RunJobFlow"),
                _ => None,
            };
            let body = launch_request("other").to_string();
            core.0.handle(&Request::new(header, body.as_bytes()));
            let advance = Control::Advance(Duration::from_millis(200_500));
            core.0.control(other.parse().ok(), advance).unwrap();
        }
    }
}

fn parsed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn saved_and_opened(journal: &Journal) -> Journal {
    serde_json::from_str(&serde_json::to_string(journal).unwrap()).unwrap()
}

/// Makes a client's moves, and works each control before the move that it names.
fn play(core: &mut Core, moves: &[Move], controls: &[(usize, TestControl)]) {
    for (index, next) in moves.iter().enumerate() {
        for (_, control) in controls.iter().filter(|(before, _)| *before == index) {
            apply(control, core);
        }
        Move::play_as_client(next, core);
    }
}

/// Returns the data that the page would be drawn from now.
fn page_data(core: &mut Core) -> Value {
    serde_json::from_str(&LivePage::of(&mut core.0, None).data()).unwrap()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_page_has_every_cluster_and_write_and_looking_at_it_changes_nothing(
        clock in every_clock(),
        world in select(worlds()),
        moves in moves(),
        journal_bytes in prop_oneof![0..50_000usize, Just(usize::MAX)],
    ) {
        let mut config = config_with(clock);
        config.world = parsed(world);
        config.journal_bytes = journal_bytes;
        let [mut watched, mut unwatched] = [(); 2].map(|()| Core::with(config.clone()));
        for next in &moves {
            Move::play_as_client(next, &mut unwatched);
            Move::play_as_client(next, &mut watched);
            page_data(&mut watched);
        }

        let journal = watched.journal();
        prop_assert_eq!(&journal, &unwatched.journal());
        let data = page_data(&mut watched);
        prop_assert_eq!(&data, &page_data(&mut unwatched));

        let rows = items(&data["rows"]);
        for (entry, _) in journal.calls().filter(|(_, call)| call.is_write()) {
            let mut marks = rows.iter().flat_map(|row| items(&row["items"]));
            let key = format!("#{}", entry.seq);
            prop_assert!(marks.any(|mark| mark["key"] == key));
        }
        let clusters = watched.without_polling(|core| core.list("ListClusters", json!({})));
        for cluster in clusters {
            let row = rows.iter().find(|row| row["lanes"][0]["id"] == cluster["Id"]).unwrap();
            let state = items(&row["items"]).iter().rfind(|item| item["lane"] == 0).unwrap();
            prop_assert_eq!(&state["title"], &cluster["Status"]["State"]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_findings_do_not_depend_on_how_much_of_the_journal_is_kept(
        clock in every_clock(),
        world in select(worlds()),
        moves in moves(),
        controls in prop::collection::vec((0..20usize, controls()), 0..8),
        journal_bytes in 0..50_000usize,
    ) {
        let mut config = config_with(clock);
        config.world = parsed(world);
        config.journal_bytes = usize::MAX;
        let mut whole = Core::with(config.clone());
        config.journal_bytes = journal_bytes;
        let mut trimmed = Core::with(config);

        play(&mut whole, &moves, &controls);
        play(&mut trimmed, &moves, &controls);

        prop_assert_eq!(trimmed.findings(), whole.findings());
    }

    #[test]
    fn the_journal_of_any_run_becomes_a_scenario_that_passes(
        clock in every_clock(),
        world in select(worlds()),
        moves in moves(),
        controls in prop::collection::vec((0..20usize, controls()), 0..8),
    ) {
        let mut config = config_with(clock);
        config.world = parsed(world);
        let mut core = Core::with(config);
        play(&mut core, &moves, &controls);

        let journal = core.journal();
        prop_assert_eq!(&saved_and_opened(&journal), &journal);
        prop_assert_eq!(json!(core.0.history(None).recording()).to_string(), json!(journal).to_string());
        let scenario = scenario_from(journal).unwrap();
        prop_assert!(scenario.passes, "{:?}", scenario.warnings);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    /// A program's polls move time by other rules than a scenario's, and its pauses are not kept.
    #[test]
    fn the_journal_of_a_program_under_auto_becomes_a_scenario_that_passes(
        client in every_program(),
        shares_time: bool,
        world in select(worlds()),
        moves in moves(),
        pauses in prop::collection::vec(select(&[0, 0, 1, 2, 30]), 41),
    ) {
        let mut config = config_with(Clock::Auto);
        config.world = parsed(world);
        let mut core = Core::with(config);
        core.0.apply(Input::ShareTime(shares_time));
        core.1.client = client;
        for (next, pause) in moves.iter().zip(pauses) {
            core.1.real_time += Duration::from_secs(pause);
            next.play_as_client(&mut core);
        }

        let scenario = scenario_from(core.journal()).unwrap();
        prop_assert!(scenario.passes, "{:?}", scenario.warnings);
    }
}

#[test]
fn a_replay_lets_the_same_time_pass() {
    let mut core = Core::with_clock(Clock::Manual);
    core.call("RunJobFlow", &launch_request("idle"));
    core.advance(3600);
    core.call("ListClusters", &json!({}));

    let scenario = scenario_from(core.journal()).unwrap();

    assert!(scenario.yaml.contains("advance: 1h"), "{}", scenario.yaml);
}

#[test]
fn a_masked_secret_is_replayed_as_a_value_that_emr_accepts() {
    let mut request = launch_request("tagged");
    request["Tags"] = json!([{"Key": "db-password", "Value": "hunter2"}]);
    let mut core = Core::with_clock(Clock::Manual);
    core.call("RunJobFlow", &request);

    let scenario = scenario_from(core.journal()).unwrap();

    assert!(scenario.passes, "{:?}", scenario.warnings);
    assert!(!scenario.yaml.contains("hunter2"));
}

#[test]
fn an_entry_of_the_world_still_matches_a_step_whose_secret_is_masked() {
    let mut core = Core::with_clock(Clock::Instant);
    let world = json!({"steps": [{"args": "--password=hunter2", "exit_code": 1}]});
    core.set_world(parsed(world)).unwrap();
    let mut request = launch_request("etl");
    request["Steps"] = json!([command_step(&["job", "--password=hunter2"])]);
    let cluster = core.call("RunJobFlow", &request)["JobFlowId"].clone();
    core.call("ListSteps", &json!({"ClusterId": cluster}));

    let scenario = scenario_from(core.journal()).unwrap();

    assert!(scenario.passes, "{:?}", scenario.warnings);
    assert!(scenario.yaml.contains("FAILED") && !scenario.yaml.contains("never-happened"));
}

#[test]
fn an_event_of_the_first_release_with_two_clusters_opens_whole_and_replays() {
    let mut core = Core::with_clock(Clock::Manual);
    let id = core.call("RunJobFlow", &launch_request("nightly"))["JobFlowId"].clone();
    let event = parsed(json!({"event": "terminate", "cluster": "nightly"}));
    core.add_event(event).unwrap();
    core.call("DescribeCluster", &json!({"ClusterId": id}));
    let mut journal = core.journal();
    journal.world_since = None;
    journal
        .entries
        .retain(|entry| !matches!(entry.kind, EntryKind::Control(_)));
    let text = json!(journal).to_string();
    assert!(text.contains("named_cluster"));
    let old_text = text.replace("named_cluster", "cluster");

    assert_eq!(serde_json::from_str::<Journal>(&old_text).unwrap(), journal);
    let folder = Folder::new().with("old.json", old_text);
    let converted = folder.run(&["to-scenario", "old.json"]);
    assert_eq!(converted.shows(0, &["event: terminate"]).stderr, "");
}
