"""The check command, for a function in this process."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stridecheck import _loading, _native
from stridecheck._custom import Op
from stridecheck._kernels import Kernels

FileName = str | os.PathLike[str]
WRONG_USE = 2


@dataclass(frozen=True)
class Failure:
    """One cause of failure."""

    case: str
    """The shrunk case line."""
    verdict: str
    detail: str
    passes: tuple[str, ...]
    """The properties that matter, as in "when b is dense"."""
    original: str
    count: int
    """Of the run's failing cases that it explains."""


@dataclass(frozen=True, repr=False)
class Report:
    ok: bool
    """Something was checked, and nothing failed but what is known to."""
    counts: Counter[str]
    """Of cases, by verdict."""
    failures: list[Failure]
    known_failures: list[Failure]
    now_passing: list[str]
    """Known failures that no longer fail."""
    left_out: dict[str, int]
    text: str
    kernels: Kernels = field(compare=False)

    @property
    def passed(self) -> int:
        return self.counts["pass"]

    @property
    def unsupported(self) -> int:
        return self.counts["unsupported"]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text

    def replay(self, case: str | Failure, *, dump: FileName | None = None) -> str:
        """Runs a case in this process, where a debugger can stop in the function."""
        return replay(case.case if isinstance(case, Failure) else case, self.kernels, dump=dump)


def replay(case: str, kernels: Kernels, *, dump: FileName | None = None) -> str:
    """Judges one case line in this process, and returns the verdict and what went wrong."""
    name = "this process" + _loading.CALLERS
    _loading.install_loader()
    _loading.in_this_process[name] = kernels
    text = ctypes.c_char_p()
    _native.checked("sc_replay", name.encode(), case.encode(), os.fsencode(dump or ""), ctypes.byref(text))
    return (text.value or b"").decode(errors="replace")


def _run(command: list[str]) -> tuple[int, str, str]:
    environment = {**os.environ, "STRIDECHECK_PYTHON": sys.executable}
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            # It then stops its workers, and writes what it has.
            process.send_signal(signal.SIGINT)
            print(process.communicate()[0], end="", file=sys.stderr)
            raise
    return process.returncode, output, errors


def _report(entry: dict[str, Any], status: int, text: str, kernels: Kernels) -> Report:
    def failures(known: bool) -> list[Failure]:
        return [
            Failure(c["case"], c["verdict"], c["detail"], tuple(c["passes"]), c["original"], c["count"])
            for c in entry["causes"]
            if c["known"] == known
        ]

    left_out = {reason: sum(by_class.values()) for reason, by_class in entry["left_out"].items()}
    return Report(
        status == 0,
        Counter(entry["counts"]),
        failures(False),
        failures(True),
        entry["now_passing"],
        left_out,
        text.rstrip(),
        kernels,
    )


def _check(kernels: Kernels, options: dict[str, Any], cases: Iterable[str] | None) -> Report:
    # Imported here, so that PyTorch can be timed on a machine that lacks cloudpickle.
    from stridecheck import _transport

    with tempfile.TemporaryDirectory(prefix="stridecheck-") as name:
        folder = Path(name)
        _transport.save(kernels, folder / "kernels.functions")
        results = Path(options.pop("json") or folder / "results.json")
        command = [
            str(_native.root() / "bin/stridecheck"),
            "check",
            f"--backend={folder}/kernels.functions",
            f"--json={results}",
        ]
        command += [f"--op={op}" for op in dict.fromkeys(op for op, _ in kernels.by_op)]
        command += [f"--dtype={dtype}" for dtype in dict.fromkeys(dtype for _, dtype in kernels.by_op)]
        if cases is not None:
            options["cases"] = folder / "given.cases"
            options["cases"].write_text(
                "\n".join([cases] if isinstance(cases, str) else cases), encoding="utf-8"
            )
        for option, value in options.items():
            if value is not None and value is not False:
                command.append(f"--{option.replace('_', '-')}" + ("" if value is True else f"={value}"))
        status, output, errors = _run(command)
        if status == WRONG_USE:
            raise ValueError(
                errors.rpartition("stridecheck: ")[2].strip().removeprefix("backend in Python: ")
            )
        if status < 0:
            raise RuntimeError(f"the check was ended by signal {-status}\n{output}{errors}")
        sys.stderr.write(errors)
        return _report(json.loads(results.read_bytes())["backends"][0], status, output, kernels)


def check(
    op: str | Op | Kernels,
    function: Callable[..., Any] | None = None,
    *,
    framework: str = "numpy",
    dtypes: str | Iterable[str] = "f32",
    device: str = "cpu",
    accepts: str = "",
    declares: str | Iterable[str] = (),
    seed: int = 1,
    count: int | None = None,
    time: str | float | None = None,
    cases: Iterable[str] | None = None,
    strict: bool = False,
    shard: str | None = None,
    timeout: int | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    known: FileName | None = None,
    write_known: FileName | None = None,
    json: FileName | None = None,
    junit: FileName | None = None,
) -> Report:
    """Checks a function as the op, in worker processes, and shrinks what fails.

    From `seed` on, the options are those of the command. docs/python.md has the rest.
    """
    if isinstance(op, Kernels) != (function is None):
        raise TypeError("give an op and a function, or else a stridecheck.Kernels alone")
    if isinstance(op, Kernels):
        kernels = op
    else:
        assert function is not None
        kernels = Kernels(
            framework, device=device, declares=declares, description=getattr(function, "__name__", "function")
        )
        kernels.add(op, function, dtypes=dtypes, accepts=accepts)
    if not kernels.by_op:
        raise ValueError("there is nothing to check: no op, or no dtype")
    options = {
        "seed": seed,
        "count": count,
        "time": time,
        "strict": strict,
        "shard": shard,
        "timeout": timeout,
        "jobs": jobs,
        "threads": threads,
        "known": known,
        "write_known": write_known,
        "json": json,
        "junit": junit,
        "accepts": accepts if isinstance(op, Kernels) and accepts else None,
    }
    return _check(kernels, options, cases)
