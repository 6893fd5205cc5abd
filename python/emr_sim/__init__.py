"""An offline simulator of the Amazon EMR API, for Python tests.

With pytest, ask for the fixture `emr_sim`. Anywhere else:

    with EmrSim() as sim:
        emr = boto3.client("emr")
"""

from ._callback import Step
from ._server import SimulatorError, SimulatorWarning
from ._simulator import EmrSim, Finding

__all__ = ["EmrSim", "Finding", "SimulatorError", "SimulatorWarning", "Step"]
