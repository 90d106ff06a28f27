"""The process in which a Python backend runs."""

import faulthandler
import io
import os
import signal
import sys
import threading
import time
import traceback
import warnings

import numpy as np

from stridecheck import _native
from stridecheck.__main__ import take_over_process

COMPILERS = (
    "/triton/compiler/",
    "/triton/runtime/build.py",
    "/torch/_dynamo/convert_frame.py",
    "/torch/utils/cpp_extension.py",
    "/numba/core/compiler.py",
    "/cupy/cuda/compiler.py",
)
MOST_COMPILING_SECONDS = 1800
"""Without a break. A compiler can hang too."""


def _excuse_compilation(thread: int) -> None:
    """A kernel may be compiled anew for any shape, and that is not its running time."""
    since = time.monotonic()
    while True:
        time.sleep(0.1)
        stack = traceback.walk_stack(sys._current_frames()[thread])
        if not any(part in frame.f_code.co_filename for frame, _ in stack for part in COMPILERS):
            since = time.monotonic()
        elif time.monotonic() - since < MOST_COMPILING_SECONDS:
            _native.library().sc_extend_deadline()
        del stack


def leave_callers_session() -> None:
    """A fork keeps what decides results, but must not write to a notebook or stop in a debugger."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(io.FileIO(number, "w", closefd=False), errors="replace", write_through=True)
        for number in (1, 2)
    )
    faulthandler.disable()
    sys.settrace(None)
    sys.setprofile(None)
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    warnings.filters[:] = [entry for entry in warnings.filters if entry[0] != "error"]  # type: ignore[index]
    np.seterr(all="ignore")


def serve(arguments: list[str]) -> None:
    take_over_process()
    threading.Thread(target=_excuse_compilation, args=(threading.get_ident(),), daemon=True).start()
    # Nothing that a kernel left behind may hold the exit up.
    os._exit(_native.run_program("sc_serve", arguments))


if __name__ == "__main__":
    serve(sys.argv[1:])
