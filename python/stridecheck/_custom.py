"""Ops that a user defines by a reference function."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stridecheck import _abi, _native
from stridecheck._errors import exception_text
from stridecheck._frameworks import Layout, framework_named
from stridecheck._sensitivity import Array, Bounded, bounded_results

_oracles: list[Any] = []
"""The library keeps pointers to these."""


@dataclass(frozen=True, eq=False)
class Op:
    """An op that stridecheck does not have.

    `reference` takes the inputs by name, floats as f64 and integers as i64, and returns the output or a
    tuple of them. A shape is like "[..., 2*d]", "f32[d]" or "i64[t] < p".
    """

    name: str
    reference: Callable[..., Any]
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    framework: str | None = None
    """The reference's. By default it is the kernel's."""

    def __post_init__(self) -> None:
        for name in (self.name, *self.inputs, *self.outputs):
            if not re.fullmatch("[a-z_][a-z0-9_]*", name):
                raise ValueError(f"{name!r} cannot be a name in a case line: use small letters, digits and _")
        symbols = set(re.findall(r"[A-Za-z_]\w*", " ".join([*self.inputs.values(), *self.outputs.values()])))
        if len({symbol.lower() for symbol in symbols}) < len(symbols):
            raise ValueError(f"{self.name}: two symbols differ only in case")

    @property
    def signature(self) -> _native.Signature:
        return _native.Signature(
            self.name, dict.fromkeys(self.inputs, "one"), {}, outputs=tuple(self.outputs)
        )

    def fixed_dtype(self) -> str | None:
        """The dtype of its cases, if every operand has its own."""
        dtypes = [
            shape.split("[")[0].strip().lower() for shape in (*self.inputs.values(), *self.outputs.values())
        ]
        return dtypes[0] if all(dtypes) else None

    def typed_operand(self) -> int:
        """Whose dtype is the case's."""
        shapes = [*self.inputs.values(), *self.outputs.values()]
        return next((i for i, shape in enumerate(shapes) if shape.lstrip().startswith("[")), 0)

    def define(self, kernel_framework: str) -> None:
        inputs, outputs = (
            ", ".join(f"{name}: {shape}" for name, shape in side.items())
            for side in (self.inputs, self.outputs)
        )
        _oracles.append(_abi.Oracle(_Oracle(self, self.framework or kernel_framework)))
        _native.checked("sc_define_op", f"{self.name}({inputs}) -> ({outputs})".encode(), _oracles[-1])


class _Oracle:
    def __init__(self, op: Op, framework: str) -> None:
        self._op = op
        self._framework = framework_named(framework)

    def _evaluate(self, inputs: dict[str, Array], outputs: list[Layout]) -> list[Array]:
        to_own = getattr(self._framework, "torch", None)
        # Copies, since it may work in place.
        returned = self._op.reference(
            **{name: to_own.from_numpy(x.copy()) if to_own else x.copy() for name, x in inputs.items()}
        )
        results = [
            np.asarray(result) for result in (returned if isinstance(returned, tuple | list) else [returned])
        ]
        if len(results) != len(outputs):
            raise ValueError(f"expected {len(outputs)} results, but got {len(results)}")
        for name, result, layout in zip(self._op.outputs, results, outputs, strict=True):
            if result.shape != layout.shape:
                raise ValueError(f"{name} has shape {list(result.shape)}, but must have {list(layout.shape)}")
            narrowed = any(x.dtype == np.float32 for x in inputs.values())
            if result.dtype.kind not in "iub" and result.dtype != np.float64 and not narrowed:
                raise ValueError(f"{name} is {result.dtype}, but a reference must work in f64")
        return [result.astype(np.float64) for result in results]

    def _bounded(self, call: _abi.Call, output: int) -> Bounded:
        inputs = {
            operand.name.decode(): Layout.of(operand.tensor) for operand in call.inputs[: call.input_count]
        }
        outputs = [Layout.of(operand.tensor) for operand in call.outputs[: call.output_count]]
        wide = {
            name: framework_named("numpy")
            .wrap(layout)
            .astype(np.float64 if layout.dtype in _abi.FLOATS else np.int64, order="C")
            for name, layout in inputs.items()
        }
        dtypes = [layout.dtype for layout in (*inputs.values(), *outputs)]
        return bounded_results(
            lambda values: self._evaluate(values, outputs)[output], wide, dtypes, outputs[output].dtype
        )

    def __call__(self, call: Any, output: int, *pointers: Any) -> int:
        *arrays, why = pointers
        try:
            with np.errstate(all="ignore"):
                for pointer, values in zip(arrays, self._bounded(call.contents, output), strict=True):
                    np.ctypeslib.as_array(pointer, (values.size,))[:] = values.ravel()
        except BaseException as error:
            why.contents.write(exception_text(error))
            return _abi.Status.FAILED
        return _abi.Status.OK
