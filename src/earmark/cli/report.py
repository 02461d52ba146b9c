"""The command that writes a report."""

import os
import shlex
from pathlib import Path

import click

from earmark.cli.forgetting import apart_from_erasing
from earmark.cli.importing import FILE
from earmark.errors import BadInput, printable
from earmark.io.files import keep_out_of_git
from earmark.workspace import Workspace


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--revision", help="Take the scores that this git revision records.")
@click.option("--run", "run_id", help="Take the MLflow run with this id, and its baseline.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write into.  [default: data/report for the last run, else report-SOURCE]",
)
@click.option("--no-audio", is_flag=True, help="Leave the recordings out, in a copy: by default report-no-audio.")
@click.pass_context
def report(
    context: click.Context,
    file: Path | None,
    revision: str | None,
    run_id: str | None,
    output: Path | None,
    no_audio: bool,
) -> None:
    """Write the report: one HTML file that works offline, the same in Markdown, and CSV tables.

    With no FILE (a clips.parquet or a folder of scores), revision or run, it is that of the last run.
    """
    from earmark.results.opening import open_result, unchanged
    from earmark.results.result import EARLIER_RULES
    from earmark.views.report import folder
    from earmark.views.report.document import Document

    workspace, named = Workspace.here(), []
    if workspace and os.access(workspace.state, os.W_OK):
        context.with_resource(apart_from_erasing(workspace))
    if file or revision or run_id:
        result = open_result(file, revision, run_id)
        notice = EARLIER_RULES if result.version == 1 else None
        if file:
            # An absolute path would tell the report's readers about this machine's folders.
            named = [file.name if file.is_absolute() else file.as_posix()]
        else:
            named = ["--run", run_id] if run_id else ["--revision", result.origin["git_commit"][:12]]
    else:
        from earmark.pipeline.current import outdated

        with unchanged((workspace := Workspace.find()).scores):
            result, notice = open_result(), outdated(workspace)
        output = output or (None if no_audio else workspace.report)
    if not output:
        source = f"-{result.label}" if named else ""
        keep_out_of_git(output := Path(f"report{source}{'-no-audio' if no_audio else ''}"))
    if no_audio and workspace and output.resolve() == workspace.report.resolve():
        raise BadInput(f"The next run would put the recordings back into {output}. Name another folder for --output.")
    command = shlex.join([*folder.COMMAND.split(), *named])
    audio = workspace.audio if workspace and not no_audio else None
    folder.write(Document(result, workspace, notice), output, command, audio)
    if notice:
        click.echo(printable(f"Outdated: {notice}"))
    click.echo(printable(f"Report: {output / folder.PAGE}"))
