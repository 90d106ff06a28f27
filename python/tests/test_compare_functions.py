"""The gate on Python functions, which a sanitized build cannot load."""


def test_each_build_gets_its_own_modules(stridecheck, cases, tmp_path):
    for folder, sign in (("old", "-"), ("new", "+")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "inner.py").write_text(f"def apply(x): return {sign}x")
        (tmp_path / folder / "mine.py").write_text("import inner\ndef neg(x): return inner.apply(x)")
    builds = ["--baseline", "old/mine.py:neg", "--candidate", "new/mine.py:neg"]
    builds += ["--op", "neg", "--framework", "numpy"]
    output = stridecheck("compare", *builds, "--cases", cases("neg f32 x=[8]"), status=1)
    assert "wrong: out[0]" in output
