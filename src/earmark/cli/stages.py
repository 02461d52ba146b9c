"""The commands that dvc.yaml runs."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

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
    params.defer_interpolations(workspace.params)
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
    from earmark.io.dvc import as_typed
    from earmark.pipeline import report
    from earmark.results.result import Result
    from earmark.views.ending import ending
    from earmark.views.report.document import Document
    from earmark.views.terminal import counted, line, study_tables

    workspace = Workspace.find()
    result = Result.read(workspace.scores)
    if os.environ.get(DETAILS):
        show(study_tables(result))
    document, folder = Document(result, workspace), as_typed(workspace.root)
    parts = list(ending(document.result, [corpus.found for corpus in document.corpora]))
    try:
        added = report.report(workspace, result, document)
        parts += map(
            line, [_report_line(workspace, folder), f"MLflow: {counted(added, 'new run')}. See them with `earmark ui`."]
        )
        report.check_answered(result)
    except EarmarkError as error:
        show(_advising_in(folder, parts))  # the figures stand, and the error comes after them
        error.args = (_commands_in(folder, str(error)),)
        raise
    show_last(_advising_in(folder, parts))


# `transcribe` needs a process of its own, since it takes over SIGINT and stops when its parent does.
IN_PROCESS = {
    f"earmark stage {name}": each.callback
    for name, each in stage.commands.items()
    if each.callback and each is not transcribe_stage
}


def _report_line(workspace: Workspace, folder: Path) -> str:
    if workspace.root == workspace.home:
        return f"Report: {(folder / 'data/report/report.html').as_posix()}"
    name = shlex.quote(os.environ.get("DVC_EXP_NAME", "NAME"))
    return (
        f"Report: `earmark report --revision {name}` writes it, since DVC removes this experiment's folder. "
        f"Before any command above, run `dvc exp apply {name}`."
    )


def _advising_in(folder: Path, parts: Iterable[object]) -> Iterator[object]:
    from rich.table import Table
    from rich.text import Text

    for part in parts:
        cells = [cell for column in part.columns for cell in column.cells] if isinstance(part, Table) else [part]
        for cell in (cell for cell in cells if isinstance(cell, Text)):
            cell.plain = _commands_in(folder, cell.plain)
        yield part


def _commands_in(folder: Path, text: str) -> str:
    """Make each advised command enter the workspace, in a subshell, unless the user is in it already."""
    if set(folder.parts) <= {".."}:
        return text
    return re.sub(r"`(earmark [^`]*)`", lambda found: f"`(cd {shlex.quote(str(folder))} && {found[1]})`", text)
