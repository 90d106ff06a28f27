import re
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from stridecheck.report import answers, history
from stridecheck.report.change_plots import gate_plot, history_plot
from stridecheck.report.limit_plots import layout_map, roofline, thread_plot
from stridecheck.report.matrix_plots import bound_matrix, verdict_matrix
from stridecheck.report.model import CHANGES, LIMIT, VERDICTS, BenchRun, Results
from stridecheck.report.speed_plots import speed_plots, sweep_plot
from stridecheck.report.style import save, short_name


class Pictures:
    """Saves figures beside the page, under names that are safe and distinct."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: set[str] = set()

    def add(self, title: str, figure: Figure | None) -> str | None:
        if figure is None:
            return None
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-")
        name = f"{stem}.png" if f"{stem}.png" not in self._names else f"{stem}_{len(self._names)}.png"
        self._names.add(name)
        save(figure, self._folder / name)
        return name


def _duration(seconds: float) -> str:
    unit, scale = next(
        pair
        for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
        if seconds >= pair[1] or pair[0] == "ns"
    )
    return f"{seconds / scale:.3g} {unit}" if seconds / scale < 999 else f"{seconds / scale:.0f} {unit}"


def _run_section(run: BenchRun, pictures: Pictures) -> dict[str, object]:
    workloads = [
        (workload, [pictures.add(f"speed {workload.name}", figure) for figure in speed_plots(run, workload)])
        for workload in run.workloads
    ]
    plots = {"sweeps": sweep_plot, "layouts": layout_map, "roofline": roofline, "threads": thread_plot}
    return {"run": run, "workloads": workloads} | {
        name: pictures.add(name, draw(run)) for name, draw in plots.items()
    }


def write_report(results: Results, folder: Path, commit: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    pictures = Pictures(folder)
    peers = results.backends(peers=True)
    backends = results.backends(peers=False) + peers
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stridecheck.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["duration"] = _duration
    environment.filters["short"] = short_name
    environment.filters["change"] = answers.change_text
    environment.filters["worst_first"] = lambda cases: sorted(
        cases, key=lambda case: CHANGES.index(case.verdict)
    )
    latest = (
        history.summarise(results, commit) if results.has_run or not results.history else results.history[-1]
    )
    html = environment.get_template("page.html").render(
        latest=latest,
        answers=answers.first_screen(latest, linked=results.has_run),
        faulty_peers=[peer for peer in peers if peer.failures],
        damaged=results.damaged,
        comparisons=[(one, pictures.add("gate", gate_plot(one))) for one in results.comparisons],
        history=[(run, answers.failures(run), answers.slowdowns(run)) for run in reversed(results.history)],
        history_picture=pictures.add("history", history_plot(results.history)),
        layouts=list(dict.fromkeys(name for backend in backends for name in backend.layouts)),
        backends=backends,
        classes=sorted({name for backend in backends for name in backend.classes}),
        stages=results.stages,
        verdicts=VERDICTS,
        limit=LIMIT,
        matrix=pictures.add("verdicts", verdict_matrix(backends)),
        bounds=pictures.add("bounds", bound_matrix(backends)),
        sections=[_run_section(run, pictures) for run in results.runs],
    )
    page = folder / "index.html"
    page.write_text(html, encoding="utf-8", errors="replace")
    return page
