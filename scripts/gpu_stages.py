#!/usr/bin/env python3
"""Checks and times the CUDA kernels, and leaves one archive for `stridecheck report`.

scripts/gpu-run puts this into its bundle as `run`. It needs only the standard library.
"""

import argparse
import ctypes.util
import json
import os
import re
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
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")
INCONCLUSIVE = 3


@dataclass
class Stage:
    name: str
    weight: float
    """Its share of the time that is left."""
    command: list[str]
    """{seconds} becomes most of its time, and {json} its results file."""
    skipped: str = ""


def attempt(command: list[str]) -> tuple[int, str]:
    """Its status and its output."""
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
    except subprocess.TimeoutExpired:
        return 1, "it did not start in two minutes"
    return done.returncode, done.stdout.decode(errors="replace").strip()


def why_unavailable(backend: str) -> str:
    status, output = attempt([COMMAND, "list", "--backend", backend])
    return "" if status == 0 else output.removeprefix("stridecheck: ") or f"backend {backend} crashed"


def sanitizer_stages(ours: str, check: list[str]) -> list[Stage]:
    program = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")
    watched = [str(program), "--target-processes=all", "--error-exitcode=1"]
    lacking = "compute-sanitizer is not installed"
    if program:
        _, output = attempt([*watched, COMMAND, "replay", f"--backend={ours}", "neg f32 x=[4]"])
        refusals = re.findall(r"(?im)^=+ (.*(?:not supported|failed to initialize|unable to find).*)", output)
        lacking = f"compute-sanitizer cannot run here: {refusals[0]}" if refusals else ""
    # Each worker is slow to start under it.
    sample = [*check, "--jobs=1", f"--backend={ours}", f"--backend={ours}:tiny"]
    return [Stage(tool, 10, [*watched, f"--tool={tool}", *sample], lacking) for tool in SANITIZER_TOOLS]


def plan(emulated: bool) -> list[Stage]:
    ours = "cuda-sim" if emulated else "cuda"
    cublas = str(ROOT / "lib/stridecheck/tests/cublas-sim.so") if emulated else "cublas"
    check = [COMMAND, "check", "--strict", "--time={seconds}s"]
    stages = [
        Stage("conformance", 16, [*check, f"--backend={ours}", "--json={json}"]),
        Stage("conformance-tiny", 6, [*check, f"--backend={ours}:tiny", "--json={json}"]),
        *sanitizer_stages(ours, check),
    ]

    bench = [COMMAND, "bench", f"--backend={ours}", "--json={json}", f"--rounds={1 if emulated else 5}"]
    lacking = {peer: why_unavailable(peer) for peer in (cublas, "torch" if emulated else "torch:cuda")}
    stages += [Stage(f"peer {Path(peer).stem}", 0, [], reason) for peer, reason in lacking.items() if reason]
    bench += [f"--peer={peer}" for peer, reason in lacking.items() if not reason]
    # A GPU's workloads would take the emulator minutes a line.
    weights = {"small": 5} if emulated else {"gpu/mixed-layout": 20, "gpu/dense": 22, "gpu/matmul": 10}
    for name, weight in weights.items():
        cases = f"--cases={ROOT / 'lib/stridecheck/workloads' / name}.cases"
        # Without cuBLAS, it would time a fallback under the same name.
        stages.append(Stage(Path(name).name, weight, [*bench, cases], lacking[cublas] * ("matmul" in name)))
    stages.append(Stage("sweeps", 9, [*bench, f"--cases={os.devnull}", "--sweeps"]))
    return stages


def stop(process: "subprocess.Popen[bytes]") -> None:
    os.killpg(process.pid, signal.SIGINT)
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(stage: Stage, seconds: float, folder: Path) -> tuple[str, str]:
    """Returns what became of it, and why."""
    results, log = folder / f"{stage.name}.json", folder / f"{stage.name}.log"
    command = [
        word.replace("{seconds}", f"{0.7 * seconds:.2f}").replace("{json}", str(results))
        for word in stage.command
    ]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
    status = None
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        pass
    finally:
        if status is None:
            stop(process)
        if (partial := folder / f"{results.name}.partial").exists():
            partial.replace(results)

    if status is None:
        kept = "its results so far are kept" if results.exists() else "see its log"
        return "cut short", f"after {seconds:.0f} s; {kept}"
    if stage.name in SANITIZER_TOOLS and status in (0, INCONCLUSIVE):
        counts = re.findall(r"(?m)^\S+( \(emulated\))?: [^%\n]*?(\d+) pass", log.read_text(errors="replace"))
        cases = sum(int(count) for _, count in counts)
        return ("passed", f"on a sample of {cases} cases") if cases else ("cut short", "it reached no case")
    if status == INCONCLUSIVE:
        return "cut short", "its time did not reach every op and dtype"
    return ("passed", "") if status == 0 else ("failed", f"with status {status}; see {log.name}")


def save(folder: Path, records: list[dict[str, str]], archive: Path) -> None:
    (folder / "stages.json").write_text(
        json.dumps({"format": "stridecheck-stages", "format_version": 1, "stages": records}, indent=1)
    )
    draft = archive.with_name(archive.name + ".tmp")
    with tarfile.open(draft, "w:gz") as packed:
        for file in sorted(folder.iterdir()):
            packed.add(file, file.name)
    draft.replace(archive)


def run_all(stages: list[Stage], deadline: float, archive: Path) -> int:
    """Returns the exit status."""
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
    outcomes = {record["outcome"] for record in records}
    return 1 if "failed" in outcomes else 0 if outcomes == {"passed"} else INCONCLUSIVE


def prepare_environment() -> None:
    os.environ["STRIDECHECK_PYTHON"] = sys.executable
    # Where pip puts cuBLAS. They come last, after whatever the machine's owner has chosen.
    folders = [
        str(file.parent) for path in sys.path for file in Path(path).glob("nvidia/*/lib/libcublas.so.*")
    ]
    if ctypes.util.find_library("gomp") is None:
        folders.append(str(ROOT / "lib/spare"))
    if folders:
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))


def main() -> int:
    parser = argparse.ArgumentParser(description="Check and time the CUDA kernels.")
    parser.add_argument("archive", nargs="?", type=Path, default=Path("stridecheck-gpu-results.tar.gz"))
    parser.add_argument("--emulated", action="store_true", help="rehearse on cuda-sim")
    parser.add_argument("--seconds", type=float, default=540, help="for all stages together (default: 540)")
    parser.add_argument("--only", action="append", default=[], metavar="STAGE", help="may be repeated")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds

    prepare_environment()
    if reason := why_unavailable("cuda-sim" if arguments.emulated else "cuda"):
        print(f"{reason}\nTo rehearse without a GPU, pass --emulated.", file=sys.stderr)
        return 2
    stages = plan(arguments.emulated)
    names = [stage.name for stage in stages]
    if unknown := [name for name in arguments.only if name not in names]:
        parser.error(f"there is no stage {unknown[0]}; there are {', '.join(names)}")
    arguments.archive.parent.mkdir(parents=True, exist_ok=True)
    chosen = [stage for stage in stages if stage.name in (arguments.only or names)]
    status = run_all(chosen, deadline, arguments.archive)
    print(f"Results: {arguments.archive}. Draw them with: stridecheck report {arguments.archive} --out DIR")
    return status


if __name__ == "__main__":
    sys.exit(main())
