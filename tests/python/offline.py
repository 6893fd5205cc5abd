"""Runs commands where nothing but loopback can be reached."""

import subprocess
from pathlib import Path

TESTS = Path(__file__).parent.parent


def offline(*words, **options):
    result = subprocess.run([TESTS / "offline", *words], capture_output=True, text=True, check=False, **options)
    return result.returncode, result.stdout + result.stderr
