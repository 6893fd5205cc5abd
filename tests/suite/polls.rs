//! Which of a program's reads move the `auto` clock, and how far.

use std::time::Duration;

use emr_sim_simulator::{ClientKind, Clock, Input, Time};
use serde_json::{Value, json};

use crate::support::{Core, command_step, launch_request};

const HOOKED: ClientKind = ClientKind::Hooked { thread: 0 };

/// A program, and the cluster that it has launched last.
struct Program {
    core: Core,
    cluster: Value,
}

impl Program {
    /// The cluster ends after a step of ten hours.
    fn on_server(client: ClientKind) -> Self {
        let mut core = Core::with_clock(Clock::Auto);
        core.1.client = client;
        let mut request = launch_request("job");
        request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = false.into();
        request["Steps"] = json!([command_step(&["sleep", "10h"])]);
        let cluster = core.call("RunJobFlow", &request)["JobFlowId"].clone();
        Self { core, cluster }
    }

    fn in_private(client: ClientKind) -> Self {
        let mut program = Self::on_server(client);
        program.core.0.apply(Input::ShareTime(true));
        program
    }

    fn pause(&mut self, seconds: u64) -> &mut Self {
        self.core.1.real_time += Duration::from_secs(seconds);
        self
    }

    fn sleep(&mut self, seconds: u64) -> &mut Self {
        self.core.advance(seconds);
        self
    }

    fn cluster_state(&mut self) -> Value {
        let request = json!({"ClusterId": self.cluster});
        self.core.call("DescribeCluster", &request)["Cluster"]["Status"]["State"].clone()
    }

    fn step_state(&mut self) -> Value {
        let request = json!({"ClusterId": self.cluster});
        self.core.call("ListSteps", &request)["Steps"][0]["Status"]["State"].clone()
    }

    fn seconds_passed(&self) -> u64 {
        self.core
            .0
            .time()
            .now()
            .since(Time::DEFAULT_START)
            .as_secs()
    }
}

#[test]
fn a_few_looks_move_nothing_and_each_one_after_them_sees_the_next_state() {
    for (client, looks) in [(ClientKind::Unhooked, 2), (HOOKED, 4)] {
        for mut program in [Program::on_server(client), Program::in_private(client)] {
            for _ in 0..looks {
                assert_eq!(program.step_state(), "PENDING");
            }
            assert_eq!(
                [(); 2].map(|()| program.step_state()),
                ["RUNNING", "COMPLETED"]
            );
        }
    }
}

#[test]
fn looks_before_a_waiter_do_not_count_as_its_own() {
    let mut program = Program::in_private(HOOKED);
    for is_waiter in [false, false, false, true, true] {
        program.core.1.is_waiter = is_waiter;
        assert_eq!(program.pause(2).cluster_state(), "STARTING");
    }
}

#[test]
fn work_between_two_looks_is_no_wait_if_a_sleep_would_have_been_seen() {
    let mut program = Program::in_private(HOOKED);
    assert_eq!(program.pause(60).step_state(), "PENDING");
    assert_eq!(program.pause(60).step_state(), "PENDING");
    assert_eq!(program.pause(60).step_state(), "RUNNING");
}

#[test]
fn no_read_moves_time_for_a_client_that_sleeps_however_it_looks() {
    for (client, is_waiter) in [
        (HOOKED, false),
        (HOOKED, true),
        (ClientKind::Unhooked, false),
    ] {
        let mut program = Program::in_private(client);
        program.core.1.is_waiter = is_waiter;
        program.step_state();
        for _ in 0..40 {
            program.sleep(30);
            for _ in 0..6 {
                program.pause(1).step_state();
            }
        }
        assert_eq!(program.seconds_passed(), 40 * 30);
    }
}

#[test]
fn threads_that_look_once_each_are_no_polling_loop() {
    let mut program = Program::in_private(HOOKED);
    for thread in 0..50 {
        program.core.1.client = ClientKind::Hooked { thread };
        assert_eq!(program.cluster_state(), "STARTING");
    }
}

#[test]
fn a_short_sleep_beside_a_long_real_wait_does_not_keep_polls_from_moving_time() {
    let mut program = Program::in_private(HOOKED);
    let seen = [(); 3].map(|()| program.sleep(1).pause(29).step_state());
    assert_eq!(seen, ["PENDING", "PENDING", "RUNNING"]);
}

#[test]
fn a_tiny_sleep_counts_as_none() {
    for (milliseconds, state) in [(10, "COMPLETED"), (500, "PENDING")] {
        let mut program = Program::in_private(HOOKED);
        for _ in 0..9 {
            program.step_state();
            program
                .core
                .0
                .apply(Input::Jump(Duration::from_millis(milliseconds)));
        }
        assert_eq!(program.step_state(), state);
    }
}

#[test]
fn a_waiter_whose_sleeps_are_not_seen_is_taken_to_its_end() {
    let mut unhooked = Program::in_private(ClientKind::Unhooked);
    unhooked.core.1.is_waiter = true;
    assert_eq!(unhooked.step_state(), "COMPLETED");

    let mut mocked = Program::in_private(HOOKED);
    mocked.core.1.is_waiter = true;
    let seen = [(); 3].map(|()| mocked.step_state());
    assert_eq!(seen, ["PENDING", "PENDING", "COMPLETED"]);
}

#[test]
fn each_wait_costs_a_client_with_no_hook_one_pause() {
    let mut program = Program::in_private(ClientKind::Unhooked);
    let seen = [0, 3, 3].map(|pause| program.pause(pause).cluster_state());
    assert_eq!(seen, ["STARTING", "RUNNING", "TERMINATED"]);

    let mut program = Program::in_private(ClientKind::Unhooked);
    let seen = [30, 3].map(|pause| program.pause(pause).step_state());
    assert_eq!(seen, ["RUNNING", "COMPLETED"]);
}

#[test]
fn a_later_plan_does_not_end_a_running_cluster() {
    let mut program = Program::in_private(ClientKind::Unhooked);
    for _ in 0..4 {
        assert_eq!(program.pause(30).cluster_state(), "RUNNING");
        let request = json!({"ClusterId": program.cluster});
        program.core.call("ListBootstrapActions", &request);
    }
}

#[test]
fn a_server_shows_a_client_that_pauses_every_state() {
    let mut program = Program::on_server(ClientKind::Unhooked);
    let mut seen = Vec::from_iter((0..20).map(|_| program.pause(3).cluster_state()));
    seen.dedup();
    assert_eq!(seen, ["STARTING", "RUNNING", "TERMINATING", "TERMINATED"]);
    assert_eq!(program.seconds_passed(), 0);

    let mut program = Program::on_server(ClientKind::Unhooked);
    let seen = [30, 3].map(|pause| program.pause(pause).step_state());
    assert_eq!(seen, ["PENDING", "RUNNING"]);
}

#[test]
fn a_poll_stops_where_another_cluster_is_ready() {
    let mut program = Program::in_private(HOOKED);
    program.sleep(600);
    let mut request = launch_request("other");
    request["AutoTerminationPolicy"] = json!({"IdleTimeout": 600});
    let other = program.core.call("RunJobFlow", &request)["JobFlowId"].clone();

    assert_eq!([(); 5].map(|()| program.step_state()), ["RUNNING"; 5]);

    program.cluster = other;
    assert_eq!(program.cluster_state(), "WAITING");
}
