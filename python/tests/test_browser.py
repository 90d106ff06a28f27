"""Reports in headless Chromium, with no network. STRIDECHECK_SCREENSHOTS names a folder for pictures."""

import json
import os
import random
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pytest
from conftest import SAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
if not CHROMIUM:
    pytest.skip("Chromium is not installed", allow_module_level=True)

WIDTH, HEIGHT = 1280, 720
HOSTILE = "<img src=x onerror=alert(1)>$\\bad{$"
PROBE = f"""<iframe src="out/index.html" width={WIDTH} height={HEIGHT} onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = encodeURIComponent(JSON.stringify({{
    answers: all('.answer').map(card => card.querySelector('p').innerText),
    bottom: Math.max(...all('.answer').map(card => card.getBoundingClientRect().bottom)),
    width: page.documentElement.scrollWidth,
    images: all('img').map(image => [image.getAttribute('src'), image.naturalWidth]),
    dead_links: all('a').map(link => link.getAttribute('href')).filter(to => !page.querySelector(to)),
    active: all('script, link, iframe, [onerror]').length,
    text: page.body.textContent}}))"></iframe>"""


@pytest.fixture
def view(stridecheck, tmp_path, request):
    def chromium(*arguments):
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--allow-file-access-from-files",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={tmp_path}/profile",
        ]
        return subprocess.run(
            [CHROMIUM, *options, *arguments], capture_output=True, text=True, check=True, timeout=300
        ).stdout

    def render(*results):
        stridecheck("report", *results, "--out", "out")
        (tmp_path / "probe.html").write_text(PROBE)
        if folder := os.environ.get("STRIDECHECK_SCREENSHOTS"):
            picture = f"--screenshot={folder}/{request.node.name}.png"
            chromium(picture, f"--window-size={WIDTH},2200", (tmp_path / "out/index.html").as_uri())
        dumped = chromium("--dump-dom", (tmp_path / "probe.html").as_uri())
        page = json.loads(unquote(re.search("<body>(.*)</body>", dumped, re.DOTALL)[1]))
        assert page["bottom"] <= HEIGHT
        assert page["width"] <= WIDTH
        assert all(re.fullmatch(r"[\w-]+\.png", name) and width > 0 for name, width in page["images"])
        assert not page["dead_links"]
        assert not page["active"]
        return page

    return render


def test_all_green(view, stridecheck):
    stridecheck("check", "--op", "add_mul,softmax", "--count", "40", "--json", "check.json")
    page = view("check.json", SAMPLES / "compare.json", SAMPLES / "sweeps.json")
    assert page["answers"][:2] == ["✓ No", "✓ No"]
    assert re.fullmatch(r"cpu at \d+% of it", page["answers"][2])
    plots = {"verdicts", "bounds", "gate", "layouts", "roofline", "sweeps", "threads"}
    assert {name.removesuffix(".png") for name, _ in page["images"]} >= plots


def test_failing(view, stridecheck, plugins, cases, tmp_path):
    plugin = f"{shutil.copy(plugins / 'unruly.so', tmp_path / (HOSTILE + '.so'))}:fail"
    mutant = f"{plugins}/mutants.so:tail_of_long_row_dropped"
    common = ["--cases", cases("neg f32 x=[13]", "exp f32 x=[3,4097]", name=HOSTILE)]
    stridecheck("check", "--backend", plugin, "--backend", mutant, *common, "--json", "check.json", status=1)
    stridecheck(
        "compare", "--baseline", "cpu", "--candidate", plugin, *common, "--json", "broken.json", status=1
    )
    slower = json.loads((SAMPLES / "compare.json").read_text())
    slower["cases"][0] |= {"verdict": "slower", "ratio": 1.2, "low": 1.1, "high": 1.3, "workload": HOSTILE}
    (tmp_path / "slower.json").write_text(json.dumps(slower))
    results = ["check.json", "broken.json", "slower.json"]
    stridecheck("record", *results, "--history", "history", "--commit", HOSTILE)
    page = view(*results, "history")
    assert page["answers"] == ["✗ Yes", "▲ Yes, 1 case", "? Nothing was measured"]
    for text in (HOSTILE, "<b>thirteen</b>", "stridecheck replay --backend"):
        assert text in page["text"]


def test_a_year_of_history(view, tmp_path):
    """Made-up times around a real run, with a slowdown that lasts until a baseline is accepted."""
    (tmp_path / "history").mkdir()
    noise = random.Random(1)
    for day in range(365):
        run = json.loads((SAMPLES / "1.history.json").read_text())
        run["time"] = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day)).isoformat()
        run["checks"][0]["failures"] = int(day == 100)
        gate = run["comparisons"][0]
        gate["baseline"] = "second" if day >= 210 else "first"
        for entry, key in [(case, "ratio") for case in gate["cases"]] + [
            (one, "share") for one in run["workloads"]
        ]:
            entry[key] *= noise.gauss(1, 0.02)
        if 200 <= day < 210 or day == 364:
            gate["cases"][0] |= {"verdict": "slower", "ratio": noise.gauss(1.12, 0.01)}
        (tmp_path / f"history/{day}.history.json").write_text(json.dumps(run))
    page = view("history")
    assert page["answers"][:2] == ["✓ No", "▲ Yes, 1 case"]
    assert [name for name, _ in page["images"]] == ["history.png"]
    assert page["text"].count("▲ Yes") == 1 + 11
    assert page["text"].count("✗ Yes") == 1
