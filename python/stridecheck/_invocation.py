"""One call of a user's function: its arguments, and what is made of its result."""

from typing import Any

from stridecheck import _abi
from stridecheck._errors import WrongResultError
from stridecheck._frameworks import Framework, Layout
from stridecheck._kernels import Kernel

REDUCTIONS = ("sum", "mean", "var", "std")
MAY_RETURN_VIEWS = ("permute", "reshape", "cast")
"""Both frameworks define these to give a view, or the input itself, where one will do."""


def _attribute_value(attribute: _abi.Attribute, dtype: str, framework: Framework) -> Any:
    if attribute.kind == _abi.Kind.LIST:
        return tuple(attribute.list[: attribute.list_size])
    if attribute.kind == _abi.Kind.TEXT:
        text = attribute.text.decode()
        return framework.types[text] if attribute.name == b"to" else text
    follows_dtype = attribute.name in (b"value", b"alpha", b"beta") and dtype in _abi.FLOATS
    return attribute.real if attribute.kind == _abi.Kind.REAL or follows_dtype else attribute.integer


def _operands_of(call: _abi.Call) -> list[_abi.Operand]:
    return [*call.inputs[: call.input_count], *call.outputs[: call.output_count]]


class Invocation:
    def __init__(self, kernel: Kernel, call: _abi.Call, framework: Framework) -> None:
        self._kernel = kernel
        self._framework = framework
        self._input_count = call.input_count
        self._operands = _operands_of(call)
        self._layouts = [Layout.of(operand.tensor) for operand in self._operands]
        # One view is one object, as it is when a user writes f(x, out=x).
        arrays = {layout: framework.wrap(layout) for layout in set(self._layouts)}
        self._arrays = [arrays[layout] for layout in self._layouts]
        self._before = [framework.layout_of(array) for array in self._arrays]

        values: dict[str, Any] = {
            name: [] if arity == "many" else None for name, arity in kernel.signature.inputs.items()
        }
        for operand, array in zip(self._operands, self._arrays, strict=True):
            name = operand.name.decode()
            if kernel.signature.inputs.get(name) == "many":
                values[name].append(array)
            else:
                values[name] = array
        for attribute in call.attributes[: call.attribute_count]:
            values[attribute.name.decode()] = _attribute_value(attribute, self._layouts[0].dtype, framework)
        self.key = (call.op, self._layouts, [repr(values[name]) for name in kernel.signature.attributes])
        self._returns_view = False
        self._axes = values.get("axes", ())
        self._positional = [values.pop(name) for name in kernel.positional]
        self._named = {name: value for name, value in values.items() if name in kernel.names}

    def run_once(self, call: _abi.Call) -> None:
        """`call` is this one, but its memory need not be that of the first time."""
        self._operands = _operands_of(call)
        self._finish(self._start())

    def repeat(self) -> None:
        """As fast as can be. A view has moved nothing yet, so it is still copied."""
        returned = self._start()
        if self._returns_view:
            self._framework.assign(self._arrays[-1], returned)

    def _start(self) -> Any:
        return self._kernel.function(*self._positional, **self._named)

    def _finish(self, returned: Any) -> None:
        for operand, array, before in zip(self._operands, self._arrays, self._before, strict=True):
            if self._framework.layout_of(array) != before:
                # The judge looks for this, and names the operand.
                operand.tensor.rank = -1
                return
        if self._kernel.fills_outputs:
            return
        names = self._kernel.signature.outputs
        results = list(returned) if len(names) > 1 and isinstance(returned, tuple | list) else [returned]
        if len(results) != len(names):
            raise WrongResultError(
                f"returned {len(results)} values, but the op has {len(names)}: {', '.join(names)}"
            )
        for position, result in enumerate(results, self._input_count):
            self._framework.assign(self._arrays[position], self._verified(result, self._before[position]))

    def _verified(self, result: Any, wanted: Layout) -> Any:
        array = self._framework.as_array(result)
        if array is None:
            kind = "None" if result is None else f"a {type(result).__name__}"
            advice = (
                f"; to fill an output in place, name the parameter {self._kernel.signature.outputs[0]}"
                * (result is None)
            )
            raise WrongResultError(f"returned {kind}, and not an array of {self._framework.name}{advice}")
        got = self._framework.layout_of(array)
        op = self._kernel.signature.name
        shapes = [wanted.shape]
        if op in REDUCTIONS:
            reduced = {axis % len(wanted.shape) for axis in self._axes}
            shapes.append(tuple(extent for axis, extent in enumerate(wanted.shape) if axis not in reduced))
        if got.shape not in shapes:
            raise WrongResultError(
                f"returned shape {list(got.shape)}, expected {' or '.join(str(list(s)) for s in shapes)}"
            )
        widened_sum = op == "sum" and got.dtype == "i64" and wanted.dtype not in _abi.FLOATS
        if got.dtype != wanted.dtype and not widened_sum:
            raise WrongResultError(f"returned dtype {got.dtype}, expected {wanted.dtype}")
        if got.device != wanted.device:
            raise WrongResultError(f"returned a tensor on {got.device}, expected {wanted.device}")
        span = got.span()
        for operand, layout in zip(self._operands[: self._input_count], self._layouts, strict=False):
            other = layout.span()
            if max(span.start, other.start) < min(span.stop, other.stop):
                if op not in MAY_RETURN_VIEWS:
                    raise WrongResultError(f"returned its own input {operand.name.decode()}, or a view of it")
                self._returns_view = True
        return array
