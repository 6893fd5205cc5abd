# For your own repository, as .github/workflows/emr-tests.yml. It needs no AWS credentials.
# Set the repository variable EMR_SIM_GIT_URL to where emr-sim is cloned from.
name: EMR tests
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: pip install "git+$EMR_SIM_GIT_URL" boto3 pytest
        env:
          EMR_SIM_GIT_URL: ${{ vars.EMR_SIM_GIT_URL }}
      - run: pytest
      - run: emr-sim exec --strict --html emr-report.html -- python job.py
      - uses: actions/upload-artifact@v7
        if: always()
        with: {name: emr-report, path: emr-report.html}
