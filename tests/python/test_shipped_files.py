"""The compose file, run without a container, and the schemas that editors use."""

import json
import re
import subprocess
import urllib.request
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parent.parent.parent


def outside_the_container(service):
    """The service's command, with its mounts and its peer's name as they are on this machine."""
    words = [re.sub("//(emr-sim|moto):", "//127.0.0.1:", word) for word in service["command"]]
    for mount in service["volumes"]:
        words = [re.sub(f"^{mount['target']}", mount["source"], word) for word in words]
    return ["emr-sim", *words]


def test_the_compose_file_is_valid_and_its_commands_work():
    config = ["docker-compose", "--profile", "scenarios", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(config, cwd=ROOT))["services"]
    assert [(port["host_ip"], port["published"]) for port in services["emr-sim"]["ports"]] == [("127.0.0.1", "4599")]
    health_check = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", (ROOT / "Dockerfile").read_text())[1])

    serve = outside_the_container(services["emr-sim"])
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert b"listening" in server.stdout.readline()
            subprocess.run(health_check, check=True)
            subprocess.run(outside_the_container(services["scenarios"]), check=True)
        finally:
            server.terminate()


def test_the_moto_profile_waits_for_its_companion_takes_a_world_and_publishes_on_loopback(tmp_path, monkeypatch):
    (tmp_path / "world.yaml").write_text("buckets: [from-the-world]")
    monkeypatch.setenv("WORLD", str(tmp_path / "world.yaml"))
    config = ["docker-compose", "--profile", "moto", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(config, cwd=ROOT))["services"]
    simulator = services["emr-sim-with-moto"]
    assert [port["host_ip"] for port in simulator["ports"]] == ["127.0.0.1"]
    assert simulator["depends_on"]["moto"]["condition"] == "service_healthy"
    assert "ports" not in services["moto"]

    with subprocess.Popen(["moto_server", "--port=5000"], stderr=subprocess.PIPE) as moto:
        try:
            assert any(b"Running on" in line for line in moto.stderr)
            subprocess.run(services["moto"]["healthcheck"]["test"][1:], check=True)
            command = [*outside_the_container(simulator), "--port=0", "--exit-with-stdin"]
            assert b"companion: " in subprocess.check_output(command, stdin=subprocess.DEVNULL)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://127.0.0.1:5000") as buckets:
                assert b"from-the-world" in buckets.read()
        finally:
            moto.terminate()


@pytest.mark.parametrize(
    "file",
    sorted([*ROOT.glob("examples/*.yaml"), *ROOT.glob("scenarios/library/*"), *ROOT.glob("scenarios/features/*")]),
    ids=lambda file: file.name,
)
def test_each_file_fits_the_schema_that_it_names(file):
    text = file.read_text()
    schema = json.loads((file.parent / re.search(r"\$schema=(.*)", text)[1]).read_text())
    for document in yaml.safe_load_all(text):
        jsonschema.Draft202012Validator(schema).validate(document)
