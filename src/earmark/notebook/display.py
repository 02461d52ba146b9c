"""Showing a result at Python's prompt and in Jupyter: the finding, and a table of the runs."""

from collections.abc import Iterator
from html import escape

from earmark.analysis.comparison import shown_verdict
from earmark.errors import printable
from earmark.results.result import Result
from earmark.schemas import Columns, joined
from earmark.views.findings import Findings
from earmark.views.report.tables import Table, table
from earmark.views.terminal import WER, fields, percent, with_interval

RUNS: Columns = {
    **fields("condition", "engine", "rank"),
    "tie group": lambda run: run["tie_group"],
    **WER,
    "change [95%]": lambda run: with_interval(run, "delta", signed=True),
    "verdict": shown_verdict,
    "coverage %": lambda run: percent(run["coverage"]) if run["coverage"] < 1 else None,
}


def paragraph(found: Findings) -> str:
    return " ".join([*found.choice, *found.breaks, *found.caveats])


def as_text(result: Result, findings: list[Findings], outdated: str | None) -> str:
    parts = _parts(result, findings, outdated)
    return printable("\n\n".join(part if isinstance(part, str) else _text_table(part) for part in parts))


def as_html(result: Result, findings: list[Findings], outdated: str | None) -> str:
    parts = _parts(result, findings, outdated)
    body = "".join(f"<p>{_escaped(part)}</p>" if isinstance(part, str) else _html_table(part) for part in parts)
    # These classes keep Jupyter from reading the text between two prices in dollars as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _parts(result: Result, findings: list[Findings], outdated: str | None) -> Iterator[str | Table]:
    if outdated:
        yield f"Outdated: {outdated}"
    for found in findings:
        runs = result.ranked.filter(corpus=found.corpus)
        yield f"Corpus {found.corpus}, methodology {joined(runs['signature'])}. {paragraph(found)}"
        if shown := table(runs, RUNS):
            yield shown


def _text_table(shown: Table) -> str:
    rows = [shown.titles, *shown.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'>' if numeric else '<'}{width}" for numeric, width in zip(shown.numeric, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)


def _html_table(shown: Table) -> str:
    def line(tag: str, cells: list[str]) -> str:
        sides = ("right" if numeric else "left" for numeric in shown.numeric)
        pairs = zip(sides, map(_escaped, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"

    body = "".join(line("td", row) for row in shown.rows)
    return f"<table><thead>{line('th', shown.titles)}</thead><tbody>{body}</tbody></table>"


def _escaped(text: str) -> str:
    return escape(printable(text))
