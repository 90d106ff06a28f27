import importlib.util
import json
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from conftest import BUILD

SOURCE = Path(__file__).parents[2]


@pytest.fixture
def stages(monkeypatch):
    spec = importlib.util.spec_from_file_location("gpu_stages", SOURCE / "scripts/gpu_stages.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "gpu_stages", module)
    spec.loader.exec_module(module)
    module.COMMAND = str(BUILD / "bin/stridecheck")
    return module


@pytest.mark.parametrize(
    ("behaviour", "outcome", "status"),
    [
        ('"$@"', "passed on a sample of 6 cases", 0),
        ('"$@"; echo "========= Invalid __global__ write of size 4"; exit 1', "failed", 1),
        ('echo "========= Error: Device not supported"; exit 1', "skipped compute-sanitizer cannot run", 3),
    ],
)
def test_a_sanitizer_that_cannot_run_has_found_nothing(
    stages, behaviour, outcome, status, tmp_path, monkeypatch, capsys
):
    (tmp_path / "compute-sanitizer").write_text(
        f'#!/bin/sh\nwhile [ "${{1#--}}" != "$1" ]; do shift; done\n{behaviour}\n'
    )
    (tmp_path / "compute-sanitizer").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / "three.cases").write_text("neg f32 x=[3]\nneg f32 x=[4]\nneg f32 x=[5]")
    memcheck = stages.sanitizer_stages(
        "cuda-sim", [stages.COMMAND, "check", f"--cases={tmp_path}/three.cases"]
    )[0]
    assert stages.run_all([memcheck], time.monotonic() + 100, tmp_path / "results.tar.gz") == status
    assert f"memcheck: {outcome}" in capsys.readouterr().out


def test_a_benchmark_that_is_killed_keeps_its_results_so_far(stages, tmp_path):
    (tmp_path / "two.cases").write_text("neg f32 x=[3]\nmatmul f32 a=[1024,1024] b=[1024,1024]")
    bench = [stages.COMMAND, "bench", "--backend=reference", f"--cases={tmp_path}/two.cases", "--json={json}"]
    stages.GRACE_SECONDS = 0
    stage = stages.Stage("slow", 1, [*bench, "--rounds=1"])
    assert stages.run_all([stage], time.monotonic() + 3, tmp_path / "results.tar.gz") == 3
    with tarfile.open(tmp_path / "results.tar.gz") as archive:
        assert (
            json.load(archive.extractfile("slow.json"))["benchmarks"][0]["name"] == "reference/neg f32 x=[3]"
        )


def test_products_are_not_timed_without_cublas(stages):
    stages.why_unavailable = lambda backend: "libcublas was not found" * (backend == "cublas")
    skipped = {stage.name: stage.skipped for stage in stages.plan(emulated=False)}
    assert (skipped["matmul"], skipped["dense"]) == ("libcublas was not found", "")


def test_a_folder_that_is_configured_follows_new_architectures(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    shutil.copy(SOURCE / "scripts/setup.sh", tmp_path / "scripts")
    shutil.copy(SOURCE / "CMakePresets.json", tmp_path)
    # As enable_language(CUDA) does, with no need of nvcc.
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(tiny NONE)\n"
        'set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "")\n'
        'file(WRITE chosen "${CMAKE_CUDA_ARCHITECTURES}")\n'
    )
    for architectures in ("90-real", "80-real;100"):
        monkeypatch.setenv("CUDAARCHS", architectures)
        subprocess.run(
            ["bash", "-ec", "source scripts/setup.sh; build release all"], cwd=tmp_path, check=True
        )
        assert (tmp_path / "chosen").read_text() == architectures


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
    assert outcomes["small"] == "failed"
    assert outcomes["sweeps"] in ("passed", "cut short")

    stridecheck("report", "stridecheck-gpu-results.tar.gz", "--out", "out")
    html = (tmp_path / "out/index.html").read_text()
    assert "cuda-sim (emulated)" in html
    assert "memcheck" in html
