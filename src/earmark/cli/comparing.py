"""Commands that turn stored scores into a decision."""

import json
import math
import shlex
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmark.cli.importing import FILE, blank_option, column_option
from earmark.cli.output import show
from earmark.cli.scoring import BY_DEFAULT, METHODOLOGIES, find_definition
from earmark.errors import BadInput, printable, unknown
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.results.pairs import Side
    from earmark.results.result import Result

UNDECIDED = 3


def _points(_context: click.Context, _parameter: click.Parameter, value: float | None) -> float | None:
    """Turn points of WER, as they are typed and shown, into a fraction."""
    if value is not None and not (math.isfinite(value) and 0 <= value <= 100):
        raise click.BadParameter("Give points of WER, from 0 to 100.")
    return value and value / 100


def _side_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("names", metavar="[BASELINE [CANDIDATE]]", nargs=-1),
        click.option("--corpus", help="Only this corpus."),
        click.option("--ref", "references", type=FILE, help="For files of transcripts: their references."),
        click.option("--lang", help="For files of transcripts: their language, for rows that state none."),
        click.option("--methodology", help=f"For files of transcripts: {METHODOLOGIES} {BY_DEFAULT}"),
        column_option,
        blank_option,
        click.option("--json", "as_json", is_flag=True, help="Print only JSON, with rates as fractions."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _lone_bundle(names: tuple[str, ...]) -> Path | None:
    """Return the bundle, if the only name is one. It is ranked, since its random labels pair with no other clips."""
    from earmark.results.bundled import is_bundle

    return Path(names[0]) if len(names) == 1 and is_bundle(Path(names[0])) else None


def _one_run() -> AbstractContextManager[None]:
    """Require that the sides, and the check that they are current, all read the same last run."""
    from earmark.results.opening import unchanged

    workspace = Workspace.here()
    return unchanged(workspace.scores if workspace else None)


def _sides(names: tuple[str, ...], methodology: str | None, **files: Any) -> list["Side"]:
    """Open the named sides. If no candidate is named, it is the workspace's last run."""
    from earmark.results.opening import open_result
    from earmark.results.sides import Transcripts, side

    if len(names) > 2:
        raise BadInput("Name at most two sides. With none, every engine of the last run is ranked.")
    how = Transcripts(definition=find_definition(methodology), **files)
    sides = [(name, side(name, how)) for name in names]
    if len(sides) < 2 and not _lone_bundle(names):
        sides.append(("the last run", open_result()))
    for name, result in sides:
        if methodology and (scored := result.scored(["methodology"])["methodology"][0]) != how.definition.name:
            raise BadInput(f"{name} is scored under {scored}. Change that with `earmark rescore`.")
    return sides


def _notice(sides: list["Side"], as_json: bool) -> dict[str, str]:
    """Warn if a side is the last run and the study has changed since. Return the warning as an entry for JSON."""
    from earmark.results.opening import CURRENT

    if any(result.label == CURRENT for _, result in sides):
        from earmark.pipeline.current import outdated

        if reason := outdated(Workspace.find()):
            click.echo(printable(f"Outdated: {reason}"), err=as_json)
            return {"outdated": reason}
    return {}


def _remedy(sides: list["Side"], command: str, corpus: str | None, **points: float | None) -> str:
    """Return the commands that pair engines which a sweep has renamed, with the options that decide the outcome."""
    from earmark.results.sweeps import remedy

    options = ["--corpus", corpus] if corpus else []
    for name, value in points.items():
        if value is not None:
            options += [f"--{name}", f"{100 * value:g}"]
    return remedy(sides[0], sides[1], command, options)


@click.command()
@_side_options
@click.option(
    "--by", metavar="SLICE", multiple=True, help="duration, speaker, language, numbers, or a column of the corpus."
)
@click.option(
    "--margin", type=float, callback=_points, metavar="POINTS", help="Fail unless the candidate is within this."
)
def compare(
    names: tuple[str, ...], corpus: str | None, by: tuple[str, ...], margin: float | None, as_json: bool, **files: Any
) -> None:
    """Rank the engines of the last run, or pair two sides on the clips that both answered.

    A side is an engine, a git revision, an MLflow run's id, a folder of scores or a file of transcripts, or a part of
    one, as ENGINE/CONDITION@REVISION. With one side, the candidate is the last run; a bundle alone is ranked.

    With --margin the exit status is 0 for no worse, 1 for a regression, and 3 for too little data to tell.
    """
    from earmark.results.pairs import corrected, pairs, undecided
    from earmark.results.sides import statistics_of
    from earmark.views.comparisons import pair_tables
    from earmark.views.terminal import line

    bundle = _lone_bundle(names)
    if (bundle or not names) and margin is not None:
        raise BadInput("A gate needs a baseline. Name one, as in `earmark compare main --margin 0.5`.")
    with _one_run():
        sides = _sides(names, **files)
        notice = _notice(sides, as_json) if margin is None else {}
        if margin is not None:
            from earmark.pipeline.current import check_for_gate

            check_for_gate(sides[0][1], sides[1][1])
    if bundle or not names:
        _rank(sides[0][1], corpus, by, as_json, notice)
        return
    statistics = statistics_of([result for _, result in sides])
    remedy = _remedy(sides, "compare", corpus, margin=margin)
    found, dropped, added = pairs(sides[0], sides[1], corpus, remedy)
    figures = corrected(
        [
            pair.figures(statistics)
            | {"slices": pair.sliced(by, statistics) if by else []}
            | ({} if margin is None else {"gate": pair.gate(margin, statistics)})
            for pair in found
        ]
    )
    if as_json:
        click.echo(json.dumps({"pairs": figures, "only_baseline": dropped, "only_candidate": added} | notice, indent=1))
    else:
        show(part for pair in figures for part in pair_tables(pair))
        unpaired = (("baseline", dropped), ("candidate", added))
        show(line(f"\nOnly the {role} has: {', '.join(runs)}.") for role, runs in unpaired if runs)
    if margin is not None:
        advice = f"earmark power {shlex.join(names)} --gap {100 * margin or 1:g}"
        if reason := undecided([pair["gate"] for pair in figures], dropped, advice):
            click.echo(f"Too little data to tell: {reason}.", err=True)
            if remedy:
                click.echo(printable(remedy), err=True)
            sys.exit(UNDECIDED)
        if not as_json:
            runs = f"all {len(figures)} runs are" if len(figures) > 1 else "the candidate is"
            show([line(f"\nThe gate passes: {runs} within the margin.", "bold")])


def _rank(result: "Result", corpus: str | None, by: tuple[str, ...], as_json: bool, notice: dict[str, str]) -> None:
    from earmark.analysis import slices
    from earmark.results.result import SLICED
    from earmark.views.comparisons import ranking_tables
    from earmark.views.findings import findings

    if corpus and corpus not in result.study["corpora"]:
        raise BadInput(unknown("corpus", corpus, result.study["corpora"]))
    found = [each for each in findings(result) if corpus in {None, each.corpus}]
    only = {"corpus": corpus} if corpus else {}
    ranked, sliced = result.ranked.filter(**only) if only else result.ranked, slices.SCHEMA.to_frame()
    if by:
        sliced = slices.slices(result.scored(SLICED, **only), result.statistics.interval, by)
    if as_json:
        parts = {"ranking": ranked.to_dicts(), "slices": sliced.to_dicts(), "findings": [f._asdict() for f in found]}
        click.echo(json.dumps(parts | notice, indent=1))
        return
    for each in found:
        show(ranking_tables(ranked.filter(corpus=each.corpus), each, sliced.filter(corpus=each.corpus)))


@click.command()
@_side_options
@click.option(
    "--gap", required=True, type=float, callback=_points, metavar="POINTS", help="The difference in WER to show."
)
def power(names: tuple[str, ...], corpus: str | None, gap: float, as_json: bool, **files: Any) -> None:
    """Say from a pilot how many speakers and clips it takes to show a gap, and what that would cost.

    The sides are named as for `earmark compare`. With none, they are the two most accurate engines of the last run.
    """
    from earmark.results.pairs import pairs
    from earmark.results.sides import best_two, statistics_of
    from earmark.views.comparisons import size_lines

    if gap < 1e-4:
        raise BadInput("Give a --gap of at least 0.01 points.")
    if _lone_bundle(names):
        raise BadInput(f"Name two engines of the bundle, each as ENGINE@{names[0]}.")
    with _one_run():
        sides = _sides(names or best_two(corpus), **files)
        notice = _notice(sides, as_json)
    statistics = statistics_of([result for _, result in sides])
    paired, _, _ = pairs(sides[0], sides[1], corpus, _remedy(sides, "power", corpus, gap=gap))
    found = [(pair.figures(statistics), pair.size(gap)) for pair in paired]
    if as_json:
        click.echo(json.dumps({"pairs": [pair | {"size": size} for pair, size in found]} | notice, indent=1))
    else:
        show(part for pair, size in found for part in size_lines(pair, size))
