"""The process in which a Python backend runs."""

import os
import sys
import threading
import time
import traceback

from stridecheck import _native
from stridecheck.__main__ import take_over_process

COMPILERS = (
    "/triton/compiler/",
    "/triton/runtime/build.py",
    "/triton/runtime/autotuner.py",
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


def main() -> None:
    take_over_process()
    threading.Thread(target=_excuse_compilation, args=(threading.get_ident(),), daemon=True).start()
    # Nothing that a kernel left behind may hold the exit up.
    os._exit(_native.run_program("sc_serve", sys.argv[1:]))


if __name__ == "__main__":
    main()
