"""PyTorch's ops as ours.

A translator takes the arguments by their names in the op's schema, and the result. It raises ValueError for a
form of the op that we lack.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from stridecheck._capture.lines import Call, dtype_name

Arguments = dict[str, Any]


def _require(given: Arguments, **values: Any) -> None:
    for name, value in values.items():
        if given.get(name, value) != value:
            raise ValueError(f"{name} is not {value}")


def _binary(op: str, given: Arguments, out: Any) -> Call:
    _require(given, alpha=1, rounding_mode=None)
    a, b = given["self"], given["other"]
    if not isinstance(b, torch.Tensor):
        return Call(f"{op}_scalar", {"x": a, "out": out}, {"value": b})
    return Call(op, {"a": a, "b": b, "out": out}, {"data": "positive" if op == "div" else None})


def _unary(op: str, given: Arguments, out: Any) -> Call:
    name = "gelu_tanh" if given.get("approximate") == "tanh" else op
    return Call(name, {"x": given["self"], "out": out}, {"data": "positive" if op == "sqrt" else None})


def _power(given: Arguments, out: Any) -> Call:
    if isinstance(given["exponent"], torch.Tensor) or given["exponent"] != 2:
        raise ValueError("exponent is not 2")
    return _unary("square", given, out)


def _fused(inner: str, given: Arguments, out: Any) -> Call:
    if out is not given["self"] or abs(given["value"]) != 1:
        raise ValueError("it is not in place with a value of 1 or -1")
    op = f"{'add' if given['value'] == 1 else 'sub'}_{inner}"
    return Call(op, {"out": out, "a": given["tensor1"], "b": given["tensor2"]})


def _copy(given: Arguments, out: Any) -> Call:
    x = given["src" if "src" in given else "self"]
    if x.device != out.device:
        raise ValueError("it is between devices")
    if x.dtype == out.dtype:
        return Call("copy", {"x": x, "out": out})
    return Call("cast", {"x": x.expand(out.shape), "out": out}, {"to": dtype_name(out.dtype)})


def _fill(constant: int, given: Arguments, out: Any) -> Call:
    value = given.get("fill_value", given.get("value", constant))
    if isinstance(value, torch.Tensor):
        raise ValueError("the value is a tensor")
    return Call("fill", {"out": out}, {"value": value})


def _cat(given: Arguments, out: Any) -> Call:
    # PyTorch passes over an empty vector, whatever the rank of the others.
    xs = [x for x in given["tensors"] if x.ndim == out.ndim]
    return Call("cat", {"xs": xs, "out": out}, {"axis": given["dim"]})


def _repeat(given: Arguments, out: Any) -> Call:
    x = given["self"][(None,) * (out.ndim - given["self"].ndim)]
    return Call("tile", {"x": x, "out": out}, {"repeats": given["repeats"]})


def _with_axes(result: Any, axes: list[int], rank: int) -> Any:
    """As with keepdim=True."""
    for axis in sorted(axis % rank for axis in axes) if result.ndim < rank else []:
        result = result.unsqueeze(axis)
    return result


def _reduction(op: str, given: Arguments, out: Any) -> Call:
    x = given["self"]
    axes = list(given.get("dim") or range(x.ndim)) if x.ndim > 0 else []
    attributes = {"axes": axes, "correction": given.get("correction")}
    return Call(op, {"x": x, "out": _with_axes(out, axes, x.ndim)}, attributes)


def _softmax(op: str, given: Arguments, out: Any) -> Call:
    return Call(op, {"x": given["self"], "out": out}, {"axis": given["dim"]})


def _norm(op: str, given: Arguments, results: Any) -> Call:
    operands = {"x": given["input"], "weight": given["weight"], "bias": given.get("bias"), "out": results[0]}
    rows = {"groups": given["group"]} if op == "group_norm" else {"axis": -len(given["normalized_shape"])}
    return Call(op, operands, rows | {"eps": given["eps"]})


def _product(second: str, given: Arguments, out: Any) -> Call:
    return Call("matmul", {"a": given["self"], "b": given[second], "out": out})


def _added_product(first: str, second: str, given: Arguments, out: Any) -> Call:
    addend, a, b = given["self"], given[first], given[second]
    if addend is out or given["beta"] == 0:
        return Call("matmul", {"a": a, "b": b, "out": out}, {"alpha": given["alpha"], "beta": given["beta"]})
    _require(given, alpha=1, beta=1)
    if b.ndim != 2 or addend.shape != out.shape[-1:]:
        raise ValueError("it adds more than a bias")
    return Call("linear", {"x": a, "weight": b.T, "bias": addend, "out": out})


def _attention(given: Arguments, results: Any) -> Call:
    _require(given, dropout_p=0)
    mask = given.get("attn_mask", given.get("attn_bias"))
    return Call(
        "attention",
        {"q": given["query"], "k": given["key"], "v": given["value"], "mask": mask, "out": results[0]},
        {"scale": given["scale"], "causal": "top_left" if given["is_causal"] else None},
    )


def _embedding(given: Arguments, out: Any) -> Call:
    index = given["indices"].reshape(-1)
    return Call(
        "gather", {"x": given["weight"], "index": index, "out": out.reshape(len(index), out.shape[-1])}
    )


def _embedding_gradient(given: Arguments, out: Any) -> Call:
    _require(given, scale_grad_by_freq=False)
    index = given["indices"].reshape(-1)
    rows = given["grad_output"].reshape(len(index), out.shape[-1])
    return Call("scatter_add", {"out": out, "index": index, "x": rows})


def _index_select(given: Arguments, out: Any) -> Call:
    return Call("gather", {"x": given["self"], "index": given["index"], "out": out}, {"axis": given["dim"]})


def _index_add(given: Arguments, out: Any) -> Call:
    _require(given, alpha=1)
    operands = {"out": out, "index": given["index"], "x": given["source"]}
    return Call("scatter_add", operands, {"axis": given["dim"]})


def _topk(given: Arguments, results: Any) -> Call:
    _require(given, largest=True)
    x = given["self"]
    if "dim" not in given or x.ndim == 0:
        raise ValueError("it has no axis")
    out, index = (_with_axes(result, [given["dim"]], x.ndim) for result in results)
    return Call("topk", {"x": x, "out": out, "index": index}, {"k": given.get("k"), "axis": given["dim"]})


def _scaled_product(given: Arguments, out: Any) -> Call:
    _require(given, scale_result=None)
    scales = {"a_scale": given["scale_a"], "b_scale": given["scale_b"]}
    return Call(
        "scaled_matmul", {"a": given["self"], "b": given["mat2"], **scales, "bias": given["bias"], "out": out}
    )


TRANSLATORS: dict[str, Callable[[Arguments, Any], Call]] = {
    **{op: partial(_binary, op) for op in ("add", "sub", "mul", "div")},
    **{op: partial(_unary, op) for op in ("neg", "relu", "sqrt", "exp", "sigmoid", "silu", "gelu")},
    "pow": _power,
    **{f"addc{inner}": partial(_fused, inner) for inner in ("mul", "div")},
    **dict.fromkeys(("copy", "clone", "_to_copy"), _copy),
    **dict.fromkeys(("zero", "zeros", "zeros_like", "new_zeros"), partial(_fill, 0)),
    **dict.fromkeys(
        ("ones", "ones_like", "new_ones", "fill", "full", "full_like", "new_full"), partial(_fill, 1)
    ),
    "cat": _cat,
    "repeat": _repeat,
    **{op: partial(_reduction, op) for op in ("sum", "mean", "var", "std")},
    **dict.fromkeys(("_softmax", "_safe_softmax"), partial(_softmax, "softmax")),
    "_log_softmax": partial(_softmax, "log_softmax"),
    **{f"native_{op}": partial(_norm, op) for op in ("layer_norm", "group_norm")},
    "_fused_rms_norm": partial(_norm, "rms_norm"),
    **dict.fromkeys(("mm", "bmm"), partial(_product, "mat2")),
    "mv": partial(_product, "vec"),
    "dot": partial(_product, "tensor"),
    "addmm": partial(_added_product, "mat1", "mat2"),
    "baddbmm": partial(_added_product, "batch1", "batch2"),
    **{
        f"_scaled_dot_product_{kind}": _attention
        for kind in ("flash_attention_for_cpu", "flash_attention", "efficient_attention", "cudnn_attention")
    },
    "embedding": _embedding,
    "embedding_dense_backward": _embedding_gradient,
    "index_select": _index_select,
    "index_add": _index_add,
    **dict.fromkeys(("topk", "max"), _topk),
    "_scaled_mm": _scaled_product,
}
