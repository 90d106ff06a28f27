"""Nothing that a user gave, and no fault but a known one, is dropped in silence."""

import numpy as np
import pytest

import stridecheck as sc


def neg(x):
    return np.asarray(-x)


def declining(unless):
    def kernel(x):
        if not unless(x):
            raise NotImplementedError
        return neg(x)

    return kernel


@pytest.mark.parametrize(
    ("function", "options", "missing"),
    [
        (declining(lambda x: x.size == 0), {"count": 46}, "neg f32"),
        (neg, {"accepts": "size == 0", "count": 46}, "neg f32"),
        (declining(lambda x: x.itemsize == 4), {"dtypes": "f32 f16", "count": 9}, "neg f16"),
        (neg, {"cases": ["neg f32 x=[3]", "neg f16 x=[3]"]}, "neg f16 (it lacks this)"),
    ],
)
def test_each_op_and_dtype_needs_a_real_pass(function, options, missing):
    report = sc.check("neg", function, **options)
    assert (report.ok, report.missing, report.passed > 0) == (False, [missing], True)
    assert "INCOMPLETE" in report.text


def test_the_summary_names_what_was_not_varied():
    def linear(x, weight):
        return np.asarray(x.astype("f8") @ weight.T).astype("f4")

    report = sc.check("linear", linear, accepts="dense", count=46)
    assert {"bias", "the class 'negative stride'"} <= set(report.unchecked["linear"])
    assert "not checked in linear: bias" in report.text
    gaps = sc.check("rms_norm", lambda x, eps: x, count=23).unchecked["rms_norm"]
    assert ("axis other than -1" in gaps, "eps other than 1e-05" in gaps) == (True, False)


@pytest.mark.parametrize(
    ("op", "function", "meant"),
    [
        ("softmax", lambda x, dim=-1: x, "axis"),
        ("sum", lambda x, dim: x, "axes"),
        ("linear", lambda x, weight, b=None: x, "bias"),
        ("layer_norm", lambda x, epsilon=1e-5: x, "eps"),
        ("var", lambda x, axes, corection=1: x, "correction"),
    ],
)
def test_a_misnamed_parameter_is_refused(op, function, meant):
    with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
        sc.check(op, function)


def test_a_parameter_of_the_kernels_own_is_left_alone():
    assert sc.check("neg", lambda x, block=128: neg(x), count=9)


def test_a_second_kernel_or_an_ignored_argument_is_refused(stridecheck, tmp_path):
    kernels = sc.Kernels()
    kernels.add("neg", neg, accepts="dense")
    with pytest.raises(ValueError, match="already a kernel for neg f32"):
        kernels.add("neg", neg, dtypes="floats")
    with pytest.raises(ValueError, match="its own dtypes"):
        sc.check(kernels, dtypes="f16")
    (tmp_path / "mine.py").write_text("import stridecheck\nkernels = stridecheck.Kernels()")
    output = stridecheck("check", "--backend", "mine.py:kernels", "--declare", "tf32", status=2)
    assert "--declare is for a bare function" in output


def test_a_file_that_cannot_be_written_does_not_cost_the_report():
    report = sc.check("neg", neg, count=9, json="/dev/full")
    assert report.passed > 0
    assert "cannot write /dev/full" in report.text


FAULTS = {
    "negative": lambda x: any(s < 0 and n > 1 for s, n in zip(x.strides, x.shape, strict=True)),
    "zero": lambda x: any(s == 0 and n > 1 for s, n in zip(x.strides, x.shape, strict=True)),
    "step": lambda x: x.ndim > 0 and x.shape[-1] > 1 and 4 < x.strides[-1] < 20,
}


@pytest.mark.parametrize(("old", "new"), [("negative", "zero"), ("negative", "step"), ("step", "negative")])
def test_a_known_failure_excuses_its_own_fault_on_any_seed_and_no_other(tmp_path, old, new):
    def check(*faults, **options):
        def kernel(x):
            return np.asarray(-x + any(FAULTS[fault](x) for fault in faults), "f4")

        return sc.check("neg", kernel, accepts="size <= 3000", count=150, **options)

    known = tmp_path / "known.cases"
    assert not check(old, write_known=known)
    assert check(old, known=known, seed=7)
    assert not check(old, new, known=known)


def test_a_known_error_of_arithmetic_does_not_excuse_another(tmp_path):
    def check(scale, **options):
        return sc.check("neg", lambda x: np.asarray(-x * np.float32(scale)), count=9, **options)

    known = tmp_path / "known.cases"
    assert not check(1.001, write_known=known)
    assert check(1.001, known=known, seed=7)
    report = check(1.01, known=known)
    assert (report.ok, "FAILS DIFFERENTLY" in report.text) == (False, True)


def test_a_known_failure_does_not_excuse_a_fault_that_reaches_further(tmp_path):
    def check(fails, **options):
        return sc.check(
            "neg", lambda x: np.asarray(-x + fails(x), "f4"), accepts="rank == 1, size <= 64", **options
        )

    known = tmp_path / "known.cases"
    assert not check(lambda x: x.size == 1, write_known=known)
    assert check(lambda x: x.size == 1, known=known, seed=7)
    assert not check(lambda x: True, known=known)
