"""The commands that dvc.yaml runs."""

import os

import click

from earmark.cli.output import DETAILS, show, show_last
from earmark.errors import EarmarkError, printable
from earmark.workspace import Workspace


@click.group(hidden=True)
def stage() -> None:
    """Run one stage of the pipeline."""


@stage.command("plan")
def plan_stage() -> None:
    from earmark.config import params
    from earmark.pipeline import plan, upstream

    workspace = Workspace.find()
    chosen = params.load(workspace.params)
    upstream.catch_up(workspace, chosen)
    planned = plan.make(workspace, chosen)
    plan.write(planned, workspace)
    study = planned.score["study"]
    overrides = f" with {' '.join(chosen.overrides)}" if chosen.overrides else ""
    size = f"engines {len(study['engines'])}, conditions {len(study['conditions'])}, clips {len(planned.clips)}"
    click.echo(printable(f"Study {chosen.study}{overrides}: {size}."))


@stage.command("prepare")
def prepare_stage() -> None:
    from earmark.pipeline.prepare import prepare

    prepare(Workspace.find().planned())


@stage.command("transcribe")
def transcribe_stage() -> None:
    from earmark.io.dvc import stop_with_callers
    from earmark.pipeline.transcribe import transcribe

    stop_with_callers()
    transcribe(Workspace.find().planned())


@stage.command("score")
def score_stage() -> None:
    from earmark.config import params
    from earmark.pipeline.score import score

    workspace = Workspace.find()
    score(workspace, params.load(workspace.params))


@stage.command("report")
def report_stage() -> None:
    from earmark.pipeline import report
    from earmark.results.result import Result
    from earmark.views.ending import ending
    from earmark.views.report.document import narrowed
    from earmark.views.terminal import line, study_tables

    workspace = Workspace.find()
    result = Result.read(workspace.scores)
    if os.environ.get(DETAILS):
        show(study_tables(result))
    parts = list(ending(narrowed(result)))
    try:
        added = report.report(workspace, result)
        parts += map(
            line, ["Report: data/report/report.html", f"MLflow: {added} new runs. See them with `earmark ui`."]
        )
        report.check_answered(result)
    except EarmarkError:
        show(parts)  # the figures stand, and the error comes after them
        raise
    show_last(parts)
