"""A history is a folder with one file for each run. Nothing here ever opens an earlier one."""

import dataclasses
import json
import os
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path

from stridecheck.report.model import BenchRun, CheckedBackend, CheckSummary, Results, Run, SpeedSummary

FORMAT = "stridecheck-history"
SUFFIX = ".history.json"
KEPT_CASES = 20
LEAST_BYTES = 1 << 20
"""A smaller call is bound by its overhead, and is always far from the limit."""


def _check_summary(backend: CheckedBackend) -> CheckSummary:
    return CheckSummary(
        backend.title,
        sorted(backend.seeds),
        backend.total.evidence,
        backend.failures,
        backend.known_failures,
        backend.interrupted,
        [cause.shrunk.case for cause in backend.causes if not cause.known][:KEPT_CASES],
        sorted(backend.missing)[:KEPT_CASES],
        backend.allow_ulp,
    )


def _workload_summaries(run: BenchRun) -> list[SpeedSummary]:
    return [
        SpeedSummary(
            workload.name,
            run.title(run.subject),
            ratios.mean if ratios else None,
            shares.mean if shares else None,
        )
        for workload in run.workloads
        for ratios, shares in [(workload.ratios(run.subject), workload.shares(run.subject))]
    ]


def _furthest(runs: list[BenchRun]) -> list[SpeedSummary]:
    timed = {
        case.line: (
            case.bytes >= LEAST_BYTES,
            SpeedSummary(case.line, run.title(run.subject), timing.ratio, timing.share),
        )
        for run in runs
        for workload in run.workloads + run.layouts + run.sweeps
        for case in workload.cases.values()
        if (timing := case.timings.get(run.subject)) and timing.share
    }.values()
    cases = [case for is_large, case in timed if is_large] or [case for _, case in timed]
    return sorted(cases, key=lambda case: case.share or 0)[:5]


def summarise(results: Results, commit: str = "") -> Run:
    return Run(
        time=datetime.now(UTC),
        commit=commit,
        environment=results.environment,
        backends={name: text for run in results.runs for name, text in run.backends.items()}
        | {backend.title: backend.description for backend in results.checked.values()},
        stages=results.stages,
        checks=[_check_summary(backend) for backend in results.backends(peers=False)],
        comparisons=results.comparisons,
        workloads=[summary for run in results.runs for summary in _workload_summaries(run)],
        furthest=_furthest(results.runs),
        benchmark_failures=[
            f"{run.title(backend)}: {line}"
            for run in results.runs
            for backend, line, _ in run.failures()
            if backend not in run.peers
        ],
    )


def append(run: Run, folder: Path) -> Path:
    """The file gets its name only when all of it is on the disk."""
    document = (
        {"format": FORMAT, "format_version": 1} | dataclasses.asdict(run) | {"time": run.time.isoformat()}
    )
    commit = re.sub(r"[^0-9A-Za-z]", "", run.commit)[:12]
    path = folder / f"{run.time:%Y-%m-%dT%H%M%SZ}-{commit}-{secrets.token_hex(6)}{SUFFIX}"
    draft = folder / f".{path.name}.tmp"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(json.dumps(document, indent=1) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
    directory = os.open(folder, os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)
    return path
