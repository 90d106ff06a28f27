import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import BUILD

import stridecheck as sc

LINES = ["neg f32 x=[2]", "neg f32 x=[3]", "neg f32 x=[2,1]"]


def flood():
    while True:
        print("x" * 1000)


def deaf_hang():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    time.sleep(1000)


@pytest.mark.parametrize(
    ("harm", "verdict", "message"),
    [
        (lambda: ctypes.string_at(8), "crash", "signal 11"),
        (os.abort, "crash", "signal 6"),
        (lambda: os._exit(0), "crash", "ended the process with status 0"),
        (sys.exit, "crash", "raised SystemExit"),
        (lambda: {}["key"], "crash", "raised KeyError: 'key'\nat " + __file__),
        (flood, "crash", "printed more than 1 MiB"),
        (deaf_hang, "timeout", "within 1 s"),
    ],
)
def test_harm_costs_one_case(harm, verdict, message):
    report = sc.check(
        "neg",
        lambda x: harm() if x.shape == (3,) else -x,
        cases=LINES,
        timeout=1 if verdict == "timeout" else 60,
    )
    (failure,) = report.failures
    assert (failure.verdict, failure.original, report.passed) == (verdict, LINES[1], 2)
    assert message in failure.detail


def test_a_function_that_always_crashes_is_given_up_on():
    report = sc.check("neg", lambda x: os.abort())
    assert report.failures[0].case == "neg f32 x=[] data=ramp"
    assert "not run, after so many crashes" in str(report)


def test_compiling_is_not_running():
    compiler = compile("import time; time.sleep(2)", "/site/triton/compiler/compiler.py", "exec")
    assert sc.check("neg", lambda x: exec(compiler) or -x, cases=LINES[:1], timeout=1)


def is_alive(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_results_and_leaves_no_process(tmp_path, cases, number):
    (tmp_path / "slow.py").write_text(
        "import os, subprocess\n"
        "def neg(x):\n"
        "    if x.size == 3:\n"
        "        child = subprocess.Popen(['sleep', '1000'])\n"
        "        open('ids', 'w').write(f'{os.getpid()} {child.pid}')\n"
        "        child.wait()\n"
        "    return -x\n"
    )
    command = [
        BUILD / "bin/stridecheck",
        "check",
        "--backend=slow.py:neg",
        "--op=neg",
        "--framework=numpy",
        "--jobs=1",
    ]
    process = subprocess.Popen(
        [*command, "--cases", cases(*LINES), "--json=r.json"], cwd=tmp_path, process_group=0
    )
    ids = tmp_path / "ids"
    wait_for(lambda: ids.exists() and ids.read_text())
    os.killpg(process.pid, number)
    assert process.wait() == -number
    results = json.loads((tmp_path / "r.json").read_text())
    assert results["interrupted"]
    assert {verdict: n for verdict, n in results["backends"][0]["counts"].items() if n} == {"pass": 1}
    wait_for(lambda: not any(map(is_alive, ids.read_text().split())))
