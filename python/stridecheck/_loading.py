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
from stridecheck._op import Op

Options = dict[str, list[str]]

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


def _ops_in(module: Any) -> list[Op]:
    """Those that its top level names, or has given to a Kernels."""
    values = list(vars(module).values())
    values += [kernel.op for held in values if isinstance(held, Kernels) for kernel in held.by_op.values()]
    return list(dict.fromkeys(value for value in values if isinstance(value, Op)))


def _imported_ops(options: Options) -> list[Op]:
    ops: dict[str, Op] = {}
    for file in options.get("--import", []):
        try:
            found = _ops_in(_module_at(Path(file).resolve()))
        except LoadError as error:
            raise LoadError(f"{file}: {error}") from error
        if not found:
            raise LoadError(f"{file}: it has no stridecheck.Op at its top level")
        for op in found:
            known = ops.setdefault(op.name, op)
            if (known.definition, known.file) != (op.definition, op.file):
                raise LoadError(f"{file}: another op that is imported has the name {op.name} too")
    return list(ops.values())


def _from_file(file: str, attribute: str, options: Options) -> Kernels:
    if not attribute:
        raise LoadError("name a function or a stridecheck.Kernels in it, as in file.py:object")
    module = _module_at(Path(file).resolve())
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
    name = options["--op"][0].lower()
    own = [*_ops_in(module), *_imported_ops(options)]
    kernels.add(next((op for op in own if op.name == name), name), found, dtypes=options.get("--dtype"))
    return kernels


def _parsed(words: list[str]) -> tuple[str, Options]:
    """From BackendSpec::to_arguments."""
    options: Options = {}
    for option, value in zip(words[1::2], words[2::2], strict=True):
        options.setdefault(option, []).append(value)
    return words[0], options


def _kernels(name: str, options: Options) -> Kernels | None:
    """None for a backend that is not in Python."""
    if name in in_this_process or "--kind" not in options:
        return in_this_process.get(name)
    (kind,), (source,), (variant,) = (options[option] for option in ("--kind", "--source", "--variant"))
    if kind == "functions":
        # Imported here, so that PyTorch can be timed on a machine that lacks cloudpickle.
        from stridecheck import _transport

        return _transport.load(Path(name).parent)[name]
    if kind == "file":
        return _from_file(source, variant, options)
    if importlib.util.find_spec(source) is None:
        raise LoadError(f"PyTorch is not installed for {sys.executable}")
    kernels: Kernels = importlib.import_module(f"stridecheck.peers.{source}_kernels").kernels(
        variant or "cpu"
    )
    return kernels


def preload(words: list[str]) -> None:
    """Does the imports that all of a backend's workers need."""
    name, options = _parsed(words)
    for op in _imported_ops(options):
        framework_named(op.framework or "numpy")
    if kernels := _kernels(name, options):
        in_this_process[name] = kernels
        framework_named(kernels.framework)


@functools.cache
def _loader(owns_process: bool) -> Any:
    def load(count: int, words: Any, backend: Any, why: Any) -> int:
        name, options = _parsed([os.fsdecode(word) for word in words[:count]])
        try:
            for op in _imported_ops(options):
                op.define("numpy")
            if kernels := _kernels(name, options):
                _bridges.append(Bridge(kernels, sets_threads=owns_process))
                backend[0] = ctypes.addressof(_bridges[-1].backend)
            return _abi.Status.OK
        except (LoadError, ValueError) as error:
            why.contents.write(str(error))
        except BaseException as error:
            why.contents.write(f"loading it {exception_text(error)}")
        return _abi.Status.FAILED

    return _abi.Loader(load)


@functools.cache
def install_loader(owns_process: bool = False) -> None:
    """In a user's own process, the frameworks' thread counts are left alone."""
    _native.library().sc_set_python_loader(_loader(owns_process))
