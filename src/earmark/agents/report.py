"""The report's sections for a corpus of calls. They replace the sections on WER."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from earmark.agents import wording
from earmark.schemas import Row
from earmark.views.report.canvas import MUTED, WIDE, axes, chart, fitted
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.plots import LINES
from earmark.views.report.sections import Sections, measures, method

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def finding(corpus: Corpus) -> Context:
    runs, main = corpus.runs.rows(named=True), corpus.main.rows(named=True)
    points = [run for run in main if run["first_sound_ms_p50"] is not None and run["cut_in_n"]]
    points = [run for run in points if run["calls_site"] == points[0]["calls_site"]][: len(LINES)]
    caveats = list(wording.caveats(runs))
    if corpus.study["corpora"][corpus.name].get("synthetic"):
        caveats.insert(0, "The caller's speech is synthetic: this is no evidence about real voices.")
    return {
        "sentences": list(wording.findings(corpus.study, corpus.runs, corpus.clips, corpus.condition)),
        "caveats": caveats,
        "calls": corpus.clips["clip_id"].n_unique(),
        "charts": [chart([corpus.name, "trade"], partial(_trade, runs=points))] if points else [],
        "undrawn": [run["engine"] for run in main if run not in points],
        "trade": measures.drawn(corpus, wording.measures(runs, wording.LABEL)[0]),
    }


def _trade(figure: "Figure", width: int, runs: Sequence[Row]) -> None:
    columns = 3 if width == WIDE else 1
    legend = 8 + 20 * -(-len(runs) // columns)
    plot = axes(figure, width, 270 + legend, (24 + legend, 18, 44, 38))
    plot.set_xlabel("Wait for the first sound, p50, ms")
    plot.text(-30 / (width - 56), 1.04, "Pauses cut in on, %", transform=plot.transAxes, color=MUTED)
    plot.locator_params(nbins=6, steps=[1, 2, 5, 10])
    plot.grid()
    marks = []
    for run, (color, marker, _) in zip(runs, LINES, strict=False):
        wait, share = run["first_sound_ms_p50"], 100 * run["cut_in_share"]
        plot.vlines(wait, 100 * run["cut_in_share_low"], 100 * run["cut_in_share_high"], color, alpha=0.55)
        if None not in (ends := [run[f"first_sound_ms_p50_{end}"] for end in ("low", "high")]):
            plot.hlines(share, ends[0], ends[1], color, alpha=0.55)
        marks += plot.plot(wait, share, color=color, marker=marker, ms=8, linestyle="", clip_on=False)
    plot.set_xlim(0, 1.1 * plot.get_xlim()[1])
    plot.set_ylim(0, 100)
    names = [fitted(run["engine"], 230) for run in runs]
    figure.legend(marks, names, loc="upper left", ncols=columns, frameon=False, borderaxespad=0, columnspacing=1)


def further_measures(corpus: Corpus) -> Context | None:
    """Return the tables after the first. The section "Finding" already shows that one, and the notes."""
    _, *blocks = wording.blocks(corpus.study, corpus.runs, corpus.clips)
    return {"blocks": [measures.drawn(corpus, block) for block in blocks], "notes": []} if blocks else None


SECTIONS: Sections = {
    "finding": ("Finding", finding, "calls/finding.j2"),
    "measures": ("What the caller meets", further_measures, "sections/measures.j2"),
    "method": ("Method", method.context, "calls/method.j2"),
}
