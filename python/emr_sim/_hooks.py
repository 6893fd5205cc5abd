"""Installs in this process the hooks that a server has written for child processes."""

import atexit
import importlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from ._process import SimulatorError
from ._server import Server


def import_hook(name: str, server: Server) -> ModuleType:
    if module := sys.modules.get(name):
        return module
    folder = str(Path(str(server.variables["AWS_CONFIG_FILE"])).with_name("python"))
    sys.path.insert(0, folder)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(folder)


def keep_files_of(package: ModuleType) -> None:
    """Lets a package import more of its modules after the server that wrote them has ended."""
    copy = tempfile.mkdtemp(prefix="emr-sim-hooks-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    shutil.copytree(package.__path__[0], copy, dirs_exist_ok=True)
    package.__path__ = [copy]


@contextmanager
def hooks_of(server: Server) -> Iterator[None]:
    """Makes named profiles work, and puts this process on the server's clock if that is shared."""
    with ExitStack() as stack:
        stack.callback(import_hook("_emr_sim_profiles", server).install())
        if clock_file := server.variables.get("EMR_SIM_CLOCK_FILE"):
            try:
                stack.callback(import_hook("_emr_sim_clock", server).install(clock_file))
            except RuntimeError as error:
                raise SimulatorError(str(error)) from None
        yield
