"""Each op by PyTorch's own kernel for it, into `out` wherever that takes one."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional

from stridecheck._kernels import Kernels
from stridecheck.peers import torch_compiled, torch_transformer
from stridecheck.peers.common import aligned, deliver
from stridecheck.peers.machine_code import note_machine_code

Tensor = Any
aten = torch.ops.aten


def _divide(a: Tensor, b: Tensor, out: Tensor = None) -> Tensor:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc", out=out)


BINARY: dict[str, Callable[..., Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": _divide,
}
UNARY: dict[str, Callable[..., Tensor]] = {
    "neg": lambda x, out=None: torch.neg(x, out=out),
    "square": lambda x, out=None: torch.square(x, out=out),
    "relu": lambda x, out=None: torch.clamp_min(x, 0, out=out),
    "sqrt": lambda x, out=None: torch.sqrt(x, out=out),
    "exp": lambda x, out=None: torch.exp(x, out=out),
    "sigmoid": lambda x, out=None: torch.sigmoid(x, out=out),
    "silu": lambda x, out=None: functional.silu(x) if out is None else aten.silu.out(x, out=out),
    "gelu": lambda x, out=None: functional.gelu(x) if out is None else aten.gelu.out(x, out=out),
    "gelu_tanh": lambda x, out=None: (
        functional.gelu(x, approximate="tanh")
        if out is None
        else aten.gelu.out(x, approximate="tanh", out=out)
    ),
}


def _binary(op: str, a: Tensor, b: Tensor, out: Tensor, axis: int) -> None:
    BINARY[op](*aligned(a, b, axis), out=out)


def _scalar(op: str, x: Tensor, out: Tensor, value: float) -> None:
    BINARY[op](x, value, out=out)


def _fuse_binary(outer: str, inner: str, out: Tensor, a: Tensor, b: Tensor) -> None:
    sign = {"add": 1, "sub": -1}.get(outer)
    if sign is not None and inner == "mul":
        out.addcmul_(a, b, value=sign)
    elif sign is not None and inner == "div" and out.is_floating_point():
        out.addcdiv_(a, b, value=sign)
    else:
        BINARY[outer](out, BINARY[inner](a, b), out=out)


def _fuse_unary(outer: str, inner: str, out: Tensor, x: Tensor) -> None:
    BINARY[outer](out, UNARY[inner](x), out=out)


def _tile(x: Tensor, out: Tensor, repeats: tuple[int, ...]) -> None:
    split = [extent for pair in zip(repeats, x.shape, strict=True) for extent in pair]
    strides = [
        step
        for stride, extent in zip(out.stride(), x.shape, strict=True)
        for step in (stride * extent, stride)
    ]
    out.as_strided(split, strides).copy_(x.view([n for extent in x.shape for n in (1, extent)]))


def _reshape(x: Tensor, out: Tensor, shape: tuple[int, ...]) -> None:
    if out.is_contiguous():
        out.view(x.shape).copy_(x)
    else:
        out.copy_(x.reshape(out.shape))


def _reduce(function: Callable[..., Tensor], x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    # To PyTorch, no axes means all of them.
    if not axes:
        x, out, axes = x.unsqueeze(0), out.unsqueeze(0), (0,)
    function(x, axes, keepdim=True, out=out)


def _spread(
    function: Callable[..., Tensor], x: Tensor, out: Tensor, axes: tuple[int, ...], correction: int
) -> None:
    _reduce(functools.partial(function, correction=correction), x, out, axes)


def _softmax(x: Tensor, out: Tensor, axis: int) -> None:
    torch.softmax(x, axis, out=out)


def _layer_norm(
    x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, axis: int, eps: float, is_timed: bool = False
) -> None:
    deliver(functional.layer_norm(x, x.shape[axis:], weight, bias, eps), out, is_timed)


def _rms_norm(x: Tensor, weight: Tensor, out: Tensor, axis: int, eps: float, is_timed: bool = False) -> None:
    deliver(functional.rms_norm(x, x.shape[axis:], weight, eps), out, is_timed)


def _group_norm(
    x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, groups: int, eps: float, is_timed: bool = False
) -> None:
    deliver(torch.group_norm(x, groups, weight, bias, eps), out, is_timed)


def _matmul(a: Tensor, b: Tensor, out: Tensor, alpha: float, beta: float, is_timed: bool = False) -> None:
    if alpha == 1 and beta == 0:
        if out.is_contiguous() and a.ndim > 1 and b.ndim > 1:
            torch.matmul(a, b, out=out)
        else:
            deliver(torch.matmul(a, b), out, is_timed)
    elif a.ndim == b.ndim == 2:
        out.addmm_(a, b, alpha=alpha, beta=beta)
    elif a.ndim == b.ndim == 3 and a.shape[0] == b.shape[0]:
        out.baddbmm_(a, b, alpha=alpha, beta=beta)
    else:
        raise NotImplementedError("PyTorch has alpha and beta only for matrices, and for one axis of batches")


def _linear(x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, is_timed: bool = False) -> None:
    deliver(functional.linear(x, weight, bias), out, is_timed)


@contextlib.contextmanager
def _summing_in_f32() -> Iterator[None]:
    """As our kernels do. By default or by the environment, cuBLAS may use TF32 or add in a half type."""
    flags = torch.backends.cuda.matmul
    pinned = {
        **({"fp32_precision": "ieee"} if hasattr(flags, "fp32_precision") else {"allow_tf32": False}),
        "allow_fp16_reduced_precision_reduction": False,
        "allow_bf16_reduced_precision_reduction": False,
        "allow_fp16_accumulation": False,
    }
    before = {name: getattr(flags, name) for name in pinned if hasattr(flags, name)}
    try:
        for name in before:
            setattr(flags, name, pinned[name])
        yield
    finally:
        for name, value in before.items():
            setattr(flags, name, value)


def kernels(variant: str) -> Kernels:
    """The variant is a device, or "compiled"."""
    return torch_compiled.kernels() if variant == "compiled" else _eager_kernels(variant)


def _eager_kernels(device: str) -> Kernels:
    # On a GPU it divides by a scalar through its reciprocal.
    declares = ["narrows_scalars", *["approximate_division"] * (device != "cpu")]
    made = Kernels("torch", device=device, declares=declares, description=f"PyTorch {torch.__version__}")
    functions: dict[str, Callable[..., Any]] = {
        **{op: functools.partial(_binary, op) for op in BINARY},
        **{f"{op}_scalar": functools.partial(_scalar, op) for op in BINARY},
        **{f"{o}_{i}": functools.partial(_fuse_binary, o, i) for o in ("add", "sub") for i in ("mul", "div")},
        **UNARY,
        "fuse_binary": _fuse_binary,
        "fuse_unary": _fuse_unary,
        "copy": lambda x, out: out.copy_(x),
        "cast": lambda x, out, to: out.copy_(x),
        "fill": lambda out, value: out.fill_(value),
        "permute": lambda x, out, order: out.copy_(x.permute(order)),
        "reshape": _reshape,
        "tile": _tile,
        "cat": lambda xs, out, axis: torch.cat(xs, axis, out=out),
        "sum": functools.partial(_reduce, torch.sum),
        "mean": functools.partial(_reduce, torch.mean),
        "var": functools.partial(_spread, torch.var),
        "std": functools.partial(_spread, torch.std),
        "softmax": _softmax,
        "layer_norm": _layer_norm,
        "rms_norm": _rms_norm,
        "group_norm": _group_norm,
        "matmul": _matmul,
        "linear": _linear,
        "glu": lambda gate, up, out, act: torch.mul(UNARY[act](gate), up, out=out),
        **torch_transformer.FUNCTIONS,
    }
    if device != "cpu":
        functions |= {op: _summing_in_f32()(functions[op]) for op in ("matmul", "linear")}
    for op, function in functions.items():
        # PyTorch's matmul gives no wider result on the CPU, and its scaled one takes only fp8.
        made.add(
            op,
            function,
            dtypes={"matmul": "all u8", "scaled_matmul": "e4m3:* e5m2:*"}.get(op, "every"),
            accepts=torch_transformer.ACCEPTS.get(op, ""),
        )
    for kernel in made.by_op.values():
        kernel.takes_is_timed = "is_timed" in inspect.signature(kernel.function).parameters
    if device == "cpu":
        note_machine_code(made, torch.backends.cpu.get_cpu_capability())
    return made
