"""What `earmark drift` prints."""

from collections.abc import Iterator
from datetime import datetime

from rich.console import RenderableType

from earmark.analysis.comparison import shown_verdict
from earmark.errors import printable
from earmark.schemas import Row
from earmark.views.comparisons import gate_sentence
from earmark.views.terminal import counted, line, percent, with_interval


def drift_lines(runs: list[Row], margin: float | None, resumed_from: datetime | None) -> Iterator[RenderableType]:
    if resumed_from:
        yield line(f"This check was interrupted. Its earliest answers are of {resumed_from:%Y-%m-%d %H:%M} UTC.")
    for run in runs:
        yield line(f"\n{_name(run)}: {run['changed']} of {counted(run['compared'], 'answer')} changed.", "bold")
        yield from map(line, _details(run))
        if margin is not None or run["outcome"] == "regression":
            yield line(_gate(run), "bold")
    yield line("\nThe study still scores the first answers.")
    if margin is None:
        yield line("To require that the new ones are no worse, give --margin POINTS.")


def why_undecided(run: Row) -> str:
    if run["failed"]:
        reason = f"failed on {counted(run['failed'], 'clip')} that it answered at first. Check again."
    elif not run["compared"]:
        reason = "has no first answers to compare with. Get them with `earmark run --retry-failed`."
    elif run["changed_without_reference"]:
        reason = "has changed on clips with no transcript of their own. Add some to show whether for the worse."
    else:
        reason = "needs more clips or a wider margin. Raise --clips, or add clips to the study."
    return printable(f"{_name(run)} {reason}")


def _name(run: Row) -> str:
    return f"{run['engine']}/{run['condition']} on {run['corpus']}"


def _details(run: Row) -> Iterator[str]:
    if "delta" in run and run["changed"]:
        yield (
            f"On {counted(run['clips'], 'clip')}, the WER went from {percent(run['baseline_wer'])}% to "
            f"{percent(run['wer'])}%, a change of {with_interval(run, 'delta', signed=True)} points: "
            f"{shown_verdict(run)}."
        )
    if run["without_reference"]:
        bare = counted(run["without_reference"], "clip has", "clips have")
        yield f"{bare} no reference, or one from a review, so there only the changes are counted."
    if run["failed"]:
        yield f"It failed on {counted(run['failed'], 'clip')} that it answered at first."
    if run["failed_at_first"]:
        yield f"It has no first answer for {counted(run['failed_at_first'], 'clip')}."


def _gate(run: Row) -> str:
    if not (gate := run["gate"]):
        return f"Gate: {run['outcome']}."
    if run["outcome"] == "no worse" and not (run["changed"] or run["failed"]):
        return "Gate: no worse. The answers are the same."
    return gate_sentence(gate | {"outcome": run["outcome"]}, counted(gate["failures_as_deletions"], "failed clip"))
