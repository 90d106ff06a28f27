"""Ops that a user defines by a reference function."""

import contextlib
import numbers
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stridecheck import _abi, _native, _tables
from stridecheck._oracle import Oracle

NAME = "[a-z_][a-z0-9_]*"

_oracles: list[Any] = []
"""The library keeps pointers to these."""
_defined: dict[str, tuple["Op", str]] = {}
"""Backends that share an op must share the library's, or one's cases would not be the other's."""


@contextlib.contextmanager
def borrowing_names() -> Iterator[None]:
    """In a user's own process, an Op has the name of a built-in op only while it is in use."""
    try:
        yield
    finally:
        _native.library().sc_restore_built_in_ops()
        for name in _defined.keys() & _tables.built_in_ops().keys():
            del _defined[name]


def _spelled(values: Any) -> str:
    """An attribute's values, as a definition gives them."""
    if isinstance(values, bool | np.bool_):
        values = [values, not values]
    values = list(values) if isinstance(values, list | tuple | range) else [values]
    if values and all(isinstance(value, bool | np.bool_) for value in values):
        return "|".join(str(value).lower() for value in values)
    if values and all(isinstance(value, str) and re.fullmatch("[a-z0-9_]+", value) for value in values):
        return "|".join(f"'{value}'" for value in values)
    if values and all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values):
        kind = int if all(isinstance(value, numbers.Integral) for value in values) else float
        return "|".join(repr(kind(value)) for value in values)
    raise ValueError(
        f"it is {values!r}, but must be all numbers, all bools, or all words of small letters, digits and _"
    )


def _file_being_run() -> str:
    """The one whose top level is making an Op, and so will make it again when it is imported."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    path = Path(frame.f_code.co_filename if frame is not None else "")
    is_users = path.suffix == ".py" and path.is_file() and "-packages/" not in str(path)
    return str(path.resolve()) if is_users else ""


@dataclass(frozen=True, eq=False)
class Op:
    """An op that stridecheck does not have. docs/own-ops.md is the manual.

    `reference` takes the inputs and attributes by name, floats as f64 and integers as i64, and returns the
    output or a tuple of them. An operand is like "[..., 2*d]", "optional f32[d]" or "i64[t] < p or -1". One
    that is both an input and an output is updated in place. A definition that cannot work raises ValueError.
    """

    name: str
    reference: Callable[..., Any]
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    framework: str | None = None
    """The reference's. By default it is the kernel's, or NumPy for a plugin."""
    _: KW_ONLY
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Each has a value, or a list of values with the default first."""
    requires: str = ""
    """Conditions on the symbols, without which the op has no meaning."""
    definition: str = field(init=False, repr=False)
    signature: _tables.Signature = field(init=False, repr=False)
    file: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_words()
        inputs, outputs = (
            [f"{name}: {text}" for name, text in side.items()] for side in (self.inputs, self.outputs)
        )
        for name, values in self.attributes.items():
            try:
                inputs.append(f"{name} = {_spelled(values)}")
            except ValueError as error:
                raise ValueError(f"{self.name}: {name}: {error}") from None
        requires = f" requires {self.requires}" if self.requires.strip() else ""
        definition = f"{self.name}({', '.join(inputs)}) -> ({', '.join(outputs)}){requires}"
        made = {
            "definition": definition,
            "signature": _tables.signature_from(definition),
            "file": _file_being_run(),
        }
        for name, value in made.items():
            object.__setattr__(self, name, value)

    def _check_words(self) -> None:
        for name in (self.name, *self.inputs, *self.outputs, *self.attributes):
            if not (isinstance(name, str) and re.fullmatch(NAME, name)):
                raise ValueError(f"{name!r} cannot be a name in a case line: use small letters, digits and _")
        if not callable(self.reference):
            raise ValueError(
                f"{self.name}: its reference is a {type(self.reference).__name__}, but must be a function"
            )
        if not isinstance(self.requires, str):
            raise ValueError(
                f'{self.name}: requires is {self.requires!r}, but must be text such as "t <= s, d >= 1"'
            )
        for name, text in (*self.inputs.items(), *self.outputs.items()):
            if not isinstance(text, str) or re.search("[:#]", text):
                raise ValueError(f'{self.name}: {name}: it is {text!r}, but must be text such as "[..., d]"')
        symbols = set(re.findall(r"[A-Za-z_]\w*", " ".join([*self.inputs.values(), *self.outputs.values()])))
        for symbol in sorted(symbols):
            if symbol != symbol.lower() and symbol.lower() in symbols:
                raise ValueError(
                    f"{self.name}: the symbols {symbol} and {symbol.lower()} differ only in case"
                )

    def define(self, kernel_framework: str) -> None:
        """Makes it known to the library in this process."""
        if _defined.get(self.name) != (self, kernel_framework):
            _oracles.append(self._callbacks(self.framework or kernel_framework))
            _native.checked("sc_define_op", self.definition.encode(), os.fsencode(self.file), *_oracles[-1])
            _defined[self.name] = self, kernel_framework

    def _callbacks(self, framework: str) -> tuple[Any, Any]:
        """Its oracle, and its preparer if it has one."""
        return _abi.Oracle(Oracle(self.reference, self.signature, list(self.outputs), framework)), None
