"""Commands that turn stored scores into a decision."""

import json
import math
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmark.cli.importing import column_option
from earmark.cli.scoring import FILE, METHODOLOGIES, find_definition, find_workspace
from earmark.errors import BadInput, EarmarkError, printable
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.analysis.comparison import Statistics
    from earmark.results.sides import Side

UNDECIDED = 3


def _points(_context: click.Context, _parameter: click.Parameter, value: float | None) -> float | None:
    """Typed in points of WER, as they are shown, and used as a fraction."""
    if value is not None and not (math.isfinite(value) and 0 <= value <= 100):
        raise click.BadParameter("Give points of WER, from 0 to 100.")
    return value and value / 100


def _side_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("names", metavar="[BASELINE [CANDIDATE]]", nargs=-1),
        click.option("--corpus", help="Only this corpus."),
        click.option("--ref", "references", type=FILE, help="For files of transcripts: their references."),
        click.option("--lang", help="For files of transcripts: their language."),
        click.option("--methodology", help=f"For files of transcripts: {METHODOLOGIES}  [default: v3]"),
        column_option,
        click.option("--json", "as_json", is_flag=True, help="Print only JSON, with rates as fractions."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _lone_bundle(names: tuple[str, ...]) -> Path | None:
    """Its clips have random labels, so it cannot be paired with the last run. It is ranked instead."""
    from earmark.results.bundled import is_bundle

    return Path(names[0]) if len(names) == 1 and is_bundle(Path(names[0])) else None


def _sides(names: tuple[str, ...], methodology: str | None, **files: Any) -> tuple[list["Side"], "Statistics"]:
    """The candidate that is not named is the last run of the workspace."""
    from earmark.results import sources
    from earmark.results.sides import Side, Transcripts, side, statistics_of

    if len(names) > 2:
        raise BadInput("Name at most two sides. With none, every engine of the last run is ranked.")
    how = Transcripts(definition=find_definition(methodology or "v3"), **files)
    sides = [side(name, find_workspace(), how) for name in names]
    if len(sides) < 2 and not _lone_bundle(names):
        current = sources.current(Workspace.find())
        sides.append(Side("the last run", current, current.clips))
    for each in sides:
        if methodology and (scored := each.clips["methodology"][0]) != how.definition.name:
            raise BadInput(f"{each.written} is scored under {scored}. Change that with `earmark rescore`.")
    return sides, statistics_of(sides)


def _notice(sides: list["Side"], as_json: bool) -> dict[str, str]:
    """Say so if a side is the last run and the study has changed since. Returns the same as an entry for JSON."""
    if not any(side.source.label == "current" for side in sides):
        return {}
    from earmark.pipeline.current import outdated

    if not (reason := outdated(Workspace.find())):
        return {}
    click.echo(printable(f"Outdated: {reason}"), err=as_json)
    return {"outdated": reason}


@click.command()
@_side_options
@click.option("--by", metavar="SLICE", multiple=True, help="duration, speaker, numbers, or a column of the corpus.")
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
    from earmark.cli.output import show
    from earmark.results.pairs import corrected, pairs
    from earmark.views.comparisons import pair_tables
    from earmark.views.terminal import line

    bundle = _lone_bundle(names)
    if (bundle or not names) and margin is not None:
        raise BadInput("A gate needs a baseline. Name one, as in `earmark compare main --margin 0.5`.")
    sides, statistics = _sides(names, **files)
    notice = _notice(sides, as_json) if margin is None else {}
    if bundle or not names:
        _rank(sides[0], bundle or Workspace.find().scores, statistics, corpus, by, as_json, notice)
        return
    if margin is not None:
        _check_current(*sides)
    found, dropped, added = pairs(sides[0], sides[1], corpus)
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
        lonely = (("baseline", dropped), ("candidate", added))
        show(line(f"\nOnly the {role} has: {', '.join(runs)}.") for role, runs in lonely if runs)
    if margin is not None:
        _judge(
            [pair["gate"] for pair in figures],
            dropped,
            f"earmark power {shlex.join(names)} --gap {100 * margin or 1:g}",
        )


def _check_current(baseline: "Side", candidate: "Side") -> None:
    """The last run, and a candidate that is a git revision, must have the scores of their own study."""
    if "current" in (baseline.source.label, candidate.source.label):
        from earmark.pipeline.current import check_up_to_date

        check_up_to_date(Workspace.find())
    if candidate.source.label.startswith("revision-"):
        from earmark.pipeline.revisions import check_revision

        check_revision(Workspace.find(), candidate.source)


def _judge(gates: list[dict[str, Any]], dropped: list[str], power_command: str) -> None:
    outcomes = [gate["outcome"] for gate in gates]
    if "regression" in outcomes:
        raise EarmarkError(
            f"A regression beyond the margin, in {outcomes.count('regression')} of {len(outcomes)} runs."
        )
    if dropped or set(outcomes) != {"no worse"}:
        undecided = [gate for gate in gates if gate["outcome"] != "no worse"]
        if dropped:
            lacks = f"the candidate lacks {dropped[0]}"
        elif lost := sum(gate["failures_as_deletions"] + gate["lacking"] for gate in undecided):
            lacks = f"the candidate lacks {lost} of the baseline's answers. Get those first"
        else:
            lacks = f"`{power_command}` says how much it takes"
        click.echo(f"Too little data to tell: {lacks}.", err=True)
        sys.exit(UNDECIDED)


def _rank(
    side: "Side",
    folder: Path,
    statistics: "Statistics",
    corpus: str | None,
    by: tuple[str, ...],
    as_json: bool,
    notice: dict[str, str],
) -> None:
    from earmark.analysis import ranking, slices
    from earmark.cli.output import show
    from earmark.errors import unknown
    from earmark.results.history import Result
    from earmark.views.comparisons import ranking_tables
    from earmark.views.findings import findings

    study, summary = side.source.study, Result(folder).summary
    if corpus and corpus not in study["corpora"]:
        raise BadInput(unknown("corpus", corpus, study["corpora"]))
    ranked = ranking.ranking(summary, side.clips, statistics, ranking.repeats(study))
    found = [each for each in findings(study, ranked, side.clips) if corpus in {None, each.corpus}]
    ranked, clips = (table.filter(corpus=corpus) if corpus else table for table in (ranked, side.clips))
    sliced = slices.slices(clips, statistics.interval, by) if by else slices.SCHEMA.to_frame()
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
    from earmark.cli.output import show
    from earmark.results.pairs import pairs
    from earmark.views.comparisons import size_lines

    if gap < 1e-4:
        raise BadInput("Give a --gap of at least 0.01 points.")
    if _lone_bundle(names):
        raise BadInput(f"Name two engines of the bundle, each as ENGINE@{names[0]}.")
    sides, statistics = _sides(names or _best_two(corpus), **files)
    notice = _notice(sides, as_json)
    found = [(pair.figures(statistics), pair.size(gap)) for pair in pairs(sides[0], sides[1], corpus)[0]]
    if as_json:
        click.echo(json.dumps({"pairs": [pair | {"size": size} for pair, size in found]} | notice, indent=1))
    else:
        show(part for pair, size in found for part in size_lines(pair, size))


def _best_two(corpus: str | None) -> tuple[str, ...]:
    from earmark.analysis.ranking import main_condition, repeats
    from earmark.results import sources
    from earmark.results.history import Result

    study, runs = sources.current(Workspace.find()).study, Result(Workspace.find().scores).summary
    runs = runs.filter(corpus=corpus if corpus in study["corpora"] else runs["corpus"][0])
    condition = main_condition(runs)
    engines = [
        e for e in runs.filter(condition=condition).drop_nulls("wer").sort("wer")["engine"] if e not in repeats(study)
    ]
    if len(engines) < 2:
        raise BadInput("A pilot needs two engines. Add one, or name two sides, such as ENGINE/clean ENGINE/telephone.")
    return tuple(f"{engine}/{condition}" for engine in engines[:2])


COMMANDS = [compare, power]
