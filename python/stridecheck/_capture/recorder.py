"""Watches PyTorch's dispatcher, below autograd, where every call is a kernel's."""

import functools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stridecheck._capture.aten import TRANSLATORS
from stridecheck._capture.calls import Calls
from stridecheck._capture.lines import line_of

_WITHOUT_KERNEL = {
    "_unsafe_view",
    "_local_scalar_dense",
    "empty",
    "empty_like",
    "empty_strided",
    "new_empty",
    "new_empty_strided",
}


@functools.cache
def _is_composite(op: Any) -> bool:
    """Autograd takes such an op apart, but in inference mode it arrives whole."""
    if op.namespace == "prim":
        return False
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    return bool(has_kernel("CompositeImplicitAutograd")) and not any(map(has_kernel, ("CPU", "CUDA")))


def _is_plain(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return True
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout == torch.strided
        and not value.is_nested
    )


def _by_name(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    schema = op._schema.arguments
    defaults = {one.name: one.default_value for one in schema}
    return defaults | {one.name: value for one, value in zip(schema, args, strict=False)} | kwargs


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, calls: Calls) -> None:
        super().__init__()
        self._calls = calls

    def __torch_dispatch__(
        self, op: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if _is_composite(op):
            with self:
                return op._op_dk(torch.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        result = op(*args, **kwargs)
        name = op.overloadpacket.__name__ if op.namespace == "aten" else op.name()
        changes_view = torch.Tag.inplace_view in op.tags
        if not (
            op.is_view or changes_view or name in _WITHOUT_KERNEL or op.namespace in ("profiler", "prim")
        ):
            self._record(name, _by_name(op, args, kwargs), result)
        return result

    def _record(self, name: str, arguments: dict[str, Any], result: Any) -> None:
        # An op in place returns its first operand, so it needs no rule of its own.
        translate = TRANSLATORS.get(name.removesuffix("_"))
        if translate is None:
            self._calls.skipped[name] += 1
            return
        try:
            if not all(map(_is_plain, tree_leaves((arguments, result)))):
                raise ValueError("an operand is not a plain strided tensor")
            self._calls.cases[line_of(translate(arguments, result))] += 1
        except ValueError as error:
            self._calls.skipped[f"{name}: {str(error).removeprefix(f'{name}: ')}"] += 1
