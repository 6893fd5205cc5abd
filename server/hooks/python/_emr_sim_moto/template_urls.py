"""Lets a template's URL name the simulator's endpoint.

moto reads the bucket from a URL's path only if its host is `localhost` or AWS's, and programs are given 127.0.0.1.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from _emr_sim_patches import replace_everywhere

_NUMERIC_HOST = re.compile(r"(?<=://)(\d+(\.\d+){3}|\[[0-9a-fA-F:]+\])(?=[:/])")


def mend(utils: Any, is_wanted: Callable[[], bool]) -> None:
    real_read = getattr(utils, "get_stack_from_s3_url", None)
    if real_read is None:
        return

    def read(template_url: str, *arguments: Any, **options: Any) -> Any:
        if is_wanted():
            template_url = _NUMERIC_HOST.sub("localhost", template_url, count=1)
        return real_read(template_url, *arguments, **options)

    replace_everywhere({id(real_read): read})
