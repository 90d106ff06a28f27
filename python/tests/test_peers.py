"""The adapters call their libraries rightly, and the default run finds the faults that those really have."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD

NO_TORCH = "PyTorch is not installed; scripts/install-torch does that"
SAMPLE = [
    "add f32 a=[3,5]:[1,3] b=[5]+1",
    "sub_div f64 out=[3,5]:[8,1] a=[3,5] b=[3,5]:[1,3]",
    "mul_scalar i32 x=[7]:[2] value=3",
    "silu f32 x=[4,9]:[1,4]",
    "cast f32 x=[4,9]:[1,4] to=f16",
    "permute i16 x=[2,3,4] order=2,0,1",
    "tile f32 x=[2,3] repeats=2,3",
    "cat f32 xs=[2,3] xs=[2,5]:[1,2] axis=1",
    "var f32 x=[5,6,7] axes=0,2",
    "softmax f32 x=[5,6] axis=0",
    "layer_norm f32 x=[5,6] weight=[6] bias=[6]",
    "rms_norm f32 x=[5,6] weight=[6]",
    "group_norm f32 x=[2,6,5] weight=[6] bias=[6] groups=3",
    "matmul f32 a=[2,3,4] b=[4,5]:[1,4]",
    "linear f64 x=[3,4] weight=[5,4] bias=[5]",
]


TRANSFORMER_SAMPLE = [
    "attention bf16 q=[2,4,5,16] k=[2,2,9,16] v=[2,2,9,16] causal=bottom_right window_left=3",
    "attention f32 q=[1,2,5,8] k=[1,2,9,8] v=[1,2,9,8] mask=bool[5,9] causal=top_left",
    "rope f32 x=[3,10] cos=[3,4] sin=[3,4] pairs=interleaved",
    "glu f32 gate=[3,5] up=[3,5] act=gelu_tanh",
    "add_rms_norm f32 x=[3,8] residual=[3,8] weight=[8] weight_offset=1",
    "log_softmax f32 x=[5,6] axis=0",
    "cross_entropy f32 x=[9,6] target=i32[9] smoothing=0.1 data=edges",
    "topk f32 x=[4,9] k=3",
    "gather f32 x=[4,9] index=[5] axis=1",
    "scatter_add f32 out=[4,3] index=[9] x=[9,3]",
    "quantize bf16 x=[3,16] to=e4m3 group=8",
    "scaled_matmul e4m3 a=[3,16] b=[16,16]:[1,16] a_scale=[] b_scale=[]",
]


@pytest.mark.parametrize(("peer", "lines"), [("numpy", SAMPLE), ("torch", SAMPLE + TRANSFORMER_SAMPLE)])
def test_a_peer_passes_ordinary_cases(stridecheck, cases, peer, lines):
    pytest.importorskip(peer, reason=NO_TORCH)
    output = stridecheck("check", "--backend", peer, "--cases", cases(*lines), "--jobs", "1")
    assert f"{len(lines)} pass, 0 unsupported" in output


@pytest.mark.long
def test_torch_compile_passes_in_vector_code(stridecheck, cases):
    pytest.importorskip("torch", reason=NO_TORCH)
    lines = cases(
        "sub_div f32 out=[40,50] a=[40,50] b=[40,50]:[1,40] data=positive",
        "softmax f32 x=[9,100]",
        "var bf16 x=[9,100] axes=0",
        "add_rms_norm f32 x=[9,100] residual=[9,100] weight=[100]",
    )
    output = stridecheck("bench", "--backend", "torch:compiled", "--cases", lines, "--rounds", "1")
    assert output.count("of roofline") >= 4
    assert "held back" not in output


@pytest.mark.parametrize("core", ["Nehalem", "Haswell"])
def test_a_peer_on_old_kernels_is_named_beside_each_speedup(stridecheck, cases, tmp_path, monkeypatch, core):
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx2" not in flags or not (BUILD / "lib/stridecheck/openblas.so").exists():
        pytest.skip("this needs AVX2, and the OpenBLAS peer")
    monkeypatch.setenv("OPENBLAS_CORETYPE", core)
    options = ["--cases", cases("matmul f32 a=[8,8] b=[8,8]"), "--rounds", "1", "--json", "bench.json"]
    output = stridecheck("bench", "--backend", "cpu", "--peer", "openblas", *options)
    context = json.loads((tmp_path / "bench.json").read_text())["context"]
    assert core in context["backend openblas"]
    expected = core == "Nehalem" or "avx512bw" in flags
    assert ("held_back openblas" in context) == expected
    assert {"(openblas held back)" in line for line in output.splitlines() if "best peer" in line} == {
        expected
    }


def test_pytorch_without_its_vector_kernels_is_held_back(stridecheck, cases, monkeypatch):
    pytest.importorskip("torch", reason=NO_TORCH)
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this needs AVX2")
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    options = ["--cases", cases("neg f32 x=[8]"), "--rounds", "1"]
    assert "held back: torch" in stridecheck("bench", "--backend", "cpu", "--peer", "torch", *options)


def causes(stridecheck, tmp_path, *arguments):
    stridecheck("check", "--dtype", "f32", "--count", "600", "--json", "found.json", *arguments, status=1)
    (backend,) = json.loads((tmp_path / "found.json").read_text())["backends"]
    return backend["causes"]


def test_the_cancelling_group_norm_of_pytorch_is_found(stridecheck, tmp_path):
    torch = pytest.importorskip("torch", reason=NO_TORCH)
    torch.manual_seed(0)
    x = (1e4 + torch.randn(2, 8, 32, 32)).contiguous(memory_format=torch.channels_last)
    if abs(torch.nn.functional.group_norm(x, 2).std() - 1) < 0.1:
        pytest.skip(f"PyTorch {torch.__version__} does not have the fault")
    found = causes(stridecheck, tmp_path, "--backend", "torch", "--op", "group_norm")
    assert any("data=offset" in cause["case"] and "when x is dense" in cause["passes"] for cause in found)


def test_the_sequential_std_of_numpy_is_found_by_a_strict_run(stridecheck, tmp_path):
    if np.tile(np.float32([100, -100]), (1_000_000, 1)).std(axis=0).max() < 0.1:
        pytest.skip(f"NumPy {np.__version__} does not have the fault")
    found = causes(stridecheck, tmp_path, "--backend", "numpy", "--op", "std", "--strict")
    assert any("data=constant" in cause["case"] and cause["verdict"] == "imprecise" for cause in found)
