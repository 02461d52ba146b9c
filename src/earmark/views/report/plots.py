"""Charts of WER against another measure: scatter plots with a Pareto frontier, and line charts."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from earmark.schemas import Row
from earmark.views.report.canvas import BLUE, FONT, INK, LETTER, MUTED, RED, WIDE, Chart, axes, chart, fitted
from earmark.views.report.forest import MARKS, row, scale_ends

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LINES = [(BLUE, "o", "-"), (RED, "s", "--"), ("#1c7a54", "^", "-."), ("#7a4b9c", "D", ":"), (INK, "v", "-")]
OFFSETS = [(-5, -12), (5, -12), (5, 12), (-5, 12), (-7, 0), (7, 0)]
Box = tuple[float, float, float, float]


def frontier(name: object, runs: Sequence[Row], measure: str, axis: str) -> Chart:
    """Draw a scatter plot. Each run needs `on_frontier`, and `point`, the number that labels it."""

    def draw(figure: "Figure", width: int) -> None:
        plot = _frame(figure, width, axis)
        for mark in ("plain", "best"):
            own = sorted((run for run in runs if run["on_frontier"] == (mark == "best")), key=lambda run: run[measure])
            _bars(plot, own, measure, MARKS[mark]["color"])
            line: dict[str, Any] = {"linestyle": "--" if mark == "best" else "", "drawstyle": "steps-post", "lw": 1}
            plot.plot([run[measure] for run in own], [100 * run["wer"] for run in own], ms=7, **MARKS[mark], **line)
        plot.update_datalim([(0, 0)], updatey=False)
        plot.margins(0.08)
        plot.set_xlim(left=0 if min(run[measure] for run in runs) >= 0 else None)
        _scale(plot, runs, bottom=max(0, plot.get_ylim()[0]))
        frontier_first = sorted(runs, key=lambda run: not run["on_frontier"])
        _label(plot, frontier_first, measure, named=len(runs) < (9 if width == WIDE else 4))

    return chart(name, draw)


def curves(
    name: object, engines: Mapping[str, Sequence[Row]], measure: str, axis: str, *, falling: bool = True
) -> Chart:
    """Draw a line for each engine. With `falling`, the measure falls from left to right."""

    def draw(figure: "Figure", width: int) -> None:
        columns = 3 if width == WIDE else 1
        plot = _frame(figure, width, axis, legend=8 + 20 * math.ceil(len(engines) / columns))
        lines = []
        for runs, (color, marker, dashes) in zip(engines.values(), LINES, strict=False):
            _bars(plot, runs, measure, color)
            points = [run[measure] for run in runs], [100 * run["wer"] for run in runs]
            lines += plot.plot(*points, color=color, marker=marker, linestyle=dashes)
        _scale(plot, [run for runs in engines.values() for run in runs], bottom=0)
        if falling:
            plot.invert_xaxis()
        else:
            plot.locator_params(axis="x", nbins=6 if width == WIDE else 4, integer=True)
        names = [fitted(name, 230) for name in engines]
        figure.legend(lines, names, loc="upper left", ncols=columns, frameon=False, borderaxespad=0, columnspacing=1)

    return chart(name, draw)


def _frame(figure: "Figure", width: int, axis: str, legend: float = 0) -> "Axes":
    plot = axes(figure, width, 380 + legend, (24 + legend, 14, 44, 38))
    plot.set_xlabel(axis)
    plot.text(0, 1.03, "WER %", transform=plot.transAxes, color=MUTED, ha="center")
    plot.locator_params(nbins=6, steps=[1, 2, 5, 10])
    plot.grid()
    return plot


def _scale(plot: "Axes", runs: Sequence[Row], bottom: float) -> None:
    """Set the range of WER. A bar that is far longer than the others runs off the top."""
    top = min(plot.get_ylim()[1], 1.08 * scale_ends([row("", run, "wer") for run in runs])[1] or math.inf)
    plot.set_ylim(bottom, top)


def _bars(plot: "Axes", runs: Sequence[Row], measure: str, color: str) -> None:
    style: dict[str, Any] = {"colors": color, "linewidth": 1.2, "alpha": 0.55}
    for run in runs:
        if run["wer_high"] is not None:
            plot.vlines(run[measure], 100 * run["wer_low"], 100 * run["wer_high"], **style)
        if None not in (ends := [run.get(f"{measure}_{end}") for end in ("low", "high")]):
            plot.hlines(100 * run["wer"], ends[0] or 0, ends[1] or 0, **style)


def _label(plot: "Axes", runs: Sequence[Row], measure: str, *, named: bool) -> None:
    """Put each label in the first free place by its point, or else the last. Without `named`, it is only a number."""
    spots = [plot.transData.transform((run[measure], 100 * run["wer"])) for run in runs]
    taken: list[Box] = [(x - 5, y - 5, x + 5, y + 5) for x, y in spots]

    def free(box: Box) -> bool:
        apart = (box[2] <= b[0] or b[2] <= box[0] or box[3] <= b[1] or b[3] <= box[1] for b in taken)
        return plot.bbox.x0 <= box[0] and box[2] <= plot.bbox.x1 and box[1] >= plot.bbox.y0 and all(apart)

    for run, (x, y) in zip(runs, spots, strict=True):
        number = str(run["point"])
        # The frontier's line, or a bar, would strike through a label that is level with its point.
        offsets = OFFSETS if run["on_frontier"] or f"{measure}_low" in run else OFFSETS[::-1]
        texts = [f"{number} {fitted(run['engine'], 260)}", number] if named else [number]
        for text, (dx, dy) in product(texts, offsets):
            length = LETTER * len(text)
            left = x + dx if dx > 0 else x + dx - length
            if free(box := (left, y + dy - FONT / 2, left + length, y + dy + FONT / 2)):
                break
        taken.append(box)
        plot.annotate(
            text,
            (run[measure], 100 * run["wer"]),
            (dx, dy),
            textcoords="offset points",
            ha="left" if dx > 0 else "right",
            va="center",
            color=BLUE if run["on_frontier"] else INK,
        )
