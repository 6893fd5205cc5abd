name: CI
on:
  push: {branches: [main]}
  pull_request:
  # An advisory can appear when nothing here has changed.
  schedule: [{cron: "17 5 * * 1"}]
permissions: {contents: read}
env:
  AWS_EC2_METADATA_DISABLED: "true"
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/setup-node@v6
        with: {node-version: 20}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # tests/offline needs a network namespace, which Ubuntu allows only after this.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update && sudo apt-get install -y ruby-aws-sdk-core
      - run: .ci/run

  # The other tests need Linux: its network namespaces, its /proc, or GNU's commands.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo clippy --workspace --locked -- -D warnings
      - run: cargo test --workspace --locked --lib --bins
      - run: pip install -r .ci/requirements.txt -r tests/clients/requirements-boto3.txt
      - run: maturin build --profile dev --out dist && pip install dist/*.whl
      - run: emr-sim run scenarios/library scenarios/conformance scenarios/rules
      - run: emr-sim exec --strict --html report.html -- python examples/launcher.py
      - run: pytest tests/python/test_fixture.py

  oldest-rust:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: |
          oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$oldest" --profile minimal
          cargo "+$oldest" check --workspace --all-targets --locked

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: taiki-e/install-action@v2
        with: {tool: cargo-audit}
      - run: cargo audit
