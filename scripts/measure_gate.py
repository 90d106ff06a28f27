"""Runs `stridecheck compare` many times where the right answer is known, and counts its mistakes."""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
PLUGIN = BUILD / "lib/stridecheck/tests/slowed.so"
EXPERIMENTS = ("idle", "busy", "slowed")
ALARMS = ("slower", "faster", "failed", "vanished")


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            yield
        finally:
            hog.kill()


def verdicts(candidate: str, cases: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "compare.json")
        options = [
            f"--baseline={PLUGIN}",
            f"--candidate={candidate}",
            f"--cases={cases}",
            f"--json={results}",
        ]
        run = subprocess.run([BUILD / "bin/stridecheck", "compare", *options], capture_output=True, text=True)
        if not results.exists():
            sys.exit(run.stderr)
        return {entry["case"]: entry["verdict"] for entry in json.loads(results.read_bytes())["cases"]}


def experiment(name: str, runs: int, cases: Path) -> bool:
    """`slowed` takes each op of the file in turn. The others compare one build with itself."""
    counts: Counter[str] = Counter()
    ops = [""]
    false_alarms = caught = undecided = 0
    if name == "slowed":
        ops = list(dict.fromkeys(line.split()[0] for line in verdicts(str(PLUGIN), cases)))
    start = time.monotonic()
    for run in range(runs):
        op = ops[run % len(ops)]
        found = verdicts(f"{PLUGIN}:{op}", cases)
        touched = {line for line in found if line.split()[0] == op}
        counts.update(found.values())
        false_alarms += any(found[line] in ALARMS for line in found.keys() - touched)
        caught += bool(touched) and all(found[line] == "slower" for line in touched)
        undecided += "inconclusive" in found.values()
        for line, verdict in found.items():
            if verdict != ("slower" if line in touched else "same"):
                print(f"  run {run + 1}, {op or 'nothing'} slowed: {verdict}  {line}", flush=True)
    print(f"{name}: {runs} runs of {(time.monotonic() - start) / runs:.1f} s; verdicts: {dict(counts)}")
    print(f"{name}: {false_alarms} runs with a false alarm, {undecided} with an inconclusive case")
    if name == "slowed":
        print(f"{name}: {caught} runs flagged every case of the slowed op")
    return false_alarms == 0 and (name != "slowed" or caught >= 0.9 * runs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/measure-gate", description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of each experiment (default: 20)")
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="default: all")
    parser.add_argument("--cases", type=Path, default=ROOT / "perf/tests/gate.cases")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    passed = True
    for name in arguments.only or EXPERIMENTS:
        with busy_core() if name == "busy" else contextlib.nullcontext():
            passed &= experiment(name, arguments.runs, arguments.cases)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
