"""The reference against ONNX's own node tests, for every op that the two share."""

from collections import Counter

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import stridecheck as sc

E4M3, E5M2 = np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)
DTYPES = {
    *map(np.dtype, ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", bool, ml_dtypes.bfloat16)),
    E4M3,
    E5M2,
}


class NotOursError(Exception):
    pass


def reference(op, **arguments):
    return sc.call(op, backend="reference", **arguments)


def reduction(op):
    def run(x, axes=(), keepdims=1, noop_with_empty_axes=0):
        chosen = list(axes) if len(axes) > 0 or noop_with_empty_axes else list(range(x.ndim))
        result = reference(op, x=x, axes=chosen)
        return result if keepdims else result.squeeze(tuple(chosen))

    return run


def reshape(x, shape, allowzero=0):
    return reference(
        "reshape", x=x, shape=[x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(shape)]
    )


def gemm(a, b, c=None, alpha=1.0, beta=1.0, transA=0, transB=0):  # noqa: N803
    a, b = a.mT if transA else a, b.T if transB else b
    if c is not None and c.shape == b.shape[1:] and alpha == beta == 1:
        return reference("linear", x=a, weight=b.T, bias=c)
    out = np.broadcast_to(0 if c is None else c, (a @ b).shape).astype(a.dtype, order="C")
    return reference("matmul", a=a, b=b, out=out, alpha=alpha, beta=0 if c is None else beta)


def swish(x, alpha=1.0):
    if alpha != 1:
        raise NotOursError("an attribute that we lack")
    return reference("silu", x=x)


def cast(x, to, saturate=1, **_):
    target = onnx.helper.tensor_dtype_to_np_dtype(to)
    if target == (E5M2 if saturate else E4M3):
        raise NotOursError("the other rule for fp8's overflow")
    return reference("cast", x=x, to=target)


def constant_of_shape(shape, value):
    value = onnx.numpy_helper.to_array(value)
    return reference("fill", out=np.empty(shape, value.dtype), value=value.item())


def with_heads(x, heads):
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def like(result, model):
    return result if model.ndim == 4 else result.transpose(0, 2, 1, 3).reshape(*model.shape[:2], -1)


def attention(q, k, v, mask=None, past_key=None, past_value=None, lengths=None, **attributes):
    model = q
    q = with_heads(q, attributes.get("q_num_heads"))
    k, v = (with_heads(x, attributes.get("kv_num_heads")) for x in (k, v))
    past = 0 if past_key is None else past_key.shape[2]
    if past_key is not None:
        k, v = np.concatenate([past_key, k], 2), np.concatenate([past_value, v], 2)
    results = []
    for b in range(len(q)):
        keys = k.shape[2] if lengths is None else lengths[b]
        keys = keys if mask is None or mask.shape[-1] == 1 else min(keys, mask.shape[-1])
        diagonal = past if lengths is None else lengths[b] - q.shape[2]
        left, right = attributes.get("left_window_size", -1), attributes.get("right_window_size", -1)
        band = {"causal": "none", "window_left": left, "window_right": right}
        if attributes.get("is_causal") and diagonal in (0, keys - q.shape[2]):
            band["causal"] = "bottom_right" if diagonal else "top_left"
        elif diagonal != 0 and (attributes.get("is_causal") or max(left, right) >= 0):
            # A band that starts from neither corner is a window about the first.
            right = 0 if attributes.get("is_causal") else right
            if 0 <= left < diagonal or diagonal < 0:
                raise NotOursError("a band that misses both diagonals")
            band |= {
                "window_left": left - diagonal if left >= 0 else -1,
                "window_right": right + diagonal if right >= 0 else -1,
            }
        own = (
            None
            if mask is None
            else np.broadcast_to(mask, (*q.shape[:3], mask.shape[-1]))[b : b + 1, ..., :keys]
        )
        results.append(
            reference(
                "attention",
                q=q[b : b + 1],
                k=k[b : b + 1, :, :keys],
                v=v[b : b + 1, :, :keys],
                mask=own,
                scale=attributes.get("scale"),
                softcap=attributes.get("softcap"),
                **band,
            )
        )
    return like(np.concatenate(results), model)


def rotary_embedding(x, cos, sin, positions=None, interleaved=0, num_heads=None, **_):
    if positions is not None:
        cos, sin = cos[positions], sin[positions]
    pairs = "interleaved" if interleaved else "half"
    return like(
        reference("rope", x=with_heads(x, num_heads), cos=cos[:, None], sin=sin[:, None], pairs=pairs), x
    )


def swiglu(a, b, alpha=1.0):
    if alpha != 1:
        raise NotOursError("an attribute that we lack")
    return reference("glu", gate=a, up=b)


def cross_entropy(x, labels, weights=None, reduction=b"mean", ignore_index=-100):
    logits = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1])
    losses = reference("cross_entropy", x=logits, target=labels.ravel(), ignore_index=ignore_index).reshape(
        labels.shape
    )
    shares = (labels != ignore_index) * (1 if weights is None else weights.take(labels, mode="clip"))
    losses = (losses * shares).astype(x.dtype)
    total = losses.sum(dtype=np.float64) / (shares.sum() if reduction == b"mean" else 1)
    return losses if reduction == b"none" else np.asarray(total, x.dtype)


def topk(x, k, axis=-1, largest=1, **_):
    if x.dtype.kind != "f" or not largest:
        raise NotOursError("the smallest values, or those of integers")
    return reference("topk", x=x, k=k.item(), axis=axis)


def argmax(x, axis=0, keepdims=1, select_last_index=0):
    index = reference("topk", x=np.flip(x, axis) if select_last_index else x, axis=axis)[1]
    index = x.shape[axis] - 1 - index if select_last_index else index
    return index if keepdims else index.squeeze(axis)


def gather(x, indices, axis=0):
    result = reference("gather", x=x, index=indices.ravel() % x.shape[axis], axis=axis)
    return result.reshape(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])


def scatter_nd(data, indices, updates, reduction=None):
    if reduction != b"add":
        raise NotOursError("a scatter that does not add")
    rows = data.shape[: indices.shape[-1]]
    index = np.ravel_multi_index(indices.reshape(-1, len(rows)).T, rows, mode="wrap")
    out = data.reshape(np.prod(rows), -1).copy()
    return reference("scatter_add", out=out, index=index, x=updates.reshape(len(index), -1)).reshape(
        data.shape
    )


OPS = {
    "Attention": attention,
    "RotaryEmbedding": rotary_embedding,
    "SwiGLU": swiglu,
    "GeGLU": lambda a, b, approximate=b"none": reference(
        "glu", gate=a, up=b, act="gelu_tanh" if approximate == b"tanh" else "gelu"
    ),
    "LogSoftmax": lambda x, axis=-1: reference("log_softmax", x=x, axis=axis),
    "SoftmaxCrossEntropyLoss": cross_entropy,
    "TopK": topk,
    "ArgMax": argmax,
    "Gather": gather,
    "ScatterND": scatter_nd,
    **{
        name: lambda a, b, op=name: reference(op.lower(), a=a, b=b)
        for name in ("Add", "Sub", "Mul", "Div", "MatMul")
    },
    **{
        name: lambda x, op=name: reference(op.lower(), x=x)
        for name in ("Neg", "Relu", "Sqrt", "Exp", "Sigmoid")
    },
    "Gelu": lambda x, approximate=b"none": reference("gelu_tanh" if approximate == b"tanh" else "gelu", x=x),
    "Swish": swish,
    "Identity": lambda x: reference("copy", x=x),
    "Expand": lambda x, shape: reference(
        "copy", x=x, out=np.empty(np.broadcast_shapes(x.shape, tuple(shape)), x.dtype)
    ),
    "Cast": cast,
    "ConstantOfShape": constant_of_shape,
    "Transpose": lambda x, perm=None: reference("permute", x=x, order=perm or range(x.ndim)[::-1]),
    "Reshape": reshape,
    "Tile": lambda x, repeats: reference("tile", x=x, repeats=repeats),
    "Concat": lambda *xs, axis: reference("cat", xs=xs, axis=axis),
    "ReduceSum": reduction("sum"),
    "ReduceMean": reduction("mean"),
    "Softmax": lambda x, axis=-1: reference("softmax", x=x, axis=axis),
    "LayerNormalization": lambda x, w, b=None, axis=-1, epsilon=1e-5: reference(
        "layer_norm", x=x, weight=w, bias=b, axis=axis, eps=epsilon
    ),
    "RMSNormalization": lambda x, w, axis=-1, epsilon=1e-5: reference(
        "rms_norm", x=x, weight=w, axis=axis, eps=epsilon
    ),
    "GroupNormalization": lambda x, w, b, num_groups, epsilon=1e-5: reference(
        "group_norm", x=x, weight=w, bias=b, groups=num_groups, eps=epsilon
    ),
    "InstanceNormalization": lambda x, w, b, epsilon=1e-5: reference(
        "group_norm", x=x, weight=w, bias=b, groups=x.shape[1], eps=epsilon
    ),
    "Gemm": gemm,
}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if not isinstance(value, np.ndarray | np.generic):
        raise NotOursError("a sequence or an optional")
    if value.dtype not in DTYPES:
        raise NotOursError("a dtype that we lack")
    return np.asarray(value)


def run(test, node):
    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    for inputs, outputs in test.data_sets:
        expected = as_array(outputs[0])
        given = map(as_array, inputs)
        result = OPS[node.op_type](*(next(given) if name else None for name in node.input), **attributes)
        if isinstance(result, tuple):
            result, indices = result
            np.testing.assert_array_equal(indices, as_array(outputs[1]), err_msg=test.name)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), test.name
        if node.op_type in ("Add", "Sub", "Mul", "Div", "Cast") or expected.dtype.kind in "iub":
            np.testing.assert_array_equal(
                result.astype(np.float64), expected.astype(np.float64), err_msg=test.name
            )
        elif expected.dtype.itemsize == 2:
            # ONNX rounds each step to the half type.
            tolerance = 3 * float(ml_dtypes.finfo(expected.dtype).eps)
            np.testing.assert_allclose(
                result.astype("f4"), expected.astype("f4"), tolerance, tolerance / 4, err_msg=test.name
            )
        else:
            # ONNX's answers are computed in f32, and its own tolerance of 1e-3 would hide a wrong eps.
            np.testing.assert_allclose(result, expected, rtol=2e-5, atol=2e-6, err_msg=test.name)


@pytest.mark.filterwarnings("ignore")
def test_the_reference_agrees_with_onnx():
    ran, left = Counter(), Counter()
    for test in load_model_tests(kind="node"):
        nodes = test.model.graph.node
        if len(nodes) != 1 or nodes[0].op_type not in OPS or "_expanded" in test.name:
            continue
        try:
            run(test, nodes[0])
            ran[nodes[0].op_type] += 1
        except NotOursError as reason:
            left[str(reason)] += 1
    print(f"ONNX {onnx.__version__}: {ran.total()} tests of {len(ran)} ops ran; not run: {dict(left)}")
    assert set(ran) == set(OPS)
