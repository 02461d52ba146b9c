"""The command that writes a report."""

import shlex
from pathlib import Path

import click

from earmark.cli.scoring import FILE, find_workspace
from earmark.errors import BadInput, printable
from earmark.workspace import Workspace

EARLIER_RULES = (
    "These are the figures as an earlier Earmark scored them, by rules under which one engine's failures could change "
    "the others' figures. `earmark rescore` scores the same answers by today's rules."
)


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
@click.option("--no-audio", is_flag=True, help="Leave the recordings out.")
def report(file: Path | None, revision: str | None, run_id: str | None, output: Path | None, no_audio: bool) -> None:
    """Write the report: one HTML file that works offline, the same in Markdown, and CSV tables.

    With no FILE (a clips.parquet or a folder of scores), revision or run, it is that of the last run.
    """
    from earmark.results import sources
    from earmark.results.history import Result
    from earmark.scoring.summary import summarize
    from earmark.views.report import folder
    from earmark.views.report.document import Document
    from earmark.views.report.subject import Subject

    if sum(bool(source) for source in (file, revision, run_id)) > 1:
        raise BadInput("Name one source: FILE, --revision or --run.")
    workspace, summary, notice = find_workspace(), None, None
    if file:
        # A folder above the working one is nobody else's business.
        source, named = sources.from_file(file), [file.name if file.is_absolute() else file.as_posix()]
    elif revision:
        source = sources.from_revision(Workspace.find(), revision)
        named = ["--revision", str(source.git_commit)[:12]]
    elif run_id:
        source, named = sources.from_run(Workspace.find().home, run_id), ["--run", run_id]
    else:
        from earmark.pipeline.current import outdated

        workspace = Workspace.find()
        source, named, output = sources.current(workspace), [], output or workspace.report
        summary, notice = Result(workspace.scores).summary, outdated(workspace)
    if source.clips.is_empty():
        raise BadInput(f"{file} holds no clips.")
    if summary is None:
        summary, _ = summarize(source.clips, source.statistics)
        notice = EARLIER_RULES if source.statistics.version == 1 else None
    output = output or Path(f"report-{source.label}")
    audio = workspace.audio if workspace and not no_audio else None
    document = Document(Subject(source.study, summary, source.clips), notice)
    folder.write(document, output, " ".join([folder.COMMAND, *map(shlex.quote, named)]), audio)
    if notice:
        click.echo(printable(f"Outdated: {notice}"))
    click.echo(printable(f"Report: {output / folder.PAGE}"))


COMMANDS = [report]
