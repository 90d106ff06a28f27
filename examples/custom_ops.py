"""SwiGLU, RoPE and a fused add and RMSNorm, which stridecheck does not have. Each is defined in f64.

python custom_ops.py
stridecheck bench --backend custom_ops.py:kernels --cases custom_ops.cases
"""

from typing import Any

import numpy as np

import stridecheck

Array = Any
kernels = stridecheck.Kernels("numpy")


def swiglu(x: Array) -> Array:
    gate, value = np.split(x, 2, axis=-1)
    return gate / (1 + np.exp(-gate)) * value


def rope(x: Array, angle: Array, position: Array) -> Array:
    turn = angle[position][:, None, :]
    first, second = np.split(x, 2, axis=-1)
    return np.concatenate(
        [first * np.cos(turn) - second * np.sin(turn), second * np.cos(turn) + first * np.sin(turn)], axis=-1
    )


def add_rms_norm(x: Array, residual: Array, weight: Array) -> tuple[Array, Array]:
    total = x + residual
    return total / np.sqrt(np.mean(total**2, axis=-1, keepdims=True) + 1e-6) * weight, total


SWIGLU = stridecheck.Op("swiglu", swiglu, inputs={"x": "[..., 2*d]"}, outputs={"out": "[..., d]"})
ROPE = stridecheck.Op(
    "rope",
    rope,
    inputs={"x": "[t, h, 2*d]", "angle": "f32[p, d]", "position": "i64[t] < p"},
    outputs={"out": "[t, h, 2*d]"},
)
ADD_RMS_NORM = stridecheck.Op(
    "add_rms_norm",
    add_rms_norm,
    inputs={"x": "[..., d]", "residual": "[..., d]", "weight": "f32[d]"},
    outputs={"out": "[..., d]", "total": "[..., d]"},
)


@kernels.op(SWIGLU, dtypes="f16 f32")
def swiglu_kernel(x: Array, out: Array) -> None:
    out[...] = swiglu(x.astype(np.float32))


@kernels.op(ROPE, dtypes="f16 f32")
def rope_kernel(x: Array, angle: Array, position: Array) -> Array:
    return rope(x.astype(np.float32), angle, position).astype(x.dtype)


@kernels.op(ADD_RMS_NORM, dtypes="f16 f32")
def add_rms_norm_kernel(x: Array, residual: Array, weight: Array, out: Array, total: Array) -> None:
    out[...], total[...] = add_rms_norm(x.astype(np.float32), residual.astype(np.float32), weight)


if __name__ == "__main__":
    print(report := stridecheck.check(kernels))
    assert report.ok
