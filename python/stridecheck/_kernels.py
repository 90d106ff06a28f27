"""Python functions as a backend: which ops they do, and what their parameters ask for."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from stridecheck import _tables
from stridecheck._op import Op
from stridecheck._parameters import meant_by
from stridecheck._tables import Typing

Function = TypeVar("Function", bound=Callable[..., Any])
Parameter = inspect.Parameter


def words(given: str | Iterable[str]) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else list(given)


@dataclass
class Kernel:
    op: str | Op
    function: Callable[..., Any]
    signature: _tables.Signature
    names: set[str]
    """The operands and attributes that the function takes."""
    positional: list[str]
    accepts: str
    takes_is_timed: bool = False

    @property
    def fills_outputs(self) -> bool:
        written = self.signature.named("out")
        return not written or written[0] in self.names

    def conditions(self) -> str:
        """What the function does not name must stay at its default."""
        signature = self.signature
        passed = signature.operands if self.fills_outputs else signature.named("in", "scratch", "inout")
        implied = [f"{name}.absent" for name in passed if name not in self.names]
        implied += [
            f"{name} == {spec.default}"
            for name, spec in signature.attributes.items()
            if name not in self.names
        ]
        if not self.fills_outputs:
            flags = ("distinct", "dense", "address % 64 == 0")
            implied += [f"{name}.{flag}" for name in signature.named("out") for flag in flags]
            implied += ["same_shape"] * signature.out_gives_shape
            # A result that is returned cannot depend on what out held.
            implied += [f"{signature.scale_of_out} == 0"] * (signature.scale_of_out in self.names)
        # The mark keeps a report from quoting these as if the user had written them.
        return ", ".join(filter(None, [self.accepts, *(f"~{condition}" for condition in implied)]))


def _bind(op: str | Op, function: Callable[..., Any], accepts: str) -> Kernel:
    signature = op.signature if isinstance(op, Op) else _tables.signature_of(op)
    known = [*signature.operands, *signature.attributes]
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
        names |= {
            *signature.inputs,
            *signature.attributes,
            *(signature.named("inout") if isinstance(op, Op) else []),
        }

    unnamed = [name for name in known if name not in names]
    for parameter in plain:
        is_set = parameter.name in known or parameter.name in getattr(function, "keywords", {})
        if not is_set and (meant := meant_by(parameter.name, unnamed)):
            raise ValueError(
                f"the function's {parameter.name!r} would never be set: did you mean {meant!r}? {advice}"
            )

    written = signature.named("out")
    fills = len(signature.operands) == len(written) or names & set(written)
    needed = [
        name
        for name, spec in signature.operands.items()
        if spec.arity != "optional" and (fills or spec.access != "out")
    ]
    needed += [name for name, spec in signature.attributes.items() if spec.default is None]
    if missing := [name for name in needed if name not in names]:
        raise ValueError(f"the function has no parameter {missing[0]!r}; {advice}")
    positional = [p.name for p in plain if p.kind is Parameter.POSITIONAL_ONLY and p.name in names]
    return Kernel(op, function, signature, names, positional, accepts)


def _typings_named(word: str, signature: _tables.Signature) -> list[Typing]:
    """A dtype such as bf16, a group of them, a typing such as bf16:f32, or bf16:* for each typing of one."""
    groups = _tables.dtype_groups()
    first, _, second = ("*:*" if word == "every" else word).partition(":")
    firsts = list(_tables.dtypes()) if first == "*" else groups.get(first, [first])
    seconds = list(_tables.dtypes()) if second == "*" else groups.get(second, [second])
    found = [
        (a, b)
        for a, b in signature.typings
        if a in firsts and (b in seconds if second else (a, b) in signature.usual_typings)
    ]
    if not found:
        is_cast = signature.name == "cast"
        known = dict.fromkeys(
            a if is_cast or (a, b) in signature.usual_typings else f"{a}:{b}" for a, b in signature.typings
        )
        raise ValueError(f"{signature.name} takes {' '.join(known)}, and not {word!r}")
    return found


def _typings_of(signature: _tables.Signature, dtypes: str | Iterable[str] | None) -> list[Typing]:
    if len(signature.typings) == 1:
        if not set(words(dtypes or [])) <= {
            signature.typings[0][0],
            f"{signature.typings[0][0]}:*",
            "all",
            "every",
        }:
            raise ValueError(
                f"every operand of {signature.name} has a dtype of its own, so dtypes would be ignored"
            )
        return signature.typings
    usual = "e4m3" if {first for first, _ in signature.typings} == {"i8", "e4m3", "e5m2"} else "f32"
    asked = words(usual if dtypes is None else dtypes)
    if not asked:
        raise ValueError(f"{signature.name} is given no dtype")
    return list(
        dict.fromkeys(typing for word in asked for typing in _typings_named(str(word).lower(), signature))
    )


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
            if name not in _tables.declarations():
                raise ValueError(
                    f"cannot declare {declaration!r}; there are {', '.join(_tables.declarations())}"
                )
            self.flags |= _tables.declarations()[name]
        self.by_op: dict[tuple[str, Typing], Kernel] = {}

    def add(
        self,
        op: str | Op,
        function: Callable[..., Any],
        *,
        dtypes: str | Iterable[str] | None = None,
        accepts: str = "",
    ) -> None:
        """`dtypes` is f32 by default. It holds dtypes, groups such as "floats", and typings: "bf16:f32"."""
        kernel = _bind(op, function, accepts)
        name = kernel.signature.name
        chosen = _typings_of(kernel.signature, dtypes)
        for first, second in chosen:
            if (name, (first, second)) in self.by_op:
                typing = first if first == second else f"{first}:{second}"
                raise ValueError(f"there is already a kernel for {name} {typing}; choose between them in one")
        if any(own == name and other.op != op for (own, _), other in self.by_op.items()):
            raise ValueError(f"there is already another op that is named {name}")
        self.by_op |= {(name, typing): kernel for typing in chosen}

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
