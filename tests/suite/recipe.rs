//! The Rust recipe of `docs/testing-your-client.md`.

use emr_sim_scenarios::aws_sdk_emr::types::JobFlowInstancesConfig;
use emr_sim_scenarios::{Fault, FaultKind, Operation, TestEmr};

#[tokio::test]
async fn the_sdk_retries_a_lost_launch_and_makes_two_clusters() {
    let emr = TestEmr::new();
    emr.fault(Fault::once(Operation::RunJobFlow, FaultKind::LoseResponse));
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
