# For your own repository, as .github/workflows/emr-tests.yml. It needs no AWS credentials.
name: EMR tests
on: [push, pull_request]
permissions: {contents: read}
env:
  # Put in the address of emr-sim's repository, and the full hash of the commit that you have tried. A branch would
  # not do: the cache would keep its first build for ever.
  EMR_SIM_URL: https://example.invalid/emr-sim.git
  EMR_SIM_COMMIT: "0000000000000000000000000000000000000000"
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}

      # The wheel is built once for each commit. It is saved at once, so that it is kept even if a test fails.
      - id: wheel
        uses: actions/cache/restore@v5
        with:
          path: emr-sim-wheel
          key: emr-sim-${{ env.EMR_SIM_COMMIT }}-ubuntu-24.04-${{ runner.arch }}
      - if: steps.wheel.outputs.cache-hit != 'true'
        run: pip wheel --no-deps --wheel-dir emr-sim-wheel "git+$EMR_SIM_URL@$EMR_SIM_COMMIT"
      - if: steps.wheel.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: emr-sim-wheel
          key: ${{ steps.wheel.outputs.cache-primary-key }}
      - run: pip install "$(echo emr-sim-wheel/*.whl)[moto]" pytest

      - run: mkdir reports && pytest --junit-xml reports/pytest.xml
      - if: ${{ !cancelled() }}
        run: emr-sim exec --strict --junit reports/job.xml --html reports/job.html -- python job.py

      # With `annotate_only`, this needs no right to write, so it also works for a pull request from a fork.
      - if: ${{ !cancelled() }}
        uses: mikepenz/action-junit-report@v6
        with: {report_paths: reports/*.xml, annotate_only: true}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: emr-reports, path: reports}
