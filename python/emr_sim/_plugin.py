"""The pytest fixture. Each process, and so each xdist worker, starts its own servers when a test first needs them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import cache

import pytest

from ._server import Server, Settings
from ._simulator import EmrSim

_SIMULATOR = pytest.StashKey[EmrSim]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emr_sim_clock", "the emr_sim fixture's clock: auto, shared, manual or instant", default="auto")


def pytest_configure(config: pytest.Config) -> None:
    marker = "emr_sim(region=, clock=, seed=, start_time=): settings for the emr_sim fixture"
    config.addinivalue_line("markers", marker)


@pytest.fixture(scope="session")
def _emr_sim_server() -> Iterator[Callable[[Settings], Server]]:
    with ExitStack() as stack:
        yield cache(lambda settings: stack.enter_context(closing(Server(settings))))


@pytest.fixture
def emr_sim(request: pytest.FixtureRequest, _emr_sim_server: Callable[[Settings], Server]) -> Iterator[EmrSim]:
    """Points AWS clients at an empty account of a simulated Amazon EMR."""
    settings = {"clock": request.config.getini("emr_sim_clock")}
    if marker := request.node.get_closest_marker("emr_sim"):
        settings.update(marker.kwargs)
    simulator = EmrSim(**settings)
    simulator._reusable_server = _emr_sim_server
    with simulator:
        request.node.stash[_SIMULATOR] = simulator
        yield simulator


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and _SIMULATOR in item.stash:
        report.sections.append(("emr-sim: last calls", item.stash[_SIMULATOR].last_calls() or "none"))
    return report
