"""The ops of a transformer by PyTorch's own kernel where it has one, and otherwise as models write them."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from stridecheck.peers.common import deliver

Tensor = Any


def _band(q: Tensor, k: Tensor, causal: str, left: int, right: int) -> Tensor:
    """None where every key is kept."""
    queries, keys = q.shape[2], k.shape[2]
    diagonal = keys - queries if causal == "bottom_right" else 0
    last = 0 if causal != "none" else right if right >= 0 else keys
    if diagonal + last >= keys - 1 and left < 0:
        return None
    band = torch.ones(queries, keys, dtype=torch.bool, device=q.device).tril_(diagonal + last)
    return band.triu_(diagonal - left) if left >= 0 else band


def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor,
    out: Tensor,
    scale: float,
    causal: str,
    window_left: int,
    window_right: int,
    is_timed: bool = False,
) -> None:
    is_square = causal == "bottom_right" and q.shape[2] == k.shape[2]
    is_causal = (causal == "top_left" or is_square) and mask is None and window_left < 0
    band = None if is_causal else _band(q, k, causal, window_left, window_right)
    if mask is None:
        mask = band
    elif band is not None:
        mask = mask & band if mask.dtype == torch.bool else torch.where(band, mask, -torch.inf)
    while mask is not None and mask.ndim < 4:
        mask = mask[None]
    result = functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=is_causal, scale=scale, enable_gqa=q.shape[1] != k.shape[1]
    )
    # It lays its result out as it sees fit, and a model takes it so.
    if not is_timed:
        out.copy_(result)


def _rope(x: Tensor, cos: Tensor, sin: Tensor, out: Tensor, pairs: str) -> None:
    half = cos.shape[-1]
    first, second = (
        (slice(half), slice(half, 2 * half))
        if pairs == "half"
        else (slice(0, 2 * half, 2), slice(1, 2 * half, 2))
    )
    a, b = x[..., first], x[..., second]
    torch.addcmul(a * cos, b, sin, value=-1, out=out[..., first])
    torch.addcmul(b * cos, a, sin, out=out[..., second])
    out[..., 2 * half :] = x[..., 2 * half :]


def _add_rms_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor,
    out: Tensor,
    total: Tensor,
    eps: float,
    weight_offset: float,
    is_timed: bool = False,
) -> None:
    torch.add(x, residual, out=total)
    if weight_offset != 0:
        weight = (x.new_ones(x.shape[-1]) if weight is None else weight) + weight_offset
    deliver(functional.rms_norm(total, x.shape[-1:], weight, eps), out, is_timed)


def _cross_entropy(x: Tensor, target: Tensor, out: Tensor, ignore_index: int, smoothing: float) -> None:
    out.copy_(
        functional.cross_entropy(
            x, target.long(), ignore_index=ignore_index, reduction="none", label_smoothing=smoothing
        )
    )


def _topk(x: Tensor, out: Tensor, index: Tensor, k: int, axis: int) -> None:
    if k == 1:
        torch.max(x, axis, keepdim=True, out=(out, index))
    else:
        torch.topk(x, k, axis, out=(out, index))


def _quantize(x: Tensor, out: Tensor, scale: Tensor, to: torch.dtype, group: int) -> None:
    largest = torch.finfo(to).max if to.is_floating_point else torch.iinfo(to).max
    groups = x.unflatten(-1, (x.shape[-1] // group, group))
    torch.div(groups.abs().amax(-1).float().clamp_min_(1e-12), largest, out=scale)
    scaled = groups / scale[..., None]
    out.copy_((scaled if to.is_floating_point else scaled.round_()).flatten(-2))


def _scaled_matmul(
    a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, bias: Tensor, out: Tensor, is_timed: bool = False
) -> None:
    deliver(torch._scaled_mm(a, b, a_scale, b_scale, bias, out_dtype=out.dtype), out, is_timed)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "attention": _attention,
    "rope": _rope,
    "add_rms_norm": _add_rms_norm,
    "log_softmax": lambda x, out, axis: torch.log_softmax(x, axis, out=out),
    "cross_entropy": _cross_entropy,
    "topk": _topk,
    "gather": lambda x, index, out, axis: torch.index_select(x, axis, index, out=out),
    "scatter_add": lambda out, index, x, axis: out.index_add_(axis, index, x),
    "quantize": _quantize,
    "scaled_matmul": _scaled_matmul,
}
ACCEPTS = {"topk": "index.dtype == i64", "scaled_matmul": "block_m == m, block_n == n, block_k == k"}
