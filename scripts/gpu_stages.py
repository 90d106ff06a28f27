#!/usr/bin/env python3
"""Checks and times the CUDA kernels, and leaves one archive for `stridecheck report`.

scripts/gpu-run puts this into its bundle as `run`. It needs only the standard library.
"""

import argparse
import ctypes.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent
COMMAND = str(ROOT / "bin/stridecheck")
GRACE_SECONDS = 8
"""For an interrupted stage to finish its case and write its results."""


@dataclass
class Stage:
    name: str
    weight: float
    """Its share of the time that is left."""
    command: list[str]
    """{seconds} becomes most of its time, and {json} its results file."""
    skipped: str = ""


def why_unavailable(backend: str) -> str:
    try:
        probe = subprocess.run(
            [COMMAND, "list", "--backend", backend], capture_output=True, text=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        return f"backend {backend} did not load in a minute"
    return "" if probe.returncode == 0 else probe.stderr.strip().removeprefix("stridecheck: ") or "it crashed"


def plan(emulated: bool) -> list[Stage]:
    ours = "cuda-sim" if emulated else "cuda"
    peers = (
        [str(ROOT / "lib/stridecheck/tests/cublas-sim.so"), "torch"] if emulated else ["cublas", "torch:cuda"]
    )
    check = [COMMAND, "check", "--strict", "--time={seconds}s"]
    stages = [
        Stage("conformance", 16, [*check, f"--backend={ours}", "--json={json}"]),
        Stage("conformance-tiny", 5, [*check, f"--backend={ours}:tiny", "--json={json}"]),
    ]

    sanitizer = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")
    lacking = "it needs a GPU" if emulated else "" if sanitizer else "compute-sanitizer is not installed"
    for tool in ("memcheck", "racecheck", "synccheck"):
        watched = [str(sanitizer), f"--tool={tool}", "--target-processes=all", "--error-exitcode=1"]
        stages.append(
            Stage(tool, 4, [*watched, *check, f"--backend={ours}", f"--backend={ours}:tiny"], lacking)
        )

    bench = [COMMAND, "bench", f"--backend={ours}", "--json={json}", f"--rounds={1 if emulated else 5}"]
    for peer in peers:
        if reason := why_unavailable(peer):
            stages.append(Stage(f"peer {Path(peer).stem}", 0, [], reason))
        else:
            bench.append(f"--backend={peer}")
    workloads = ROOT / "lib/stridecheck/workloads"
    # A GPU's workloads would take the emulator minutes a line.
    for name, weight in (
        {"small": 5}.items()
        if emulated
        else {"gpu/mixed-layout": 22, "gpu/dense": 24, "gpu/matmul": 12}.items()
    ):
        stages.append(Stage(Path(name).name, weight, [*bench, f"--cases={workloads / name}.cases"]))
    stages.append(Stage("sweeps", 9, [*bench, f"--cases={os.devnull}", "--sweeps"]))
    return stages


def run(stage: Stage, seconds: float, folder: Path) -> tuple[str, str]:
    """Returns what became of it, and why."""
    results = folder / f"{stage.name}.json"
    command = [
        word.replace("{seconds}", f"{0.7 * seconds:.2f}").replace("{json}", str(results))
        for word in stage.command
    ]
    with (folder / f"{stage.name}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, start_new_session=True)
    try:
        status = process.wait(seconds)
    except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
        os.killpg(process.pid, signal.SIGINT)
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if isinstance(stop, KeyboardInterrupt):
            raise
        return "cut short", f"after {seconds:.0f} s; " + (
            "its results so far are kept" if results.exists() else "see its log"
        )
    if status == 3 and "bench" in command and results.exists():
        return "passed", "a peer has none of these ops"
    if status == 3 and "check" in command:
        return "cut short", "its time did not reach every op and dtype"
    return ("passed", "") if status == 0 else ("failed", f"with status {status}; see {stage.name}.log")


def save(folder: Path, records: list[dict[str, str]], archive: Path) -> None:
    (folder / "stages.json").write_text(
        json.dumps({"format": "stridecheck-stages", "format_version": 1, "stages": records}, indent=1)
    )
    draft = archive.with_name(archive.name + ".tmp")
    with tarfile.open(draft, "w:gz") as packed:
        for file in sorted(folder.iterdir()):
            packed.add(file, file.name)
    draft.replace(archive)


def run_all(stages: list[Stage], deadline: float, archive: Path) -> bool:
    records = [
        {"name": stage.name, "outcome": "skipped" if stage.skipped else "not run", "note": stage.skipped}
        for stage in stages
    ]
    with tempfile.TemporaryDirectory() as name:
        try:
            save(Path(name), records, archive)
            for number, (stage, record) in enumerate(zip(stages, records, strict=True)):
                left = deadline - time.monotonic() - GRACE_SECONDS
                if not stage.skipped and left > 0:
                    share = stage.weight / sum(later.weight for later in stages[number:] if not later.skipped)
                    record["outcome"], record["note"] = run(stage, share * left, Path(name))
                    save(Path(name), records, archive)
                print("{name}: {outcome} {note}".format_map(record), flush=True)
        except KeyboardInterrupt:
            save(Path(name), records, archive)
            raise
    return all(record["outcome"] not in ("failed", "not run") for record in records)


def main() -> int:
    parser = argparse.ArgumentParser(description="Check and time the CUDA kernels.")
    parser.add_argument("archive", nargs="?", type=Path, default=Path("stridecheck-gpu-results.tar.gz"))
    parser.add_argument("--emulated", action="store_true", help="rehearse on cuda-sim")
    parser.add_argument("--seconds", type=float, default=450, help="for all stages together (default: 450)")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds

    os.environ["STRIDECHECK_PYTHON"] = sys.executable
    if ctypes.util.find_library("gomp") is None:
        os.environ["LD_LIBRARY_PATH"] = ":".join(
            filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(ROOT / "lib/spare")])
        )
    if reason := why_unavailable("cuda-sim" if arguments.emulated else "cuda"):
        print(f"{reason}\nTo rehearse without a GPU, pass --emulated.", file=sys.stderr)
        return 2
    arguments.archive.parent.mkdir(parents=True, exist_ok=True)
    passed = run_all(plan(arguments.emulated), deadline, arguments.archive)
    print(f"Results: {arguments.archive}. Draw them with: stridecheck report {arguments.archive} --out DIR")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
