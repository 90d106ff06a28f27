"""Turns a backend's name into Python functions, when the library asks."""

import ctypes
import functools
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from stridecheck import _abi, _native
from stridecheck._bridge import Bridge
from stridecheck._errors import exception_text
from stridecheck._frameworks import framework_named
from stridecheck._kernels import Kernels

CALLERS = ".functions"
"""How the name of a backend ends that holds the functions given to `check` or `replay`."""
in_this_process: dict[str, Kernels] = {}
"""Backends that need no loading, by name."""
_bridges: list[Bridge] = []
"""The library keeps pointers into these."""


class LoadError(Exception):
    pass


@functools.cache
def _module_at(path: Path) -> Any:
    if not path.is_file():
        raise LoadError("there is no such file")
    # As if it were run as a script, but for its __name__.
    sys.path.insert(0, str(path.parent))
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException as error:
        raise LoadError(f"importing it {exception_text(error)}") from error
    return module


def _from_file(name: str, options: dict[str, list[str]]) -> Kernels:
    file, _, attribute = name.rpartition(".py:")
    if not file or not attribute:
        raise LoadError("name a function or a stridecheck.Kernels in it, as in file.py:object")
    module = _module_at(Path(f"{file}.py").resolve())
    try:
        found = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError as error:
        raise LoadError(f"the file has no {attribute!r}") from error
    if isinstance(found, Kernels):
        if ignored := sorted(options.keys() & {"--framework", "--device", "--declare"}):
            raise LoadError(f"{ignored[0]} is for a bare function, but {attribute} is a Kernels with its own")
        return found
    if not callable(found):
        raise LoadError(
            f"{attribute} is a {type(found).__name__}, but must be a function or a stridecheck.Kernels"
        )
    if len(options.get("--op", [])) != 1 or "--framework" not in options:
        raise LoadError("a bare function needs one --op, and --framework numpy or torch")
    kernels = Kernels(
        options["--framework"][0],
        device=options.get("--device", ["cpu"])[0],
        declares=options.get("--declare", []),
    )
    kernels.add(options["--op"][0].lower(), found, dtypes=options.get("--dtype"))
    return kernels


def _kernels(name: str, words: list[str]) -> Kernels:
    if name in in_this_process:
        return in_this_process[name]
    if name.endswith(CALLERS):
        # Imported here, so that PyTorch can be timed on a machine that lacks cloudpickle.
        from stridecheck import _transport

        return _transport.load(Path(name))
    options: dict[str, list[str]] = {}
    for option, value in zip(words[::2], words[1::2], strict=True):
        options.setdefault(option, []).append(value)
    peer, _, variant = name.partition(":")
    if peer not in ("numpy", "torch"):
        return _from_file(name, options)
    if importlib.util.find_spec(peer) is None:
        raise LoadError(f"PyTorch is not installed for {sys.executable}")
    kernels: Kernels = importlib.import_module(f"stridecheck.peers.{peer}_kernels").kernels(variant or "cpu")
    return kernels


def preload(name: str, options: list[str]) -> None:
    """Does the imports that all of a backend's workers need."""
    in_this_process[name] = _kernels(name, options)
    framework_named(in_this_process[name].framework)


@functools.cache
def _loader(owns_process: bool) -> Any:
    def load(count: int, words: Any, why: Any) -> int | None:
        name, *rest = map(os.fsdecode, words[:count])
        try:
            _bridges.append(Bridge(_kernels(name, rest), sets_threads=owns_process))
            return ctypes.addressof(_bridges[-1].backend)
        except (LoadError, ValueError) as error:
            why.contents.write(str(error))
        except BaseException as error:
            why.contents.write(f"loading it {exception_text(error)}")
        return None

    return _abi.Loader(load)


@functools.cache
def install_loader(owns_process: bool = False) -> None:
    """In a user's own process, the frameworks' thread counts are left alone."""
    _native.library().sc_set_python_loader(_loader(owns_process))
