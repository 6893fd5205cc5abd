//! The recipe of `docs/recipes/rust.md`.

use emr_sim_scenarios::aws_sdk_emr::types::JobFlowInstancesConfig;
use emr_sim_scenarios::{Clock, Config, TestEmr};

#[tokio::test]
async fn the_sdk_retries_a_lost_launch_and_makes_two_clusters() {
    let config = Config::default()
        .with_clock(Clock::Manual)
        .with_world("quotas: {vcpus: 64}".parse().unwrap());
    let emr = TestEmr::with(config, "eu-west-1");
    emr.fault("{fault: lose-response, times: 1}".parse().unwrap());
    let nodes = JobFlowInstancesConfig::builder()
        .master_instance_type("m5.xlarge")
        .instance_count(1)
        .build();

    emr.client()
        .run_job_flow()
        .name("etl")
        .release_label("emr-7.2.0")
        .instances(nodes)
        .service_role("EMR_DefaultRole")
        .job_flow_role("EMR_EC2_DefaultRole")
        .send()
        .await
        .unwrap();

    assert_eq!(emr.findings()[0].check, "duplicate-after-lost-response");
}
