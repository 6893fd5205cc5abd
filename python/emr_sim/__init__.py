"""An offline simulator of the Amazon EMR API, for Python tests.

With pytest, ask for the fixture `emr_sim`. Anywhere else:

    with EmrSim() as sim:
        emr = boto3.client("emr")
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._callback import Step
    from ._process import SimulatorError, SimulatorWarning
    from ._simulator import EmrSim, Finding

__all__ = ["EmrSim", "Finding", "SimulatorError", "SimulatorWarning", "Step"]

_MODULES = {
    "EmrSim": "._simulator",
    "Finding": "._simulator",
    "SimulatorError": "._process",
    "SimulatorWarning": "._process",
    "Step": "._callback",
}


def __getattr__(name: str) -> Any:
    """Imports a name on first use.

    pytest imports this package in every run. Importing `ssl` that early would break a suite that gevent patches.
    """
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
