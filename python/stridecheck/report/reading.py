"""Reads results files. docs/results.md describes both formats."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from stridecheck.report.model import (
    LIMIT,
    PEAK,
    SWEEP_PREFIX,
    BenchRun,
    CheckedBackend,
    Finding,
    Results,
    Tally,
    TimedCase,
    Timing,
    Workload,
)

Json = dict[str, Any]

FORMAT_VERSION = 1
MOST_BYTES = 256 << 20
SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class ResultsError(Exception):
    pass


def read_results(paths: list[Path]) -> Results:
    results = Results()
    for path in dict.fromkeys(paths):
        try:
            _add_document(results, _read_json(path))
        except OSError as error:
            raise ResultsError(f"{path}: cannot read it: {error.strerror}") from error
        except ResultsError as error:
            raise ResultsError(f"{path}: {error}") from error
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ResultsError(f"{path}: a field is missing or damaged: {error!r}") from error
    return results


def _read_json(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ResultsError(f"a results file is at most {MOST_BYTES >> 20} MiB")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ResultsError(f"this is not JSON: {error}") from error


def _add_document(results: Results, document: Any) -> None:
    header = document.get("context", document) if isinstance(document, dict) else {}
    kind = header.get("format")
    if kind not in ("stridecheck-check", "stridecheck-bench"):
        raise ResultsError("this is not from `stridecheck check --json` or `stridecheck bench --json`")
    if int(header["format_version"]) > FORMAT_VERSION:
        raise ResultsError(
            f"it has format version {header['format_version']}, which needs a newer stridecheck"
        )
    if kind == "stridecheck-check":
        for entry in document["backends"]:
            _add_backend(results, document, entry)
    else:
        results.runs.append(_bench_run(document))


def _tally(entry: Json) -> Tally:
    return Tally(
        Counter({verdict: int(count) for verdict, count in entry["counts"].items()}),
        float(entry["bound_used"]),
    )


def _add_backend(results: Results, document: Json, entry: Json) -> None:
    title = entry["name"] + (" (emulated)" if entry["emulated"] else "")
    backend = results.checked.setdefault(title, CheckedBackend(title, entry["description"]))
    backend.strict |= bool(document["strict"])
    backend.seeds.add(int(document["seed"]))
    backend.declares.update(entry["declares"])
    backend.total.add(_tally(entry))
    for group in entry["ops"]:
        backend.ops.setdefault((group["op"], group["dtype"]), Tally()).add(_tally(group))
    for group in entry["classes"]:
        backend.classes.setdefault(group["class"], Tally()).add(_tally(group))
    backend.findings += [
        Finding(f["verdict"], f["case"], f["detail"], f["replay"]) for f in entry["findings"]
    ]
    backend.unsupported_reasons.update(entry["unsupported_reasons"])


def _positive(value: Any) -> float:
    number = float(value)
    if not 0 < number < float("inf"):
        raise ValueError(f"{value} is not a positive number")
    return number


def _timing(entry: Json) -> Timing:
    keys = ("ratio_to_best_peer", "share_of_limit", "share_of_fma_peak")
    seconds = _positive(entry["real_time"]) * SECONDS_PER_UNIT[entry["time_unit"]]
    return Timing(seconds, *(_positive(entry[key]) if key in entry else None for key in keys))


def _bench_run(document: Json) -> BenchRun:
    context = document["context"]
    run = BenchRun(
        machine="{cpu_model}, {threads} threads, {compiler}, {date}".format_map(context),
        cache_bytes={
            f"L{c['level']}": int(c["size"]) for c in context["caches"] if c["type"] != "Instruction"
        },
        backends={},
    )
    workloads: dict[str, Workload] = {}
    for entry in document["benchmarks"]:
        failed = "error_message" in entry
        if not failed and entry.get("aggregate_name") != "median":
            continue
        # A plugin's path may hold slashes, but a case line cannot.
        backend, line = entry["run_name"].rsplit("/", 1)
        if backend not in (LIMIT, PEAK):
            run.backends.setdefault(backend, context[f"backend {backend}"])
        name = entry.get("label", "")
        workload = workloads.setdefault(name, Workload(name.removeprefix(SWEEP_PREFIX)))
        case = workload.cases.setdefault(line, TimedCase(line, float(entry["bytes"]), float(entry["flops"])))
        if failed:
            case.untimed[backend] = str(entry["error_message"])
        else:
            case.timings[backend] = _timing(entry)
    for name, workload in workloads.items():
        (run.sweeps if name.startswith(SWEEP_PREFIX) else run.workloads).append(workload)
    return run
