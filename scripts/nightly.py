"""Builds the head and a baseline, checks, compares and measures them, and records and draws the results."""

import argparse
import contextlib
import fcntl
import json
import os
import re
import secrets
import subprocess
import sys
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from nightly_stages import BUILD, MODULE, ROOT, Stages

STAGES = ("check", "tests", "large", "gate", "bench")
PASSED, FAILED, WRONG_USE, INCONCLUSIVE = range(4)
SKIP_COMMIT, STOP_BISECTING = 125, 128


class WrongUseError(Exception):
    pass


def git(*arguments: str) -> str:
    """Nothing, if it fails."""
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()


def find_commit(name: str) -> str:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def commit_named(name: str) -> str:
    if commit := find_commit(name):
        return commit
    raise WrongUseError(f"'{name}' is not a commit of {ROOT}; a shallow clone may lack it")


def head_name() -> str:
    return commit_named("HEAD") + " with changes" * bool(git("status", "--porcelain", "--untracked-files=no"))


def accept(state: Path, name: str) -> str:
    commit = commit_named(name)
    state.mkdir(parents=True, exist_ok=True)
    draft = state / f".baseline.{secrets.token_hex(6)}.tmp"
    with draft.open("x") as file:
        print(commit, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(state / "baseline")
    print(f"The baseline is now {commit}")
    return commit


def baseline_of(options: argparse.Namespace) -> str:
    if options.baseline:
        return commit_named(options.baseline)
    if options.bisect and (
        good := re.search(r"^# (?:good|old): \[(\w+)\]", git("bisect", "log"), re.MULTILINE)
    ):
        return good[1]
    if (options.state / "baseline").exists():
        return commit_named((options.state / "baseline").read_text(encoding="utf-8-sig").strip())
    if options.bisect or any(options.state.glob("history/*.json")):
        raise WrongUseError(f"{options.state} has no baseline; choose one with --accept")
    return accept(options.state, "HEAD")


@contextlib.contextmanager
def only_run() -> Iterator[int]:
    """Two at once would share a build folder, and spoil each other's times."""
    (ROOT / "build").mkdir(exist_ok=True)
    with (ROOT / "build/nightly.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another run to end", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def run_stages(stages: Stages, options: argparse.Namespace) -> None:
    baseline = baseline_of(options) if "gate" in options.only else ""
    if not stages.build(["tools", "large_test"] if "large" in options.only else ["tools"]):
        return
    candidate: Path | None = BUILD / MODULE
    backends = options.backend or ["cpu", "cuda-sim"]
    if options.bisect:
        # With `git bisect start --no-checkout`, the tools stay those of the newest commit.
        if commit := find_commit("BISECT_HEAD"):
            candidate = stages.build_commit(commit)
        backends = [str(candidate)]
    if candidate is None:
        return

    cases = [f"--cases={file}" for file in options.cases]
    if "check" in options.only:
        check = ["check", "--strict", f"--shard={options.shard}", *(f"--backend={name}" for name in backends)]
        if options.bisect and cases:
            stages.stridecheck("check", [*check, *cases])
        else:
            stages.stridecheck(
                "check", [*check, f"--seed={options.seed}", f"--time={options.time}"], f"seed {options.seed}"
            )
    if "tests" in options.only:
        stages.tests()
    if "large" in options.only:
        stages.large()
    if baseline and (module := stages.build_commit(baseline)):
        summary = stages.file("gate", ".md")
        stages.stridecheck(
            "gate",
            ["compare", f"--baseline={module}", f"--candidate={candidate}", f"--markdown={summary}", *cases],
        )
    if "bench" in options.only:
        stages.stridecheck("bench", ["bench", *cases])


def status_of(folder: Path) -> int:
    outcomes = {
        stage["outcome"]
        for file in folder.glob("stages*.json")
        for stage in json.loads(file.read_bytes())["stages"]
    }
    if outcomes & {"failed", "slower"}:
        return FAILED
    if "could not run" in outcomes:
        return WRONG_USE
    return PASSED if "passed" in outcomes and outcomes <= {"passed", "skipped"} else INCONCLUSIVE


def finish(folder: Path, state: Path, commit: str) -> int:
    """The report is drawn even where the history cannot be written."""
    plot = ROOT / "scripts/plot"
    history = state / "history"
    recorded = subprocess.run([plot, f"--record={history}", f"--commit={commit}", folder]).returncode == 0
    drawn = (
        subprocess.run(
            [plot, f"--out={folder}", f"--commit={commit}", folder, *[history] * any(history.glob("*.json"))]
        ).returncode
        == 0
    )
    if drawn:
        link = state / f".latest.{secrets.token_hex(6)}.tmp"
        link.symlink_to(os.path.relpath(folder, state))
        link.replace(state / "latest")
    status = status_of(folder)
    return status if status == FAILED or (recorded and drawn) else WRONG_USE


def nightly(options: argparse.Namespace) -> int:
    if options.accept:
        accept(options.state, options.accept)
        return PASSED
    commit = head_name()
    if options.finish:
        return finish(options.finish, options.state, commit)
    with only_run() as lock:
        name = f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}-{secrets.token_hex(3)}"
        folder = options.part or (ROOT / "build/bisect" if options.bisect else options.state / "runs") / name
        folder.mkdir(parents=True, exist_ok=True)
        label = "-".join(["", *options.only, *options.backend, options.shard]) if options.part else ""
        stages = Stages(folder, re.sub(r"\W", "-", label), lock)
        run_stages(stages, options)
        stages.save()
    if options.bisect:
        is_built = stages.records[0]["outcome"] == "passed"
        return {PASSED: PASSED, FAILED: FAILED if is_built else SKIP_COMMIT}.get(
            status_of(folder), SKIP_COMMIT
        )
    return status_of(folder) if options.part else finish(folder, options.state, commit)


def read_options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    def duration(text: str) -> str:
        if not re.fullmatch(r"[0-9]*\.?[0-9]+[smh]?", text):
            raise ValueError
        return text

    parser = argparse.ArgumentParser(prog="scripts/nightly", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--state",
        type=path,
        default=ROOT / "reports/nightly",
        metavar="DIR",
        help="holds the baseline, history and runs (default: reports/nightly)",
    )
    add("--only", choices=STAGES, action="append", help="run this stage; repeat for several (default: all)")
    add("--time", type=duration, default="30m", help="of the conformance pass (default: 30m)")
    add(
        "--seed",
        type=int,
        default=secrets.randbits(48),
        help="of the conformance pass (default: a fresh one)",
    )
    add("--shard", default="0/1", metavar="I/N", help="of the conformance pass")
    add("--backend", action="append", default=[], help="for the conformance pass (default: cpu and cuda-sim)")
    add(
        "--cases",
        type=path,
        action="append",
        default=[],
        metavar="FILE",
        help="for the gate and the benchmark",
    )
    add("--baseline", metavar="COMMIT", help="compare with this one, for this run only")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode(
        "--accept",
        nargs="?",
        const="HEAD",
        metavar="COMMIT",
        help="make this the baseline, and stop (default: HEAD)",
    )
    mode(
        "--bisect",
        action="store_true",
        help="for `git bisect run`: only the gate, against the first good commit",
    )
    mode("--part", type=path, metavar="DIR", help="leave the results here, for --finish")
    mode("--finish", type=path, metavar="DIR", help="record and draw the parts that are here")
    options = parser.parse_args()
    options.only = options.only or (["gate"] if options.bisect else STAGES)
    for file in options.cases:
        if not file.is_file():
            parser.error(f"there is no file {file}")
    if options.bisect and not {"gate", "check"}.issuperset(options.only):
        parser.error("--bisect runs the gate or the check")
    return options


def main() -> int:
    try:
        return nightly(read_options())
    except (WrongUseError, OSError) as error:
        print(f"scripts/nightly: {error}", file=sys.stderr)
    except SystemExit as stop:
        if not stop.code:
            raise
    except Exception:
        traceback.print_exc()
    # A status below 128 would mark the commit as bad.
    return STOP_BISECTING if "--bisect" in sys.argv else WRONG_USE


if __name__ == "__main__":
    sys.exit(main())
