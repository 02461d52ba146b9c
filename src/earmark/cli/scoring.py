"""Commands that score transcripts which already exist."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from earmark.cli.importing import column_option
from earmark.cli.studies import own_turn
from earmark.errors import BadInput
from earmark.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from earmark.methodologies import Definition
    from earmark.results.history import Result

log = logging.getLogger(__name__)

FILE = click.Path(exists=True, path_type=Path)
METHODOLOGIES = "exact, v1, v2, v3, whisper-english, whisper-basic, or your own YAML."
MOVED_CLIPS = 5
# The summary's columns that say nothing about transcripts alone.
NOT_IN_JSON = (
    r"^(condition|corpus|methodology|delta.*|p_.*|verdict|second_voice.*|snr_db|noise|compute_s|rtf|cost.*|currency"
    r"|.*spent|mode|machine|answered_.*|timed_.*|.*_ms_.*|partial_updates|revised_share)$"
)


def find_workspace() -> Workspace | None:
    with suppress(BadInput):
        return Workspace.find()
    return None


def find_definition(methodology: str) -> "Definition":
    """A name may also be that of a file in the conf/methodology of the workspace that we are in."""
    from earmark import methodologies

    workspace = None if methodology.endswith((".yaml", ".yml")) else find_workspace()
    return methodologies.resolve(methodology, workspace.methodologies if workspace else None)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--lang", required=True, help="The language, such as en or ru.")
@click.option("--ref", "reference_file", type=FILE, help="The references, where FILE holds only hypotheses.")
@column_option
@click.option("--methodology", default="v3", show_default=True, help=METHODOLOGIES)
@click.option("--terms", type=FILE, help="A list of terms, one on each line, whose recall to report.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON, with rates as fractions.")
def score(
    files: tuple[Path, ...],
    lang: str,
    reference_file: Path | None,
    columns: tuple[str, ...],
    methodology: str,
    terms: Path | None,
    as_json: bool,
) -> None:
    """Score and rank transcripts, with no workspace.

    FILE is a table with the columns id, reference, hypothesis, and optionally system and speaker. With --ref, it is one
    system's hypotheses in any of the usual formats.
    """
    import polars as pl

    from earmark import methodologies
    from earmark.analysis.comparison import Statistics
    from earmark.cli.output import show
    from earmark.exchange import transcripts
    from earmark.pipeline.score import read_terms
    from earmark.scoring.summary import score_runs
    from earmark.views.terminal import system_tables

    definition = find_definition(methodology)
    scorer = methodologies.load(definition, lang)
    rows = transcripts.read(files, reference_file, scorer.lang, columns)
    summary, _ = score_runs(rows, definition, Statistics(), read_terms(terms) if terms else ())
    summary = summary.sort("wer", "wer_own", "engine", nulls_last=True)
    if not as_json:
        show(system_tables(summary))
        return
    if scorer.note:
        log.warning(scorer.note)
    systems = summary.select(pl.exclude(NOT_IN_JSON)).rows_by_key("engine", named=True, unique=True)
    click.echo(json.dumps({"methodology": scorer.signature, "systems": systems}, indent=1))


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--methodology", required=True, help=METHODOLOGIES)
@click.option("--revision", help="Take the scores that this git revision records.")
@click.option("--run", "run_id", help="Take the MLflow run with this id.")
@click.option("--ref", "references", type=FILE, help="Corrected references for FILE, the revision or the run.")
@click.option("--output", type=click.Path(path_type=Path), help="Also write the new scores into this new folder.")
def rescore(
    file: Path | None,
    methodology: str,
    revision: str | None,
    run_id: str | None,
    references: Path | None,
    output: Path | None,
) -> None:
    """Score stored hypotheses again, with no engine or audio, and show old beside new.

    With no FILE (a clips.parquet), revision or run, this takes the workspace's study and sets its methodology.
    """
    import shutil

    named = [source for source in (file, revision, run_id) if source]
    if len(named) > 1:
        raise BadInput("Name one source: FILE, --revision or --run.")
    if references and not named:
        raise BadInput("The workspace's references are its corpus's. Correct them there, and leave out --ref.")
    if output and output.exists():
        raise BadInput(f"{output} exists. Name a new folder for --output.")
    with TemporaryDirectory() as scratch:
        if named:
            new = _rescore_outside(file, revision, run_id, find_definition(methodology), references, Path(scratch))
        else:
            new = _rescore_current(Workspace.find(), methodology)
        if output:
            shutil.copytree(new.folder, output)


def _rescore_current(workspace: Workspace, methodology: str) -> "Result":
    from earmark import methodologies
    from earmark.pipeline import current
    from earmark.results.history import Result

    old = Result(workspace.scores)
    with own_turn(workspace):
        before = None
        with suppress(BadInput):  # scores that are absent or damaged are about to be replaced
            before = old.summary, old.clips
        current.rescore(workspace, methodology)
    new = Result(workspace.scores)
    if before:
        _show_changes(*before, new, methodologies.resolve(methodology, workspace.methodologies))
    return new


def _rescore_outside(
    file: Path | None,
    revision: str | None,
    run_id: str | None,
    definition: "Definition",
    references: Path | None,
    scratch: Path,
) -> "Result":
    from earmark.cli.output import show
    from earmark.results import history, outside, sources
    from earmark.views import mlflow_runs
    from earmark.views.terminal import study_tables

    if revision:
        source = sources.from_revision(Workspace.find(), revision)
    else:
        source = sources.from_file(file) if file else sources.from_run(Workspace.find().home, str(run_id))
    old, new = outside.rescore(source, definition, references, scratch)
    show(study_tables(new.study, new.summary, new.clips))
    _show_changes(old.summary, old.clips, new, definition)
    if workspace := find_workspace():
        for result in (old, new):
            history.keep(workspace.state, result, {"git_commit": source.git_commit} if source.git_commit else {})
        _, added = mlflow_runs.sync(workspace, history.kept(workspace.state))
        click.echo(f"\nMLflow: {added} new runs. Old and new are in the experiment {new.study['name']}.")
    return new


def _show_changes(summary: "pl.DataFrame", clips: "pl.DataFrame", new: "Result", definition: "Definition") -> None:
    from earmark.analysis import changes
    from earmark.cli.output import show
    from earmark.views.changes import change_tables

    moved = changes.moved_clips(clips, new.clips, MOVED_CLIPS)
    show(change_tables(changes.runs(summary, new.summary), changes.rule_effects(new.clips, definition), moved))


COMMANDS = [score, rescore]
