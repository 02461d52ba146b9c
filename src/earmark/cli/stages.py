"""The commands that dvc.yaml runs."""

import os

import click

from earmark.errors import EarmarkError, printable
from earmark.workspace import Workspace

LOGGED = "MLflow: {} new runs. See them with `earmark ui`."


@click.group(hidden=True)
def stage() -> None:
    """Run one stage of the pipeline."""


@stage.command("plan")
def plan_stage() -> None:
    from earmark.config import params
    from earmark.pipeline import plan

    workspace = Workspace.find()
    chosen = params.load(workspace.params)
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
    from earmark.views import dvc_metrics

    workspace = Workspace.find()
    dvc_metrics.write(score(workspace, params.load(workspace.params)), workspace.scores.parent)


@stage.command("report")
def report_stage() -> None:
    from earmark.views import reported

    workspace = Workspace.find()
    if (printed := reported.recall(workspace)) is None:
        reported.remember(workspace, _report(workspace))
    else:
        click.echo(printed + LOGGED.format(0))


def _report(workspace: Workspace) -> str:
    """Returns what it printed of the result."""
    import polars as pl

    from earmark.cli.output import show
    from earmark.io.git import git_state
    from earmark.results import history
    from earmark.views import mlflow_runs
    from earmark.views.report import folder
    from earmark.views.report.columns import shown_clips
    from earmark.views.report.document import Document
    from earmark.views.report.subject import Subject
    from earmark.views.terminal import study_tables

    current = history.Result(workspace.scores)
    history.refill(workspace.state, workspace.history)
    experiment = None if workspace.root == workspace.home else os.environ.get("DVC_EXP_NAME", "unnamed")
    history.keep(workspace.state, current, git_state(workspace.root), experiment)
    history.snapshot(workspace.state, workspace.history)
    clips = shown_clips(current)
    tables = show(study_tables(current.study, current.summary, clips, current.predictors))
    document = Document(Subject(current.study, current.summary, clips))
    folder.refresh(document, workspace.report, workspace.scores, workspace.audio)
    click.echo(page := f"\nReport: {(workspace.report / folder.PAGE).relative_to(workspace.root)}")
    _, added = mlflow_runs.sync(workspace, history.kept(workspace.state), document)
    click.echo(LOGGED.format(added))
    if mute := set(current.summary["engine"]) - set(current.summary.filter(pl.col("coverage") > 0)["engine"]):
        raise EarmarkError(
            f"{', '.join(sorted(mute))} failed on every clip. Mend that, then `earmark run --retry-failed`."
        )
    return f"{tables}{page}\n"
