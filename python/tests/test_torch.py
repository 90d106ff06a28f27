import os
import subprocess
import sys
from pathlib import Path

import pytest

import stridecheck as sc

torch = pytest.importorskip("torch", reason="PyTorch is not installed; scripts/install-torch does that")


def test_a_torch_function_passes_and_negative_strides_are_unsupported():
    report = sc.check(
        "softmax", lambda x, axis: torch.softmax(x, axis), framework="torch", dtypes=["f32"], seed=1
    )
    assert report.ok, report
    assert "PyTorch has no negative strides" in str(report)


def test_a_lost_storage_offset_is_found():
    report = sc.check(
        "neg", lambda x: -x.as_strided(x.shape, x.stride(), 0), framework="torch", dtypes="bf16", count=22
    )
    assert report.failures[0].passes == ("when x has no offset",)


def test_call_does_not_go_behind_autograd():
    w, c = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (w * c).sum()
    sc.call("fill", out=c, value=100)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="out requires grad"):
        sc.call("fill", out=w, value=100)


def test_compiled_code_is_checked_however_many_graphs_it_takes():
    def backend(graph, inputs):
        return lambda *arguments: [-y for y in graph(*arguments)]

    # Only its compiled form negates.
    compiled = torch.compile(lambda x: x * 1, backend=backend, dynamic=False)
    lines = [f"neg f32 x=[{n}]" for n in range(2, 13)]
    report = sc.check("neg", lambda x: compiled(x), framework="torch", cases=lines, jobs=1)
    assert report.passed == len(lines), report


SCRIPT = """
import sys, torch, stridecheck
import torch.nn.functional as F

F.silu = lambda x: -x
torch.set_float32_matmul_precision("medium")
(torch.ones(1 << 22) * 2).sum()

@torch.library.custom_op("mine::copy", mutates_args=())
def copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()

twice = torch.compile(lambda x: 2 * x, backend="eager")

def neg(x):
    assert torch.get_float32_matmul_precision() == "medium"
    return torch.ops.aten.div(twice(torch.ops.mine.copy(F.silu(x))), 2)

fork = sys.argv[1] == "fork"
report = stridecheck.check("neg", neg, framework="torch", cases="neg f32 x=[99999]", fork=fork, threads=2)
assert report.ok, report
"""


@pytest.mark.parametrize("how", ["fork", "pickle"])
def test_the_worker_runs_what_the_script_would(how):
    subprocess.run([sys.executable, "-", how], input=SCRIPT, text=True, check=True)


def test_call_takes_tensors():
    x = torch.arange(6).reshape(2, 3).bfloat16()
    assert torch.equal(sc.call("add", a=x.T, b=x[:, 0].expand(3, 2)), x.T + x[:, 0])
    assert sc.call("cast", backend="torch", x=x, to=torch.int8).dtype == torch.int8


@pytest.mark.parametrize("first", ["import torch", "stridecheck.call('neg', x=numpy.ones(1 << 20))"])
def test_either_may_bring_openmp_first(first):
    program = f"import numpy, stridecheck\n{first}\nimport torch\n"
    program += "x = torch.ones(1 << 20)\nassert torch.equal(stridecheck.call('neg', x=x), -x)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.long
def test_the_triton_example_passes():
    pytest.importorskip("triton")
    subprocess.run([sys.executable, Path(__file__).parents[2] / "examples/triton_softmax.py"], check=True)


def test_a_compiled_triton_kernel_reaches_the_worker_with_its_source():
    triton = pytest.importorskip("triton")

    @triton.jit
    def kernel(pointer):
        pass

    assert sc.check(
        "neg",
        lambda x: -x if "def kernel(pointer)" in kernel.src else x,
        framework="torch",
        count=23,
        fork=False,
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(ValueError, match="no usable GPU"):
        sc.check("neg", lambda x: -x, framework="torch", device="cuda")


PRETEND_GPU = """
import contextlib, os, time, types, torch, stridecheck

class Event:
    def __init__(self, enable_timing): pass
    def record(self): self.time = time.perf_counter()
    def synchronize(self): pass
    def elapsed_time(self, later): return 1e3 * (later.time - self.time)

broken = []
def synchronize():
    if broken: raise RuntimeError("CUDA error: an illegal memory access was encountered")

torch.cuda = types.SimpleNamespace(
    is_available=lambda: True,
    Stream=lambda device: types.SimpleNamespace(synchronize=synchronize),
    Event=Event,
    stream=lambda stream: contextlib.nullcontext(),
    get_device_name=lambda device: "no GPU",
    _sleep=lambda cycles: None,
    empty_cache=lambda: None,
    get_device_properties=lambda device: types.SimpleNamespace(L2_cache_size=64))
torch.device = lambda name, real=torch.device: real("cpu")

kernels = stridecheck.Kernels("torch", device="cuda")
@kernels.op("neg")
def neg(x):
    if x.shape == (3,): broken.append(True)
    return -x
"""


def test_the_device_path_gets_a_new_worker_after_a_sticky_error(stridecheck, cases, tmp_path, monkeypatch):
    """Host memory stands in for the GPU's, so this shows our own logic and nothing of CUDA."""
    monkeypatch.setitem(os.environ, "STRIDECHECK_PYTHON", sys.executable)
    (tmp_path / "gpu.py").write_text(PRETEND_GPU)
    file = cases("neg f32 x=[2,5]:[1,3]+1", "neg f32 x=[3]", "neg f32 x=[4]")
    output = stridecheck("check", "--backend", "gpu.py:kernels", "--cases", file, "--jobs", "1", status=1)
    assert "illegal memory access" in output
    assert "2 pass, 0 unsupported, 1 crash" in output
    assert "of the limit" in stridecheck(
        "bench", "--backend", "gpu.py:kernels", "--cases", cases("neg f32 x=[64]"), "--rounds", "1"
    )
