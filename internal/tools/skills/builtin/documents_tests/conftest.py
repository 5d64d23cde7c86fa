import sys
from pathlib import Path

import pytest

sys.dont_write_bytecode = True  # the skill's directory is embedded in the binary
sys.path.insert(0, str(Path(__file__).parent.parent / "documents"))


@pytest.fixture(autouse=True)
def use_empty_workspace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
