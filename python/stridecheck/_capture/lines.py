"""Spells a call on PyTorch tensors as a case line."""

import ctypes
import functools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch

from stridecheck import _native, _tables
from stridecheck._frameworks import framework_named

_ALIGNMENT_BYTES = 64


@dataclass(frozen=True)
class Call:
    op: str
    operands: dict[str, Any]
    """Tensors, lists of them, or None. The first has the case's dtype."""
    attributes: dict[str, Any] = field(default_factory=dict)


def dtype_name(dtype: torch.dtype) -> str:
    name = framework_named("torch").name_of(dtype)
    if name not in _tables.dtypes():
        raise ValueError(f"no op takes {dtype}")
    return name


def _list(numbers: Any) -> str:
    return f"[{','.join(str(number) for number in numbers)}]"


def _first_byte(tensor: torch.Tensor) -> int:
    """From the 64-byte boundary before its storage."""
    base = tensor.untyped_storage().data_ptr() % _ALIGNMENT_BYTES
    return int(base + tensor.storage_offset() * tensor.element_size())


def _operand_texts(tensors: list[torch.Tensor]) -> list[str]:
    sharers = defaultdict(list)
    for place, tensor in enumerate(tensors):
        if not isinstance(tensor, torch.Tensor):
            raise ValueError("an operand is a number")
        sharers[tensor.untyped_storage()._cdata].append((place, tensor, _first_byte(tensor)))
    texts = [""] * len(tensors)
    for number, views in enumerate(sharers.values()):
        # Where a view lies in a large buffer makes no difference beyond its alignment.
        start = min(first for _, _, first in views) // _ALIGNMENT_BYTES * _ALIGNMENT_BYTES
        name = f"@m{number}" if len(views) > 1 else ""
        for place, tensor, first in views:
            layout = (
                f"{_list(tensor.shape)}:{_list(tensor.stride())}+{(first - start) // tensor.element_size()}"
            )
            texts[place] = f"{dtype_name(tensor.dtype)}{layout}{name}"
    return texts


def _attribute_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return _list(value)
    return str(int(value) if isinstance(value, bool) else value)


@functools.lru_cache(maxsize=4096)
def _shortest(line: str) -> str:
    text = ctypes.c_char_p()
    _native.checked("sc_shorten_line", line.encode(), ctypes.byref(text))
    return (text.value or b"").decode()


def line_of(call: Call) -> str:
    """Raises ValueError if the call is not valid for the op."""
    named = [
        (name, tensor)
        for name, given in call.operands.items()
        for tensor in (given if isinstance(given, list) else [given])
        if tensor is not None
    ]
    texts = _operand_texts([tensor for _, tensor in named])
    words = [f"{name}={text}" for (name, _), text in zip(named, texts, strict=True)]
    words += [
        f"{name}={_attribute_text(value)}" for name, value in call.attributes.items() if value is not None
    ]
    return _shortest(" ".join([call.op, dtype_name(named[0][1].dtype), *words]))
