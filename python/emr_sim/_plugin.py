"""The pytest fixture. Each test gets a server of its own, which starts in milliseconds.

pytest loads this module into every run, whatever its version. So it uses nothing that pytest 6 or pluggy 0.13 lacks,
and it imports the rest of the package only for a test that asks for the fixture.
"""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ._server import SessionMoto
    from ._simulator import EmrSim

#: The simulator of each test that is using one now.
_simulators: dict[pytest.Item, EmrSim] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emr_sim_clock", "the emr_sim fixture's clock: auto, shared, manual or instant", default="auto")
    parser.addini("emr_sim_companion", "the emr_sim fixture's emulator of other services: moto, or a URL")


def pytest_configure(config: pytest.Config) -> None:
    marker = "emr_sim(region=, clock=, seed=, start_time=, companion=, run_steps=): settings for the emr_sim fixture"
    config.addinivalue_line("markers", marker)


@pytest.fixture(scope="session")
def _emr_sim_moto() -> Iterator[SessionMoto]:
    from ._server import SessionMoto

    with closing(SessionMoto()) as moto:
        yield moto


@pytest.fixture
def emr_sim(request: pytest.FixtureRequest, _emr_sim_moto: SessionMoto) -> Iterator[EmrSim]:
    """Points AWS clients at an empty account of a simulated Amazon EMR."""
    from ._simulator import EmrSim

    settings = {
        "clock": request.config.getini("emr_sim_clock"),
        "companion": os.environ.get("EMR_SIM_COMPANION") or request.config.getini("emr_sim_companion"),
    }
    if marker := request.node.get_closest_marker("emr_sim"):
        settings.update(marker.kwargs)
    if settings["companion"] == "moto":
        settings["companion"] = _emr_sim_moto.empty_url()
    with EmrSim(**settings) as simulator:
        _simulators[request.node] = simulator
        yield simulator
        del _simulators[request.node]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    simulator = _simulators.get(item)
    if simulator is None or outcome.excinfo:
        return
    report = outcome.get_result()
    if report.failed and report.when != "teardown":
        report.sections.append(("emr-sim: last calls", _last_calls(simulator)))


def _last_calls(simulator: EmrSim) -> str:
    from ._server import SimulatorError

    try:
        return simulator.last_calls() or "none"
    except SimulatorError as error:
        return str(error)
