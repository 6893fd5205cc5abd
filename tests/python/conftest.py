import sys
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]
sys.path.insert(0, str(Path(__file__).parent.parent / "clients"))


@pytest.fixture
def small_journal(monkeypatch):
    """Lets a test fill the fixture's journal quickly. It must come before `emr_sim`."""
    monkeypatch.setattr("emr_sim._simulator._JOURNAL_MIB", 1)
