"""The command that brings transcripts made elsewhere into a study."""

from pathlib import Path
from typing import Any

import click

from earmark.cli.studies import own_turn
from earmark.errors import BadInput, printable
from earmark.workspace import Workspace

FILE = click.Path(exists=True, path_type=Path)
column_option = click.option(
    "--column",
    "columns",
    metavar="ROLE=NAME",
    multiple=True,
    help="A table's column for id, reference, hypothesis (repeat it for several systems), system, speaker, duration, "
    "language, channel, start or end. With no NAME, no column has that role.",
)
blank_option = click.option(
    "--blank",
    type=click.Choice(["silence", "untranscribed"]),
    help="What a blank reference means: that nothing is said, or that the clip is to be left out for now.",
)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, type=FILE)
@click.option("--ref", "reference_file", type=FILE, help="The references, for a study with no audio.")
@click.option("--lang", help="Their language, such as en or ru, for rows that state none.")
@click.option("--study", help="The study to join or make.  [default: the selected one; a new one is `imported`]")
@click.option("--corpus", help="The corpus, where the study has several.")
@click.option("--condition", default="clean", show_default=True, help="What the system heard.")
@click.option("--system", help="The system's name.  [default: from the file]")
@column_option
@blank_option
@click.option("--replace", is_flag=True, help="Use these where others were imported under the same name.")
@click.option("--replace-all", is_flag=True, help="As --replace, and also remove the references that are not given.")
def import_(**options: Any) -> None:
    """Add hypotheses made elsewhere to a study.

    FILE is anything that `earmark score` reads. Its ids are matched to the study's clips. References and their language
    make a study that needs no audio and no engine. A study of meetings also takes RTTM, STM and SegLST, with their
    speakers.
    """
    from earmark.pipeline import importing

    if not (options["files"] or options["reference_file"]):
        raise BadInput("Nothing to import. Give a FILE of hypotheses, or corrected references with --ref.")
    with own_turn(workspace := Workspace.find()):
        for line in importing.run(workspace, importing.Options(**options)):
            click.echo(printable(line))
    click.echo("Next: `earmark run`.")
