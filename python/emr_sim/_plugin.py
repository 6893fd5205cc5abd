"""The pytest fixtures. Each starts a simulator of its own, which takes milliseconds.

pytest loads this module into every run, whatever its version. So it uses nothing that pytest 6 or pluggy 0.13 lacks,
and it imports the rest of the package only for a test that asks for a fixture.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ._server import Spares
    from ._simulator import EmrSim

#: The fixtures, from the narrowest scope to the widest.
_FIXTURES = ("emr_sim", "emr_sim_module", "emr_sim_session")

#: The simulator of each fixture that is running now.
_simulators: dict[str, EmrSim] = {}
#: For each of those that a test has used, whether all such tests have passed so far.
_have_all_passed: dict[EmrSim, bool] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emr_sim_clock", "the emr_sim fixtures' clock: auto, shared, manual or instant", default="auto")
    parser.addini("emr_sim_companion", "the emr_sim fixtures' emulator of other services: moto, or a URL")


def pytest_configure(config: pytest.Config) -> None:
    settings = "region=, clock=, seed=, start_time=, companion=, run_steps=, allow="
    config.addinivalue_line("markers", f"emr_sim({settings}): settings for the emr_sim fixture")


@pytest.fixture(autouse=True)
def _emr_sim_environment(request: pytest.FixtureRequest) -> Iterator[None]:
    """Keeps a simulator's settings from outliving its test.

    `monkeypatch` puts back what it found, which may be such a setting, and may do so after the simulator has ended.
    This is set up before a test's other fixtures, so it has the last word.
    """
    _point_at_simulator_of(request.node)
    before, running_before = dict(os.environ), set(_simulators)
    yield
    # With `getfixturevalue`, the test may have started a simulator that outlives it.
    if set(_simulators) == running_before and (environment := sys.modules.get("emr_sim._environment")):
        environment.restore(before)


@pytest.fixture(scope="session")
def _emr_sim_spares() -> Iterator[dict[str, Spares]]:
    """Each fixture has its own, since all three may be running at once."""
    from ._server import Spares

    by_fixture: dict[str, Spares] = defaultdict(Spares)
    yield by_fixture
    for spares in by_fixture.values():
        spares.close()


@pytest.fixture
def emr_sim(request: pytest.FixtureRequest, _emr_sim_spares: dict[str, Spares]) -> Iterator[EmrSim]:
    """Points AWS clients at an empty, simulated Amazon EMR."""
    yield from _run_simulator("emr_sim", request, _emr_sim_spares)


@pytest.fixture(scope="module")
def emr_sim_module(request: pytest.FixtureRequest, _emr_sim_spares: dict[str, Spares]) -> Iterator[EmrSim]:
    """Points AWS clients at one simulated Amazon EMR, until the module's last test has ended."""
    yield from _run_simulator("emr_sim_module", request, _emr_sim_spares)


@pytest.fixture(scope="session")
def emr_sim_session(request: pytest.FixtureRequest, _emr_sim_spares: dict[str, Spares]) -> Iterator[EmrSim]:
    """Points AWS clients at one simulated Amazon EMR, until the last test has ended."""
    yield from _run_simulator("emr_sim_session", request, _emr_sim_spares)


def _run_simulator(fixture: str, request: pytest.FixtureRequest, spares: dict[str, Spares]) -> Iterator[EmrSim]:
    __tracebackhide__ = True
    from ._simulator import EmrSim

    settings = {
        "clock": request.config.getini("emr_sim_clock"),
        "companion": os.environ.get("EMR_SIM_COMPANION") or request.config.getini("emr_sim_companion"),
    }
    if marker := request.node.get_closest_marker("emr_sim"):
        settings.update(marker.kwargs)
    simulator = EmrSim(**settings)
    simulator._start(spares[fixture])
    _simulators[fixture] = simulator
    try:
        yield simulator
        # Other fixtures have been torn down by now, and may have made calls.
        if _have_all_passed.get(simulator):
            simulator._verify()
    finally:
        del _simulators[fixture]
        _have_all_passed.pop(simulator, None)
        simulator._close()


def _fixture_of(item: pytest.Item) -> str | None:
    """Returns the fixture whose simulator a test's clients reach. A test may reach one that it has not asked for."""
    running = [name for name in _FIXTURES if name in _simulators]
    asked_for = ["emr_sim", *getattr(item, "fixturenames", ())]
    return next((name for name in running if name in asked_for), running[0] if running else None)


def _point_at_simulator_of(item: pytest.Item) -> None:
    if fixture := _fixture_of(item):
        _simulators[fixture]._make_current()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """The test's fixtures of a wider scope come next, and may make calls."""
    _point_at_simulator_of(item)
    asked_for = [name for name in _FIXTURES if name in getattr(item, "fixturenames", ())]
    if asked_for and asked_for[0] != "emr_sim" and any(marker.name == "emr_sim" for marker in item.own_markers):
        pytest.fail(f"a test's own emr_sim marker cannot change {asked_for[0]}, which other tests share", pytrace=False)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """pytest's own hook has run the test by now, and this one is skipped if that has raised."""
    __tracebackhide__ = True
    if fixture := _fixture_of(item):
        _simulators[fixture]._verify(is_last_test=fixture == "emr_sim")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    outcome = yield
    fixture = _fixture_of(item)
    if fixture is None or outcome.excinfo:
        return
    simulator = _simulators[fixture]
    report = outcome.get_result()
    if report.when == "call":
        # One test that is skipped must not hide the gaps of all that share its simulator.
        has_passed = report.passed if fixture == "emr_sim" else not report.failed
        _have_all_passed[simulator] = has_passed and _have_all_passed.get(simulator, True)
    if report.failed and report.when != "teardown":
        if causes := _hidden_causes(simulator, call.excinfo and call.excinfo.value):
            report.sections.append(("emr-sim: what else went wrong", causes))
        report.sections.append(("emr-sim: last calls", _last_calls(simulator)))
    if report.when == "call" and not report.passed and simulator._callback:
        simulator._callback.failed_assertions.clear()  # They are no fault of the next test's.


def _hidden_causes(simulator: EmrSim, raised: BaseException | None) -> str:
    """Tells of a failed assertion in `on_step`, a broken companion or a gap, if the test raised something else first."""
    from ._process import SimulatorError

    try:
        simulator._verify()
    except (AssertionError, SimulatorError, pytest.fail.Exception) as error:
        if str(error) != str(raised):
            is_from_step = simulator._callback and error in simulator._callback.failed_assertions
            return "".join(traceback.format_exception(error)) if is_from_step else str(error)
    return ""


def _last_calls(simulator: EmrSim) -> str:
    from ._process import SimulatorError

    try:
        return simulator.last_calls() or "none"
    except SimulatorError as error:
        return str(error)
