import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import stridecheck as sc


@pytest.mark.parametrize("backend", ["cpu", "reference", "cuda-sim", "numpy"])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.int16])
def test_views_are_used_where_they_lie(backend, dtype):
    whole = np.ones((3, 8), dtype)
    a = np.arange(12).astype(dtype).reshape(3, 4)[::-1]
    b = np.broadcast_to(np.array([1, 2, 3], dtype), (4, 3))
    out = whole[:, ::-2]
    assert sc.call("add_mul", backend=backend, out=out, a=a, b=b.T) is out
    assert out.tolist() == [[9, 10, 11, 12], [9, 11, 13, 15], [1, 4, 7, 10]]
    assert (whole[:, ::2] == 1).all()


def test_out_is_made_where_it_is_not_given():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert sc.call("sum", x=x, axes=1).tolist() == [[3], [12]]
    assert sc.call("cat", xs=[x, x.T.T], axis=1).shape == (2, 6)
    assert sc.call("cast", x=x, to=np.int8).dtype == sc.call("cast", x=x, to="i8").dtype == np.int8
    assert sc.call("layer_norm", x=x, bias=x[0], weight=None, eps=0)[:, 1].tolist() == [1, 1]


def test_an_overlap_is_safe_or_refused():
    x = np.arange(4.0).reshape(2, 2)
    with pytest.raises(NotImplementedError, match="overlaps"):
        sc.call("add", backend="numpy", a=x, b=x.T, out=x)
    assert sc.call("add", a=x, b=x.T, out=x).tolist() == [[0, 3], [3, 6]]


def test_omp_num_threads_is_obeyed():
    program = (
        "import os, numpy, stridecheck\n"
        "stridecheck.call('neg', x=numpy.ones(1 << 22))\n"
        "assert len(os.listdir('/proc/self/task')) == 1"
    )
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)


X = np.zeros(3, np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("add", {"a": X, "b": X[:2]}, r"a of shape \[3\] and b of shape \[2\]"),
        ("add", {"a": X}, "operand b is missing"),
        ("add_mul", {"a": X, "b": X}, "operand out is missing"),
        ("neg", {"x": X, "axis": 0}, "no attribute 'axis'"),
        ("neg", {"x": X, "out": np.broadcast_to(X, 3)}, "out is read-only"),
        ("neg", {"x": X.astype(">f4")}, "x is >f4"),
        ("neg", {"x": np.zeros(3, "i1,f4")["f1"]}, "not whole elements"),
        ("fill", {"out": np.zeros(1, np.int64), "value": 2**64}, "64-bit"),
        ("neg", {"x": X, "backend": "nowhere"}, "unknown backend"),
    ],
)
def test_a_bad_call_names_the_cause(op, arguments, message):
    with pytest.raises(ValueError, match=message):
        sc.call(op, **arguments)
