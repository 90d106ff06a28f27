"""Python functions as a backend: which ops they do, and what their parameters ask for."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from stridecheck import _abi, _native
from stridecheck._custom import Op
from stridecheck._parameters import meant_by

Function = TypeVar("Function", bound=Callable[..., Any])
Parameter = inspect.Parameter


def words(given: str | Iterable[str]) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else list(given)


@dataclass
class Kernel:
    op: str | Op
    function: Callable[..., Any]
    signature: _native.Signature
    names: set[str]
    """The operands and attributes that the function takes."""
    positional: list[str]
    accepts: str

    @property
    def fills_outputs(self) -> bool:
        return self.signature.outputs[0] in self.names

    def conditions(self) -> str:
        """What the function does not name must stay at its default."""
        signature = self.signature
        implied = [f"{name}.absent" for name in signature.inputs if name not in self.names]
        implied += [
            f"{name} == {default}" for name, default in signature.attributes.items() if name not in self.names
        ]
        if not self.fills_outputs:
            implied += [
                f"{name}.{flag}"
                for name in signature.outputs
                for flag in ("distinct", "dense", "address % 64 == 0")
            ]
            implied += ["same_shape"] * signature.out_gives_shape
        return ", ".join(filter(None, [self.accepts, *implied]))


def _bind(op: str | Op, function: Callable[..., Any], accepts: str) -> Kernel:
    signature = op.signature if isinstance(op, Op) else _native.signature_of(op)
    known = [*signature.inputs, *signature.outputs, *signature.attributes]
    advice = f"{signature.name} passes these by name: {', '.join(known)}"
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError as error:
        raise ValueError(
            f"the parameters of {function!r} cannot be read, so wrap it in a lambda; {advice}"
        ) from error
    plain = [p for p in parameters if p.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
    for parameter in plain:
        if parameter.name not in known and parameter.default is Parameter.empty:
            meant = meant_by(parameter.name, known)
            hint = f"; did you mean {meant!r}?" if meant else ""
            raise ValueError(f"the function needs {parameter.name!r}, but {advice}{hint}")
    names = {parameter.name for parameter in plain} & set(known)
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters):
        names |= {*signature.inputs, *signature.attributes}

    unnamed = [name for name in known if name not in names]
    for parameter in plain:
        is_set = parameter.name in known or parameter.name in getattr(function, "keywords", {})
        if not is_set and (meant := meant_by(parameter.name, unnamed)):
            raise ValueError(
                f"the function's {parameter.name!r} would never be set: did you mean {meant!r}? {advice}"
            )

    needed = [name for name, arity in signature.inputs.items() if arity != "optional"]
    needed += [name for name, default in signature.attributes.items() if default is None]
    if signature.reads_out or not signature.inputs or names & set(signature.outputs):
        needed += signature.outputs
    if missing := [name for name in needed if name not in names]:
        raise ValueError(f"the function has no parameter {missing[0]!r}; {advice}")
    positional = [p.name for p in plain if p.kind is Parameter.POSITIONAL_ONLY and p.name in names]
    # A result that is returned cannot depend on what out held.
    if "beta" in names and "out" not in names:
        accepts = ", ".join(filter(None, [accepts, "beta == 0"]))
    return Kernel(op, function, signature, names, positional, accepts)


class Kernels:
    """Several functions as one backend, for `--backend file.py:object`."""

    def __init__(
        self,
        framework: str = "numpy",
        *,
        device: str = "cpu",
        declares: str | Iterable[str] = (),
        description: str = "",
    ) -> None:
        if framework not in ("numpy", "torch"):
            raise ValueError(f"framework is {framework!r}, but must be 'numpy' or 'torch'")
        if device != "cpu" and not (framework == "torch" and re.fullmatch(r"cuda(:[0-9]+)?", device)):
            raise ValueError(
                f"device is {device!r}, but must be 'cpu', or with framework 'torch' also 'cuda'"
            )
        self.framework = framework
        self.device = device
        self.description = description
        self.flags = 0
        for declaration in words(declares):
            name = declaration.lower().removeprefix("sc_")
            if name not in _abi.DECLARATIONS:
                raise ValueError(f"cannot declare {declaration!r}; there are {', '.join(_abi.DECLARATIONS)}")
            self.flags |= _abi.DECLARATIONS[name]
        self.by_op: dict[tuple[str, str], Kernel] = {}

    def add(
        self,
        op: str | Op,
        function: Callable[..., Any],
        *,
        dtypes: str | Iterable[str] | None = None,
        accepts: str = "",
    ) -> None:
        """`dtypes` is f32 by default. It may also be "floats", or "all" that the op takes."""
        kernel = _bind(op, function, accepts)
        taken = _abi.FLOATS if kernel.signature.floats_only else tuple(_abi.DLPACK_TYPES)
        groups = {"all": taken, "floats": _abi.FLOATS}
        fixed = op.fixed_dtype() if isinstance(op, Op) else None
        asked = words(fixed or "f32") if dtypes is None else words(dtypes)
        chosen = [dtype for word in asked for dtype in groups.get(word, [str(word).lower()])]
        name = kernel.signature.name
        if fixed and not set(asked) <= {fixed, "all"}:
            raise ValueError(f"every operand of {name} has a dtype of its own, so dtypes would be ignored")
        if not chosen:
            raise ValueError(f"{name} is given no dtype")
        chosen = [fixed] if fixed else chosen
        for dtype in chosen:
            if dtype not in taken:
                raise ValueError(f"{name} takes {' '.join(taken)}, and not {dtype!r}")
            if (name, dtype) in self.by_op:
                raise ValueError(f"there is already a kernel for {name} {dtype}; choose between them in one")
        if any(
            own == name and other.op is not op and isinstance(op, Op)
            for (own, _), other in self.by_op.items()
        ):
            raise ValueError(f"there is already another Op that is named {name}")
        self.by_op |= {(name, dtype): kernel for dtype in chosen}

    def op(
        self, op: str | Op, *, dtypes: str | Iterable[str] | None = None, accepts: str = ""
    ) -> Callable[[Function], Function]:
        """`add`, as a decorator."""

        def register(function: Function) -> Function:
            self.add(op, function, dtypes=dtypes, accepts=accepts)
            return function

        return register

    def add_all(
        self, functions: Mapping[str, Callable[..., Any]], *, dtypes: str | Iterable[str] | None = None
    ) -> None:
        for op, function in functions.items():
            self.add(op, function, dtypes=dtypes)
