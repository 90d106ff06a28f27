"""A kernel, its reference and an example, as Ops and their kernels."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from stridecheck import _abi, _tables
from stridecheck._example import running, values
from stridecheck._example.call import TAKEN, Example, spelled
from stridecheck._example.extents import Extent
from stridecheck._example.factory import Factory, Maker
from stridecheck._example.inference import Inference
from stridecheck._example.oracle import ExampleOracle
from stridecheck._example.sizing import Sizes, Sizing
from stridecheck._example.symbols import Symbols
from stridecheck._example.trials import Trials
from stridecheck._kernels import Kernels, words
from stridecheck._op import Op

MOST_ELEMENTS = 1 << 25
"""Of an example that is judged at its own size. That takes up to 200 bytes for each."""
PARAMETER_LAYOUT = ("dense", "distinct", "address % 64 == 0")


@dataclass(frozen=True, eq=False)
class ExampleOp(Op):
    subject: Any = field(default=None, repr=False)
    asks_reference: bool = True
    """Before the kernel is called."""

    def _callbacks(self, framework: str) -> tuple[Any, Any]:
        oracle = ExampleOracle(self, self.subject)
        return _abi.Oracle(oracle), _abi.Preparer(oracle.prepare)


def _name_of(kernel: Any, reference: Any) -> str:
    for function in (kernel, reference):
        function = getattr(function, "_orig_mod", getattr(function, "func", function))
        if getattr(function, "__name__", "") in ("apply", "forward"):
            function = getattr(function, "__self__", function)
        own = (
            getattr(function, "__name__", None) or getattr(function, "_name", None) or type(function).__name__
        )
        if own != "<lambda>":
            name = spelled(own)
            same = _tables.built_in_ops().get(name)
            return f"my_{name}" if same and same.is_reserved else name
    return "kernel"


class Subject:
    def __init__(
        self,
        kernel: Callable[..., Any],
        reference: Callable[..., Any] | None = None,
        example: Any = None,
        example_kwargs: Mapping[str, Any] | None = None,
        inputs: Callable[..., Any] | None = None,
        shapes: Mapping[str, str] | None = None,
        overwrites: str | Iterable[str] = (),
        gradients: bool | None = None,
        name: str | None = None,
        fixed: Iterable[tuple[str, int]] = (),
    ) -> None:
        if (inputs is None) == (example is None and example_kwargs is None):
            raise ValueError(
                "give either example=, the arguments of one call, or inputs=, a function that makes them"
            )
        self.is_own_reference = reference is None
        self.name = name or _name_of(kernel, reference or kernel)
        maker = Maker(inputs) if inputs is not None else None
        positional = () if example is None else example if type(example) in (tuple, list) else (example,)
        arguments, named, drawn = maker.first() if maker else (positional, example_kwargs or {}, [])
        self.example = Example(kernel, kernel if reference is None else reference, arguments, named)
        trials = Trials(self.example, self.is_own_reference)
        if maker is None:
            values.classify(trials)
        self.sizing: Sizing = Factory(trials, maker, drawn) if maker else Symbols(trials, set(fixed))
        found = Inference(
            trials, self.sizing, [spelled(word, TAKEN) for word in words(overwrites)], gradients
        )
        self.plan, self.fit, self.dtype = found.plan, found.fit, found.dtype
        self.is_traced = found.is_traced
        self.is_corrected = bool(shapes)
        self._described = self._descriptions(found.followers, shapes or {})
        self._attributes = self.fit.untold_sizes()
        self.ops = [self.forward_op(), *([self._backward_op()] if self.plan.gradients else [])]

    def _descriptions(self, followers: set[str], corrections: Mapping[str, str]) -> dict[str, str]:
        """Of each tensor and result, as an Op takes them."""
        plan, tensors = self.plan, self.example.tensors
        for option, names, allowed in (
            ("shapes", corrections, [*tensors, *plan.results]),
            ("overwrites", plan.overwritten, [*tensors, *plan.incoming.values()]),
        ):
            if unknown := [name for name in names if name not in allowed]:
                raise ValueError(f"{option} names {unknown[0]}, but the tensors are {', '.join(allowed)}")

        def typed(name: str, dtype: str, shape: list[Extent]) -> str:
            return f"{'' if name in followers else dtype}[{', '.join(map(str, shape))}]"

        described = {}
        for name, tensor in tensors.items():
            is_supplied = tensor.is_given or tensor.is_mirrored or tensor.mask_value is not None
            kinds = ["distinct"] * tensor.is_distinct + ["given"] * is_supplied
            parts = [*kinds, typed(name, tensor.dtype, self.fit.inputs[name]), tensor.values]
            described[name] = " ".join(filter(None, parts))
        for (name, dtype), shape in zip(plan.results.items(), self.fit.results, strict=True):
            described[name] = typed(name, dtype, shape)
        return described | dict(corrections)

    def _shape_of(self, name: str) -> str:
        """With its dtype, but without its values."""
        found = re.search(r"\w*\[.*\]", self._described[name])
        return found[0] if found else self._described[name]

    def _inputs(self, overwritten: set[str]) -> dict[str, str]:
        return {
            name: "overwritten " * (name in overwritten) + self._described[name]
            for name in self.example.tensors
        }

    def _op(
        self, inputs: dict[str, str], outputs: dict[str, str], is_backward: bool, asks_reference: bool = True
    ) -> ExampleOp:
        # A correction may have taken a symbol away.
        used = {*re.findall(r"\w+", " ".join(inputs.values())), *self._attributes}
        requirements = [one for one in self.fit.requirements if one.names <= used]
        device = self.example.device if self.is_own_reference else "cpu"
        return ExampleOp(
            self.name + "_backward" * is_backward,
            running.Reference(self.plan, is_backward, device),
            inputs,
            outputs,
            self.example.framework_name,
            subject=self,
            asks_reference=asks_reference,
            attributes=self._attributes,
            requires=", ".join(map(str, requirements)),
        )

    def forward_op(self, asks_reference: bool = True) -> ExampleOp:
        plan = self.plan
        outputs = {name: self._shape_of(name) for name in (*plan.results, *plan.updated)}
        return self._op(self._inputs({*plan.overwritten} - {*plan.updated}), outputs, False, asks_reference)

    def _backward_op(self) -> ExampleOp:
        plan = self.plan
        inputs = self._inputs({*plan.overwritten, *plan.updated})
        for name, own in plan.incoming.items():
            inputs[own] = "overwritten " * (own in plan.overwritten) + self._shape_of(name)
        return self._op(inputs, {own: self._shape_of(name) for name, own in plan.gradients.items()}, True)

    def kernels(self, dtypes: Any, accepts: str, declares: Any, of_reference: bool) -> Kernels:
        callee = self.example.reference if of_reference else self.example.kernel
        functions = {
            op: running.Kernel(self.plan, callee, op is not self.ops[0], of_reference) for op in self.ops
        }
        return self.kernels_of(functions, dtypes, accepts, declares)

    def kernels_of(
        self,
        functions: Mapping[ExampleOp, running.Kernel],
        dtypes: Any = None,
        accepts: str = "",
        declares: Any = None,
    ) -> Kernels:
        example = self.example
        kernels = Kernels(
            example.framework_name, device=example.device, declares=declares or (), description=self.name
        )
        implied = ["stride >= 0"] * (example.framework_name == "torch")
        for name, tensor in example.tensors.items():
            implied += [f"{name}.{flag}" for flag in PARAMETER_LAYOUT if tensor.is_parameter]
        conditions = ", ".join(filter(None, [accepts, *(f"~{condition}" for condition in implied)]))
        for op, function in functions.items():
            kernels.add(op, function, dtypes=dtypes or self.dtype, accepts=conditions)
        for kernel in kernels.by_op.values():
            kernel.takes_is_timed = True
        return kernels

    def line_for(self, op: Op, sizes: Sizes, dtype: str | None = None, has_strides: bool = False) -> str:
        """The strides are the example's."""
        fields = [op.name, dtype or self.dtype or op.signature.typings[0][0]]
        results = dict(zip(self.plan.results, self.fit.results, strict=True))
        shapes = self.fit.inputs | {own: results[name] for name, own in self.plan.incoming.items()}
        for name in op.inputs:
            text = str([extent.at(sizes) for extent in shapes[name]])
            tensor = self.example.tensors.get(name)
            if has_strides and tensor is not None and not tensor.is_parameter and not tensor.is_contiguous:
                text += f":{list(self.example.framework.layout_of(tensor.example).strides)}"
            fields.append(f"{name}={text}".replace(" ", ""))
        return " ".join([*fields, *(f"{name}={sizes[name]}" for name in op.attributes)])

    def example_sizes(self) -> Sizes:
        """The example's, or as near to them as can be judged."""
        sizes = dict(self.sizing.example)
        while self.fit.size_at(sizes) > MOST_ELEMENTS:
            halved = [sizes | {name: sizes[name] // 2} for name in sorted(sizes, key=sizes.__getitem__)]
            if (smaller := next(filter(self.fit.allows, reversed(halved)), None)) is None:
                break
            sizes = smaller
        return sizes

    def example_lines(self, dtypes: Iterable[str]) -> list[str]:
        sizes = self.example_sizes()
        is_own = sizes == self.sizing.example
        return [
            self.line_for(op, sizes, dtype, is_own) + " data=example" for dtype in dtypes for op in self.ops
        ]

    def text(self) -> str:
        op = self.ops[0]
        lines = ["inferred Op(", f"    {json.dumps(op.name)},"]
        for part in ("inputs", "outputs", "attributes", "requires"):
            lines += [f"    {part}={json.dumps(getattr(op, part))},"] * bool(getattr(op, part))
        notes = list(self.example.notes)
        if self.plan.gradients:
            notes.append(f"{op.name}_backward checks the gradients of {', '.join(self.plan.gradients)}")
        if isinstance(self.sizing, Symbols) and (
            kept := [name for name, x in self.example.tensors.items() if x.is_given]
        ):
            notes.append(f"the example's values are kept in {', '.join(kept)}; to vary them, give inputs=")
        if self.sizing.fixed:
            notes.append(
                f"{', '.join(self.sizing.fixed)} cannot vary, since some shape is no simple function of it"
            )
        if self.example_sizes() != self.sizing.example:
            notes.append(f"the example has over {MOST_ELEMENTS} elements, so a smaller one stands for it")
        if self.is_own_reference:
            notes.append("with no reference, it is compared with itself on contiguous copies")
        return "\n".join([*lines, ")", *(f"  {note}" for note in notes)])
