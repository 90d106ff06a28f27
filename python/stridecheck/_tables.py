"""The library's tables of dtypes and ops. formats/op_json.cpp writes them."""

import ctypes
import functools
import json
from dataclasses import dataclass
from typing import Any

from stridecheck import _abi, _native

Typing = tuple[str, str]
"""A case's dtype, and the second one of a mixed typing or a cast."""


BUILT_IN = "stridecheck::"
"""Before a name, the built-in op even if a user's has taken its place."""


@dataclass(frozen=True)
class DType:
    name: str
    code: int
    """DLPack's."""
    bytes: int
    array_name: str
    is_float: bool
    unit_roundoff: float = 0
    smallest_normal: float = 0
    largest: float = 0

    def to_dlpack(self) -> _abi.DataType:
        return _abi.DataType(self.code, 8 * self.bytes, 1)


@dataclass(frozen=True)
class Operand:
    name: str
    arity: str
    """one, optional or many"""
    access: str
    """in, scratch, out or inout"""


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """integer, real, scalar (which follows the dtype), bool, dtype, text or list"""
    default: str | None
    """As a case line spells it, or None if it is required."""


@dataclass(frozen=True)
class Signature:
    name: str
    operands: dict[str, Operand]
    attributes: dict[str, Attribute]
    typings: list[Typing]
    usual_typings: list[Typing]
    """Those that a dtype means by itself."""
    is_reserved: bool
    """No op of a user may have its name."""
    out_gives_shape: bool
    scale_of_out: str | None
    """The attribute that, unless it is 0, has `out` read."""
    reduced_axes: str | None
    """The attribute that lists them."""
    may_return_view: bool
    """Both frameworks define the op to give a view, or the input itself, where one will do."""

    @staticmethod
    def of(entry: dict[str, Any]) -> "Signature":
        parts: dict[str, Any] = {
            "operands": {one["name"]: Operand(**one) for one in entry["operands"]},
            "attributes": {one["name"]: Attribute(**one) for one in entry["attributes"]},
            **{key: [tuple(typing) for typing in entry[key]] for key in ("typings", "usual_typings")},
        }
        return Signature(**(entry | parts))

    def named(self, *accesses: str) -> list[str]:
        return [name for name, operand in self.operands.items() if operand.access in accesses]

    @property
    def inputs(self) -> list[str]:
        return self.named("in", "scratch")

    @property
    def outputs(self) -> list[str]:
        return self.named("out", "inout")


@functools.cache
def _tables() -> Any:
    return json.loads(_native.library().sc_tables())


@functools.cache
def dtypes() -> dict[str, DType]:
    return {row["name"]: DType(**row) for row in _tables()["dtypes"]}


@functools.cache
def _by_dlpack() -> dict[tuple[int, int], str]:
    return {(dtype.code, 8 * dtype.bytes): name for name, dtype in dtypes().items()}


def dtype_name(dtype: _abi.DataType) -> str:
    return _by_dlpack()[dtype.code, dtype.bits]


def dtype_groups() -> dict[str, list[str]]:
    return dict(_tables()["groups"])


def declarations() -> dict[str, int]:
    return {name.lower().removeprefix("sc_"): flag for name, flag in _tables()["declarations"].items()}


@functools.cache
def built_in_ops() -> dict[str, Signature]:
    return {entry["name"]: Signature.of(entry) for entry in _tables()["ops"]}


def signature_of(op: str) -> Signature:
    if op not in built_in_ops():
        raise ValueError(
            f"unknown op {op!r}; the ops are {' '.join(built_in_ops())}. For another, pass a stridecheck.Op"
        )
    return built_in_ops()[op]


def signature_from(definition: str) -> Signature:
    """Raises ValueError for a definition that cannot work."""
    text = ctypes.c_char_p()
    _native.checked("sc_describe_op", definition.encode(), ctypes.byref(text))
    return Signature.of(json.loads(text.value or b""))
