"""Commands that score transcripts which already exist."""

import json
import logging
from pathlib import Path

import click

from earmark.errors import BadInput
from earmark.tools import dvc_repro
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

FILE = click.Path(exists=True, path_type=Path)
JSON_FIELDS = [
    *("wer", "errors", "ref_words", "clips", "substitutions", "deletions", "insertions", "wer_low", "wer_high", "unit"),
    *(
        "wer_median",
        "wer_mean",
        "wer_raw",
        "loops",
        "hallucinations",
        "coverage",
        "wer_own",
        "wer_failures_as_deletions",
    ),
]


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--lang", required=True, help="The language, such as en or ru.")
@click.option("--ref", "reference_file", type=FILE, help="The references, where FILE holds only hypotheses.")
@click.option("--methodology", help="exact, v1 or v2.  [default: v2]")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON, with rates as fractions.")
def score(
    files: tuple[Path, ...], lang: str, reference_file: Path | None, methodology: str | None, as_json: bool
) -> None:
    """Score transcripts, with no workspace.

    FILE is a table with the columns id, reference, hypothesis, and optionally system and speaker.
    """
    from earmark import methodologies
    from earmark.analysis.comparison import Statistics
    from earmark.analysis.summary import score_runs
    from earmark.cli.output import show
    from earmark.exchange import transcripts
    from earmark.views.terminal import system_tables

    scorer = methodologies.load(methodology or methodologies.DEFAULT, lang)
    summary, _ = score_runs(transcripts.read(files, reference_file, scorer.lang), scorer.name, Statistics())
    summary = summary.sort("wer", "wer_own", "engine", nulls_last=True)
    if as_json:
        systems = summary.select("engine", *JSON_FIELDS).rows_by_key("engine", named=True, unique=True)
        click.echo(json.dumps({"methodology": scorer.signature, "systems": systems}, indent=1))
    else:
        show(system_tables(summary))


@click.command()
@click.option("--methodology", required=True, help="exact, v1 or v2.")
def rescore(methodology: str) -> None:
    """Score the stored hypotheses again, with no engine, audio or network."""
    from earmark import methodologies, params
    from earmark.records import read_table
    from earmark.store.manifest import Manifest
    from earmark.sweep import plan
    from earmark.sweep.score import planned_score, stored_basis

    workspace = Workspace.find()
    chosen = params.changed(workspace.params, [f"methodology={methodology}"])
    recipe = methodologies.resolve(methodology, workspace.methodologies)
    if not (workspace.hypotheses.exists() and workspace.plan.exists()):
        raise BadInput("There are no stored hypotheses. Get them with `dvc pull`, or make them with `earmark run`.")
    Manifest(workspace).check_current()
    for language in read_table(workspace.plan / "clips.parquet")["language"].unique():
        methodologies.load(recipe, language)
    stages = ["score", "report"]
    try:
        if plan.check(workspace, chosen, download=False).score["basis"] != stored_basis(workspace):
            raise BadInput("Its audio, conditions or engines have changed; `earmark run` brings it up to date.")
        stages.insert(0, "plan")  # which brings in corrected references
    except BadInput as reason:
        planned_score(workspace)
        log.warning("Scoring the study as it was last planned, references included, and not as it is now. %s", reason)
    params.save(chosen, workspace.params)
    dvc_repro(workspace.root, "--single-item", *stages)


COMMANDS = [score, rescore]
