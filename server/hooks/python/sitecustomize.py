"""Installs emr-sim's hooks. Python imports this file at its start, because PYTHONPATH names its folder.

Any Python may do so, version 2 among them. So this file defines no function, which would need annotations.
"""

import os
import sys

_can_be_hooked = sys.hexversion >= 0x03090000
if _can_be_hooked:
    import _emr_sim_profiles

    _emr_sim_profiles.install()

if _can_be_hooked and os.environ.get("EMR_SIM_IS_MOTO"):
    import _emr_sim_moto

    _emr_sim_moto.install()

_clock_file = os.environ.get("EMR_SIM_CLOCK_FILE")
# A process that outlives the simulator may start others, and those keep real time.
if _can_be_hooked and _clock_file and os.path.exists(_clock_file):
    import _emr_sim_clock

    _emr_sim_clock.install(_clock_file)

# This file hides any other `sitecustomize`. Debian has one, and so may the user.
_folder = os.path.dirname(__file__)
_position = sys.path.index(_folder)
_ours = sys.modules.pop("sitecustomize")
del sys.path[_position]
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.path.insert(_position, _folder)
    sys.modules.setdefault("sitecustomize", _ours)
