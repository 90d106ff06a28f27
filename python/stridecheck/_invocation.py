"""One call of a user's function: its arguments, and what is made of its result."""

from dataclasses import dataclass
from typing import Any

from stridecheck import _abi, _native, _tables
from stridecheck._arguments import attributes_of, by_name
from stridecheck._errors import AlteredOperandError, WrongResultError
from stridecheck._frameworks import Framework, Layout
from stridecheck._kernels import Kernel


@dataclass
class _Operand:
    spec: _tables.Operand
    item: int
    layout: Layout
    array: Any
    as_given: Layout
    """As the framework sees the array."""

    @property
    def name(self) -> str:
        return f"{self.spec.name}[{self.item}]" if self.spec.arity == "many" else self.spec.name


def _operands_of(call: _abi.Call, signature: _tables.Signature, framework: Framework) -> list[_Operand]:
    operands: list[_Operand] = []
    # One view is one object, as it is when a user writes f(x, out=x).
    arrays: dict[Layout, Any] = {}
    for given in call.operands():
        spec, layout = signature.operands[given.name.decode()], Layout.of(given.tensor)
        if layout not in arrays:
            arrays[layout] = framework.wrap(layout)
        item = operands[-1].item + 1 if operands and operands[-1].spec is spec else 0
        operands.append(_Operand(spec, item, layout, arrays[layout], framework.layout_of(arrays[layout])))
    return operands


class Invocation:
    def __init__(self, kernel: Kernel, call: _abi.Call, framework: Framework) -> None:
        self._kernel = kernel
        self._signature = signature = kernel.signature
        self._framework = framework
        self._operands = _operands_of(call, signature, framework)
        attributes = attributes_of(signature, call, framework)
        self.key = (call.op, [operand.layout for operand in self._operands], repr(attributes))
        self._returns_view = False
        self._axes = attributes.get(signature.reduced_axes or "")
        values = (
            by_name(signature, ((operand.spec.name, operand.array) for operand in self._operands))
            | attributes
        )
        self._positional = [values.pop(name) for name in kernel.positional]
        self._named = {name: value for name, value in values.items() if name in kernel.names}

    def run_once(self, is_timed: bool) -> None:
        self._finish(self._start(is_timed))

    def repeat(self) -> None:
        """As fast as can be. A view has moved nothing yet, so it is still copied."""
        returned = self._start(is_timed=True)
        if self._returns_view:
            self._framework.assign(self._operands[-1].array, returned)

    def _start(self, is_timed: bool) -> Any:
        if self._kernel.takes_is_timed:
            self._named["is_timed"] = is_timed
        return self._kernel.function(*self._positional, **self._named)

    def _finish(self, returned: Any) -> None:
        for operand in self._operands:
            if self._framework.layout_of(operand.array) != operand.as_given:
                raise AlteredOperandError(f"changed the shape, strides or pointer of {operand.name}")
        if self._kernel.fills_outputs:
            return
        results = self._by_output(returned)
        for operand in self._operands:
            if operand.spec.access != "out":
                continue
            # Most kernels for a built-in op have no use for its optional outputs.
            if isinstance(self._kernel.op, str) and operand.spec.name not in results:
                _native.library().sc_note_lack_of_optional_outputs()
            else:
                self._framework.assign(operand.array, self._verified(self._item(results, operand), operand))

    def _by_output(self, returned: Any) -> dict[str, Any]:
        """What is updated in place may be returned too, but only what lies in its memory is judged."""
        operands, written = self._signature.operands, self._signature.named("out")
        is_one_list = len(written) == 1 and operands[written[0]].arity == "many"
        if not isinstance(returned, tuple | list) or (
            is_one_list and not any(isinstance(x, tuple | list) for x in returned)
        ):
            returned = [returned]
        certain = [name for name in written if operands[name].arity != "optional"]
        for names in (written, self._signature.outputs, certain):
            if len(returned) == len(names):
                return dict(zip(names, returned, strict=True))
        raise WrongResultError(
            f"returned {len(returned)} values, but the op has {len(written)}: {', '.join(written)}"
        )

    def _item(self, results: dict[str, Any], operand: _Operand) -> Any:
        name = operand.spec.name
        result = results.get(name)
        if result is None and operand.spec.arity == "optional":
            raise WrongResultError(f'returned no {name}; if it has none, give accepts="{name}.absent"')
        if operand.spec.arity != "many":
            return result
        count = sum(other.spec is operand.spec for other in self._operands)
        if not isinstance(result, tuple | list) or len(result) != count:
            raise WrongResultError(f"returned no list of {count} for {name}")
        return result[operand.item]

    def _verified(self, result: Any, output: _Operand) -> Any:
        array = self._framework.as_array(result)
        if array is None:
            kind = "None" if result is None else f"a {type(result).__name__}"
            advice = f"; to fill an output in place, name the parameter {output.spec.name}" * (result is None)
            raise WrongResultError(f"returned {kind}, and not an array of {self._framework.name}{advice}")
        got, wanted = self._framework.layout_of(array), output.as_given
        which = f" for {output.name}" * (len(self._signature.outputs) > 1)
        shapes = [wanted.shape]
        if self._axes is not None:
            reduced = {axis % len(wanted.shape) for axis in self._axes}
            shapes.append(tuple(extent for axis, extent in enumerate(wanted.shape) if axis not in reduced))
        if got.shape not in shapes:
            expected = " or ".join(str(list(shape)) for shape in shapes)
            raise WrongResultError(f"returned shape {list(got.shape)}{which}, expected {expected}")
        # Both frameworks widen a sum of integers.
        is_widened = (
            self._axes is not None
            and got.dtype in ("i64", "uint64")
            and not _tables.dtypes()[wanted.dtype].is_float
        )
        if got.dtype != wanted.dtype and not is_widened:
            raise WrongResultError(f"returned dtype {got.dtype}{which}, expected {wanted.dtype}")
        if got.device != wanted.device:
            raise WrongResultError(f"returned a tensor on {got.device}, expected {wanted.device}")
        if got.dtype in _tables.dtypes():
            self._refuse_view_of_input(got)
        return array

    def _refuse_view_of_input(self, got: Layout) -> None:
        span = got.span()
        for operand in self._operands:
            other = operand.layout.span()
            if operand.spec.access == "in" and max(span.start, other.start) < min(span.stop, other.stop):
                if not self._signature.may_return_view:
                    raise WrongResultError(f"returned its own input {operand.spec.name}, or a view of it")
                self._returns_view = True
