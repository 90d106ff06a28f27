"""What a check found."""

import ctypes
import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from stridecheck import _loading, _native
from stridecheck._kernels import Kernels
from stridecheck._op import borrowing_names

FileName = str | os.PathLike[str]
EVIDENCE = ("pass", "imprecise", "wrong", "memory", "crash", "timeout")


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
    trigger: tuple[str, ...] = ()
    """What it takes to fail, as in "K is 257 or more"."""


@dataclass(frozen=True, repr=False)
class Report(str):
    """It is its own text too, since pytest cuts short an assertion's message of any other type."""

    ok: bool
    """Each op and dtype was checked, and nothing failed but what is known to."""
    counts: Counter[str]
    """Of cases, by verdict."""
    failures: list[Failure]
    known_failures: list[Failure]
    now_passing: list[str]
    """Known failures that no longer fail."""
    left_out: dict[str, int]
    text: str
    kernels: Kernels = field(compare=False)
    missing: list[str]
    """The ops and dtypes that have no informative, non-empty pass."""
    unchecked: dict[str, list[str]]
    """For each op, the attributes, optional operands and classes of fault that no case reached."""
    allow_ulp: int
    coverage: dict[str, dict[str, Any]]
    """For each op, the pairs and triples of conditions that ran, those that are feasible, and the gaps."""
    reasons: dict[str, int]
    """Why cases were unsupported."""

    def __new__(cls, *_: Any, text: str = "", **__: Any) -> "Report":
        return super().__new__(cls, text)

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

    __str__ = __repr__

    def replay(self, case: str | Failure, *, dump: FileName | None = None) -> str:
        """Runs a case in this process, where a debugger can stop in the function."""
        line = case.case if isinstance(case, Failure) else case
        return replay(line, self.kernels, dump=dump, allow_ulp=self.allow_ulp)


def replay(case: str, kernels: Kernels, *, dump: FileName | None = None, allow_ulp: int = 0) -> str:
    """Judges one case line in this process, and returns the verdict and what went wrong."""
    name = "this process" + _loading.CALLERS
    _loading.install_loader()
    _loading.in_this_process[name] = kernels
    text = ctypes.c_char_p()
    arguments = name.encode(), case.encode(), os.fsencode(dump or ""), ctypes.c_int64(allow_ulp)
    with borrowing_names():
        _native.checked("sc_replay", *arguments, ctypes.byref(text))
    return (text.value or b"").decode(errors="replace")


def report_of(entry: dict[str, Any], text: str, kernels: Kernels) -> Report:
    def failures(known: bool) -> list[Failure]:
        return [
            Failure(
                c["case"],
                c["verdict"],
                c["detail"],
                tuple(c["passes"]),
                c["original"],
                c["count"],
                tuple(c["trigger"]),
            )
            for c in entry["causes"]
            if c["known"] == known
        ]

    left_out = {reason: sum(by_class.values()) for reason, by_class in entry["left_out"].items()}
    return Report(
        ok=not failures(False) and "missing" not in entry and any(entry["counts"][v] for v in EVIDENCE),
        counts=Counter(entry["counts"]),
        failures=failures(False),
        known_failures=failures(True),
        now_passing=entry["now_passing"],
        left_out=left_out,
        text=text.rstrip(),
        kernels=kernels,
        missing=entry.get("missing", []),
        unchecked=entry.get("unchecked", {}),
        allow_ulp=entry.get("allow_ulp", 0),
        coverage=entry.get("coverage", {}),
        reasons=entry["unsupported_reasons"],
    )
