"""freezegun and time-machine also want to own the clock, and two owners would disagree in silence."""

import sys


def refuse_if_frozen() -> None:
    freezegun = sys.modules.get("freezegun.api")
    time_machine = sys.modules.get("time_machine")
    if freezegun and freezegun.freeze_factories:
        raise RuntimeError(_message("freezegun"))
    if time_machine and time_machine.escape_hatch.is_travelling():
        raise RuntimeError(_message("time-machine"))


def _message(tool: str) -> str:
    return (
        f"emr-sim's shared clock cannot run while {tool} is active. Remove {tool} here, and choose the date with "
        "`start_time=` (or `--start-time`) and move it with `emr_sim.advance()`. Or keep it, and use the `auto` clock."
    )
