import subprocess
import sys
from pathlib import Path

import pytest

import stridecheck as sc

pytest.importorskip("torch", reason="PyTorch is not installed; scripts/install-torch does that")
triton = pytest.importorskip("triton")


@pytest.mark.long
def test_the_triton_example_passes():
    subprocess.run([sys.executable, Path(__file__).parents[2] / "examples/triton_softmax.py"], check=True)


def test_a_compiled_kernel_reaches_the_worker_with_its_source_and_its_options():
    @triton.jit(do_not_specialize=["count"], debug=True)
    def kernel(pointer, count):
        pass

    def neg(x):
        assert "def kernel(pointer, count)" in kernel.src
        assert [parameter.do_not_specialize for parameter in kernel.params] == [False, True]
        assert kernel.debug
        return -x

    assert sc.check("neg", neg, framework="torch", cases="neg f32 x=[3]", fork=False)


TUNED = """
import os, time
os.environ["TRITON_INTERPRET"] = "1"
import triton, triton.language as tl

def run_once(call, quantiles):
    call()
    time.sleep(float(os.environ["PAUSE"]))
    return [1, 1, 1]

@triton.autotune([triton.Config({"BLOCK": 8 << i}) for i in range(3)], key=["n"], do_bench=run_once)
@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, -tl.load(x + i, i < n), i < n)

def neg(x, out):
    kernel[(1,)](x, out, x.numel())
"""


def test_tuning_spoils_no_call_in_place_and_may_take_long_but_not_hang(stridecheck, tmp_path, monkeypatch):
    (tmp_path / "tuned.py").write_text(TUNED)
    monkeypatch.setenv("STRIDECHECK_PYTHON", sys.executable)
    replay = ["replay", "--backend", "tuned.py:neg", "--framework", "torch", "--timeout", "2"]
    monkeypatch.setenv("PAUSE", "0.7")
    assert "PASS" in stridecheck(*replay, "neg f32 x=[5] out=x")
    monkeypatch.setenv("PAUSE", "1000")
    assert "TIMEOUT" in stridecheck(*replay, "neg f32 x=[5]", status=1)
