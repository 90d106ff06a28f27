"""Any op on any backend, on the caller's own arrays."""

import contextlib
import ctypes
import numbers
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from stridecheck import _abi, _loading, _native, _tables
from stridecheck._frameworks import Framework, Layout, framework_named, framework_of
from stridecheck._op import borrowing_names


def _integers(name: str, values: Iterable[Any]) -> Any:
    listed = list(values)
    if not all(isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**63 for value in listed):
        raise ValueError(f"{name} is {listed}, but must hold 64-bit integers")
    return (ctypes.c_int64 * len(listed))(*listed)


def _layout(op: str, name: str, array: Any) -> Layout:
    framework = framework_of(array)
    if framework is None:
        raise TypeError(
            f"{op}: {name} is a {type(array).__name__}, but must be a NumPy array or a PyTorch tensor"
        )
    layout = framework.layout_of(array)
    if layout.dtype not in _tables.dtypes():
        raise ValueError(f"{op}: {name} is {layout.dtype}, but the dtypes are {' '.join(_tables.dtypes())}")
    if layout.device.partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"{op}: {name} is on {layout.device}, but must be on cpu or cuda")
    return layout


def _operand(name: str, layout: Layout) -> _abi.Operand:
    kind, _, number = layout.device.partition(":")
    tensor = _abi.Tensor(
        layout.address,
        _abi.Device(_abi.HOST if kind == "cpu" else _abi.CUDA, int(number or 0)),
        len(layout.shape),
        _tables.dtypes()[layout.dtype].to_dlpack(),
        _integers("shape", layout.shape),
        _integers("strides", layout.strides),
    )
    return _abi.Operand(name.encode(), tensor)


def _attribute(signature: _tables.Signature, name: str, value: Any, framework: Framework) -> _abi.Attribute:
    kind = signature.attributes[name].kind if name in signature.attributes else None
    attribute = _abi.Attribute(name.encode())
    if kind == "dtype" and not isinstance(value, str):
        value = framework.name_of(value)
    if kind == "list" and isinstance(value, numbers.Integral):
        value = [value]
    if isinstance(value, str):
        attribute.kind, attribute.text = _abi.Kind.TEXT, value.encode()
    elif isinstance(value, numbers.Integral):
        attribute.kind, attribute.integer, attribute.real = (
            _abi.Kind.INTEGER,
            _integers(name, [value])[0],
            float(value),
        )
    elif isinstance(value, Iterable):
        entries = _integers(name, value)
        attribute.kind, attribute.list, attribute.list_size = _abi.Kind.LIST, entries, len(entries)
    else:
        attribute.kind, attribute.real = _abi.Kind.REAL, float(value)
    return attribute


def _inputs(signature: _tables.Signature, arguments: dict[str, Any]) -> list[tuple[str, Any]]:
    inputs: list[tuple[str, Any]] = []
    for name in signature.inputs:
        given = arguments.pop(name, None)
        if given is not None:
            inputs += [
                (name, array) for array in (given if signature.operands[name].arity == "many" else [given])
            ]
    return inputs


def _allocate(request: _abi.Call, output: int, device: str, framework: Framework) -> Any:
    result = _abi.Tensor(shape=_integers("shape", [0] * _abi.MAX_RANK))
    _native.checked("sc_infer", ctypes.byref(request), ctypes.c_size_t(output), ctypes.byref(result))
    return framework.empty(tuple(result.shape[: result.rank]), _tables.dtype_name(result.dtype), device)


def _outputs(signature: _tables.Signature, arguments: dict[str, Any]) -> dict[str, Any]:
    """None for one that is to be made."""
    outputs = {}
    for name in signature.outputs:
        given = arguments.get(name)
        if signature.operands[name].arity != "optional" or not (given is None or given is False):
            outputs[name] = None if given is True else given
    return outputs


def _prepare_to_write(op: str, name: str, array: Any) -> None:
    if isinstance(array, np.ndarray) and not array.flags.writeable:
        raise ValueError(f"{op}: {name} is read-only")
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(f"{op}: {name} requires grad, but call has no gradient; use torch.no_grad()")
        # So that autograd notices if it had saved this tensor.
        torch.autograd.graph.increment_version(array)


def call(
    op: str, *, backend: str | os.PathLike[str] = "cpu", out: Any = None, threads: int = 0, **arguments: Any
) -> Any:
    """Runs one op on NumPy arrays or PyTorch tensors as they lie, and returns `out`.

    Operands and attributes go by the names in docs/ops.md. An output that is not given is made, and an
    optional one if it is given as True. Several are returned as a tuple. Raises ValueError for a call that is
    not valid, and NotImplementedError for one that the backend does not do.
    """
    signature = _tables.signature_of(op)
    inputs = _inputs(signature, arguments)
    if out is None and (
        signature.named("inout") or not inputs or arguments.get(signature.scale_of_out or "")
    ):
        missing = signature.inputs[0] if signature.inputs and not inputs else "out"
        raise ValueError(f"{op}: operand {missing} is missing")
    outputs = _outputs(signature, arguments | {"out": out})
    arguments = {name: value for name, value in arguments.items() if name not in signature.outputs}
    given = [(name, array) for name, array in outputs.items() if array is not None]
    for name, array in given:
        _prepare_to_write(op, name, array)
    named = [(name, _layout(op, name, array)) for name, array in inputs + given]
    for name, layout in named:
        if layout.device != named[0][1].device:
            raise ValueError(
                f"{op}: {name} is on {layout.device}, but {named[0][0]} is on {named[0][1].device}"
            )
    framework = framework_of(inputs[0][1] if inputs else out) or framework_named("numpy")

    operands = [_operand(name, layout) for name, layout in named[: len(inputs)]]
    attributes = [
        _attribute(signature, name, value, framework)
        for name, value in arguments.items()
        if value is not None
    ]
    request = _abi.Call(
        (_tables.BUILT_IN + op).encode(),
        (_abi.Operand * len(operands))(*operands),
        len(operands),
        (_abi.Operand * len(outputs))(),
        len(outputs),
        (_abi.Attribute * len(attributes))(*attributes),
        len(attributes),
        threads,
    )
    device, layouts = named[0][1].device, dict(named[len(inputs) :])
    unmade = replace(named[0][1], shape=(), strides=())
    for i, name in enumerate(outputs):
        request.outputs[i] = _operand(name, layouts.get(name, unmade))
    for i, name in enumerate(outputs):
        if outputs[name] is None:
            outputs[name] = _allocate(request, i, device, framework)
            request.outputs[i] = _operand(name, _layout(op, name, outputs[name]))

    _loading.install_loader()
    with borrowing_names(), contextlib.ExitStack() as stack:
        if device != "cpu" and (torch := sys.modules.get("torch")):
            # A backend that is loaded now must not start another GPU.
            stack.enter_context(torch.cuda.device(device))
            request.stream = torch.cuda.current_stream(device).cuda_stream
        _native.checked("sc_call", os.fsencode(backend), ctypes.byref(request))
    return outputs["out"] if len(outputs) == 1 else tuple(outputs.values())
