# yaml-language-server: $schema=../schemas/world.json
subnets:
  subnet-0000000000000000d: us-west-2d
quotas: {vcpus: 256}
spot_prices: {m5.2xlarge: 0.12}
steps:
  - {name: nightly, duration: 2h}
  - {args: --bad-input, exit_code: 1}
