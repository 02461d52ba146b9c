"""Commands that score transcripts which already exist."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli.importing import FILE, blank_option, column_option
from earmark.cli.output import show
from earmark.cli.stages import IN_PROCESS
from earmark.cli.studies import own_turn
from earmark.errors import BadInput
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.exchange.blanks import Blank
    from earmark.methodologies import Definition

log = logging.getLogger(__name__)

METHODOLOGIES = "exact, v1, v2, v3, v3.1, whisper-english, whisper-basic, or your own YAML."
BY_DEFAULT = "[default: the latest version]"


def find_definition(methodology: str | None) -> "Definition":
    from earmark.methodologies import DEFAULT, definition_of

    return definition_of(methodology or DEFAULT, Workspace.here())


def _terms(path: Path) -> list[str]:
    from earmark.config.params import read_terms

    return read_terms(path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--lang", help="The language, such as en or ru, for rows that state none.")
@click.option("--ref", "reference_file", type=FILE, help="The references, where FILE holds only hypotheses.")
@column_option
@blank_option
@click.option("--methodology", help=f"{METHODOLOGIES} {BY_DEFAULT}")
@click.option("--terms", type=FILE, help="A list of terms, one on each line, whose recall to report.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON, with rates as fractions.")
def score(
    files: tuple[Path, ...],
    lang: str | None,
    reference_file: Path | None,
    columns: tuple[str, ...],
    blank: "Blank | None",
    methodology: str | None,
    terms: Path | None,
    as_json: bool,
) -> None:
    """Score and rank transcripts, with no workspace.

    FILE is a table with the columns id, reference, hypothesis, and optionally system, speaker and language. With
    --ref, it is one system's hypotheses in any of the usual formats.
    """
    from earmark.analysis.comparison import Statistics
    from earmark.exchange import transcripts
    from earmark.scoring.summary import OF_TRANSCRIPTS
    from earmark.scoring.table import score_table

    definition, wanted = find_definition(methodology), _terms(terms) if terms else []
    rows = transcripts.read(files, reference_file, lang, columns, blank)
    summary = score_table(rows, definition, Statistics(), wanted)[0].sort("wer", "wer_own", "engine", nulls_last=True)
    if not as_json:
        from earmark.views.terminal import system_tables

        show(system_tables(summary))
        return
    if note := summary["note"][0]:
        log.warning(note)
    systems = summary.select(OF_TRANSCRIPTS).rows_by_key("engine", named=True, unique=True)
    click.echo(json.dumps({"methodology": summary["signature"][0], "systems": systems}, indent=1))


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--methodology", help=f"{METHODOLOGIES} [default: the one that the scores have]")
@click.option("--revision", help="Take the scores that this git revision records.")
@click.option("--run", "run_id", help="Take the MLflow run with this id.")
@click.option("--ref", "references", type=FILE, help="Corrected references, all or only some.")
@click.option("--output", type=click.Path(path_type=Path), help="Also write the new scores into this new folder.")
def rescore(
    file: Path | None,
    methodology: str | None,
    revision: str | None,
    run_id: str | None,
    references: Path | None,
    output: Path | None,
) -> None:
    """Score stored hypotheses again, with no engine or audio, and show old beside new.

    With no FILE (a clips.parquet), revision or run, this takes the workspace's study and sets its methodology. With
    --ref and --output, it takes the last run's scores and leaves them as they are.
    """
    import shutil

    from earmark.config import params
    from earmark.pipeline import rescore
    from earmark.results import rescoring
    from earmark.results.opening import open_result
    from earmark.views.changes import change_tables
    from earmark.views.terminal import counted, study_tables

    named, workspace = file or revision or run_id, Workspace.here()
    if references and not (named or output):
        raise BadInput(
            "The workspace's references are its corpus's. Correct them there, or add --output DIR for a corrected copy."
        )
    if output and output.exists():
        raise BadInput(f"{output} exists. Name a new folder for --output.")
    definition = find_definition(methodology) if methodology else None
    if named or references:
        source = open_result(file, revision, run_id)
        if not (definition := definition or source.definition):
            raise BadInput("The methodology of these scores is not at hand. Name one with --methodology.")
        old, new = rescoring.rescore(source, definition, references)
        show([*study_tables(new), *change_tables(old, new, definition)])
        if workspace:
            added = counted(rescore.keep(workspace, old, new), "new run")
            click.echo(f"\nMLflow: {added}. Old and new are in the experiment {new.study['name']}.")
    else:
        with own_turn(workspace := Workspace.find()):
            methodology = methodology or params.load(workspace.params).methodology
            before, new = rescore.rescore(workspace, methodology, IN_PROCESS)
        if before:
            show(change_tables(before, new, find_definition(methodology)))
    if output and new.folder:
        shutil.copytree(new.folder, output)
    elif output:
        new.save(output)
