"""The pytest fixture. Each process, and so each xdist worker, starts its own server at the first test that asks."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import cache

import pytest

from ._server import Server
from ._simulator import EmrSim

_SIMULATOR = pytest.StashKey[EmrSim]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "emr_sim(region=, clock=, seed=): settings for the emr_sim fixture")


@pytest.fixture(scope="session")
def _emr_sim_server() -> Iterator[Callable[[str, int], Server]]:
    with ExitStack() as stack:
        yield cache(lambda clock, seed: stack.enter_context(closing(Server(clock, seed))))


@pytest.fixture
def emr_sim(request: pytest.FixtureRequest, _emr_sim_server: Callable[[str, int], Server]) -> Iterator[EmrSim]:
    """Points AWS clients at an empty account of a simulated Amazon EMR."""
    marker = request.node.get_closest_marker("emr_sim")
    simulator = EmrSim(**(marker.kwargs if marker else {}))
    simulator._shared = _emr_sim_server(simulator._clock, simulator._seed)
    with simulator:
        request.node.stash[_SIMULATOR] = simulator
        yield simulator


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and _SIMULATOR in item.stash:
        report.sections.append(("emr-sim: last calls", item.stash[_SIMULATOR].last_calls() or "none"))
    return report
