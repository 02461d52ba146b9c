"""Forest plots, which show one estimate and its interval in each row."""

from collections.abc import Sequence
from functools import partial
from statistics import median_low
from typing import TYPE_CHECKING, Any, NamedTuple

from earmark.schemas import Row
from earmark.views.report.canvas import BLUE, INK, LETTER, MUTED, RED, RULE, WIDE, Chart, axes, chart, fitted
from earmark.views.terminal import with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A longer chart is split into several, since a printed chart cannot span pages.
PAGE_ROWS = 40
# These are Matplotlib's markers for an arrowhead whose tip is at the point.
CARET_LEFT, CARET_RIGHT = 4, 5
MARKS: dict[str, dict[str, Any]] = {
    "plain": {"marker": "o", "color": MUTED, "markerfacecolor": "white"},
    "best": {"marker": "D", "color": BLUE},
    "worse": {"marker": ">", "color": RED},
    "better": {"marker": "<", "color": BLUE},
}


class ChartRow(NamedTuple):
    """One row of a forest plot. A row with no value is a heading."""

    label: str
    value: float | None = None
    ends: tuple[float, ...] = ()
    cells: tuple[str, ...] = ()  # only the first is shown on a phone
    mark: str = "plain"


def row(label: str, run: Row, name: str, *cells: str, mark: str = "plain") -> ChartRow:
    ends = run[f"{name}_low"], run[f"{name}_high"]
    known = () if None in ends else (100 * ends[0], 100 * ends[1])
    return ChartRow(label, 100 * run[name], known, (with_interval(run, name, signed=name == "delta"), *cells), mark)


def forest(name: object, rows: Sequence[ChartRow], axis: str, titles: Sequence[str]) -> list[Chart]:
    """Return a chart for each page of rows. All charts share one scale, which includes zero."""
    low, high = scale_ends(rows)
    margin = 0.03 * (high - low or 30)
    limits = low - margin, max(high, margin) + margin
    pages: list[list[ChartRow]] = []
    heading: list[ChartRow] = []
    for each in rows:
        if not pages or len(pages[-1]) >= PAGE_ROWS - (each.value is None):
            pages.append([] if each.value is None else [*heading])
        heading = [each] if each.value is None else heading
        pages[-1].append(each)
    draw = partial(_draw, everything=rows, limits=limits, axis=axis, titles=titles)
    return [chart([name, at], partial(draw, rows=page)) for at, page in enumerate(pages)]


def scale_ends(rows: Sequence[ChartRow]) -> tuple[float, float]:
    """Return the ends of the scale. An interval that is far wider than the others is cut, or it would flatten them."""
    values = [0.0, *(each.value for each in rows if each.value is not None)]
    ends = [*values, *(end for each in rows for end in each.ends)]
    usual = median_low([each.ends[1] - each.ends[0] for each in rows if each.ends] or [0])
    room = max(2 * usual, (max(values) - min(values)) / 2)
    return max(min(ends), min(values) - room), min(max(ends), max(values) + room)


def _draw(
    figure: "Figure",
    width: int,
    rows: Sequence[ChartRow],
    everything: Sequence[ChartRow],
    limits: tuple[float, float],
    axis: str,
    titles: Sequence[str],
) -> None:
    wide, valued = width == WIDE, [each for each in everything if each.value is not None]
    sizes = [
        LETTER * max(len(title), *(len(each.cells[at]) for each in valued)) + 18 for at, title in enumerate(titles)
    ][: None if wide else 1]
    left = min(300, LETTER * max(len(each.label) for each in everything) + 16) if wide else 10
    step = (19 if len(everything) > 14 else 25) if wide else 35
    height = 24 + step * len(rows) + 44
    plot = axes(figure, width, height, (24, sum(sizes) + 6 if wide else 12, 44, left))
    plot.set(xlim=limits, ylim=(len(rows) - 0.5, -0.5), yticks=[], xlabel=axis)
    plot.spines["left"].set_visible(False)
    plot.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    if wide:
        plot.grid(axis="x")
        plot.axvline(0, color=MUTED, linewidth=0.8)
    else:  # on a phone, full grid lines would cross the labels
        places = [at for at, each in enumerate(rows) if each.value is not None]
        plot.vlines([0] * len(places), [at + 0.07 for at in places], [at + 0.43 for at in places], MUTED, lw=0.8)
    _marks(plot, rows, 0 if wide else 0.25, limits)

    def write(x: float, y: float, text: str, **style: Any) -> None:
        figure.text(x / width, 1 - y / height, text, **style)

    edges = [width - 1 - sum(sizes[at + 1 :]) for at in range(len(sizes))]
    for edge, title in zip(edges, titles, strict=False):
        write(edge, 15, title, ha="right", color=MUTED)
    for at, each in enumerate(rows):
        y = 24 + step * (at + 0.5) + (4.5 if wide or each.value is None else -1)
        if each.value is None:
            write(0, y, fitted(each.label, 0.9 * (width - sum(sizes) * wide)), weight="bold")
            continue
        color = BLUE if each.mark == "best" else INK
        write(0, y, fitted(each.label, left - 12 if wide else width - LETTER * len(each.cells[0])), color=color)
        for edge, cell in zip(edges, each.cells, strict=False):
            write(edge, y, cell, ha="right", color=color)


def _marks(plot: "Axes", rows: Sequence[ChartRow], shift: float, limits: tuple[float, float]) -> None:
    plot.hlines([at + shift for at, each in enumerate(rows) if each.value is not None], *limits, RULE, lw=0.6)
    for mark, style in MARKS.items():
        own = {at + shift: each for at, each in enumerate(rows) if each.mark == mark and each.value is not None}
        if bars := [(y, *each.ends) for y, each in own.items() if each.ends]:
            places, lows, highs = zip(*bars, strict=True)
            plot.hlines(places, lows, highs, style["color"], lw=2)
            for limit, arrow in zip(limits, (CARET_LEFT, CARET_RIGHT), strict=True):
                if cut := [y for y, low, high in bars if low < limit < high]:
                    plot.plot([limit] * len(cut), cut, linestyle="", marker=arrow, color=style["color"], ms=8)
        if own:
            plot.plot([each.value or 0 for each in own.values()], list(own), linestyle="", markersize=6.5, **style)
