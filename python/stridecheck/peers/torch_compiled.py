"""The fused and row ops as formulas for `torch.compile`, which builds CPU kernels for each shape."""

import contextlib
import ctypes
import functools
import operator
import os
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from stridecheck._kernels import Kernels
from stridecheck.peers.machine_code import note_machine_code

Tensor = Any
Formula = Callable[..., Tensor]

MOST_SHAPES = 10_000
"""Past its own limit of 8, `torch.compile` would run a function uncompiled."""

ACTIVATIONS: dict[str, Formula] = {
    "relu": functional.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
}


def _fused(outer: Formula, inner: Formula) -> Formula:
    return lambda out, a, b: out.copy_(outer(out, inner(a, b)))


def _add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor, out: Tensor, total: Tensor, eps: float, weight_offset: float
) -> None:
    total.copy_(x + residual)
    scale = (1 if weight is None else weight) + weight_offset
    out.copy_(functional.rms_norm(total, x.shape[-1:], None, eps) * scale)


def _reduce(function: Formula, x: Tensor, out: Tensor, axes: tuple[int, ...], **options: int) -> None:
    # To PyTorch, no axes means all of them.
    out.copy_(function(x[None], [axis % x.ndim + 1 for axis in axes] or [0], keepdim=True, **options)[0])


FUNCTIONS: dict[str, Formula] = {
    "add_mul": _fused(operator.add, operator.mul),
    "add_div": _fused(operator.add, operator.truediv),
    "sub_mul": _fused(operator.sub, operator.mul),
    "sub_div": _fused(operator.sub, operator.truediv),
    "glu": lambda gate, up, out, act: out.copy_(ACTIVATIONS[act](gate) * up),
    "sum": lambda x, out, axes: _reduce(torch.sum, x, out, axes),
    "mean": lambda x, out, axes: _reduce(torch.mean, x, out, axes),
    "var": lambda x, out, axes, correction: _reduce(torch.var, x, out, axes, correction=correction),
    "softmax": lambda x, out, axis: out.copy_(torch.softmax(x, axis)),
    "log_softmax": lambda x, out, axis: out.copy_(torch.log_softmax(x, axis)),
    "layer_norm": lambda x, weight, bias, out, axis, eps: out.copy_(
        functional.layer_norm(x, x.shape[axis:], weight, bias, eps)
    ),
    "rms_norm": lambda x, weight, out, axis, eps: out.copy_(
        functional.rms_norm(x, x.shape[axis:], weight, eps)
    ),
    "group_norm": lambda x, weight, bias, out, groups, eps: out.copy_(
        functional.group_norm(x, groups, weight, bias, eps)
    ),
    "add_rms_norm": _add_rms_norm,
}


def kernels() -> Kernels:
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = MOST_SHAPES
    # Imported here, since it is slow and the eager peer does without.
    from torch._inductor import config, cpu_vec_isa

    # conda's build keeps SLEEF in a library of its own, which Inductor does not link. Its probe for
    # vector code then fails, and it would write scalar code.
    with contextlib.suppress(OSError):
        ctypes.CDLL("libsleef.so.3", os.RTLD_NOLOAD | os.RTLD_GLOBAL)
        config.cpp.vec_isa_ok = True
    made = Kernels("torch", description=f"torch.compile of PyTorch {torch.__version__}")
    for op, function in FUNCTIONS.items():
        made.add(op, torch.compile(function, dynamic=False, fullgraph=True), dtypes="floats")
    note_machine_code(made, str(cpu_vec_isa.pick_vec_isa()).split()[0])
    return made
