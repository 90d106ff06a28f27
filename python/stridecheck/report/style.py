"""What all plots share. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import textwrap
from pathlib import Path

import matplotlib as mpl
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
GREY = "#555555"

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e2e2e2",
        "legend.frameon": False,
        # A name with dollar signs is a name, and not a formula.
        "text.parse_math": False,
    }
)


def backend_colour(position: int) -> str:
    colours = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
    return colours[position % len(colours)]


def backend_marker(position: int) -> str:
    return "os^Dv<"[position % 6]


def ink_on(colour: str) -> str:
    return "white" if sum(to_rgb(colour)) < 1.3 else "black"


def short_name(name: str) -> str:
    """The end of a path says the most."""
    return name if len(name) <= 30 else "…" + name[-29:]


def case_label(line: str) -> str:
    return textwrap.fill(line, 68, max_lines=2, placeholder=" …")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=110, metadata={"Software": None})
