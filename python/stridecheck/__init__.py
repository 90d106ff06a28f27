"""Checks tensor kernels on every memory layout. docs/python.md is the manual."""

from stridecheck._benching import Timing, Timings, bench
from stridecheck._calling import call
from stridecheck._capture import Calls, capture
from stridecheck._checking import check
from stridecheck._kernels import Kernels
from stridecheck._op import Op
from stridecheck._report import Failure, Report, replay

__all__ = [
    "Calls",
    "Failure",
    "Kernels",
    "Op",
    "Report",
    "Timing",
    "Timings",
    "bench",
    "call",
    "capture",
    "check",
    "replay",
]
