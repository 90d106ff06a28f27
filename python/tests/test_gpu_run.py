import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]


@pytest.mark.long
def test_the_unpacked_bundle_alone_rehearses_and_a_failed_stage_loses_no_other(stridecheck, tmp_path):
    subprocess.run([SOURCE / "scripts/gpu-run", tmp_path / "bundle.tar.gz"], check=True)
    subprocess.run(["tar", "xzf", "bundle.tar.gz"], cwd=tmp_path, check=True)
    tree = tmp_path / "stridecheck-gpu"
    linked = subprocess.run(
        ["ldd", *tree.glob("lib/stridecheck/*.so"), tree / "bin/stridecheck"],
        capture_output=True,
        text=True,
        check=True,
    )
    for line in linked.stdout.splitlines():
        assert str(tree) in line or not any(
            name in line for name in ("fmt", "hwy", "benchmark", "boost", "stridecheck", "cud", "cublas")
        )

    (tree / "lib/stridecheck/workloads/small.cases").write_text("not a case")
    run = subprocess.run(
        [sys.executable, "-I", tree / "run", "--emulated", "--seconds", "30"],
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin"},
    )
    assert run.returncode == 1
    with tarfile.open(tmp_path / "stridecheck-gpu-results.tar.gz") as archive:
        outcomes = {
            stage["name"]: stage["outcome"]
            for stage in json.load(archive.extractfile("stages.json"))["stages"]
        }
        conformance = json.load(archive.extractfile("conformance.json"))["backends"][0]
    assert (conformance["emulated"], conformance["findings"], conformance["counts"]["pass"] > 0) == (
        True,
        [],
        True,
    )
    assert (outcomes["memcheck"], outcomes["small"]) == ("skipped", "failed")
    assert outcomes["sweeps"] in ("passed", "cut short")

    stridecheck("report", "stridecheck-gpu-results.tar.gz", "--out", "out")
    html = (tmp_path / "out/index.html").read_text()
    assert "cuda-sim (emulated)" in html
    assert "it needs a GPU" in html
