# yaml-language-server: $schema=../schemas/scenario.json
name: reconciler-life
about: Create, change, replace and destroy, with no faults. It is meant for `emr-sim explore`.
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
  - apply: &grown
      <<: *etl
      core: {instance_type: m5.xlarge, instance_count: 3}
      task: {workers: {instance_type: m5.xlarge, instance_count: 2, market: SPOT}}
      steps: [{name: load, args: [sleep, 600]}]
      tags: {team: data}
  - apply: {<<: *grown, task: {workers: {instance_type: m5.2xlarge, instance_count: 1}}}
  - apply: &upgraded {<<: *etl, release_label: emr-7.3.0}
  - destroy: *upgraded
