"""The pytest fixture. Each test gets a server of its own, which starts in milliseconds."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing

import pytest

from ._server import SessionMoto, SimulatorError
from ._simulator import EmrSim

_SIMULATOR = pytest.StashKey[EmrSim]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emr_sim_clock", "the emr_sim fixture's clock: auto, shared, manual or instant", default="auto")
    parser.addini("emr_sim_companion", "the emr_sim fixture's emulator of other services: moto, or a URL")


def pytest_configure(config: pytest.Config) -> None:
    marker = "emr_sim(region=, clock=, seed=, start_time=, companion=, run_steps=): settings for the emr_sim fixture"
    config.addinivalue_line("markers", marker)


@pytest.fixture(scope="session")
def _emr_sim_moto() -> Iterator[SessionMoto]:
    with closing(SessionMoto()) as moto:
        yield moto


@pytest.fixture
def emr_sim(request: pytest.FixtureRequest, _emr_sim_moto: SessionMoto) -> Iterator[EmrSim]:
    """Points AWS clients at an empty account of a simulated Amazon EMR."""
    settings = {
        "clock": request.config.getini("emr_sim_clock"),
        "companion": os.environ.get("EMR_SIM_COMPANION") or request.config.getini("emr_sim_companion"),
    }
    if marker := request.node.get_closest_marker("emr_sim"):
        settings.update(marker.kwargs)
    if settings["companion"] == "moto":
        settings["companion"] = _emr_sim_moto.empty_url()
    with EmrSim(**settings) as simulator:
        request.node.stash[_SIMULATOR] = simulator
        yield simulator


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and _SIMULATOR in item.stash:
        try:
            last_calls = item.stash[_SIMULATOR].last_calls() or "none"
        except SimulatorError as error:
            last_calls = str(error)
        report.sections.append(("emr-sim: last calls", last_calls))
    return report
