//! The public items of `emr-sim-simulator`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::sync::MutexGuard;
use std::time::Duration;

use emr_sim_document::{Path, Source, Span};
use emr_sim_simulator::journal::{self, Call, Change, Entry, What};
use emr_sim_simulator::{
    AccountId, Basis, Clock, Config, Event, EventKind, Fault, FaultKind, Journal, Mistake,
    Operation, Reply, Request, Rule, Server, Shared, Simulator, Time, World,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::assert_implements;
use crate::support::launch_request;

fn send(simulator: &mut Simulator, operation: Operation, body: &Value) -> Reply {
    let target = format!("ElasticMapReduce.{operation}");
    let header = |name: &str| (name == "x-amz-target").then_some(target.as_str());
    simulator.handle(&Request::new(header, body.to_string().as_bytes()))
}

#[test]
fn types_keep_their_traits() {
    assert_implements!(AccountId: Debug + Display + Copy + Default + Ord + Hash + Send + Sync);
    assert_implements!(AccountId: Serialize + DeserializeOwned);
    assert_implements!(Basis: Debug + Display + Copy + Eq);
    assert_implements!(Clock: Debug + Display + Copy + Default + PartialEq);
    assert_implements!(Config: Debug + Clone + Default + Send + Sync);
    assert_implements!(Event: Debug + Clone + PartialEq);
    assert_implements!(Event: Serialize + DeserializeOwned + JsonSchema);
    assert_implements!(Fault: Debug + Clone + PartialEq);
    assert_implements!(Fault: Serialize + DeserializeOwned + JsonSchema);
    assert_implements!(EventKind: Debug + Copy + Eq + Serialize + DeserializeOwned + JsonSchema);
    assert_implements!(FaultKind: Debug + Copy + Eq + Serialize + DeserializeOwned + JsonSchema);
    assert_implements!(Journal: Debug + Clone + PartialEq + Serialize + DeserializeOwned + Send);
    assert_implements!(Entry: Debug + Clone + PartialEq + Serialize + DeserializeOwned);
    assert_implements!(What: Debug + Clone + PartialEq + Serialize + DeserializeOwned);
    assert_implements!(Call: Debug + Clone + PartialEq + Serialize + DeserializeOwned);
    assert_implements!(Change: Debug + Clone + PartialEq + Serialize + DeserializeOwned);
    assert_implements!(Operation: Debug + Display + Copy + Ord + Hash);
    assert_implements!(Reply: Debug + Clone + Send + Sync);
    assert_implements!(Request: Debug + Copy + Default + Send + Sync);
    assert_implements!(Rule: Debug + Eq + Send + Sync);
    assert_implements!(Server: Send + Sync);
    assert_implements!(Shared: Clone + Send + Sync);
    assert_implements!(Simulator: Send + Sync);
    assert_implements!(Time: Debug + Copy + Default + Ord + Hash + Serialize + DeserializeOwned);
    assert_implements!(World: Debug + Clone + Default + PartialEq + Send + Sync);
    assert_implements!(World: Serialize + DeserializeOwned + JsonSchema);
}

#[test]
fn operations_keep_their_names() {
    use Operation::*;
    let released = [
        AddInstanceFleet,
        AddInstanceGroups,
        AddJobFlowSteps,
        AddTags,
        CancelSteps,
        CreatePersistentAppUI,
        CreateSecurityConfiguration,
        CreateStudio,
        CreateStudioSessionMapping,
        DeleteSecurityConfiguration,
        DeleteStudio,
        DeleteStudioSessionMapping,
        DescribeCluster,
        DescribeJobFlows,
        DescribeNotebookExecution,
        DescribePersistentAppUI,
        DescribeReleaseLabel,
        DescribeSecurityConfiguration,
        DescribeStep,
        DescribeStudio,
        GetAutoTerminationPolicy,
        GetBlockPublicAccessConfiguration,
        GetClusterSessionCredentials,
        GetManagedScalingPolicy,
        GetOnClusterAppUIPresignedURL,
        GetPersistentAppUIPresignedURL,
        GetSession,
        GetSessionEndpoint,
        GetStudioSessionMapping,
        GetSystemTablesConfiguration,
        ListBootstrapActions,
        ListClusters,
        ListInstanceFleets,
        ListInstanceGroups,
        ListInstances,
        ListNotebookExecutions,
        ListReleaseLabels,
        ListSecurityConfigurations,
        ListSessions,
        ListSteps,
        ListStudioSessionMappings,
        ListStudios,
        ListSupportedInstanceTypes,
        ModifyCluster,
        ModifyInstanceFleet,
        ModifyInstanceGroups,
        PutAutoScalingPolicy,
        PutAutoTerminationPolicy,
        PutBlockPublicAccessConfiguration,
        PutManagedScalingPolicy,
        PutSystemTablesConfiguration,
        RemoveAutoScalingPolicy,
        RemoveAutoTerminationPolicy,
        RemoveManagedScalingPolicy,
        RemoveTags,
        RunJobFlow,
        SetKeepJobFlowAliveWhenNoSteps,
        SetTerminationProtection,
        SetUnhealthyNodeReplacement,
        SetVisibleToAllUsers,
        StartNotebookExecution,
        StartSession,
        StopNotebookExecution,
        TerminateJobFlows,
        TerminateSession,
        UpdateStudio,
        UpdateStudioSessionMapping,
    ];
    for operation in released {
        assert_eq!(operation.name().parse(), Ok::<_, String>(operation));
        assert!(Operation::all().any(|known| known == operation));
    }
    assert!(DescribeCluster.is_read());
}

#[test]
fn clocks_faults_and_events_keep_their_names() {
    let clocks = [
        Clock::Auto,
        Clock::Manual,
        Clock::Scaled(60.0),
        Clock::Instant,
    ];
    assert_eq!(
        clocks.map(|clock| clock.to_string()),
        ["auto", "manual", "60x", "instant"]
    );
    assert_eq!("60x".parse(), Ok::<_, String>(Clock::Scaled(60.0)));

    let faults = [
        (FaultKind::Throttle, "throttle"),
        (FaultKind::InternalError, "internal-error"),
        (FaultKind::Unavailable, "unavailable"),
        (FaultKind::Delay, "delay"),
        (FaultKind::DropConnection, "drop-connection"),
        (FaultKind::LoseResponse, "lose-response"),
        (FaultKind::StaleRead, "stale-read"),
        (FaultKind::ShortPage, "short-page"),
    ];
    for (kind, name) in faults {
        assert_eq!(kind.to_string(), name);
    }

    let events = [
        (EventKind::Terminate, "terminate"),
        (EventKind::Resize, "resize"),
        (EventKind::ReclaimSpot, "reclaim-spot"),
        (EventKind::LoseCoreNode, "lose-core-node"),
        (EventKind::LoseMaster, "lose-master"),
        (EventKind::FailStep, "fail-step"),
        (EventKind::Metric, "metric"),
        (EventKind::SpotPrice, "spot-price"),
    ];
    for (kind, name) in events {
        assert_eq!(kind.to_string(), name);
    }
}

#[test]
fn times_and_accounts_are_read_and_written() {
    let start: Result<Time, String> = "2026-01-01T00:00:00Z".parse();
    assert_eq!(start, Ok(Time::DEFAULT_START));

    let later = Time::from_millis(1000) + Duration::from_secs(3) - Duration::from_secs(1);
    assert_eq!(later.millis(), 3000_i64);
    assert_eq!(later.since(Time::default()), Duration::from_secs(3));
    assert_eq!(later.to_string(), "1970-01-01T00:00:03Z");

    assert_eq!(
        "123456789012".parse(),
        Ok::<_, String>(AccountId::default())
    );
}

#[test]
fn a_rule_shows_its_evidence() {
    let rule: &'static Rule = Rule::find("tags-empty").unwrap();
    assert!(Rule::all().any(|known| known == rule));
    assert_eq!(rule.id(), String::from("tags-empty"));
    assert_eq!(rule.outcome(), String::from("400 InvalidRequestException"));

    let texts: [&'static str; 4] = [rule.about(), rule.source(), rule.message(), rule.wording()];
    assert!(!texts.contains(&""));
    let bases = [Basis::Observed, Basis::Documented, Basis::Inferred];
    for basis in bases {
        assert!(Rule::all().any(|rule| rule.basis() == basis));
    }
}

#[test]
fn faults_events_and_worlds_are_built_and_checked() {
    let mut fault = Fault::once(Operation::ListClusters, FaultKind::Throttle);
    fault.operation = None::<String>;
    fault.fault = FaultKind::Delay;
    fault.after = 1_u32;
    fault.times = Some(2_u32);
    fault.chance = Some(0.5_f64);
    fault.by = Some(Span::seconds(1));
    fault.page_size = None::<u32>;
    assert_eq!(fault.check(), Ok(()));

    let mut event = Event::new(EventKind::Terminate);
    event.event = EventKind::Metric;
    event.cluster = Some(String::from("etl"));
    event.group = None::<String>;
    event.count = None::<u32>;
    event.name = Some(String::from("AppsPending"));
    event.value = Some(1.0_f64);
    event.at = None::<Span>;
    event.before = Some(String::from("ListSteps"));
    event.after = 1_u32;
    assert_eq!(event.check(), Ok(()));

    let mut world = World::parse(&Source::new("world", "rate_limits: true")).unwrap();
    world.faults = vec![fault];
    world.events = vec![event, Event::new(EventKind::Resize)];
    let mistake: Mistake = world.check().unwrap_err();
    let (path, message): (Path, String) = mistake;
    assert_eq!(path.to_string(), "events.1.event");
    assert!(message.contains("group"));
}

#[test]
fn a_simulator_is_configured_and_controlled() -> Result<(), Mistake> {
    let mut config = Config::default();
    config.seed = 7_u64;
    config.clock = Clock::Manual;
    config.start = Time::default();
    config.follow_wall_clock = false;
    config.world = World::default();
    config.journal_bytes = 1_000_000_usize;
    let mut simulator = Simulator::new(config);
    let account = AccountId::default();
    assert_eq!(simulator.clock(), Clock::Manual);

    simulator.advance(Some(account), Duration::from_secs(1));
    assert_eq!(simulator.now(account), Time::from_millis(1000));

    simulator.add_fault(
        account,
        Fault::once(Operation::RunJobFlow, FaultKind::Throttle),
    )?;
    simulator.calm(account);
    let reply = send(
        &mut simulator,
        Operation::RunJobFlow,
        &launch_request("etl"),
    );
    assert_eq!(reply.status, 200_u16);
    assert_eq!(reply.rule, None::<&'static Rule>);
    assert_eq!(reply.fault, None::<FaultKind>);
    assert_eq!(reply.delay, Duration::ZERO);
    assert!(reply.body.starts_with(b"{\"JobFlowId\""));
    assert!(!reply.is_dropped());
    let headers: Vec<(&'static str, String)> = reply.headers().collect();
    assert_eq!(headers[0].0, "content-type");

    simulator.add_event(account, Event::new(EventKind::Terminate))?;
    simulator.set_world(None, World::default())?;
    let entries = simulator.journal(Some(account)).entries;
    assert!(
        entries
            .iter()
            .any(|entry| entry.what == What::Event(Box::new(Event::new(EventKind::Terminate))))
    );
    assert!(
        entries
            .iter()
            .any(|entry| matches!(&entry.what, What::World(world) if **world == World::default()))
    );

    simulator.reset(None);
    assert_eq!(simulator.journal(None).entries, []);
    Ok(())
}

#[test]
fn a_journal_is_read() {
    let mut simulator = Simulator::new(Config::default());
    send(
        &mut simulator,
        Operation::RunJobFlow,
        &launch_request("etl"),
    );
    let journal: journal::Journal = simulator.journal(None);

    assert_eq!(journal.format, Journal::FORMAT);
    assert_eq!(journal.name, None::<String>);
    assert_eq!(journal.seed, 0_u64);
    assert_eq!(journal.clock, String::from("auto"));
    assert_eq!(journal.start, Time::DEFAULT_START);
    assert_eq!(journal.end, Time::DEFAULT_START);
    assert_eq!(journal.world, World::default());
    assert_eq!(journal.dropped, 0_u64);
    assert_eq!(journal.foreseen, Vec::<Change>::new());

    let (entry, call): (&Entry, &Call) = journal.calls().next_back().unwrap();
    assert_eq!(entry.seq, 0_u64);
    assert_eq!(entry.time, Time::DEFAULT_START);
    assert_eq!(entry.account, AccountId::default());
    assert_eq!(entry.region, Some(String::from("us-east-1")));
    assert_eq!(json!(entry.cluster), call.response["JobFlowId"]);
    assert_eq!(entry.what, What::Call(call.clone()));

    assert_eq!(call.operation, String::from("RunJobFlow"));
    assert_eq!(call.request, launch_request("etl"));
    assert_eq!(call.status, 200_u16);
    assert_eq!(call.rule, None::<String>);
    assert_eq!(call.fault, None::<FaultKind>);
    assert_eq!(call.error(), None::<(&str, &str)>);
    assert!(call.succeeded() && call.was_answered() && call.is_write() && !call.waiter);

    let What::Change(change) = &journal.entries[1].what else {
        panic!("a launch makes a cluster");
    };
    assert_eq!(change.resource, String::from("cluster"));
    assert_eq!(Some(&change.id), entry.cluster.as_ref());
    assert_eq!(change.name, Some(String::from("etl")));
    assert_eq!(change.from, None::<String>);
    assert_eq!(change.to, String::from("STARTING"));
    assert_eq!(change.reason, None::<String>);
    assert_eq!(change.rule, None::<String>);
}

#[tokio::test]
async fn a_shared_simulator_is_served() {
    let shared = Shared::new(Config::default());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/_sim/advance", listener.local_addr().unwrap());
    tokio::spawn(Server::new(shared.clone()).serve(listener));

    let advance = move || {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .build()
            .new_agent();
        agent.post(url).send("by: 1s").unwrap();
    };
    tokio::task::spawn_blocking(advance).await.unwrap();

    let simulator: MutexGuard<Simulator> = shared.lock();
    let elapsed = simulator
        .now(AccountId::default())
        .since(Time::DEFAULT_START);
    assert_eq!(elapsed, Duration::from_secs(1));
}
