"""Records the calls of a PyTorch program as a case file. docs/capture.md is the manual."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from stridecheck._capture.calls import Calls

__all__ = ["Calls", "capture"]


@contextlib.contextmanager
def capture(path: str | os.PathLike[str]) -> Iterator[Calls]:
    """Writes each distinct call that PyTorch makes in the block to `path`, as a case line with its count.

    No tensor's values are read. If the block raises, the file is left as it was.
    """
    # PyTorch is optional.
    from stridecheck._capture.recorder import Recorder

    target = Path(path).resolve()
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(f"capture: cannot write the file {target}")
    calls = Calls()
    with Recorder(calls):
        yield calls
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    draft.write_text(calls.case_file(), encoding="utf-8")
    draft.replace(target)
