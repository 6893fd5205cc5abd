//! What each clock promises after any sequence of moves.

use emr_sim_simulator::Clock;
use proptest::prelude::*;

use crate::{
    moves::moves,
    support::{Core, items, seeded},
};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn under_instant_no_cluster_or_step_is_ever_under_way(moves in moves()) {
        let mut core = Core::with_clock(Clock::Instant);
        for next in &moves {
            next.play(&mut core);
            for cluster in items(&core.everything()["clusters"]) {
                let described = [cluster["DescribeCluster"]["Cluster"].clone()];
                for resource in described.iter().chain(items(&cluster["ListSteps"])) {
                    let state = resource["Status"]["State"].as_str().unwrap();
                    let is_under_way = state.ends_with("ING") && state != "WAITING";
                    prop_assert!(!is_under_way, "after {next:?}: {resource}");
                }
            }
        }
    }
}
