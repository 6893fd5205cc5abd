"""The pytest fixture. Each test gets a server of its own, which starts in milliseconds.

pytest loads this module into every run, whatever its version. So it uses nothing that pytest 6 or pluggy 0.13 lacks,
and it imports the rest of the package only for a test that asks for the fixture.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ._server import SessionMoto
    from ._simulator import EmrSim

#: The simulator of each test that is using one now.
_simulators: dict[pytest.Item, EmrSim] = {}
#: Those of the tests that have passed so far.
_passing: set[pytest.Item] = set()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emr_sim_clock", "the emr_sim fixture's clock: auto, shared, manual or instant", default="auto")
    parser.addini("emr_sim_companion", "the emr_sim fixture's emulator of other services: moto, or a URL")


def pytest_configure(config: pytest.Config) -> None:
    settings = "region=, clock=, seed=, start_time=, companion=, run_steps=, allow="
    config.addinivalue_line("markers", f"emr_sim({settings}): settings for the emr_sim fixture")


@pytest.fixture(autouse=True)
def _emr_sim_environment() -> Iterator[None]:
    """Keeps a simulator's settings from outliving its test.

    `monkeypatch` puts back what it found, which may be such a setting, and may do so after the simulator has ended.
    This is set up before a test's other fixtures, so it has the last word.
    """
    before = dict(os.environ)
    yield
    if environment := sys.modules.get("emr_sim._environment"):
        environment.restore(before)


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
    simulator = _simulators[request.node] = EmrSim(**settings).__enter__()
    try:
        yield simulator
        # Other fixtures have been torn down by now, and may have made calls.
        if request.node in _passing:
            simulator._verify()
    finally:
        del _simulators[request.node]
        _passing.discard(request.node)
        simulator._close()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """pytest's own hook has run the test by now, and this one is skipped if that has raised."""
    __tracebackhide__ = True
    if simulator := _simulators.get(item):
        simulator._verify()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    outcome = yield
    simulator = _simulators.get(item)
    if simulator is None or outcome.excinfo:
        return
    report = outcome.get_result()
    if report.passed and report.when == "call":
        _passing.add(item)
    if report.failed and report.when != "teardown":
        if causes := _hidden_causes(simulator, call.excinfo and call.excinfo.value):
            report.sections.append(("emr-sim: what else went wrong", causes))
        report.sections.append(("emr-sim: last calls", _last_calls(simulator)))


def _hidden_causes(simulator: EmrSim, raised: BaseException | None) -> str:
    """Tells of a failed assertion in `on_step`, a broken companion or a gap, if the test raised something else first."""
    from ._server import SimulatorError

    try:
        simulator._verify()
    except (AssertionError, SimulatorError, pytest.fail.Exception) as error:
        if str(error) != str(raised):
            is_from_step = simulator._callback and error in simulator._callback.failed_assertions
            return "".join(traceback.format_exception(error)) if is_from_step else str(error)
    return ""


def _last_calls(simulator: EmrSim) -> str:
    from ._server import SimulatorError

    try:
        return simulator.last_calls() or "none"
    except SimulatorError as error:
        return str(error)
