import json
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, RELEASED

RESULTS = [RELEASED / name for name in ("check.json", "bench.json", "compare.json")]
RECORD = ["record", *RESULTS, "--history", "history", "--commit", "../0123abcd"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.json")}


def test_a_run_says_what_it_ran_on(stridecheck, tmp_path):
    stridecheck("check", "--op", "neg", "--count", "2", "--seed", "77", "--json", "c.json")
    stridecheck("record", "c.json", "--history", "history", "--commit", "0123abcd")
    (run,) = map(json.loads, contents(tmp_path / "history").values())
    assert (run["format_version"], run["commit"], run["checks"][0]["seeds"]) == (1, "0123abcd", [77])
    assert all(run["environment"][key] for key in ("cpu_model", "compiler", "instruction_set"))
    assert "Highway 1." in run["environment"]["libraries"]


def test_runs_at_once_are_all_kept(stridecheck, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: stridecheck(*RECORD), range(4)))
    assert len([json.loads(text) for text in contents(tmp_path / "history").values()]) == 4


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_write_that_is_cut_off_leaves_the_history_as_it_was(stridecheck, tmp_path, is_killed):
    stridecheck(*RECORD)
    before = contents(tmp_path / "history")
    command = [BUILD / "bin/stridecheck", *RECORD]
    if is_killed:
        # Python ignores the signal of a file that is too large.
        program = (
            "import runpy, signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); "
            "runpy.run_module('stridecheck.report', run_name='__main__')"
        )
        command = [BUILD / "lib/stridecheck/run-python", "-B", "-c", program, *RESULTS, "--record=history"]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert done.returncode == (-signal.SIGXFSZ if is_killed else 2)
    assert is_killed or "cannot write history/" in done.stderr
    assert len(list((tmp_path / "history").glob(".*.tmp"))) == is_killed
    assert contents(tmp_path / "history") == before
    assert "left out" not in stridecheck("report", "history", "--out", "out")


def test_damaged_files_are_named_and_the_rest_is_drawn(stridecheck, tmp_path):
    stridecheck(*RECORD)
    (text,) = contents(tmp_path / "history").values()
    run = json.loads(text)
    damaged = {
        "cut": text[:300],
        "empty": b"",
        "zeros": bytes(4096),
        "newer": json.dumps(run | {"format_version": 2}).encode(),
        "timeless": json.dumps(run | {"time": "never"}).encode(),
        "mistyped": json.dumps(
            run | {"workloads": [{"name": "a", "backend": "b", "share": "much"}]}
        ).encode(),
    }
    for name, content in damaged.items():
        (tmp_path / f"history/{name}.history.json").write_bytes(content)
    for arguments in (["history"], sorted((tmp_path / "history").iterdir())):
        output = stridecheck("report", *arguments, "--out", "out")
        html = (tmp_path / "out/index.html").read_text()
        assert all(f"{name}.history.json" in output and f"{name}.history.json" in html for name in damaged)
        assert "0123abcd" in html
        assert "history.png" in html


def test_a_damaged_run_is_not_recorded(stridecheck, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/check.json").write_text("{")
    assert "nothing was recorded" in stridecheck("record", "run", *RECORD[1:], status=2)
    assert not (tmp_path / "history").exists()
