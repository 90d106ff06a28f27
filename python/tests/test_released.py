"""What users stored with a release opens whole. released/ has a folder for each release."""

import json

import pytest
from conftest import RELEASED


def test_the_results_are_drawn_whole(stridecheck, tmp_path):
    assert "left out" not in stridecheck("report", RELEASED, "--out", "out")
    html = (tmp_path / "out/index.html").read_text()
    shown = {
        "check.json": [
            "8 failed",
            "neg f32 x=[2,2]:[1,2] data=ramp",
            "passes when x is dense",
            "verdicts.png",
        ],
        "bench.json": ["speed-two.png", "2.24", "167 µs"],
        "compare.json": ["cpu:sse4", "-84.8%", "gate.png"],
        "stages.json": ["2 of 14 tests lack the memory"],
        "1.history.json": ["284c137"],
    }
    assert set(shown) == {file.name for file in RELEASED.glob("*.json")}
    assert [text for texts in shown.values() for text in texts if text not in html] == []


def test_the_results_are_recorded_as_the_release_recorded_them(stridecheck, tmp_path):
    results = [RELEASED / f"{name}.json" for name in ("check", "bench", "compare")]
    stridecheck("record", *results, "--history", "history", "--commit", "284c137")
    (now,) = (json.loads(file.read_text()) for file in tmp_path.glob("history/*.json"))
    then = json.loads((RELEASED / "1.history.json").read_text())
    for key in ("environment", "backends", "comparisons", "furthest", "benchmark_failures"):
        assert now[key] == then[key]
    assert now["checks"][0].items() >= then["checks"][0].items()
    assert now["workloads"] == [pytest.approx(workload) for workload in then["workloads"]]


def test_a_stored_benchmark_is_a_baseline(stridecheck, tmp_path):
    stored = RELEASED / "bench.json"
    stridecheck("compare", "--baseline", stored, "--candidate", stored, "--json", "c.json", status=3)
    assert [case["ratio"] for case in json.loads((tmp_path / "c.json").read_text())["cases"]] == [1, 1]


@pytest.mark.parametrize("variant", ["", ":device"])
def test_a_plugin_of_abi_2_passes(stridecheck, plugins, tmp_path, variant):
    stridecheck("check", "--backend", f"{plugins}/abi_2.so{variant}", "--count", "100", "--json", "c.json")
    (backend,) = json.loads((tmp_path / "c.json").read_text())["backends"]
    assert (backend["description"], backend["declares"]) == ("a plugin of ABI 2", ["SC_FLUSHES_SUBNORMALS"])
    assert [group["op"] for group in backend["ops"] if group["counts"]["pass"] > 50] == ["permute", "matmul"]
