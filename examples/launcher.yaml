# yaml-language-server: $schema=../schemas/scenario.json
name: launcher
about: A boto3 launcher that polls every 30 seconds. `emr-sim explore` finds what breaks it.
steps:
  - run: [python, launcher.py]
