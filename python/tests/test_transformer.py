"""The built-in ops of a transformer, as a user of Python meets them."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import stridecheck as sc

PREFILL = "d in [64,128], e == d, l == s, s >= 1, s <= 300, h == g, dense, finite"


def attend(q, k, v, scale, causal):
    scores = q.astype("f4") @ k.astype("f4").swapaxes(2, 3) * np.float32(scale)
    if causal != "none":
        scores = np.where(np.tri(q.shape[2], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = weights.astype(q.dtype).astype("f4") @ v.astype("f4")
    return (mixed / weights.sum(-1, keepdims=True)).astype(q.dtype)


def test_a_prefill_kernel_passes_without_an_lse():
    report = sc.check("attention", attend, dtypes="bf16", accepts=PREFILL, count=20, seed=1)
    assert report.ok, report
    assert report.passed > 10


@pytest.mark.parametrize("factor", [0.98, 1.02])
def test_a_wrong_scale_shows_in_bf16_without_an_lse(factor):
    def scaled(q, k, v, scale, causal):
        return attend(q, k, v, scale * factor, causal)

    line = "attention bf16 q=[1,1,70,64] k=[1,1,70,64] v=[1,1,70,64] data=peak"
    assert sc.check("attention", scaled, dtypes="bf16", cases=[line]).counts["wrong"] == 1


def test_a_subnormal_weight_may_be_rounded_twice():
    def stepwise(q, k, v, scale):
        scores = (q.astype("f4") @ k.astype("f4").swapaxes(2, 3)).astype("f2") * np.float16(scale)
        powers = np.exp(scores - scores.max(-1, keepdims=True)).astype("f4")
        weights = (powers / powers.sum(-1, keepdims=True)).astype("f2")
        return (weights.astype("f4") @ v.astype("f4")).astype("f2")

    lines = [f"attention f16 q=[1,1,6,28] k=[1,1,16,28] v=[1,1,16,24] data=peak seed={i}" for i in range(40)]
    report = sc.check("attention", stepwise, dtypes="f16", cases=lines)
    assert report.ok, report


def test_topk_may_break_ties_and_order_its_results_in_any_way():
    def unsorted(x, k, axis):
        index = np.take(np.argsort(x, axis, kind="stable"), range(x.shape[axis] - k, x.shape[axis]), axis)
        return np.take_along_axis(x, index, axis), index

    report = sc.check("topk", unsorted, count=150, seed=1)
    assert report.ok, report


@pytest.mark.parametrize("backend", ["cpu", "reference", "cuda-sim"])
def test_call_makes_each_output(backend):
    x = np.float32([[1, -448, 7, 14]])
    values, index = sc.call("topk", backend=backend, x=x, k=2)
    assert (values.tolist(), index.tolist()) == ([[14, 7]], [[3, 2]])
    codes, scale = sc.call("quantize", backend=backend, x=x, to=ml_dtypes.float8_e4m3fn, group=2)
    assert (codes.astype("f4").tolist(), scale.tolist()) == ([[1, -448, 224, 448]], [[1, 1 / 32]])
    q, v = np.zeros((1, 1, 1, 1), "f4"), x.reshape(1, 1, 4, 1)
    assert sc.call("attention", backend=backend, q=q, k=v, v=v).item() == -106.5
    _, lse = sc.call("attention", backend=backend, q=q, k=v, v=v, lse=True)
    assert lse.item() == pytest.approx(np.log(4))


@pytest.mark.parametrize("bad", [-1, 3])
def test_an_index_out_of_range_is_refused_with_nothing_written(bad):
    out, index, x = np.zeros((3, 2), "f4"), np.array([0, 1, bad]), np.ones((3, 2), "f4")
    for op, arguments in {
        "gather": {"out": out, "index": index, "x": x},
        "scatter_add": {"out": out, "index": index, "x": x},
        "cross_entropy": {"out": out[:, 0], "target": index, "x": np.ones((3, 3), "f4")},
    }.items():
        with pytest.raises(ValueError, match=rf"{op}: .*{bad}"):
            sc.call(op, **arguments)
        assert not out.any()


def test_an_op_of_ones_own_may_have_the_name_of_a_newer_built_in_one():
    script = """
import numpy as np, stridecheck as sc
own = sc.Op("rope", lambda x: -x, inputs={"x": "[n]"}, outputs={"out": "[n]"})
assert sc.check(own, lambda x: -x, count=20).ok
assert not sc.check(own, lambda x: x + 0, count=20).ok
one = np.ones(1, "f4")
assert sc.call("rope", x=np.float32([1, 2]), cos=0 * one, sin=one).tolist() == [-2, 1]
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
