import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("STRIDECHECK_BUILD", Path(__file__).parents[2] / "build/release"))
RELEASED = Path(__file__).parent / "released/284c137"
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def stridecheck(tmp_path):
    """Runs the command in a scratch folder, and checks its exit status."""

    def run(*arguments, status=0):
        result = subprocess.run(
            [BUILD / "bin/stridecheck", *arguments], capture_output=True, text=True, cwd=tmp_path, check=False
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture
def plugins():
    return BUILD / "lib/stridecheck/tests"


@pytest.fixture
def cases(tmp_path):
    def write(*lines, name="mine.cases"):
        (tmp_path / name).write_text("\n".join(lines))
        return name

    return write
